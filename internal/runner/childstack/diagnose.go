package childstack

import (
	"context"
	"strings"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
)

const imageNeeds = "A command must not restart the instance. An image named by ImageId needs bash, coreutils and room on its disk."

// diagnosis works out how one run ended, and puts that into words.
type diagnosis struct {
	*Runner
	plan  Plan
	words runner.Explainer
}

func (r *Runner) diagnosisOf(run runner.Run) diagnosis {
	words := runner.Explainer{Run: run, Place: r.place(), Needs: imageNeeds, Bucket: r.bucket.Name}
	if run.Spec.Role != "" {
		words.Role = "Role " + run.Spec.Role
	}
	return diagnosis{r, Plan{Run: run, Placement: r.Placement}, words}
}

func (d diagnosis) explain(ctx context.Context, cause part) *runner.Outcome {
	if reported, ok := job.ParseFailure(cause.reason); ok {
		return d.reported(ctx, reported)
	}
	if cause.logicalID != StartedPart && cause.logicalID != ResultPart {
		return d.notLaunched(ctx, cause)
	}
	// The agent ends an instance that could not signal, so that says nothing about why.
	machine := d.inspect(ctx, d.Watch.Instance)
	switch {
	case !strings.Contains(cause.reason, "timed out"):
		return &runner.Outcome{Effect: job.Unknown, Failure: runner.Failure("The wait condition %s in stack %s refused the instance's signal:", cause.logicalID, d.name).
			Showing(cause.reason).WithAdvice(runner.CheckFirst)}
	case machine.dead && !machine.endedItself:
		return d.died(ctx, machine)
	case cause.logicalID == StartedPart:
		return d.neverStarted(ctx, machine)
	}
	return &runner.Outcome{Effect: job.Unknown, Inspect: d.loginHint(ctx, "for a few minutes at most"), Failure: d.words.WithLog(
		runner.Failure("%s started in stack %s, but the instance %s sent no result within its Timeout and the grace after it.", d.plan.Script.Kind, d.name, machine.id).
			Showing(showConsole(d.readConsole(ctx))).WithAdvice("The command may have cut the instance off from S3, or used up its memory."))}
}

// reported explains a failure that the instance has signalled.
func (d diagnosis) reported(ctx context.Context, f job.Failure) *runner.Outcome {
	if f.HandoverFailed() && d.Watch.Started { // so this is a later boot, which found the agent's folder gone
		f = *job.Restart()
	}
	outcome := d.words.Reported(f)
	outcome.Retry = f.Cause == job.Expired && d.relaunch()
	outcome.Inspect = d.loginHint(ctx, "for an hour after the failure")
	return outcome
}

// decode reads the signals of a success.
func (d diagnosis) decode(ctx context.Context, data string) *runner.Outcome {
	outcome := d.words.Result(job.DecodeResult(data))
	if outcome.Failure != nil { // the agent doesn't know that it failed
		outcome.Inspect = d.loginHint(ctx, "for five minutes only")
	}
	return outcome
}

func (d diagnosis) neverStarted(ctx context.Context, machine machine) *runner.Outcome {
	console := d.readConsole(ctx)
	if f, found := job.ParseFailure(console); found && f.HandoverFailed() && f.Cause != job.Unreachable {
		err := d.words.Handover(f, string(d.plan.Script.Kind)+" did not start")
		if f.Cause == job.Denied {
			err = err.WithAdvice("The instance could not signal either, so allow s3:PutObject on the bucket cloudformation-waitcondition-%s too.", d.api.Region)
		}
		return &runner.Outcome{Effect: job.NotStarted, Failure: err}
	}
	return &runner.Outcome{Effect: job.NotStarted, Failure: runner.Failure("The instance %s in stack %s never reported to S3, so %s did not start. %s",
		machine.id, d.name, d.plan.Script.Kind, d.routes(ctx, machine)).Showing(showConsole(console)).
		WithAdvice("The subnet needs a route to S3: NAT, a public address, or an S3 gateway endpoint whose policy allows the buckets %s and cloudformation-waitcondition-%s.",
			d.bucket.Name, d.api.Region)}
}

func (d diagnosis) died(ctx context.Context, machine machine) *runner.Outcome {
	if machine.endedItself && !d.Watch.Started {
		return d.neverStarted(ctx, machine)
	}
	err := runner.Failure("The instance %s in stack %s was %s before %s reported a result (%s).", machine.id, d.name, machine.state, d.plan.Script.Kind, machine.reason).
		Showing(showConsole(d.readConsole(ctx))).WithAdvice("The command may have done all, part or none of its work. It must not shut down or reboot the instance; if it didn't, CloudTrail shows who did.")
	return &runner.Outcome{Effect: job.Unknown, Failure: d.words.WithLog(err)}
}

func (d diagnosis) deleted() *runner.Outcome {
	return &runner.Outcome{Effect: job.Unknown, Removed: true, Failure: runner.Failure(
		"Someone deleted the stack %s before its result was read, so %s may or may not have run. It was not started again.", d.name, d.plan.Script.Kind).
		WithAdvice("Check what it did before you deploy again. The stack's events: %s", d.eventsHint())}
}

// failedAsAWhole is a stack that failed before it got to its instance, as one does that a hook or a validation refuses.
func (d diagnosis) failedAsAWhole(found seen) *runner.Outcome {
	return &runner.Outcome{Effect: job.NotStarted, Failure: runner.Failure("The stack %s is %s and never had an instance, so %s did not start.", d.name, found.status, d.plan.Script.Kind).
		Showing(found.reason).WithAdvice("Its events: %s", d.eventsHint())}
}

func (d diagnosis) meddled(found seen) *runner.Outcome {
	return &runner.Outcome{Effect: job.Unknown, Failure: runner.Failure("The stack %s is %s, and has no result of %s.", d.name, found.status, d.plan.Script.Kind).
		Showing(found.reason).WithAdvice("%s The stack's events: %s", runner.CheckFirst, d.eventsHint())}
}
