package childstack

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
)

const (
	// healthEvery spaces out the looks inside a stack that is still in progress.
	healthEvery = time.Minute
	// deadFor lets CloudFormation notice the last signal of an instance that has since ended itself.
	deadFor = 30 * time.Second
	// unseenFor is how long a new stack may be missing from reads.
	unseenFor = time.Minute
	// overdueBy is how long past its last timeout a stack may stay in progress.
	overdueBy = time.Hour
)

// watch is what has been learnt about a run so far.
type watch struct {
	StackID   string    `json:"stack,omitempty"`
	Token     string    `json:"token,omitempty"`
	Since     time.Time `json:"since,omitzero"`
	CheckedAt time.Time `json:"checkedAt,omitzero"`
	Instance  string    `json:"instance,omitempty"`
	Started   bool      `json:"started,omitempty"`
	DeadSince time.Time `json:"deadSince,omitzero"`
}

// Observe implements runner.Runner.
func (r *Runner) Observe(ctx context.Context, run runner.Run) (*runner.Outcome, error) {
	if run.Earlier {
		return r.join(ctx, run)
	}
	return r.observe(ctx, run)
}

func (r *Runner) observe(ctx context.Context, run runner.Run) (*runner.Outcome, error) {
	found, err := r.look(ctx, r.Watch.StackID)
	if err != nil {
		return nil, err
	}
	d := r.diagnosisOf(run)
	elapsed := r.api.Clock.Now().Sub(r.Watch.Since)
	if found.result != "" { // a stack keeps its outputs, even once it is deleted
		return d.decode(ctx, found.result), nil
	}
	switch found.phase {
	case reported, failed:
		return d.withoutResult(ctx, found)
	case blocked:
		return &runner.Outcome{Effect: job.Unknown, Failure: r.blocked(ctx, found), Removed: true}, nil
	case gone, deleting:
		if found.id == "" && elapsed < unseenFor {
			return nil, nil
		}
		return d.deleted(), nil
	}
	if elapsed > run.Job().ResultTimeout()+overdueBy {
		return d.meddled(found), nil
	}
	return d.checkHealth(ctx)
}

// checkHealth finds the failures that leave a stack in progress: one wait
// condition failing doesn't end the other, and neither notices a dead instance.
func (d diagnosis) checkHealth(ctx context.Context) (*runner.Outcome, error) {
	w, now := &d.Watch, d.api.Clock.Now()
	if w.DeadSince.IsZero() && (now.Sub(w.Since) < healthEvery || now.Sub(w.CheckedAt) < healthEvery) {
		return nil, nil
	}
	w.CheckedAt = now
	if !w.Started || !w.DeadSince.IsZero() {
		all, err := d.readParts(ctx)
		if err != nil {
			return nil, nil //nolint:nilerr // the next look may do better, and the stack's timeouts are the backstop
		}
		if cause, found := all.failed(types.ResourceStatusCreateFailed); found {
			return d.explain(ctx, cause), nil
		}
		if all.named(ResultPart).status == types.ResourceStatusCreateComplete {
			return nil, nil
		}
		if w.Started && w.DeadSince.IsZero() {
			return nil, nil // it has only just been heard from
		}
		if !w.Started && all.named(StartedPart).status == "" {
			return nil, nil // the stack doesn't listen yet, so the instance's silence proves nothing
		}
	}
	machine := d.inspect(ctx, d.Watch.Instance)
	switch {
	case !machine.dead:
		w.DeadSince = time.Time{}
	case w.DeadSince.IsZero():
		w.DeadSince = now
	case now.Sub(w.DeadSince) >= deadFor:
		return d.died(ctx, machine), nil
	}
	return nil, nil
}

func (d diagnosis) readParts(ctx context.Context) (parts, error) {
	all, err := d.parts(ctx, d.Watch.StackID)
	if id := all.instance(); id != "" {
		d.Watch.Instance = id
	}
	if all.named(StartedPart).status == types.ResourceStatusCreateComplete {
		d.Watch.Started = true
	}
	return all, err
}

// withoutResult looks twice for the resource that failed, since one read may be stale.
func (d diagnosis) withoutResult(ctx context.Context, found seen) (*runner.Outcome, error) {
	var all parts
	for range 2 {
		var err error
		if all, err = d.readParts(ctx); err != nil {
			return nil, err
		}
		if cause, ok := all.failed(types.ResourceStatusCreateFailed); ok {
			return d.explain(ctx, cause), nil
		}
		if err := d.api.CatchUp(ctx); err != nil {
			return nil, err
		}
	}
	launching := all.named(InstancePart).status == types.ResourceStatusCreateInProgress
	if found.phase == failed && d.Watch.Instance == "" && !launching {
		return d.failedAsAWhole(found), nil
	}
	return d.meddled(found), nil
}
