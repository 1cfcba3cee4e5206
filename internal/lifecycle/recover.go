package lifecycle

import (
	"context"

	"github.com/example/commandrunner/internal/record"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

// recoverOpenRun finds out how the run that an earlier operation left open has ended, and records that.
// An update lets a NoWait run finish. Any other run is stopped.
func (inv *invocation) recoverOpenRun(ctx context.Context) (next, error) {
	rec, err := inv.load(ctx)
	switch {
	case err != nil:
		return next{}, err
	case rec == nil: // a failed create removes its record, if a delete would have nothing to undo
		return outwait(planning, inv.untilOvertaken()), nil
	case rec.Open == nil:
		return goTo(planning), nil
	case rec.Open.Since.After(inv.state.Began): // a later operation chose that run, so this one has been overtaken
		return next{}, changedByAnother()
	}
	run := inv.openRun(rec)
	letFinish := run.Detached && inv.action == spec.Update
	var outcome *runner.Outcome
	switch {
	case run.Token == "":
		outcome = &runner.Outcome{Effect: runner.Unknown, Failure: runner.Failure("Its outcome was not recorded.")}
	case letFinish:
		outcome, err = inv.runner.Join(ctx, run)
	default:
		outcome, err = inv.runner.Stop(ctx, run)
	}
	switch wait := inv.untilOvertaken(); {
	case err != nil:
		return next{}, err
	case outcome == nil && letFinish:
		return inv.poll(ctx, recovering, "Waiting for the NoWait run %s to finish.", inv.runner.Hints().Place), nil
	case outcome == nil:
		return inv.poll(ctx, recovering, "Stopping the run %s.", inv.runner.Hints().Place), inv.checkNotEndless()
	case wait > 0 && !letFinish: // its operation may yet start it, or write the record
		return outwait(recovering, wait), nil
	}
	// The runner may have taken seconds to answer, and a write from so old a read could undo another operation's.
	if same, err := inv.isUnchanged(ctx, rec); err != nil || !same {
		return outwait(planning, inv.untilOvertaken()), err
	}
	inv.endOpenRun(rec, run, outcome)
	inv.deleteJob(ctx, run.Token)
	return goTo(planning), inv.save(ctx, rec)
}

// openRun is the record's open attempt, as far as the record can tell.
func (inv *invocation) openRun(rec *record.Record) runner.Run {
	open := rec.Open
	run := inv.runOf(spec.Resolve(rec.Properties, rec.Settings), open.Script)
	run.Token, run.Since, run.Detached, run.Action = open.Token, open.Since, open.Detached, open.Action
	return run
}

func (inv *invocation) endOpenRun(rec *record.Record, run runner.Run, outcome *runner.Outcome) {
	if outcome.Failure != nil {
		rec.End(outcome.Effect, outcome.Failure.Brief())
		return
	}
	output := rec.OutputAfter(rec.Open.Script, outcome.Result.Wrote, outcome.Result.Output)
	switch {
	case run.Detached:
		rec.Accept(output, outcome.Result.ExitCode)
	default: // its operation did not succeed, so the properties and attributes stay as they were
		rec.Withhold(output)
	}
}

// noteUnreported keeps the cause of a NoWait run's failure for the operation's last message, since its evidence is about to go.
func (inv *invocation) noteUnreported(rec *record.Record) {
	if cause := rec.UnreportedCause(); cause != "" {
		inv.state.Note = "The NoWait run before this had not succeeded: " + cause
	}
}
