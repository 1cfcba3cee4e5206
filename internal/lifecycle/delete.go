package lifecycle

import (
	"context"
	"errors"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/record"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

// remove is the verb DELETE. It works from the Id alone, wherever an earlier operation stopped.
type remove struct{ *invocation }

// begin applies no AllowedRoles: the role was allowed when it was recorded, and the resource must stay deletable.
// Nothing reads the output, and a failure for its sake would repeat work that succeeded.
func (r remove) begin() {
	r.policy = policy{awaitRelease: true, mustRelease: true, recordsAttempt: true, skipIfGone: true}
}

func (r remove) loadSpec(ctx context.Context) error {
	if !r.runs() {
		return nil
	}
	rec, err := r.loadExisting(ctx)
	if err == nil {
		r.spec = spec.Resolve(rec.Properties, rec.Settings)
	}
	return err
}

func (r remove) plan(ctx context.Context) (next, error) {
	rec, err := r.load(ctx)
	if lost, ok := errors.AsType[record.Unreadable](err); ok {
		return r.planWithout(ctx, lost)
	}
	if err != nil {
		return next{}, err
	}
	if rec != nil && rec.Properties.Instance() != r.state.Instance { // the request may have had only the Id
		if err := r.aimAt(rec.Properties.Instance(), nil); err != nil {
			return next{}, err
		}
	}
	owed := rec != nil && rec.OwesDelete()
	if r.state.Owed = owed; rec != nil {
		r.state.Found, r.state.Original = true, rec.Original
		if owed && rec.Open != nil { // DeleteCommand wants that run's output, or to be spared if it did nothing
			return goTo(recovering), nil
		}
		if r.noteUnreported(rec); rec.Open != nil {
			r.state.Unfinished = rec.Open.Token
		}
	}
	token, occupied, err := r.runner.Leftover(ctx)
	if err != nil {
		return next{}, err
	}
	r.state.Found = r.state.Found || occupied
	// An operation that this DELETE overtook may be about to start its run, or to write. Where a
	// whole run can pass within one invocation, even a record that looks finished doesn't rule that out.
	inFlux := rec == nil || rec.Open != nil || r.runner.NeedsRecord()

	switch wait := r.untilOvertaken(); {
	case owed && occupied && token == rec.DeleteToken(r.state.ID):
		return r.takeOver(ctx, rec)
	case occupied && (owed || inFlux):
		r.state.Then = planning
		return goTo(clearing), nil
	case occupied:
		r.state.Then = finishing
		return goTo(clearing), nil
	case inFlux && wait > 0:
		return outwait(planning, wait), nil
	case !owed:
		return goTo(finishing), nil
	}
	r.choose(spec.DeleteCommand, rec.DeleteToken(r.state.ID))
	return callBack(checking, 0, "Checking the account."), nil
}

// planWithout fails a delete whose record can't be read, but first removes what it can. A run of
// DeleteCommand stays: it is the only evidence that keeps the next delete from running that again.
func (r remove) planWithout(ctx context.Context, lost record.Unreadable) (next, error) {
	token, occupied, err := r.runner.Leftover(ctx)
	if err != nil {
		return next{}, err
	}
	r.state.Verdict, r.state.Keep = failure.From(lost), occupied && record.IsDeleteToken(token)
	if !r.state.Keep {
		r.deleteJob(ctx, token)
	}
	return goTo(releasing), nil
}

// takeOver follows the DeleteCommand that an earlier DELETE started, unless that is known to have failed.
func (r remove) takeOver(ctx context.Context, rec *record.Record) (next, error) {
	run := r.runOf(spec.Resolve(rec.Properties, rec.Settings), spec.DeleteCommand)
	run.Token = rec.DeleteToken(r.state.ID)
	outcome, err := r.runner.Observe(ctx, run)
	if err != nil {
		return next{}, err
	}
	switch wait := r.untilOvertaken(); {
	case outcome == nil || outcome.Effect == runner.Applied:
	case wait > 0: // that DELETE may be recording the failure, and releasing the run, just now
		return outwait(planning, wait), nil
	case outcome.Effect != runner.Unknown:
		rec.GiveUpDelete(r.state.ID, run.Token)
		r.state.Then = planning
		return goTo(clearing), r.save(ctx, rec)
	}
	r.choose(spec.DeleteCommand, run.Token)
	r.state.Started = true
	return callBack(awaiting, 0, "Following the DeleteCommand that was started %s.", r.runner.Hints().Place), nil
}

// announce writes nothing, since the token follows from the record.
func (r remove) announce(context.Context) (*string, error) { return new(r.rec.PreviousOutput()), nil }

func (remove) isAnnounced(context.Context) (bool, error) { return true, nil }

func (r remove) isStored(context.Context) (bool, error) { return r.rec.Deleted, nil }

func (r remove) store(ctx context.Context) (next, error) {
	if !r.rec.Deleted { // a repeat that wrote again could bring back the record that its successor has removed
		r.rec.Deleted = true
		if err := r.save(ctx, r.rec); err != nil {
			return next{}, err
		}
	}
	if r.runner.Hints().Held != "" {
		return goTo(releasing), nil
	}
	// The record goes in a later invocation, since a repeat of this one needs it.
	return callBack(finishing, 0, "DeleteCommand has succeeded."), nil
}

func (r remove) renew(ctx context.Context) error {
	if err := r.giveUpRun(ctx); err != nil {
		return err
	}
	r.choose(spec.DeleteCommand, r.rec.DeleteToken(r.state.ID))
	return nil
}

func (r remove) abandon(ctx context.Context) error {
	// A token that started nothing is still good, and another DELETE may be using it by now.
	if !r.state.Started && r.state.Effect != runner.Unknown {
		return nil
	}
	return r.giveUpRun(ctx)
}

func (r remove) giveUpRun(ctx context.Context) error {
	rec, err := r.load(ctx)
	if err != nil || rec == nil || !rec.GiveUpDelete(r.state.ID, r.state.Token) {
		return err
	}
	return r.save(ctx, rec)
}

// finish deletes even what no read showed, and the record last.
func (r remove) finish(ctx context.Context) (next, error) {
	if r.state.Verdict != nil {
		return failNow(r.withWayOut(r.state.Verdict)), nil
	}
	run := r.run()
	run.Token = r.state.Unfinished
	if done, err := r.runner.Forget(ctx, run); err != nil {
		return next{}, err
	} else if !done {
		return r.poll(ctx, finishing, "Cleaning up %s.", r.runner.Hints().Place), nil
	}
	if err := r.bucket.DeleteJobs(ctx, r.state.ID); err != nil && !failure.IsDenied(err) {
		return next{}, err
	}
	if r.state.Original {
		if err := r.records.RemoveOriginal(ctx, r.state.ID); err != nil {
			return next{}, err
		}
	}
	if err := r.records.Remove(ctx, r.state.ID); err != nil && (r.state.Found || !failure.IsDenied(err)) {
		return next{}, err
	}
	if !r.state.Found {
		return failNow(notFound(r.state.ID)), nil
	}
	return next{end: &Progress{Message: failure.Message("Deleted, with its record.", r.state.remarks(), r.runner.Hints().Stays)}}, nil
}

// withWayOut tells the user how to get past a DeleteCommand that will never succeed. The handler can't tell
// the deletion of a whole stack from the clean-up of an update, so it prints no command that deletes the parent.
func (r remove) withWayOut(verdict *failure.Error) *failure.Error {
	if stuck := r.runner.Hints().Held != ""; !r.runs() && (!r.state.Owed || stuck) {
		return verdict
	}
	if r.request.StackID != "" && r.request.LogicalID != "" {
		verdict = verdict.WithAdvice("If the whole stack is being deleted, delete it again to retry, or add --retain-resources %s to leave this behind. "+
			"If this is the clean-up of an update, keep the stack.", r.request.LogicalID)
	}
	return verdict.
		WithAdvice("To retry this resource alone: %s", failure.Command(r.api.Region, "cloudcontrol", "delete-resource", "--type-name", r.typeName, "--identifier", r.state.ID)).
		WithAdvice("To skip DeleteCommand for good: %s", r.records.RemoveHint(r.state.ID))
}
