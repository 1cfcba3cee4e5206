package runcommand

import (
	"cmp"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
)

const (
	// unseenFor is how long a new command may be missing from reads.
	unseenFor = time.Minute
	// healthEvery spaces out the looks at an instance whose command has not ended.
	healthEvery = time.Minute
	// offlineFor is how long a command that has not arrived waits for an SSM Agent to come back.
	offlineFor = 10 * time.Minute
	// maxSilences is how many orders may end without an answer before the effect counts as unknown.
	maxSilences = 3
	// maxUndelivered is how many runs that never arrived an operation tries again.
	maxUndelivered = 2
	// maxTurnPause is the longest wait before a run that found the instance busy is sent again.
	maxTurnPause = 30 * time.Second
)

// Observe implements runner.Runner.
func (r *Runner) Observe(ctx context.Context, run runner.Run) (*runner.Outcome, error) {
	return r.ask(ctx, job.Join, run)
}

func (r *Runner) observe(ctx context.Context, run runner.Run) (*runner.Outcome, error) {
	now, err := r.poll(ctx, r.Sent)
	switch {
	case err != nil:
		return nil, err
	case !now.ended:
		return r.checkHealth(ctx, run, now)
	}
	answer, answered := job.ParseAnswer(now.stdout, run.Token)
	switch {
	case !answered:
		return r.askAfterSilence(ctx, run, now)
	case answer.Kind == job.Busy:
		r.AgainAt = r.api.Clock.Now().Add(r.api.Jitter(min(r.since(run.Since)/10, maxTurnPause)))
		return nil, runner.ErrNotYet
	}
	return r.explain(ctx, run, answer)
}

// poll reads an order's invocation.
func (r *Runner) poll(ctx context.Context, order sent) (invocation, error) {
	out, err := r.api.SSM().GetCommandInvocation(ctx, &ssm.GetCommandInvocationInput{CommandId: &order.CommandID, InstanceId: &r.instance})
	switch {
	case failure.Is(err, "InvocationDoesNotExist", "InvalidCommandId"):
		return invocation{meaning: meaning{ended: r.since(order.At) > unseenFor, why: "Run Command doesn't show the command"}}, nil
	case failure.Is(err, "InvalidInstanceId"): // it may be gone or offline, which a look at the instance will show
		return invocation{meaning: meaning{arrived: true}}, nil
	case err != nil:
		return invocation{}, err
	}
	return invocation{
		meaning: meaningOf(string(out.Status), aws.ToString(out.StatusDetails)),
		stdout:  aws.ToString(out.StandardOutputContent), stderr: aws.ToString(out.StandardErrorContent),
	}, nil
}

// askAfterSilence asks the instance what became of a run whose order ended without an answer. No status of Run Command's proves that.
func (r *Runner) askAfterSilence(ctx context.Context, run runner.Run, last invocation) (*runner.Outcome, error) {
	why := r.Why
	if why == "" {
		why = last.describe()
	}
	switch {
	case last.refused && r.Sent.Kind == job.Run && r.Silences == 0:
		return &runner.Outcome{Effect: job.NotStarted, Failure: runner.Failure("%s did not start %s. %s", run.Script.Kind, r.place(), why).
			WithAdvice("The command's history: %s", r.historyHint())}, nil
	case r.Silences+1 >= maxSilences:
		return r.unknown(run, why), nil
	}
	kind := job.Join
	if r.Sent.Kind == job.Stop {
		kind = job.Stop
	}
	if err := r.send(ctx, kind, run); err != nil {
		return nil, err
	}
	r.Silences, r.Why, r.Cancelled = r.Silences+1, why, r.Cancelled || last.cancelled
	return nil, nil
}

// checkHealth finds what leaves a command waiting or in progress for hours: an instance that is gone, stopped or offline, or a lost order.
func (r *Runner) checkHealth(ctx context.Context, run runner.Run, now invocation) (*runner.Outcome, error) {
	if r.since(r.CheckedAt) < healthEvery {
		return nil, nil
	}
	r.CheckedAt = r.api.Clock.Now()
	s, err := r.inspect(ctx)
	if !s.offline {
		r.OfflineSince = time.Time{}
	} else if r.OfflineSince.IsZero() {
		r.OfflineSince = r.CheckedAt
	}
	// A command may itself restart the SSM Agent or the network, so one that has arrived gets its whole time.
	patience := offlineFor
	if now.arrived {
		patience += run.Spec.Timeout
	}
	switch {
	case r.since(r.Sent.At) > longest(run)+offlineFor:
		return r.giveUp(ctx, run, "Run Command still shows no end of it."), nil
	case err != nil:
		return nil, nil //nolint:nilerr // the next look may do better, and the limit above is the backstop
	case s.gone():
		return r.unknown(run, "The instance was terminated."), nil
	case s.stopped():
		return r.giveUp(ctx, run, "The instance was stopped."), nil
	case s.offline && r.since(r.OfflineSince) >= patience:
		return r.giveUp(ctx, run, "The instance's SSM Agent went offline, and has not come back."), nil
	case s.offline:
		return nil, nil
	}
	if answer, isFinal := r.probe(ctx, run); isFinal {
		r.Why = cmp.Or(r.Why, "Run Command lost the command, and still showed it as in progress.")
		return r.explain(ctx, run, answer)
	}
	return nil, nil
}

// giveUp cancels the order, as far as that can be done, so that it doesn't start when the instance comes back.
func (r *Runner) giveUp(ctx context.Context, run runner.Run, why string) *runner.Outcome {
	_, _ = r.api.SSM().CancelCommand(ctx, &ssm.CancelCommandInput{CommandId: &r.Sent.CommandID}) // the next operation claims the token anyway
	return r.unknown(run, why)
}
