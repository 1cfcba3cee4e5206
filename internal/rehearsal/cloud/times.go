package cloud

import "time"

// Simulated AWS times. They are estimates, stated once and never tuned to a result.
const (
	callTime        = 100 * time.Millisecond
	callbackTime    = time.Second     // beyond the delay that the handler asked for
	stackTime       = 2 * time.Second // a stack's own start, and again its end
	handleTime      = time.Second
	groupCreateTime = 6 * time.Second
	groupDeleteTime = 2 * time.Second
	runningTime     = 15 * time.Second // from launch until the instance is complete
	userDataTime    = 25 * time.Second // from launch until its user data starts
	terminateTime   = 35 * time.Second
	noticeTime      = 5 * time.Second        // for a wait condition to notice a signal
	deliveryTime    = 500 * time.Millisecond // from SendCommand to the script's start
	reportTime      = time.Second            // from the script's end until its status shows
	registerTime    = 40 * time.Second       // from an existing instance's completion, or reboot, until its SSM Agent is there
	reconnectEvery  = 5 * time.Second        // how often a command that waits looks for the SSM Agent

	agentTransferTime = 100 * time.Millisecond // 5 MB at 50 MB/s, beyond the call's own time
	agentUnpackTime   = 200 * time.Millisecond // its checksum, gzip, and a trial start

	variation = 0.3 // the most that Options.Vary changes a time by
)

// A quota is a rate limit that several actions share.
type quota int

const (
	unlimited quota = iota
	parameterWrites
	parameterReads
	stackWrites
	stackReads
	commandWrites
	commandReads
)

var perSecond = [...]int{parameterWrites: 3, parameterReads: 40, stackWrites: 5, stackReads: 10, commandWrites: 3, commandReads: 10}

// CallbackLatency returns what a callback takes beyond the delay that was asked for.
func (c *Cloud) CallbackLatency() time.Duration { return c.vary(callbackTime) }

// StackOverhead returns what the start, or the end, of a stack operation takes.
func (c *Cloud) StackOverhead() time.Duration { return c.vary(stackTime) }

func (c *Cloud) vary(d time.Duration) time.Duration {
	if !c.Vary {
		return d
	}
	return time.Duration(float64(d) * (1 + variation*(2*c.random.Float64()-1)))
}

func (c *Cloud) bootTime(d time.Duration) time.Duration {
	if c.FastBoot {
		d /= 2
	}
	return c.vary(d)
}

// admit takes a token from the quota's bucket, which holds one second's worth.
func (c *Cloud) admit(q quota) bool {
	if q == unlimited {
		return true
	}
	now := c.Clock.Elapsed()
	fullAt := max(c.bucketFullAt[q], now) + time.Second/time.Duration(perSecond[q])
	if fullAt > now+time.Second {
		return false
	}
	c.bucketFullAt[q] = fullAt
	return true
}
