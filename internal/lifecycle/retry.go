package lifecycle

import (
	"errors"
	"time"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
)

// deniedGrace is how long even a refusal from AWS is tried again once there
// is a run: a slip of IAM's should not cost a command that is under way.
const deniedGrace = 45 * time.Second

// minTries keeps one late callback from using up an error's whole patience.
const minTries = 4

// retryOrFail decides what an error in a stage means: another try, or the end.
func (inv *invocation) retryOrFail(err error) next {
	cause := failure.From(err)
	patience := cause.Patience
	if _, ours := errors.AsType[*failure.Error](err); !ours && inv.mayHaveRun() {
		patience = max(patience, deniedGrace)
	}
	series := &inv.state.Errors
	if series.Count++; series.Count == 1 {
		series.Since = inv.now()
	}
	tries := series.Count
	if !cause.Code.Transient() { // an outage before it doesn't count against a refusal
		series.Refusals++
		tries = series.Refusals
	}
	if lasted := inv.now().Sub(series.Since); patience > 0 && (lasted < patience || tries < minTries) {
		delay := inv.retryDelay(lasted)
		if cause.Code == failure.Throttling {
			inv.state.Throttled += delay
		}
		return callBack(inv.state.Stage, delay, "Trying again: %s", cause.Brief()) // the advice is for when that fails
	}
	return inv.giveUp(cause)
}

func (inv *invocation) mayHaveRun() bool {
	stage := inv.state.Stage
	return inv.state.Started || stage == confirming || stage == recovering || stage == finishing || inv.runner.Status().Held != ""
}

// giveUp leads each stage to the clean-up that it needs.
func (inv *invocation) giveUp(cause *failure.Error) next {
	state := inv.state
	at := state.Stage
	if at == starting && state.Started { // it was waiting for its turn, and an earlier copy may yet get it
		at = awaiting
	}
	switch at {
	case recovering:
		state.Verdict = cause
		return goTo(finishing)
	case clearing, checking, starting:
		// Whatever the runner holds is another operation's, and stays.
		state.Verdict, state.Effect, state.Keep = cause, job.NotStarted, true
		return callBack(confirming, 0, "%v", cause)
	case confirming:
		state.Verdict, state.Effect = unconfirmed(state.Verdict, cause), job.Unknown
		return goTo(abandoning)
	case awaiting:
		cause.What = "The handler lost sight of the command " + inv.runner.Status().Place + ", so it may or may not have run. " + cause.What
		return inv.fail(&runner.Outcome{Effect: job.Unknown, Failure: cause})
	case storing:
		return inv.failToStore(cause)
	case abandoning:
		// The attempt stays open, and the next operation can learn more if the evidence stays too.
		state.Keep = state.Keep || state.Effect == job.Applied
		return goTo(releasing)
	case releasing, draining:
		return inv.failToRelease(cause)
	}
	return failNow(cause)
}

// unconfirmed adds to the failure of a start that the search for the run has failed too.
func unconfirmed(start, search *failure.Error) *failure.Error {
	return failure.New(start.Code, "The command may or may not have run. %s The handler could not look for the run either: %s", start.What, search.What).
		Showing(start.Evidence).WithAdvice(runner.CheckFirst).WithAdvice("%s", start.Next)
}

func (inv *invocation) failToStore(cause *failure.Error) next {
	if !inv.runs() {
		return failNow(cause)
	}
	cause.What = "The command " + inv.runner.Status().Place + " ran, but could not be recorded. " + cause.What
	n := inv.fail(&runner.Outcome{Effect: job.Unknown, Failure: cause})
	// The runner has the only copy of the result, and the next operation will read it there.
	inv.state.Keep, inv.state.LeaveRecord = true, true
	return n
}

func (inv *invocation) failToRelease(cause *failure.Error) next {
	switch status := inv.runner.Status(); {
	case inv.state.Verdict != nil:
		return failNow(inv.state.Verdict.WithAdvice("The run could not be cleaned up either: %s %s", cause.What, status.Release))
	case inv.runs():
		cause.What = "The command succeeded and is recorded, but its " + status.Held + " is still there. " + cause.What
	}
	return failNow(cause)
}
