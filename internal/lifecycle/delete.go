package lifecycle

import (
	"cmp"
	"context"
	"errors"

	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/record"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

// remove is the verb DELETE. It works from the Id alone, wherever an earlier operation stopped.
type remove struct{ *invocation }

// begin wants no output. Nothing reads it, and a failure for its sake would repeat work that succeeded.
func (r remove) begin() {
	r.policy = policy{awaitRelease: true, mustRelease: true, skipIfGone: true}
}

func (r remove) loadSpec(ctx context.Context) error {
	if !r.runs() {
		return nil
	}
	rec, err := r.own(ctx)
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
	if err == nil {
		err = r.takeOver(ctx, rec)
	}
	if err != nil {
		return next{}, err
	}
	r.state.Owed, r.state.Lenient = rec.OwesDelete(), rec.Lenient
	if rec.Open != nil && r.state.Owed { // DeleteCommand wants that run's output, or to be spared if it did nothing
		return goTo(recovering), nil
	}
	return r.planRun(ctx, rec)
}

// takeOver makes the record this operation's or, where there is none, leaves a tombstone that stops a late create.
func (r remove) takeOver(ctx context.Context, rec *record.Record) error {
	if !rec.Exists() {
		return r.leaveTombstone(ctx, rec)
	}
	if _, err := r.own(ctx); err != nil {
		return err
	}
	r.state.Found = true
	// The request may have had only the Id.
	if p := rec.Properties; p.ByTags() != r.state.ByTags || !p.ByTags() && p.Instance() != r.state.Instance {
		r.state.ByTags = p.ByTags()
		return r.aimAt(p.Instance(), nil)
	}
	return nil
}

// leaveTombstone gives way to a refusal that is repeated. A role that can't write, or can't make the bucket, has no create to stop.
func (r remove) leaveTombstone(ctx context.Context, rec *record.Record) error {
	err := r.records.Bury(ctx, r.state.ID, rec)
	switch {
	case err == nil, errors.Is(err, bucket.ErrChanged), failure.From(err).Code.Transient():
		return err
	case r.state.Errors.Refusals < 2 && failure.From(err).Code != failure.AccessDenied:
		return failure.From(err).After(deniedGrace)
	}
	return nil
}

func (r remove) planRun(ctx context.Context, rec *record.Record) (next, error) {
	if r.noteUnreported(rec); rec.Open != nil {
		r.state.Unfinished = rec.Open.Token
	}
	token, occupied, err := r.leftover(ctx)
	if err != nil {
		return next{}, err
	}
	r.state.Found = r.state.Found || occupied
	switch wait := r.untilLaunched(rec); {
	case occupied && (wait > 0 || r.state.Owed && token != rec.DeleteToken):
		r.state.Then = planning
		return goTo(clearing), nil
	case wait > 0:
		return outwait(planning, wait), nil
	case !r.state.Owed:
		return goTo(releasing), nil
	}
	if err := r.askIfRollback(ctx); failure.CodeOf(err).Transient() { // no refusal to tell may keep a resource from being deleted
		return next{}, err
	}
	r.choose(spec.DeleteCommand, cmp.Or(rec.DeleteToken, r.newToken()))
	return callBack(checking, 0, "Checking the account."), nil
}

// planWithout fails a delete whose record can't be read, but first removes what it can. A run of
// DeleteCommand stays: it is the only evidence that keeps the next delete from running that again.
func (r remove) planWithout(ctx context.Context, lost record.Unreadable) (next, error) {
	token, occupied, err := r.runner.Find(ctx, runner.Run{})
	if err != nil {
		return next{}, err
	}
	r.state.Verdict, r.state.Keep = failure.From(lost), occupied && runner.IsDeleteToken(token)
	if !r.state.Keep {
		r.deleteJob(ctx, token)
	}
	return goTo(releasing), nil
}

func (remove) isStored(rec *record.Record) bool { return rec.Deleted }

func (r remove) store(ctx context.Context, rec *record.Record) (next, error) {
	if rec.Deleted { // by a lost invocation
		return goTo(releasing), nil
	}
	r.open(rec)
	rec.End(job.Applied, "")
	return goTo(releasing), r.save(ctx, rec)
}

// abandon ends the attempt even if its effect is unknown. The user is told, and the next delete runs DeleteCommand anew.
func (r remove) abandon(ctx context.Context, rec *record.Record) error {
	mayHaveRun := r.state.Started || r.state.Effect == job.Unknown
	if !rec.IsOpen(r.state.Token) && (rec.DeleteToken != r.state.Token || !mayHaveRun) {
		return nil
	}
	r.open(rec)
	rec.End(r.state.Effect, "")
	return r.save(ctx, rec)
}

// finish deletes even what no read showed, and the record last.
func (r remove) finish(ctx context.Context) (next, error) {
	if r.state.Verdict != nil {
		return failNow(r.withWayOut(r.state.Verdict)), nil
	}
	run := r.run()
	run.Token = r.state.Unfinished
	if done, err := r.forget(ctx, run); err != nil {
		return next{}, err
	} else if !done {
		return r.poll(ctx, finishing, "Cleaning up %s.", r.runner.Status().Place), nil
	}
	if err := r.bucket.DeleteJobs(ctx, r.state.ID); err != nil && !failure.IsDenied(err) {
		return next{}, err
	}
	if err := r.removeRecord(ctx); err != nil {
		return next{}, err
	}
	if !r.state.Found {
		return failNow(notFound(r.state.ID)), nil
	}
	return next{end: &Progress{Message: failure.Message("Deleted, with its record.", r.state.remarks(), r.runner.Status().Stays)}}, nil
}

func (r remove) removeRecord(ctx context.Context) error {
	rec, err := r.load(ctx)
	switch {
	case err != nil:
		return err
	case rec.Exists():
		if _, err := r.own(ctx); err != nil {
			return err
		}
		return r.bury(ctx, rec)
	}
	// Someone may have given up a record in Parameter Store, by deleting its head.
	if err := r.records.RemoveParts(ctx, r.state.ID); !failure.IsDenied(err) {
		return err
	}
	return nil
}

// withWayOut tells the user how to get past a DeleteCommand that will never succeed. The handler can't tell
// the deletion of a whole stack from the clean-up of an update, so it prints no command that deletes the parent.
func (r remove) withWayOut(verdict *failure.Error) *failure.Error {
	if stuck := r.runner.Status().Held != ""; !r.runs() && (!r.state.Owed || stuck) {
		return verdict
	}
	if r.request.StackID != "" && r.request.LogicalID != "" {
		verdict = verdict.WithAdvice("If the whole stack is being deleted, delete it again, or add --retain-resources %s. In an update's clean-up, keep the stack.", r.request.LogicalID)
	}
	return verdict.
		WithAdvice("To retry this resource alone: %s", failure.Command(r.api.Region, "cloudcontrol", "delete-resource", "--type-name", r.typeName, "--identifier", r.state.ID)).
		WithAdvice("To skip DeleteCommand for good, %s", r.records.RemoveHint(r.state.ID))
}
