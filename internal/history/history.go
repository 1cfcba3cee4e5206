// Package history finds a stack's runs, and their logs, in what AWS itself keeps:
// child stacks, live or deleted, Run Command's commands, and CloudWatch Logs. It only reads.
package history

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/example/commandrunner/internal/spec"
)

const (
	day = 24 * time.Hour
	// stacksKept is how long CloudFormation shows a deleted stack.
	stacksKept = 90 * day
	// commandsKept is how long Run Command shows a command.
	commandsKept = 30 * day

	// readers is how many runs are read side by side. More would take CloudFormation's quota from deployments.
	readers = 4
)

// Run is one start of one of a resource's commands. Its JSON is what `runs --json` prints.
type Run struct {
	// Started is when the child stack was created, or the command first sent.
	Started time.Time `json:"started"`
	// Resource is the logical id, after those of any nested stacks: Parent/Child.
	Resource string      `json:"resource"`
	Action   spec.Action `json:"action"`
	Ending

	// ResourceID is the resource's Id, which a replacement changes.
	ResourceID string `json:"resourceId"`
	// StackID is the stack that declares the resource.
	StackID string `json:"stackId"`

	// A run is in a child stack, or else on an existing instance. CommandID is the command that has its answer, or else the first.
	ChildStackID string `json:"childStackId,omitempty"`
	InstanceID   string `json:"instanceId,omitempty"`
	CommandID    string `json:"commandId,omitempty"`
	orders       []order
	logGroup     string
}

// Duration returns how long the run took, if it has ended and AWS shows when.
func (r Run) Duration() (time.Duration, bool) {
	return max(r.Ended.Sub(r.Started), 0), !r.Ended.IsZero()
}

// Runs returns the runs of the stack with this name or id, and of its nested stacks, newest
// first. A name also stands for deleted stacks that had it. Unless since is zero, earlier runs are left out.
func (r *Reader) Runs(ctx context.Context, stack string, since time.Time) ([]Run, error) {
	stacks, err := r.listStacks(ctx)
	if err != nil {
		return nil, err
	}
	_, runs, err := r.find(ctx, stacks, scope{stack: stack, since: since, horizon: stacks.horizon(since, r.clock.Now())})
	if err != nil {
		return nil, err
	}
	tasks := make([]func() error, readers)
	for first := range tasks {
		tasks[first] = func() (err error) {
			for i := first; i < len(runs) && err == nil; i += readers {
				err = r.readEnding(ctx, &runs[i])
			}
			return err
		}
	}
	if err := r.clock.Together(tasks...); err != nil {
		return nil, err
	}
	if since.Before(r.clock.Now().Add(-commandsKept)) {
		r.note(r.limits())
	}
	return runs, nil
}

// scope says how much of the history to read.
type scope struct {
	stack string
	// resource, if there is one, is the only one whose runs must all be found.
	resource string
	// Runs that started before since are left out, and events are read back to the horizon.
	since, horizon time.Time
}

// find returns the runs, newest first, without their endings.
func (r *Reader) find(ctx context.Context, stacks stackList, s scope) (*family, []Run, error) {
	f, err := r.readFamily(ctx, stacks, s.stack, s.horizon)
	if err != nil {
		return nil, nil, err
	}
	var runs []Run
	if !f.onlyLaunches(s.resource) {
		if runs, err = r.runsOnInstances(ctx, f, s.since); err != nil {
			return nil, nil, err
		}
	}
	runs = append(runs, f.runsInChildStacks()...)
	if len(runs) == 0 && len(f.prefixes) == 0 {
		return nil, nil, f.noSuchStack(r.api.Region)
	}
	runs = slices.DeleteFunc(runs, func(run Run) bool { return run.Started.Before(s.since) })
	slices.SortStableFunc(runs, func(a, b Run) int { return cmp.Or(b.Started.Compare(a.Started), cmp.Compare(a.Resource, b.Resource)) })
	return f, runs, nil
}

func (r *Reader) readEnding(ctx context.Context, run *Run) (err error) {
	if run.InstanceID != "" {
		return r.readAnswers(ctx, run)
	}
	run.Ending, err = r.endingOfChildStack(ctx, run.ChildStackID)
	return err
}

// limits says what AWS no longer keeps.
func (r *Reader) limits() string {
	ago := func(kept time.Duration) string { return r.clock.Now().Add(-kept).Format(time.DateOnly) }
	return fmt.Sprintf("AWS keeps a run on a new instance for %d days (back to %s), and one on an existing instance for %d days (back to %s).",
		stacksKept/day, ago(stacksKept), commandsKept/day, ago(commandsKept))
}
