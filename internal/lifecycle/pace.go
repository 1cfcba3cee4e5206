package lifecycle

import (
	"context"
	"time"
)

const (
	// minDelay is not 0, which the plugin's documentation says asks for no callback at all.
	minDelay = time.Second

	// A wait shorter than shortWait is over before a callback would come, so the invocation
	// sits it out. It does so only until stayFor, which leaves it time to store a result.
	shortWait = 2 * time.Second
	stayFor   = 8 * time.Second

	// Long throttling means that many resources share the quota, so polls spread out further, up to this.
	crowdedPoll = 4 * time.Second

	// A longer delay saves few calls, and leaves the quota idle at the end of a queue.
	maxRetryDelay = 5 * time.Second
)

// poll comes back to a stage when the runner may have news.
func (inv *invocation) poll(ctx context.Context, s stage, format string, args ...any) next {
	throttled, status := inv.state.Throttled, inv.runner.Status()
	delay := max(status.Poll, min(status.Poll+6*throttled, status.LatestPoll))
	if throttled > 0 {
		delay = max(delay, inv.api.Jitter(min(throttled, crowdedPoll)))
	}
	if delay < shortWait && inv.now().Add(delay).Sub(inv.arrived) < stayFor && inv.api.Clock.Sleep(ctx, delay) == nil {
		return goTo(s)
	}
	return callBack(s, delay, format, args...)
}

// retryDelay grows with the time that errors have lasted, so a long queue is not asked more often than a short one.
func (inv *invocation) retryDelay(lasted time.Duration) time.Duration {
	return inv.api.Jitter(min(3*time.Second+lasted/4, maxRetryDelay))
}
