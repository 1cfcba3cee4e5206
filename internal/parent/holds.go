package parent

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/example/commandrunner/internal/failure"
)

// Holds reports whether the stack has the resource or, under Cloud Control, whether any has. One that is only being imported doesn't count.
func (s Stack) Holds(ctx context.Context, r Resource) (held bool, err error) {
	if s.ID == "" {
		s, err = stackOf(ctx, s.API, r.PhysicalID)
	}
	if err != nil || s.ID == "" {
		return false, err
	}
	status, err := s.statusOf(ctx, r)
	if err != nil || isHeld(status) {
		return err == nil, err
	}
	return s.isCleaningUp(ctx, r)
}

func isHeld(status types.ResourceStatus) bool {
	if strings.HasPrefix(string(status), "IMPORT_") {
		return status == types.ResourceStatusImportComplete
	}
	return status != "" && status != types.ResourceStatusDeleteComplete && status != types.ResourceStatusDeleteSkipped
}

// isCleaningUp finds a resource that is being deleted after its replacement. The stack then lists only the new one.
func (s Stack) isCleaningUp(ctx context.Context, r Resource) (bool, error) {
	event, err := s.findEvent(ctx, new(""), func(event types.StackEvent) bool {
		return r.isSubjectOf(event) || aws.ToString(event.PhysicalResourceId) == s.ID // the stack's own event begins the clean-up
	})
	if failure.IsMissingStack(err) {
		return false, nil
	}
	return r.isSubjectOf(event) && event.ResourceStatus == types.ResourceStatusDeleteInProgress, err
}
