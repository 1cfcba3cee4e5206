package runcommand

import (
	"context"
	"path"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/parent"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

const (
	// registersWithin is how long after its start an instance's SSM Agent is waited for.
	registersWithin = 10 * time.Minute
	// reconnectsWithin is how long any other is, since the instance may be rebooting.
	reconnectsWithin = 75 * time.Second
	// freshFor is how long a new instance or tag may stay invisible.
	freshFor = 15 * time.Second
)

// server is what EC2 and SSM say of the instance.
type server struct {
	id      string
	state   types.InstanceStateName // empty if EC2 doesn't know it
	started time.Time
	consent runner.Consent
	linux   bool
	profile string
	// offline says that its SSM Agent is known not to be connected.
	offline bool
}

func (s server) gone() bool {
	return s.state == "" || s.state == types.InstanceStateNameShuttingDown || s.state == types.InstanceStateNameTerminated
}

func (s server) stopped() bool {
	return s.state == types.InstanceStateNameStopping || s.state == types.InstanceStateNameStopped
}

func (r *Runner) inspect(ctx context.Context) (s server, err error) {
	var offline bool
	err = r.api.Clock.Together(
		func() (err error) { s, err = r.describe(ctx); return err },
		func() error { offline, _ = r.isOffline(ctx, r.instance); return nil },
	)
	s.offline = offline
	return s, err
}

func (r *Runner) describe(ctx context.Context) (server, error) {
	out, err := r.api.EC2().DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{r.instance}})
	// EC2 calls many ids of the right form malformed, if it has never given them out.
	if failure.Is(err, "InvalidInstanceID.NotFound", "InvalidInstanceID.Malformed") {
		return server{}, nil
	}
	if err != nil || len(out.Reservations) == 0 || len(out.Reservations[0].Instances) == 0 {
		return server{}, err
	}
	return serverOf(out.Reservations[0].Instances[0]), nil
}

func serverOf(found types.Instance) server {
	s := server{
		id: aws.ToString(found.InstanceId), state: types.InstanceStateNamePending, started: aws.ToTime(found.LaunchTime),
		linux: found.Platform == "" && !strings.HasPrefix(string(found.InstanceType), "mac"),
	}
	if found.State != nil {
		s.state = found.State.Name
	}
	if found.IamInstanceProfile != nil {
		s.profile = path.Base(aws.ToString(found.IamInstanceProfile.Arn))
	}
	for _, tag := range found.Tags {
		if aws.ToString(tag.Key) == spec.ConsentTag {
			s.consent = runner.Consent(aws.ToString(tag.Value))
		}
	}
	return s
}

// isOffline asks about the connection, because an instance whose agent has stopped stays Online
// for a while, and accepts commands. It is only a check, so one that can't be made says no.
func (r *Runner) isOffline(ctx context.Context, instance string) (bool, error) {
	out, err := r.api.SSM().GetConnectionStatus(ctx, &ssm.GetConnectionStatusInput{Target: &instance})
	return err == nil && strings.EqualFold(string(out.Status), string(ssmtypes.ConnectionStatusNotConnected)), err
}

// Prepare implements runner.Runner. An operation that runs nothing now needs no instance that is up.
func (r *Runner) Prepare(ctx context.Context, run runner.Run, checks runner.Checks) error {
	switch {
	case run.NeverRuns(), run.Token == "" && r.instance == "":
		return nil
	case r.instance == "":
		return r.choose(ctx, run.Spec.InstanceTags, checks)
	}
	s, err := r.inspect(ctx)
	if err == nil {
		err = r.checkConsent(s)
	}
	if err == nil {
		err = r.checkStack(ctx, s, checks.Stack)
	}
	switch {
	case err != nil:
		return err
	case s.profile != "" && !checks.Allows(s.profile):
		return checks.Refuse("The instance " + r.instance + " has the instance profile " + s.profile)
	case run.Token == "":
		return nil
	}
	return r.checkUp(s)
}

// checkConsent refuses an instance that is not there for commands to run on.
func (r *Runner) checkConsent(s server) error {
	advice := "Set InstanceId to a running instance."
	if r.byTags {
		advice = "Deploy again, and the run goes to another."
	}
	switch {
	case s.state == "" && !r.byTags:
		return runner.TargetGone{Cause: failure.Invalid("InstanceId %s does not exist in %s.", r.instance, r.api.Region).
			WithAdvice("Check the id, and the region.").After(freshFor)}
	case s.gone():
		return runner.TargetGone{Cause: failure.Invalid("The instance %s is terminated.", r.instance).WithAdvice("%s", advice)}
	case s.consent.IsNone():
		return failure.Invalid("The instance %s lacks the tag %s=true, so %s. Commands run there as root, and the tag is its owner's consent.", r.instance, spec.ConsentTag, r.notSent()).
			WithAdvice("Add the tag where the instance is declared, or: %s", r.command("ec2", "create-tags", "--resources", r.instance, "--tags", "Key="+spec.ConsentTag+",Value=true")).
			After(freshFor)
	case !s.linux:
		return failure.Invalid("The instance %s runs Windows or macOS, and commands need Linux.", r.instance)
	}
	return nil
}

// checkStack refuses an instance whose consent is for other stacks.
func (r *Runner) checkStack(ctx context.Context, s server, stack parent.Stack) error {
	covers, err := s.consent.Covers(ctx, stack)
	if covers || err != nil {
		return err
	}
	tag := "Key=" + spec.ConsentTag + ",Value=" + s.consent.With(ctx, stack)
	return failure.Invalid("The tag %s of the instance %s names only other stacks (%s), so nothing was sent to it.", spec.ConsentTag, r.instance, s.consent).
		WithAdvice("Its owner can change the tag where the instance is declared, or run: %s", r.command("ec2", "create-tags", "--resources", r.instance, "--tags", tag)).
		After(freshFor)
}

// checkUp refuses an instance that would not get a command now.
func (r *Runner) checkUp(s server) error {
	switch {
	case s.stopped():
		return runner.Failure("The instance %s is stopped, so %s.", r.instance, r.notSent()).
			WithAdvice("Start it, and try again: %s", r.command("ec2", "start-instances", "--instance-ids", r.instance))
	case s.offline || s.state == types.InstanceStateNamePending:
		return r.notConnected(s)
	}
	return nil
}

// notConnected waits for an instance that has only just started.
func (r *Runner) notConnected(s server) *failure.Error {
	err := runner.Failure("The SSM Agent of the instance %s is offline, so %s.", r.instance, r.notSent()).After(reconnectsWithin)
	if r.since(s.started) < registersWithin {
		err = runner.Failure("The SSM Agent of the instance %s has not registered yet, so %s.", r.instance, r.notSent()).After(registersWithin)
	}
	if s.profile == "" {
		err.What += " The instance has no instance profile."
	}
	return err.WithAdvice("It must run, be allowed ssm:UpdateInstanceInformation and ssmmessages:*, and reach ssm and ssmmessages.").
		WithAdvice("Once denied, it sleeps for 25 to 30 minutes. To wake it: sudo systemctl restart amazon-ssm-agent")
}

// notSent words a refusal, which may come after the job itself was sent.
func (r *Runner) notSent() string {
	if r.Sent.CommandID != "" {
		return "nothing more was sent to it"
	}
	return "nothing was sent to it"
}
