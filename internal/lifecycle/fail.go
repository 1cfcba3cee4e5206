package lifecycle

import (
	"context"
	"errors"

	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

// fail hands the verdict to CloudFormation for safe keeping, before the evidence is released.
func (inv *invocation) fail(outcome *runner.Outcome) next {
	inv.tell(inv.run(), outcome)
	state, verdict := inv.state, outcome.Failure
	if status := inv.runner.Status(); inv.run().Spec.KeepOnFailure && !outcome.Removed && status.Held != "" {
		state.Keep = true
		if outcome.Inspect != "" {
			verdict = verdict.WithAdvice("%s", outcome.Inspect)
		}
		verdict = verdict.WithAdvice("The run is kept until the next operation, such as a rollback. To clean up: %s", status.Release)
	}
	state.Verdict, state.Effect, state.Result = verdict, outcome.Effect, nil
	return callBack(abandoning, 0, "%v", verdict)
}

// confirmNotStarted makes sure that a run which seems to have failed before its start was
// not started after all, by a lost invocation or by a call that gave no answer.
func (inv *invocation) confirmNotStarted(ctx context.Context) (next, error) {
	if !inv.runs() {
		return goTo(abandoning), nil
	}
	// Nothing is launched without an attempt, but an earlier release opened none for some runs.
	rec, unread := inv.load(ctx)
	if unread == nil && rec.Attempt(inv.state.Token) == nil && !inv.state.Inherited && !inv.verb.isStored(rec) {
		return goTo(abandoning), nil
	}
	if unread == nil && rec.Attempt(inv.state.Token) != nil {
		if err := inv.followAttempt(rec, inv.state.Token); err != nil {
			return next{}, err
		}
	}
	_, found, err := inv.runner.Find(ctx, inv.run())
	if err != nil || !found {
		return goTo(abandoning), err
	}
	inv.state.Verdict, inv.state.Effect, inv.state.Keep = nil, "", false
	return inv.started(ctx), nil
}

// abandon records what the failing operation's run did.
func (inv *invocation) abandon(ctx context.Context) (next, error) {
	if inv.state.LeaveRecord {
		return goTo(releasing), nil
	}
	rec, err := inv.own(ctx)
	if err == nil {
		err = inv.verb.abandon(ctx, rec)
	}
	switch late, isLate := errors.AsType[overtaken](err); {
	case !isLate:
		return goTo(releasing), err
	case !late.isGone: // the run's traces are the later operation's evidence
		return goTo(finishing), nil
	case inv.action == spec.Delete:
		return next{}, err
	}
	return goTo(releasing), nil // a lost invocation of a create has buried the record
}
