package runcommand

import (
	"cmp"
	"context"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
)

const instanceNeeds = "The instance needs bash, and a / and /var/lib that are writable and have room."

func (r *Runner) wordsFor(run runner.Run) runner.Explainer {
	return runner.Explainer{Run: run, Place: r.place(), Role: "the instance's role", Needs: instanceNeeds, Bucket: r.bucket.Name}
}

// explain turns the instance's final answer into an outcome.
func (r *Runner) explain(ctx context.Context, run runner.Run, answer job.Answer) (*runner.Outcome, error) {
	words := r.wordsFor(run)
	switch answer.Kind {
	case job.HasResult:
		return words.Result(answer.Result()), nil
	case job.HasFailure:
		if reported, ok := job.ParseFailure(answer.Text); ok {
			return words.Reported(reported), nil
		}
	case job.Unstarted:
		return r.unlessJobIsGone(ctx, run, r.notStarted(run, answer))
	case job.Lost:
		if reported, ok := job.ParseFailure(answer.Text); ok {
			return words.Reported(reported), nil
		}
		return r.unknown(run, cmp.Or(r.Why, "Its agent was ended.")), nil
	case job.Broken:
		if r.Sent.Kind != job.Run { // it was only asking, and has learnt nothing
			return nil, r.broken(run, answer, "it could not be asked what became of "+string(run.Script.Kind))
		}
		return r.unlessJobIsGone(ctx, run, &runner.Outcome{Effect: job.NotStarted, Failure: r.broken(run, answer, string(run.Script.Kind)+" did not start")})
	}
	return r.unknown(run, "The instance's answer, "+string(answer.Kind)+", can't be read."), nil
}

// unlessJobIsGone believes that a run has not started only while its job is in the bucket. A command may have removed its own claim.
func (r *Runner) unlessJobIsGone(ctx context.Context, run runner.Run, notStarted *runner.Outcome) (*runner.Outcome, error) {
	if !run.Offered {
		return notStarted, nil
	}
	switch isThere, err := r.bucket.HasJob(ctx, r.resource, run.Token); {
	case err != nil:
		return nil, err
	case !isThere:
		return r.unknown(run, "The instance shows no trace of it, but its job has been taken from the bucket."), nil
	}
	return notStarted, nil
}

func (r *Runner) notStarted(run runner.Run, answer job.Answer) *runner.Outcome {
	outcome := &runner.Outcome{
		Effect: job.NotStarted, Failure: r.unstarted(run),
		Retry: !r.Cancelled && r.since(deadline(run)) < 0 && r.Runs <= maxUndelivered,
	}
	if reported, ok := job.ParseFailure(answer.Text); ok {
		outcome.Failure, outcome.Retry = r.wordsFor(run).Reported(reported).Failure, outcome.Retry && reported.Cause == job.Expired
	}
	return outcome
}

// broken explains an order that could do nothing. An earlier release's agent gives bare words.
func (r *Runner) broken(run runner.Run, answer job.Answer, consequence string) *failure.Error {
	reported, ok := job.ParseFailure(answer.Text)
	switch {
	case reported.HandoverFailed():
		return r.wordsFor(run).Handover(reported, consequence)
	case !ok:
		reported.Tail = answer.Text
	}
	return runner.Failure("The agent could not do its work %s:", r.place()).Showing(reported.Tail).WithAdvice(instanceNeeds)
}

func (r *Runner) unstarted(run runner.Run) *failure.Error {
	if r.Why == "" && r.since(deadline(run)) > 0 {
		return runner.Failure("%s waited an hour for its turn %s, and did not start. Commands on one instance run one at a time.", run.Script.Kind, r.place()).
			WithAdvice("Order long commands with DependsOn, or spread them over more instances.")
	}
	return runner.Failure("%s did not start %s. %s", run.Script.Kind, r.place(),
		cmp.Or(r.Why, "It was called off first, or the instance's clock is over an hour fast.")).WithAdvice("Deploy again.")
}

func (r *Runner) unknown(run runner.Run, why string) *runner.Outcome {
	err := runner.Failure("%s gave no result %s, so it may have done all, part or none of its work. %s", run.Script.Kind, r.place(), why).
		WithAdvice("%s A command must not stop or reboot its instance.", runner.CheckFirst)
	return &runner.Outcome{Effect: job.Unknown, Failure: r.wordsFor(run).WithLog(err)}
}

func (r *Runner) historyHint() string {
	return r.command("ssm", "get-command-invocation", "--command-id", r.Sent.CommandID, "--instance-id", r.instance)
}
