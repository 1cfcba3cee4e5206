package engine

import (
	"context"

	"github.com/example/commandrunner/internal/rehearsal/sim"
	"github.com/example/commandrunner/internal/template"
)

// A job is the work on one resource.
type job struct {
	name  string
	after []string
	run   func() error
}

// inOrder puts each resource after those that it depends on.
func inOrder(t *template.Stack, run func(*template.Resource) error) []job {
	jobs := make([]job, len(t.Resources))
	for i, r := range t.Resources {
		jobs[i] = job{r.Name, r.DependsOn, func() error { return run(r) }}
	}
	return jobs
}

// inReverse puts each resource after those that depend on it.
func inReverse(resources []*Resource, run func(*Resource) error) []job {
	dependents := map[string][]string{}
	for _, r := range resources {
		for _, name := range r.definition.DependsOn {
			dependents[name] = append(dependents[name], r.Name)
		}
	}
	jobs := make([]job, len(resources))
	for i, r := range resources {
		jobs[i] = job{r.Name, dependents[r.Name], func() error { return run(r) }}
	}
	return jobs
}

// walk starts each job once those before it have succeeded, unless ctx has
// ended. It waits for all that it started, and returns the names of those that failed.
// Once the clock is closed every job counts as failed, so that nothing builds on work that was never done.
func walk(ctx context.Context, clock *sim.Clock, jobs []job) (failed []string) {
	done := make(map[string]*sim.Flag, len(jobs))
	succeeded := make(map[string]bool, len(jobs))
	for _, j := range jobs {
		done[j.name] = clock.Go(func() {
			for _, name := range j.after {
				if done[name].Wait(ctx) != nil || !succeeded[name] {
					return
				}
			}
			if ctx.Err() != nil {
				return
			}
			if succeeded[j.name] = j.run() == nil; !succeeded[j.name] {
				failed = append(failed, j.name)
			}
		})
	}
	for _, j := range jobs {
		if done[j.name].Wait(context.Background()) != nil {
			failed = append(failed, j.name)
		}
	}
	return failed
}
