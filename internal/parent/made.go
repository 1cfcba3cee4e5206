package parent

import (
	"context"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/example/commandrunner/internal/failure"
)

// createsWithin is how long a resource that is being created is waited for. An instance profile takes over two minutes.
const createsWithin = 10 * time.Minute

// A Search is how far the look for one resource's origin has got. An old stack has more
// events than one invocation can read, so it travels in the callback context.
type Search struct {
	Made bool `json:"made,omitempty"`
	// Completed says that an event before Page shows the resource complete.
	Completed bool   `json:"completed,omitempty"`
	Page      string `json:"page,omitempty"`
}

// Made reports whether the resource was created, and not imported, by this stack or by another under the same root.
// CloudFormation has then checked the deployer's own right to create it.
func (s Stack) Made(ctx context.Context, r Resource, search *Search) (made bool, err error) {
	if search.Made || s.ID == "" {
		return search.Made, nil
	}
	owner, status, err := s.findInFamily(ctx, r)
	switch {
	case err != nil || !isHeld(status) || status == types.ResourceStatusCreateFailed:
		return false, err
	case status == types.ResourceStatusCreateComplete:
		search.Made = true
	case status != types.ResourceStatusCreateInProgress:
		err = owner.readEvents(ctx, r, search)
	}
	// It may yet fail, because the name is someone else's.
	if err == nil && !search.Made && strings.HasSuffix(string(status), "_IN_PROGRESS") {
		return false, failure.Invalid("The %s %s is still in progress.", r.Type, r.PhysicalID).WithAdvice("Add it to DependsOn.").After(createsWithin)
	}
	return search.Made, err
}

func (s Stack) findInFamily(ctx context.Context, r Resource) (owner Stack, status types.ResourceStatus, err error) {
	if status, err = s.statusOf(ctx, r); err != nil || status != "" {
		return s, status, err
	}
	if owner, err = stackOf(ctx, s.API, r.PhysicalID); err != nil || owner.ID == "" {
		return owner, "", err
	}
	var ours, theirs Stack
	err = s.API.Clock.Together(
		func() (err error) { ours, err = s.Root(ctx); return err },
		func() (err error) { theirs, err = owner.Root(ctx); return err },
	)
	if err == nil && ours.ID == theirs.ID {
		status, err = owner.statusOf(ctx, r)
	}
	return owner, status, err
}

// readEvents is needed because UPDATE_COMPLETE follows an import too. A resource that has
// replaced another has no event of its creation, so for that one the want of an import counts.
func (s Stack) readEvents(ctx context.Context, r Resource, search *Search) error {
	origin, err := s.findEvent(ctx, &search.Page, func(event types.StackEvent) bool {
		if !r.isSubjectOf(event) {
			return false
		}
		status := string(event.ResourceStatus)
		search.Completed = search.Completed || status == "CREATE_COMPLETE" || status == "UPDATE_COMPLETE"
		return status == "CREATE_COMPLETE" || strings.HasPrefix(status, "IMPORT_")
	})
	if err == nil {
		*search = Search{Made: search.Completed && !strings.HasPrefix(string(origin.ResourceStatus), "IMPORT_")}
	}
	return err
}
