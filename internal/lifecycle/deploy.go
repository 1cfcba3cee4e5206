package lifecycle

import (
	"context"
	"fmt"
	"reflect"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/output"
	"github.com/example/commandrunner/internal/record"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

// deploy is what CREATE and UPDATE have in common: both bring the resource to its desired properties.
type deploy struct{ *invocation }

func (d deploy) begin() {
	desired := d.request.Desired
	d.spec = spec.Resolve(desired, d.request.settingsOf(desired))
	d.policy = policy{
		detach: d.spec.WaitMode == spec.NoWait, awaitRelease: d.spec.WaitMode == spec.FullWait,
		wantsOutput: true, keyToTry: d.spec.KeyID != "", allowedRoles: d.request.Config.AllowedRoles,
		// Without a DeleteCommand nobody needs to know of an interrupted create, which saves most creates a write.
		recordsAttempt: d.action == spec.Update || d.spec.OnDelete.Text != "" || d.runner.NeedsRecord(),
	}
}

func (deploy) loadSpec(context.Context) error { return nil }

func (d deploy) validate() error {
	desired := d.request.Desired
	if err := spec.Validate(desired, d.request.settingsOf(desired), spec.Home{Account: d.request.Account, Region: d.api.Region}); err != nil {
		return err
	}
	rec := &record.Record{}
	d.declare(rec)
	return record.CheckSize(rec)
}

// record returns the record that the operation builds on: a blank one for a create that has written none.
func (d deploy) record(ctx context.Context) (*record.Record, error) {
	if d.action == spec.Create && d.state.Serial == 0 {
		return &record.Record{}, nil
	}
	return d.loadOwn(ctx)
}

func (d deploy) declare(rec *record.Record) {
	rec.Declare(d.request.Desired, d.spec.Settings, d.parent())
}

// changesNothing reports whether the record has the desired properties and settings already.
func (d deploy) changesNothing(rec *record.Record) bool {
	after := *rec
	d.declare(&after)
	return reflect.DeepEqual(*rec, after)
}

// isUpToDate reports whether an operation that runs nothing has nothing to write either.
func (d deploy) isUpToDate(rec *record.Record) bool {
	return rec.Stored() && rec.Created && !rec.InDoubt() && d.changesNothing(rec)
}

// open makes the operation's run the record's open attempt. An update's properties count only once
// it has succeeded, but a create's count from the start, since DeleteCommand has no others.
func (d deploy) open(rec *record.Record) {
	if d.action == spec.Create {
		d.declare(rec)
	}
	state := d.state
	rec.Begin(record.Attempt{Token: state.Token, Operation: state.Operation, Action: d.action, Script: d.run().Script.Kind, Since: state.Since})
}

func (d deploy) renew(context.Context) error {
	d.choose(d.state.Script, d.mint())
	return nil
}

func (d deploy) isAnnounced(ctx context.Context) (bool, error) {
	rec, err := d.load(ctx)
	return rec != nil && rec.Names(d.state.Token), err
}

func (d deploy) isStored(ctx context.Context) (bool, error) {
	rec, err := d.load(ctx)
	return rec != nil && rec.HasAccepted(d.state.Token), err
}

func (d deploy) store(ctx context.Context) (next, error) {
	rec, err := d.record(ctx)
	switch {
	case err != nil:
		return next{}, err
	case d.runs() && rec.HasAccepted(d.state.Token), !d.runs() && d.isUpToDate(rec): // a lost invocation has stored it
		return goTo(releasing), nil
	case !d.runs():
		d.declare(rec)
		rec.SucceedWithoutRun()
		return goTo(releasing), d.save(ctx, rec)
	case d.detached() && rec.IsOpen(d.state.Token) && rec.Open.Detached:
		return goTo(finishing), nil
	case d.detached():
		d.declare(rec)
		d.open(rec)
		rec.Detach()
		return goTo(finishing), d.save(ctx, rec)
	}
	result := d.state.Result
	text := rec.OutputAfter(d.run().Script.Kind, result.Wrote, result.Output)
	if _, err := output.Evaluate(d.spec.Queries, text); err != nil {
		return d.withhold(ctx, rec, text, err)
	}
	d.declare(rec)
	d.open(rec)
	rec.Accept(text, result.ExitCode)
	return goTo(releasing), d.save(ctx, rec)
}

// refuse fails the operation for the output of a command that succeeded.
func (d deploy) refuse(cause error) next {
	return d.fail(&runner.Outcome{Effect: runner.Applied, Failure: failure.From(cause)})
}

// withhold is refuse for an output that only a query could not use. The command that undoes this one still gets it.
func (d deploy) withhold(ctx context.Context, rec *record.Record, text string, cause error) (next, error) {
	if d.policy.recordsAttempt {
		d.open(rec)
		rec.Withhold(text)
		if err := d.save(ctx, rec); err != nil {
			return next{}, err
		}
		d.state.LeaveRecord = true
	}
	return d.refuse(cause), nil
}

func (d deploy) finish(ctx context.Context) (next, error) {
	if verdict := d.state.Verdict; verdict != nil {
		if d.state.Note != "" {
			verdict = verdict.WithAdvice("%s", d.state.Note)
		}
		return failNow(verdict), nil
	}
	rec, err := d.record(ctx)
	if err != nil {
		return next{}, err
	}
	hints := d.runner.Hints()
	resource, err := resourceOf(d.state.ID, rec, hints)
	done, advice := d.summary(rec.ExitCode, hints)
	return next{end: &Progress{Resource: resource, Message: failure.Message(done, d.state.remarks(), advice)}}, err
}

// summary says what was done, and how to wait for what is unfinished.
func (d deploy) summary(exitCode string, hints runner.Hints) (done, advice string) {
	script := d.run().Script.Kind
	switch {
	case d.detached():
		return fmt.Sprintf("%s is running %s.", script, hints.Place), hints.Wait
	case d.runs():
		done = fmt.Sprintf("%s exited with code %s.", script, exitCode)
	default:
		done = "No command needed to run."
	}
	if hints.Held == "" {
		return done, ""
	}
	if d.policy.awaitRelease {
		done += " Warning: the teardown is slow."
	}
	return done, fmt.Sprintf("The %s is being deleted. To wait for that: %s", hints.Held, hints.WaitReleased)
}
