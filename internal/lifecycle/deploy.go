package lifecycle

import (
	"context"
	"fmt"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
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
		wantsOutput: true,
	}
}

func (d deploy) loadSpec(ctx context.Context) error {
	if d.state.Script != spec.RollbackCommand {
		return nil
	}
	rec, err := d.own(ctx)
	if err == nil && rec.Undo != nil {
		d.undone = new(spec.Resolve(rec.Undo.Properties, rec.Undo.Settings))
	}
	return err
}

func (d deploy) validate() error {
	if err := record.CheckSize(d.request.Desired); err != nil {
		return err
	}
	return spec.Validate(d.request.Desired, d.spec.Settings, spec.Home{Account: d.request.Account, Region: d.api.Region})
}

func (inv *invocation) declare(rec *record.Record) {
	rec.Declare(inv.request.Desired, inv.spec.Settings, inv.parent(), inv.state.isLenient())
	if inv.state.isRollback() { // or the next try of the same update might be taken for a rollback
		rec.Before = nil
	}
}

func (d deploy) isStored(rec *record.Record) bool { return rec.HasAccepted(d.state.Token) }

func (d deploy) store(ctx context.Context, rec *record.Record) (next, error) {
	switch {
	case !d.runs():
		return goTo(releasing), d.storeWithoutRun(ctx, rec)
	case d.isStored(rec): // by a lost invocation
		return goTo(releasing), nil
	case d.state.Script == spec.RollbackCommand:
		d.open(rec)
		rec.End(job.Applied, "")
		d.declare(rec)
		return goTo(releasing), d.save(ctx, rec)
	case d.detached() && rec.IsOpen(d.state.Token) && rec.Open.Detached:
		return goTo(finishing), nil
	case d.detached():
		d.open(rec)
		d.declare(rec)
		rec.Detach()
		return goTo(finishing), d.save(ctx, rec)
	}
	result := d.state.Result
	text := rec.OutputAfter(d.run().Script.Kind, result.Wrote, result.Output)
	d.open(rec)
	accepted := *rec
	d.declare(&accepted)
	accepted.Accept(text, result.ExitCode)
	if err := query(&accepted, rec, result.Wrote); err != nil {
		return d.withhold(ctx, rec, text, err)
	}
	*rec = accepted
	return goTo(releasing), d.save(ctx, rec)
}

func (d deploy) storeWithoutRun(ctx context.Context, rec *record.Record) error {
	if rec.IsAsDeclared(d.request.Desired, d.spec.Settings) { // by a lost invocation
		return nil
	}
	declared := *rec
	d.declare(&declared)
	declared.SucceedWithoutRun()
	if err := query(&declared, rec, false); err != nil {
		return err
	}
	*rec = declared
	return d.save(ctx, rec)
}

// query finds the next record's values. An update that goes back to a version that the record has, and writes
// no output, takes that version's if its queries fail on the present one. Otherwise no rollback could succeed.
func query(next, present *record.Record, wrote bool) error {
	err := next.Query()
	if earlier := present.VersionWith(next.Properties); err != nil && !wrote && earlier != nil {
		next.Output, next.ExitCode = earlier.Output, earlier.ExitCode
		return next.Query()
	}
	return err
}

// withhold fails the operation for an output that only a query could not use. The command that undoes this one still gets it.
func (d deploy) withhold(ctx context.Context, rec *record.Record, text string, cause error) (next, error) {
	if d.action == spec.Update || rec.OwesDelete() {
		rec.Withhold(text)
		if err := d.save(ctx, rec); err != nil {
			return next{}, err
		}
		d.state.LeaveRecord = true
	}
	return d.fail(&runner.Outcome{Effect: job.Applied, Failure: failure.From(cause)}), nil
}

func (d deploy) finish(ctx context.Context) (next, error) {
	if verdict := d.state.Verdict; verdict != nil {
		if d.state.Note != "" {
			verdict = verdict.WithAdvice("%s", d.state.Note)
		}
		return failNow(verdict), nil
	}
	rec, err := d.own(ctx)
	if err == nil {
		err = d.finishMove(ctx, rec)
	}
	if err != nil {
		return next{}, err
	}
	status := d.runner.Status()
	done, advice := d.summary(rec.ExitCode, status)
	return next{end: &Progress{Resource: resourceOf(d.state.ID, rec, status), Message: failure.Message(done, d.state.remarks(), advice)}}, nil
}

// summary says what was done, and how to wait for what is unfinished.
func (d deploy) summary(exitCode string, status runner.Status) (done, advice string) {
	script := d.run().Script.Kind
	switch {
	case d.detached():
		return fmt.Sprintf("%s is running %s.", script, status.Place), status.Wait
	case script == spec.RollbackCommand:
		done = "RollbackCommand has undone the update."
	case d.runs():
		done = fmt.Sprintf("%s exited with code %s.", script, exitCode)
	default:
		done = "No command needed to run."
	}
	if status.Held == "" {
		return done, ""
	}
	if d.policy.awaitRelease {
		done += " Warning: the teardown is slow."
	}
	return done, fmt.Sprintf("The %s is being deleted. To wait for that: %s", status.Held, status.WaitReleased)
}
