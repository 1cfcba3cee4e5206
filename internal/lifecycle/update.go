package lifecycle

import (
	"context"
	"reflect"
	"slices"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/record"
	"github.com/example/commandrunner/internal/runner"
)

// update is the verb UPDATE.
type update struct{ deploy }

func (u update) plan(ctx context.Context) (next, error) {
	desired, previous := u.request.Desired, u.request.Previous
	rec, err := u.load(ctx)
	if err != nil {
		return next{}, err
	}
	// What is already stored is not judged again, so that a rollback works under any later rule.
	if rec == nil || !u.changesNothing(rec) {
		if err := u.validate(); err != nil {
			return next{}, err
		}
	}
	switch wait := u.untilOvertaken(); {
	case rec == nil || rec.Deleted:
		return next{}, notFound(u.state.ID)
	case previous.Given() && !slices.Equal(previous.ReplaceOn, desired.ReplaceOn):
		return next{}, failure.New(failure.NotUpdatable, "ReplaceOn can't be updated: a change to it needs a new resource.")
	case desired.Instance() != rec.Properties.Instance():
		return next{}, failure.New(failure.NotUpdatable, "InstanceId can't be updated: a change to it needs a new resource.")
	case wait > 0 && previous.Given() && !reflect.DeepEqual(previous, rec.Properties):
		// This is what a rollback looks like when the update that it undoes didn't finish, and so may still act.
		return outwait(planning, wait), nil
	case rec.Open != nil:
		return goTo(recovering), nil
	}
	u.noteUnreported(rec)
	_, occupied, err := u.runner.Leftover(ctx)
	if err != nil {
		return next{}, err
	}
	if rec.NeedsRun(desired) && rec.UpdateScript(u.spec).Text != "" {
		return u.planRun(rec, occupied)
	}
	if u.isUpToDate(rec) {
		return goTo(releasing), nil
	}
	after := *rec
	u.declare(&after)
	if _, err := valuesOf(&after); err != nil {
		return next{}, err
	}
	return goTo(checking), nil
}

func (u update) planRun(rec *record.Record, occupied bool) (next, error) {
	u.choose(rec.UpdateScript(u.spec).Kind, u.mint())
	if occupied {
		return u.clearThen(checking), nil
	}
	return callBack(checking, 0, "Checking the account."), nil
}

func (u update) announce(ctx context.Context) (*string, error) {
	rec, err := u.record(ctx)
	if err != nil {
		return nil, err
	}
	previous := rec.PreviousOutput()
	if rec.IsOpenOrAccepted(u.state.Token) { // a lost invocation got this far, or further
		return &previous, nil
	}
	u.open(rec)
	return &previous, u.save(ctx, rec)
}

// abandon leaves an attempt of unknown effect open, for the next operation to look into.
func (u update) abandon(ctx context.Context) error {
	effect := u.state.Effect
	if effect == runner.Unknown || u.state.WasInDoubt {
		return nil
	}
	rec, err := u.load(ctx)
	if err != nil || rec == nil || rec.Open == nil || rec.Open.Operation != u.state.Operation {
		return err
	}
	rec.End(effect, "")
	return u.save(ctx, rec)
}
