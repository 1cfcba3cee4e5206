// Package parent reads the user's own stacks, which declare resources of the type.
package parent

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/failure"
)

// Stack is the stack that is calling. Under Cloud Control its ID is empty.
type Stack struct {
	API *awsapi.API
	ID  string
}

// describe gives a blank for a stack that doesn't exist.
func (s Stack) describe(ctx context.Context) (types.Stack, error) {
	if s.ID == "" {
		return types.Stack{}, nil
	}
	out, err := s.API.CloudFormation().DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &s.ID})
	switch {
	case failure.IsMissingStack(err):
		return types.Stack{}, nil
	case err != nil || len(out.Stacks) == 0:
		return types.Stack{}, err
	}
	return out.Stacks[0], nil
}

// IsRollingBack reports whether the stack is undoing a create or an update. AWS doesn't
// say which status a nested stack shows while its root does that, so either counts.
func (s Stack) IsRollingBack(ctx context.Context) (bool, error) {
	described, err := s.describe(ctx)
	status := string(described.StackStatus)
	if strings.Contains(status, "ROLLBACK") && strings.HasSuffix(status, "_IN_PROGRESS") {
		return true, nil
	}
	if root := aws.ToString(described.RootId); root != "" && root != s.ID {
		return Stack{s.API, root}.IsRollingBack(ctx)
	}
	return false, err
}

// Root returns the outermost stack around this one, which may be itself.
func (s Stack) Root(ctx context.Context) (Stack, error) {
	described, err := s.describe(ctx)
	return Stack{s.API, cmp.Or(aws.ToString(described.RootId), s.ID)}, err
}

// Name is the middle of the id, which ends in stack/NAME/UUID.
func (s Stack) Name() string {
	if parts := strings.Split(s.ID, "/"); len(parts) == 3 {
		return parts[1]
	}
	return ""
}

// IsAmong reports whether one of the names is the stack's own, or its root's.
func (s Stack) IsAmong(ctx context.Context, names []string) (bool, error) {
	if len(names) == 0 || slices.Contains(names, s.Name()) {
		return len(names) > 0, nil
	}
	root, err := s.Root(ctx)
	return slices.Contains(names, root.Name()), err
}

// stackOf returns a stack that has a resource of this physical id. Its ID is empty if none has.
func stackOf(ctx context.Context, api *awsapi.API, physicalID string) (Stack, error) {
	in := &cloudformation.DescribeStackResourcesInput{PhysicalResourceId: &physicalID}
	out, err := api.CloudFormation().DescribeStackResources(ctx, in)
	switch {
	case failure.IsMissingStack(err):
		return Stack{API: api}, nil
	case err != nil || len(out.StackResources) == 0:
		return Stack{API: api}, err
	}
	return Stack{api, aws.ToString(out.StackResources[0].StackId)}, nil
}

// A Resource is named as a stack lists it.
type Resource struct{ Type, PhysicalID string }

func (r Resource) isSubjectOf(event types.StackEvent) bool {
	return aws.ToString(event.ResourceType) == r.Type && aws.ToString(event.PhysicalResourceId) == r.PhysicalID
}

// statusOf is empty for a resource that the stack doesn't list. DescribeStackResources would give only the first hundred.
func (s Stack) statusOf(ctx context.Context, r Resource) (types.ResourceStatus, error) {
	pages := cloudformation.NewListStackResourcesPaginator(s.API.CloudFormation(), &cloudformation.ListStackResourcesInput{StackName: &s.ID})
	for s.ID != "" && pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if failure.IsMissingStack(err) {
			break
		}
		if err != nil {
			return "", err
		}
		for _, listed := range page.StackResourceSummaries {
			if aws.ToString(listed.ResourceType) == r.Type && aws.ToString(listed.PhysicalResourceId) == r.PhysicalID {
				return listed.ResourceStatus, nil
			}
		}
	}
	return "", nil
}

// findEvent goes from the newest event to the oldest, and gives a blank if none is wanted.
// It starts at the page of that token, and keeps the token up to date, so that a later call can go on after an error.
func (s Stack) findEvent(ctx context.Context, token *string, isWanted func(types.StackEvent) bool) (types.StackEvent, error) {
	for {
		in := &cloudformation.DescribeStackEventsInput{StackName: &s.ID}
		if *token != "" {
			in.NextToken = token
		}
		page, err := s.API.CloudFormation().DescribeStackEvents(ctx, in)
		if err != nil {
			return types.StackEvent{}, err
		}
		if i := slices.IndexFunc(page.StackEvents, isWanted); i >= 0 {
			return page.StackEvents[i], nil
		}
		if page.NextToken == nil {
			return types.StackEvent{}, nil
		}
		*token = *page.NextToken
	}
}
