package childstack

import (
	"context"
	"errors"
	"slices"

	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/runner/childstack/preflight"
)

const defaultType = "t3.medium"

// freeTierTypes take the default's place in an account on the Free plan, the nearest in size
// first. All are x86, as an ImageId that suits the default is.
var freeTierTypes = []string{"c7i-flex.large", "m7i-flex.large", "t3.small"}

// Prepare implements runner.Runner.
func (r *Runner) Prepare(ctx context.Context, run runner.Run, checks runner.Checks) (err error) {
	request := preflight.Request{Checks: checks, Spec: run.Spec, AvoidZones: r.AvoidZones, StackName: r.name}
	if run.NeverRuns() {
		return preflight.CheckRole(ctx, r.api, request)
	}
	for _, request.Spec.InstanceType = range r.typesToTry(run) {
		r.Placement, err = preflight.Check(ctx, r.api, request)
		if _, notHere := errors.AsType[preflight.TypeNotOffered](err); !notHere {
			break
		}
	}
	return err
}

// typesToTry lists the instance types that a launch may use, the best first.
func (r *Runner) typesToTry(run runner.Run) []string {
	switch {
	case run.Spec.InstanceType != "":
		return []string{run.Spec.InstanceType}
	case len(r.RefusedTypes) == 0:
		return []string{defaultType}
	}
	return slices.DeleteFunc(slices.Clone(freeTierTypes), func(name string) bool { return slices.Contains(r.RefusedTypes, name) })
}
