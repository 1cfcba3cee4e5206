package lifecycle

import (
	"context"
	"slices"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/parent"
	"github.com/example/commandrunner/internal/record"
	"github.com/example/commandrunner/internal/spec"
)

// update is the verb UPDATE.
type update struct{ deploy }

func (u update) plan(ctx context.Context) (next, error) {
	rec, err := u.load(ctx)
	if err == nil {
		err = u.checkAgainst(rec)
	}
	if err == nil {
		rec, err = u.own(ctx)
	}
	if err == nil {
		err = u.noteRollback(ctx, rec)
	}
	if err != nil {
		return next{}, err
	}
	if rec.Open != nil {
		return goTo(recovering), nil
	}
	u.noteUnreported(rec)
	_, occupied, err := u.leftover(ctx)
	switch {
	case err != nil:
		return next{}, err
	case u.state.isRollback() && rec.OwesUndo(u.request.Desired):
		return u.planRun(spec.RollbackCommand, occupied), nil
	case rec.IsAsDeclared(u.request.Desired, u.spec.Settings):
		return goTo(releasing), nil
	case rec.NeedsRun(u.request.Desired) && rec.UpdateScript(u.spec).Text != "":
		return u.planRun(rec.UpdateScript(u.spec).Kind, occupied), nil
	}
	return goTo(checking), nil
}

// noteRollback finds out what the Go plugin doesn't pass on. The stack's status alone
// would mislead: it changes as soon as a sibling fails, perhaps just after this update was sent.
func (u update) noteRollback(ctx context.Context, rec *record.Record) error {
	version := rec.VersionWith(u.request.Desired)
	if version == nil {
		return nil
	}
	err := u.askIfRollback(ctx)
	u.state.Lenient = u.state.isRollback() && version.Lenient
	return err
}

// askIfRollback reads the stack's status once.
func (inv *invocation) askIfRollback(ctx context.Context) error {
	if inv.state.Rollback != nil {
		return nil
	}
	isRollback, err := parent.Stack{API: inv.api, ID: inv.request.StackID}.IsRollingBack(ctx)
	if err == nil {
		inv.state.Rollback = &isRollback
	}
	return err
}

// checkAgainst refuses an update before it has written anything.
func (u update) checkAgainst(rec *record.Record) error {
	desired, previous := u.request.Desired, u.request.Previous
	// What is already stored is not judged again, so that a rollback works under any later rule.
	if !rec.Exists() || !rec.Declares(desired, u.spec.Settings) {
		if err := u.validate(); err != nil {
			return err
		}
	}
	switch {
	case !rec.Exists() || rec.Deleted:
		return notFound(u.state.ID)
	case previous.Given() && !slices.Equal(previous.ReplaceOn, desired.ReplaceOn):
		return failure.New(failure.NotUpdatable, "ReplaceOn can't be updated: a change to it needs a new resource.")
	case desired.Instance() != rec.Properties.Instance():
		return failure.New(failure.NotUpdatable, "InstanceId can't be updated: a change to it needs a new resource.")
	}
	return spec.CheckUpdate(rec.Properties, desired)
}

func (u update) planRun(script spec.ScriptKind, occupied bool) next {
	u.choose(script, u.newToken())
	if occupied {
		return u.clearThen(checking)
	}
	return callBack(checking, 0, "Checking the account.")
}

// abandon leaves an attempt of unknown effect open, for the next operation to look into.
func (u update) abandon(ctx context.Context, rec *record.Record) error {
	if u.state.Effect == job.Unknown || u.state.WasInDoubt || rec.Open == nil || rec.Open.Operation != u.state.Operation {
		return nil
	}
	rec.End(u.state.Effect, "")
	return u.save(ctx, rec)
}
