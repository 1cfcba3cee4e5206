package childstack

import (
	"cmp"
	"context"
	"encoding/base64"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
)

const terminated = "terminated"

// machine is what EC2 says of a run's instance. All of it is evidence, so a
// call that fails only leaves some out.
type machine struct {
	id, state, reason string
	subnet, vpc       string
	dead, endedItself bool
	private           bool // running, with no public address
}

func (r *Runner) inspect(ctx context.Context, instance string) machine {
	m := machine{id: instance, state: "in an unknown state"}
	if m.id == "" {
		return m
	}
	out, err := r.api.EC2().DescribeInstances(ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{m.id}})
	if failure.Is(err, "InvalidInstanceID.NotFound") || err == nil && len(out.Reservations) == 0 {
		// EC2 forgets an instance about an hour after its end, and so who ended it.
		m.state, m.reason, m.dead, m.endedItself = terminated, "EC2 no longer lists it", true, true
		return m
	}
	if err != nil || len(out.Reservations[0].Instances) == 0 || out.Reservations[0].Instances[0].State == nil {
		return m
	}
	found := out.Reservations[0].Instances[0]
	switch m.state = string(found.State.Name); found.State.Name {
	case types.InstanceStateNameShuttingDown, types.InstanceStateNameTerminated:
		m.state, m.dead = terminated, true
	case types.InstanceStateNameStopping, types.InstanceStateNameStopped:
		m.state, m.dead = "stopped", true
	case types.InstanceStateNameRunning:
		m.private = found.PublicIpAddress == nil
	}
	m.subnet, m.vpc = aws.ToString(found.SubnetId), aws.ToString(found.VpcId)
	why := cmp.Or(found.StateReason, &types.StateReason{})
	m.reason = cmp.Or(aws.ToString(why.Message), aws.ToString(found.StateTransitionReason), "EC2 gives no reason")
	m.endedItself = aws.ToString(why.Code) == "Client.InstanceInitiatedShutdown"
	return m
}

// readConsole returns the instance's console, if the stub or the agent has written to it.
func (d diagnosis) readConsole(ctx context.Context) string {
	// The buffered output lags by minutes, and only Nitro instances have the latest.
	for _, latest := range []bool{true, false} {
		out, err := d.api.EC2().GetConsoleOutput(ctx, &ec2.GetConsoleOutputInput{InstanceId: &d.Watch.Instance, Latest: &latest})
		if err != nil {
			continue
		}
		text, _ := base64.StdEncoding.DecodeString(aws.ToString(out.Output)) // what did decode is still evidence
		if job.LastWords(string(text)) != "" {
			return string(text)
		}
	}
	return ""
}

func showConsole(console string) string {
	if console == "" {
		return ""
	}
	return "Its console says: " + job.LastWords(console)
}

// loginHint tells the user of KeepOnFailure how to open a shell on the instance, if it is still running.
func (d diagnosis) loginHint(ctx context.Context, howLong string) string {
	if !d.plan.Spec.KeepOnFailure {
		return ""
	}
	if d.Watch.Instance == "" {
		_, _ = d.readParts(ctx) // without them there is no hint
	}
	if d.inspect(ctx, d.Watch.Instance).state != string(types.InstanceStateNameRunning) {
		return ""
	}
	return "The instance stays up " + howLong + ". If Role allows Session Manager: " + d.command("ssm", "start-session", "--target", d.Watch.Instance)
}
