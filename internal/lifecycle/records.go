package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/record"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

// An operation first writes its own name into the record, and every write is conditional. So once the
// next operation has begun, a late invocation of an earlier one can write nothing, and so launch nothing.

// overtaken is the error of an operation whose record is now a later one's, or is gone.
type overtaken struct{ isGone bool }

func (o overtaken) Error() string { return o.Unwrap().Error() }

func (o overtaken) Unwrap() error {
	if o.isGone {
		return failure.New(failure.NotFound, "The resource was deleted during the operation.")
	}
	return failure.New(failure.GeneralServiceException, "Another operation has changed the resource since this one began.").WithAdvice("Deploy again.")
}

// load reads the record once an invocation.
func (inv *invocation) load(ctx context.Context) (*record.Record, error) {
	if inv.rec != nil {
		return inv.rec, nil
	}
	load := inv.records.Load
	if inv.action == spec.Create && !inv.state.Inherited {
		load = inv.records.LoadNew
	}
	rec, err := load(ctx, inv.state.ID)
	if err != nil {
		return nil, err
	}
	if rec.LacksProperties() { // CloudFormation's memory stands in
		rec.Properties, rec.Settings = inv.request.Previous, inv.request.settingsOf(inv.request.Previous)
	}
	rec.Moved = rec.Moved || inv.state.Inherited
	inv.rec = rec
	return rec, nil
}

// own returns the record once it is this operation's. A create that has written none yet gets a blank one.
func (inv *invocation) own(ctx context.Context) (*record.Record, error) {
	rec, err := inv.load(ctx)
	switch {
	case err != nil:
		return nil, err
	case rec.IsBuried() || !rec.Exists() && inv.action != spec.Create:
		return nil, overtaken{isGone: true}
	case !rec.Exists() || rec.Owner.ID == inv.state.Operation:
	case !rec.Owner.Began.Before(inv.state.Began):
		return nil, overtaken{}
	default:
		err = inv.bucket.Ensure(ctx) // someone may have removed its policy, to give a resource up
		if err == nil {
			err = inv.save(ctx, rec)
		}
	}
	if err == nil && inv.state.TookOver.IsZero() {
		inv.state.TookOver = inv.now()
	}
	return rec, err
}

// leftover finds a run that has yet to be released. It then reads the record again: that run may be a later operation's.
func (inv *invocation) leftover(ctx context.Context) (token string, found bool, err error) {
	token, found, err = inv.runner.Find(ctx, runner.Run{})
	if err == nil && found && inv.rec.Exists() {
		inv.rec = nil
		_, err = inv.own(ctx)
	}
	return token, found, err
}

func (inv *invocation) save(ctx context.Context, rec *record.Record) error {
	rec.Owner = record.Operation{ID: inv.state.Operation, Began: inv.state.Began}
	err := inv.underKey(ctx, rec, func() error { return inv.records.Save(ctx, inv.state.ID, rec) })
	if err != nil {
		inv.rec = nil // it holds changes that may not have been written
	}
	return err
}

// underKey gives the record this operation's key, and then writes. A stored key may be one that S3 can't use,
// such as Parameter Store's own. That must stop neither a delete nor a rollback, so they go on without it.
func (inv *invocation) underKey(ctx context.Context, rec *record.Record, write func() error) error {
	keyID, isStored := rec.Settings.KeyID, true
	if inv.action != spec.Delete {
		keyID, isStored = inv.spec.KeyID, inv.action == spec.Update && rec.Declares(inv.request.Desired, inv.spec.Settings)
	}
	err := inv.records.UseKey(ctx, inv.state.ID, rec, keyID, "key-check-"+inv.state.Operation)
	if err == nil {
		err = write()
	}
	if _, isRefused := errors.AsType[record.KeyRefused](err); isRefused && isStored {
		inv.state.Note = "Warning: S3 could not use KeyId " + keyID + ", so its own key encrypts the record."
		rec.Key = ""
		return write()
	}
	return err
}

// finishMove sees to it that nothing of a moved record stays in Parameter Store, where others can read it.
func (inv *invocation) finishMove(ctx context.Context, rec *record.Record) error {
	const patience = 5 * time.Minute
	if rec.Cleared || !rec.Moved && !rec.Original {
		return nil
	}
	switch err := inv.records.RemoveParameters(ctx, inv.state.ID, rec); {
	case err == nil:
		rec.Cleared = true
		return inv.save(ctx, rec)
	case failure.CodeOf(err).Transient() && inv.inStage() < patience:
		return err
	default:
		inv.state.Note = "Warning: the earlier record is still in Parameter Store. " + failure.From(err).Brief()
		return nil
	}
}

func (inv *invocation) bury(ctx context.Context, rec *record.Record) error {
	err := inv.records.Bury(ctx, inv.state.ID, rec)
	if err != nil {
		inv.rec = nil
	}
	return err
}

// parent is the id of the stack that declares the resource, which not every request has.
func (inv *invocation) parent() string {
	if inv.rec == nil {
		return inv.request.StackID
	}
	return cmp.Or(inv.request.StackID, inv.rec.Parent)
}
