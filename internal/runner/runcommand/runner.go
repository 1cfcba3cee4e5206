// Package runcommand is the runner for an existing instance, which it reaches through SSM Run Command.
//
// SendCommand has no token, its history may lag, and the SSM Agent may run a script twice. So the
// instance is the authority on what has run: the agent claims a run's token on its disk, and repeats
// its answer to whoever asks again. A call whose answer was lost is therefore simply made again.
package runcommand

import (
	"encoding/json"
	"time"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
)

const (
	// firstPoll is about when the end of a command that takes no time shows.
	firstPoll = 1500 * time.Millisecond
	// A command is polled every quickPoll for its first quickFor, since most are short, and then backs off from slowPoll.
	quickPoll = 500 * time.Millisecond
	quickFor  = 5 * time.Second
	slowPoll  = 2 * time.Second
)

// Runner runs one resource's commands on one instance.
type Runner struct {
	cursor
	api      *awsapi.API
	bucket   *bucket.Bucket
	resource string // its Id
	instance string // empty until InstanceTags has found one
	byTags   bool
}

// cursor travels in callback contexts.
type cursor struct {
	// Sent is the last order that Run Command accepted.
	Sent  sent  `json:"sent,omitzero"`
	Probe probe `json:"probe,omitzero"`
	// AgainAt is when to send an order again, after it found the instance busy or was refused.
	AgainAt time.Time `json:"againAt,omitzero"`
	// Silences counts the orders for this token that ended without an answer, and Why says how the first did.
	Silences int    `json:"silences,omitempty"`
	Why      string `json:"why,omitempty"`
	// Cancelled says that someone cancelled one of them.
	Cancelled bool `json:"cancelled,omitempty"`
	// Runs counts the runs that this operation has sent. It sends another only if the last never arrived.
	Runs int `json:"runs,omitempty"`
	// Denied says that a call of SendCommand was denied, and Unanswered that one failed in a way that leaves open whether it was accepted.
	Denied     bool `json:"denied,omitempty"`
	Unanswered bool `json:"unanswered,omitempty"`

	// CheckedAt is when the instance was last looked at, and OfflineSince when its SSM Agent was first found offline.
	CheckedAt    time.Time `json:"checkedAt,omitzero"`
	OfflineSince time.Time `json:"offlineSince,omitzero"`
	// SearchedSince is when Find first looked through the history.
	SearchedSince time.Time `json:"searchedSince,omitzero"`
	// FailingSince is when Forget first met a refusal, Patience how long to bear with them, and Refusals how many it has met.
	FailingSince time.Time     `json:"failingSince,omitzero"`
	Patience     time.Duration `json:"patience,omitempty"`
	Refusals     int           `json:"refusals,omitempty"`
	// Stays is the hint of that name.
	Stays string `json:"stays,omitempty"`
}

type sent struct {
	CommandID string        `json:"command"`
	Kind      job.OrderKind `json:"kind"`
	Token     string        `json:"token,omitempty"`
	At        time.Time     `json:"at"`
}

// Open returns the runner of a resource that has an InstanceId or InstanceTags.
func Open(api *awsapi.API, handover *bucket.Bucket, target runner.Target, saved []byte) (*Runner, error) {
	r := &Runner{api: api, bucket: handover, resource: target.ID, instance: target.InstanceID, byTags: target.ByTags}
	if len(saved) == 0 {
		return r, nil
	}
	return r, json.Unmarshal(saved, &r.cursor)
}

func (r *Runner) pollDelay() time.Duration {
	switch elapsed := r.since(r.Sent.At); {
	case !r.AgainAt.IsZero():
		return max(-r.since(r.AgainAt), 0)
	case elapsed < firstPoll:
		return max(firstPoll-elapsed, quickPoll)
	case elapsed < quickFor:
		return quickPoll
	default:
		return runner.Backoff(elapsed, slowPoll)
	}
}

// Status implements runner.Runner. The CLI's own waiter gives up after 100 s, so a loop comes before it.
func (r *Runner) Status() runner.Status {
	invocation := []string{"--command-id", r.Sent.CommandID, "--instance-id", r.instance}
	status := r.command(append([]string{"ssm", "get-command-invocation", "--query", "Status"}, invocation...)...)
	return runner.Status{
		Poll: r.pollDelay(), Cursor: r.cursor, Instance: r.instance, Place: r.place(), Stays: r.Stays,
		Wait: "To wait for its outcome: while " + status + " | grep -qE 'Pending|InProgress|Delayed|Cancelling'; do sleep 5; done; " +
			r.command(append([]string{"ssm", "wait", "command-executed"}, invocation...)...),
	}
}

func (r *Runner) place() string { return "on instance " + r.instance }

func (r *Runner) command(words ...string) string { return failure.Command(r.api.Region, words...) }

func (r *Runner) since(t time.Time) time.Duration { return r.api.Clock.Now().Sub(t) }
