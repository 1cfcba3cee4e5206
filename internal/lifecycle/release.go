package lifecycle

import (
	"context"
	"time"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
)

const (
	// slowRelease is when FullWait stops waiting, and warns.
	slowRelease = 15 * time.Minute
	// endlessRelease is when an operation that can't go on without the release fails.
	endlessRelease = 90 * time.Minute
)

// clearThen removes another run, which is in the way, and then goes on.
func (inv *invocation) clearThen(then stage) next {
	inv.state.Then = then
	return callBack(clearing, 0, "Removing the previous run's %s.", inv.runner.Status().Held)
}

func (inv *invocation) clear(ctx context.Context) (next, error) {
	if err := inv.endSpentRun(ctx); err != nil {
		return next{}, err
	}
	gone, err := inv.runner.Release(ctx)
	if err != nil || gone {
		return goTo(inv.state.Then), err
	}
	return inv.keepReleasing(ctx, clearing), inv.checkNotEndless()
}

// endSpentRun records that the operation's earlier run never started, and only then deletes the job that shows it.
func (inv *invocation) endSpentRun(ctx context.Context) error {
	if inv.state.Spent == "" {
		return nil
	}
	rec, err := inv.own(ctx)
	if err == nil && rec.IsOpen(inv.state.Spent) {
		rec.End(job.NotStarted, "")
		err = inv.save(ctx, rec)
	}
	if err == nil {
		inv.deleteJob(ctx, inv.state.Spent)
		inv.state.Spent = ""
	}
	return err
}

// release sees to it that the run's traces go.
func (inv *invocation) release(ctx context.Context) (next, error) {
	var gone bool
	err := inv.api.Clock.Together(
		func() (err error) {
			if gone = inv.state.Keep; !gone {
				gone, err = inv.runner.Release(ctx)
			}
			return err
		},
		func() error { inv.deleteJob(ctx, inv.state.Token); return nil },
	)
	if err != nil || gone || !inv.policy.awaitRelease {
		return goTo(finishing), err
	}
	return inv.keepReleasing(ctx, draining), nil
}

// deleteJob takes the job of a run that is over out of the bucket, if its agent has not. One
// that stays can start nothing that the run's claim or stack doesn't stop, and expires after a day.
func (inv *invocation) deleteJob(ctx context.Context, token string) {
	if token != "" {
		_ = inv.bucket.DeleteJob(ctx, inv.state.ID, token)
	}
}

// drain waits until they are gone.
func (inv *invocation) drain(ctx context.Context) (next, error) {
	gone, err := inv.runner.Release(ctx)
	if err != nil || gone || !inv.policy.mustRelease && inv.inStage() > slowRelease {
		return goTo(finishing), err
	}
	return inv.keepReleasing(ctx, draining), inv.checkNotEndless()
}

func (inv *invocation) keepReleasing(ctx context.Context, s stage) next {
	return inv.poll(ctx, s, "Deleting the %s.", inv.runner.Status().Held)
}

func (inv *invocation) checkNotEndless() error {
	status := inv.runner.Status()
	if inv.inStage() < endlessRelease || status.Held == "" {
		return nil
	}
	return failure.New(failure.NotStabilized, "The %s is still not deleted after %.0f minutes.", status.Held, endlessRelease.Minutes()).
		WithAdvice("Wait for it, then try again: %s", status.WaitReleased)
}
