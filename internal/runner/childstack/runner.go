// Package childstack is the runner that gives each run a new instance, in a CloudFormation
// stack of its own: template, launch, observation, diagnosis and teardown.
package childstack

import (
	"encoding/json"
	"time"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/runner/childstack/preflight"
)

const (
	// firstPoll comes before the quickest instance could be done, not when a usual one is.
	firstPoll = 18 * time.Second
	minPoll   = 2 * time.Second
	// Long throttling means that many resources share the quota. An early poll then only
	// takes it from calls that make progress, so the first one comes later, up to this.
	crowdedFirstPoll = 40 * time.Second
)

// Name is the name of a resource's child stack. It has at most one at a time.
func Name(id string) string { return "commandrunner-" + id }

// Runner runs one resource's commands in its child stack.
type Runner struct {
	cursor
	api    *awsapi.API
	bucket *bucket.Bucket
	name   string
	// launched says that this very invocation created the stack.
	launched bool
}

// cursor travels in callback contexts. The first release's had the same fields, less the newer ones.
type cursor struct {
	Placement preflight.Placement `json:"placement,omitzero"`
	Watch     watch               `json:"watch,omitzero"`
	Teardown  teardown            `json:"teardown,omitzero"`
	// Cleared is the stack that Stop deleted.
	Cleared string `json:"cleared,omitempty"`
	// Unseen says that CloudFormation has the run's stack, though no read has shown it.
	Unseen bool `json:"unseen,omitempty"`

	// What earlier launches of this operation ran into.
	Relaunches   int       `json:"relaunches,omitempty"`
	Counted      string    `json:"counted,omitempty"` // the token of the last run in Relaunches
	AvoidZones   []string  `json:"avoidZones,omitempty"`
	RefusedTypes []string  `json:"refusedTypes,omitempty"`
	AtQuotaSince time.Time `json:"atQuotaSince,omitzero"`
}

// Open returns the runner of the resource with this id.
func Open(api *awsapi.API, handover *bucket.Bucket, id string, saved []byte) (*Runner, error) {
	r := &Runner{api: api, bucket: handover, name: Name(id)}
	if len(saved) == 0 {
		return r, nil
	}
	return r, json.Unmarshal(saved, &r.cursor)
}

func (r *Runner) pollDelay() time.Duration {
	since := r.Watch.Since
	if r.Teardown.Asked > 0 {
		since = r.Teardown.AskedAt
	}
	switch {
	case r.launched:
		return firstPoll
	case since.IsZero():
		return minPoll
	}
	return runner.Backoff(r.api.Clock.Now().Sub(since), minPoll)
}

// Status implements runner.Runner.
func (r *Runner) Status() runner.Status {
	status := runner.Status{
		Poll: r.pollDelay(), Cursor: r.cursor, StackName: r.name, Place: r.place(),
		Wait: "The stack's status will be its outcome. To wait for it: " + r.command("cloudformation", "wait", "stack-create-complete", "--stack-name", r.name),
	}
	if r.launched {
		status.LatestPoll = crowdedFirstPoll
	}
	if r.held() != "" {
		status.Held, status.Release = "stack "+r.name, r.deleteHint(r.held())
		status.WaitReleased = r.command("cloudformation", "wait", "stack-delete-complete", "--stack-name", r.name)
	}
	return status
}

func (r *Runner) place() string { return "in stack " + r.name }
