package lifecycle

import (
	"context"
	"time"

	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/record"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

// untilLaunched is how much longer the launch of an attempt that another operation has opened may be on
// its way. That is the one thing which a late invocation can still do, since it needs no further write.
func (inv *invocation) untilLaunched(rec *record.Record) time.Duration {
	if rec.Open == nil || rec.Open.Detached {
		return 0
	}
	return inv.state.TookOver.Add(launchWindow).Sub(inv.now())
}

func outwait(s stage, wait time.Duration) next {
	return callBack(s, wait, "Making sure that no earlier operation is still starting its command.")
}

// recoverOpenRun finds out how the run that an earlier operation left open has ended, and records that.
// DeleteCommand and RollbackCommand may finish, and so may a NoWait run before an update. Any other run is stopped.
func (inv *invocation) recoverOpenRun(ctx context.Context) (next, error) {
	rec, err := inv.own(ctx)
	if err != nil || rec.Open == nil {
		return goTo(planning), err
	}
	if err := inv.followAttempt(rec, rec.Open.Token); err != nil {
		return next{}, err
	}
	run := inv.openRun(rec)
	isDelete := run.Action == spec.Delete
	letFinish := isDelete || run.Script.Kind == spec.RollbackCommand || run.Detached && inv.action == spec.Update
	var outcome *runner.Outcome
	switch {
	case run.Token == "":
		outcome = &runner.Outcome{Effect: job.Unknown, Failure: runner.Failure("Its outcome was not recorded.")}
	case letFinish:
		outcome, err = inv.runner.Observe(ctx, run)
	default:
		outcome, err = inv.runner.Stop(ctx, run)
	}
	switch wait := inv.untilLaunched(rec); {
	case err != nil:
		return next{}, err
	case outcome == nil && letFinish && !run.Detached:
		return inv.poll(ctx, recovering, "Following the %s that was started %s.", rec.Open.Script, inv.runner.Status().Place), nil
	case outcome == nil && letFinish:
		return inv.poll(ctx, recovering, "Waiting for the NoWait run %s to finish.", inv.runner.Status().Place), nil
	case outcome == nil:
		return inv.poll(ctx, recovering, "Stopping the run %s.", inv.runner.Status().Place), inv.checkNotEndless()
	case wait > 0:
		return outwait(recovering, wait), nil
	case isDelete && inv.action == spec.Delete && outcome.Effect == job.Unknown: // it doesn't run again until someone has been told
		inv.state.Script, inv.state.Token = spec.DeleteCommand, run.Token
		return inv.fail(outcome), nil
	}
	inv.tell(run, outcome)
	endOpenRun(rec, outcome)
	if err := inv.save(ctx, rec); err != nil {
		return next{}, err
	}
	inv.deleteJob(ctx, run.Token)
	return goTo(planning), nil
}

// openRun is the record's open attempt, as far as the record can tell.
func (inv *invocation) openRun(rec *record.Record) runner.Run {
	open := rec.Open
	run := inv.runOf(spec.Resolve(rec.Properties, rec.Settings), open.Script)
	if open.Script == spec.RollbackCommand {
		run = inv.runOf(spec.Resolve(rec.Undo.Properties, rec.Undo.Settings), open.Script)
	}
	run.Token, run.Since, run.Detached, run.Action = open.Token, open.Since, open.Detached, open.Action
	run.Earlier = true
	run.Offered = open.Offered && inv.now().Sub(open.Since) < bucket.JobLife
	return run
}

func endOpenRun(rec *record.Record, outcome *runner.Outcome) {
	open := rec.Open
	switch output := rec.OutputAfter(open.Script, outcome.Result.Wrote, outcome.Result.Output); {
	case outcome.Failure != nil:
		rec.End(outcome.Effect, outcome.Failure.Brief())
	case open.Script == spec.DeleteCommand, open.Script == spec.RollbackCommand:
		rec.End(job.Applied, "")
	case open.Detached:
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
