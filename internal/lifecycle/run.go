package lifecycle

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/parent"
	"github.com/example/commandrunner/internal/record"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

// checksPatience is how long a check that the run could do without may hold it up.
const checksPatience = 30 * time.Second

// check finds what would go wrong. It also serves an operation that runs nothing now, but sets up a DeleteCommand for later.
func (inv *invocation) check(ctx context.Context) (next, error) {
	if inv.state.ByTags && inv.runs() { // a lost invocation may have chosen the instance, or got further still
		rec, err := inv.own(ctx)
		if err == nil {
			err = inv.followAttempt(rec, inv.state.Token)
		}
		if err != nil || inv.verb.isStored(rec) {
			return goTo(releasing), err
		}
	}
	run, checks := inv.run(), inv.checks()
	err := inv.api.Clock.Together(
		func() error { return inv.runner.Prepare(ctx, run, checks) },
		func() error { return inv.prepareBucket(ctx) },
		func() error { _, err := inv.own(ctx); return err },
	)
	if gone, ok := errors.AsType[runner.TargetGone](err); ok && inv.policy.skipIfGone && !inv.state.ByTags {
		inv.state.Note = fmt.Sprintf("%s was skipped. %s", inv.state.Script, gone.Cause.What)
		return goTo(finishing), nil
	}
	inv.state.Instance = inv.runner.Status().Instance
	if !inv.runs() {
		return goTo(storing), err
	}
	return goTo(starting), err
}

// checks lets no change of a role's consent keep a stack from rolling back, or a resource from being deleted.
func (inv *invocation) checks() runner.Checks {
	checks := runner.Checks{
		Account: inv.request.Account, Stack: parent.Stack{API: inv.api, ID: inv.request.StackID},
		AnyRole: inv.action == spec.Delete || inv.state.isRollback(), AllowedRoles: inv.request.Config.AllowedRoles,
		Origins: &inv.state.Origins, Overdue: inv.inStage() > checksPatience,
	}
	if inv.action == spec.Delete { // it runs only what that stack has recorded, whoever asks
		checks.Stack.ID = inv.parent()
	}
	return checks
}

func (inv *invocation) prepareBucket(ctx context.Context) error {
	if !inv.runs() {
		return nil
	}
	return inv.bucket.Prepare(ctx)
}

// open makes the operation's run the record's open attempt. An update's properties count only once
// it has succeeded, but a create's count from the start, since DeleteCommand has no others.
func (inv *invocation) open(rec *record.Record) {
	if inv.action == spec.Create {
		inv.declare(rec)
	}
	run := inv.run()
	attempt := record.Attempt{
		Token: run.Token, Operation: inv.state.Operation, Action: inv.action,
		Script: cmp.Or(run.Script.Kind, inv.state.Script), Since: run.Since, Offered: run.Offered,
	}
	if inv.state.ByTags {
		attempt.Instance = inv.state.Instance
	}
	switch {
	case rec.Attempt(run.Token) != nil: // a lost invocation has ended it, so the record is no longer as the update found it
		attempt.Undo = rec.Undo
	case inv.action == spec.Update && !run.Rollback:
		attempt.Undo = rec.UndoOf(inv.request.Desired, inv.spec.Settings)
	}
	rec.Begin(attempt)
}

// announce stores the job, and then opens the attempt. A repeat that finds the attempt leaves the job
// alone, so its absence from the bucket shows that the command has started.
func (inv *invocation) announce(ctx context.Context) (run runner.Run, err error) {
	rec, err := inv.own(ctx)
	if _, isLate := errors.AsType[overtaken](err); isLate && inv.rec.Attempt(inv.state.Token) == nil {
		inv.deleteJob(ctx, inv.state.Token)
	}
	if err != nil {
		return run, err
	}
	if run = inv.run(); inv.action != spec.Create {
		run.Previous = new(rec.PreviousOutputFor(inv.state.Script))
	}
	isAnnounced := rec.Attempt(run.Token) != nil || inv.verb.isStored(rec)
	if rec.Attempt(run.Token) != nil && run.Offered {
		return run, inv.followAttempt(rec, run.Token)
	}
	if isAnnounced && run.Offered {
		return run, nil
	}
	run.IsNew = !isAnnounced && run.Offered && run.Token != rec.DeleteToken
	err = inv.underKey(ctx, rec, func() error { return inv.bucket.PutJob(ctx, run.Token, run.Job(), rec.Key) })
	if err != nil || isAnnounced {
		return run, err
	}
	inv.open(rec)
	return run, inv.save(ctx, rec)
}

// start starts the run, unless a lost invocation already has.
func (inv *invocation) start(ctx context.Context) (next, error) {
	run, err := inv.announce(ctx)
	if err != nil {
		return next{}, err
	}
	switch err := inv.runner.Start(ctx, run); {
	case errors.Is(err, runner.ErrOccupied):
		// By callback, which an overtaken operation never gets: the other run may be its successor's.
		return inv.clearThen(starting), nil
	case err != nil:
		return next{}, err
	}
	return inv.started(ctx), nil
}

func (inv *invocation) started(ctx context.Context) next {
	inv.state.Started = true
	inv.tell(inv.run(), nil)
	if inv.detached() {
		return callBack(storing, 0, "Started %s %s.", inv.run().Script.Kind, inv.runner.Status().Place)
	}
	return inv.keepAwaiting(ctx)
}

func (inv *invocation) keepAwaiting(ctx context.Context) next {
	return inv.poll(ctx, awaiting, "Running %s %s.", inv.run().Script.Kind, inv.runner.Status().Place)
}

// await waits for the command to report, or for the runner to find that it never will.
func (inv *invocation) await(ctx context.Context) (next, error) {
	outcome, err := inv.runner.Observe(ctx, inv.run())
	switch {
	case errors.Is(err, runner.ErrNotYet):
		return inv.poll(ctx, starting, "%s is waiting for its turn %s.", inv.run().Script.Kind, inv.runner.Status().Place), nil
	case err != nil:
		return next{}, err
	case outcome == nil:
		return inv.keepAwaiting(ctx), nil
	case outcome.Failure == nil || outcome.Effect == job.Applied && !inv.policy.wantsOutput:
		inv.state.Result = &result{Output: outcome.Result.Output, Wrote: outcome.Result.Wrote, ExitCode: outcome.Result.ExitCode}
		inv.state.Warning = outcome.Warning
		inv.tell(inv.run(), outcome)
		return goTo(storing), nil
	case outcome.Retry:
		inv.state.Spent, inv.state.Then = inv.state.Token, checking
		inv.choose(inv.state.Script, inv.newToken())
		return callBack(clearing, outcome.RetryAfter, "Trying again: %s", outcome.Failure.What), nil
	case outcome.Effect == job.Unknown:
		// A lost invocation may have stored the result, and then released the run itself.
		if rec, err := inv.own(ctx); err != nil || inv.verb.isStored(rec) {
			return goTo(releasing), err
		}
	}
	return inv.fail(outcome), nil
}

// store records the operation's success. Until it has, the runner holds the only evidence.
func (inv *invocation) store(ctx context.Context) (next, error) {
	if inv.state.Result == nil && inv.runs() && !inv.detached() { // it was too long to carry here
		if n, err := inv.await(ctx); err != nil || n.stage != storing {
			return n, err
		}
	}
	rec, err := inv.own(ctx)
	if err != nil {
		return next{}, err
	}
	n, err := inv.verb.store(ctx, rec)
	if err == nil {
		inv.state.Result = nil
	}
	return n, err
}

func (inv *invocation) tell(run runner.Run, outcome *runner.Outcome) {
	if inv.OnRun == nil {
		return
	}
	target := runner.Target{ID: inv.state.ID, InstanceID: inv.state.Instance, ByTags: inv.state.ByTags}
	reopen := func(api *awsapi.API, b *bucket.Bucket, cursor any) (runner.Runner, error) {
		saved, _ := json.Marshal(cursor) // strings, numbers and times always encode
		return inv.openRunner(api, b, target, saved)
	}
	inv.OnRun(runner.News{Run: run, Status: inv.runner.Status(), Outcome: outcome, Reopen: reopen})
}
