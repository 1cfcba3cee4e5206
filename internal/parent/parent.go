// Package parent reads the user's own stacks, which declare resources of the type.
package parent

import (
	"context"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/failure"
)

// Holds reports whether a stack has a resource of this type and physical id. One that is only being imported doesn't count.
// stackID is the stack that is calling, if the request names one.
func Holds(ctx context.Context, api *awsapi.API, stackID, typeName, id string) (bool, error) {
	var err error
	if stackID == "" {
		stackID, err = stackOf(ctx, api, id)
	}
	var held bool
	if err == nil && stackID != "" {
		held, err = lists(ctx, api, stackID, typeName, id)
	}
	if err == nil && stackID != "" && !held {
		held, err = isCleaningUp(ctx, api, stackID, typeName, id)
	}
	if failure.IsMissingStack(err) {
		return false, nil
	}
	return held, err
}

func stackOf(ctx context.Context, api *awsapi.API, physicalID string) (stackID string, err error) {
	out, err := api.CloudFormation().DescribeStackResources(ctx, &cloudformation.DescribeStackResourcesInput{PhysicalResourceId: &physicalID})
	if err != nil || len(out.StackResources) == 0 {
		return "", err
	}
	return aws.ToString(out.StackResources[0].StackId), nil
}

func lists(ctx context.Context, api *awsapi.API, stackID, typeName, id string) (bool, error) {
	all, err := resourcesOf(ctx, api, stackID)
	return slices.ContainsFunc(all, func(r types.StackResourceSummary) bool {
		return aws.ToString(r.ResourceType) == typeName && aws.ToString(r.PhysicalResourceId) == id && isHeld(r.ResourceStatus)
	}), err
}

func isHeld(status types.ResourceStatus) bool {
	if strings.HasPrefix(string(status), "IMPORT_") {
		return status == types.ResourceStatusImportComplete
	}
	return status != types.ResourceStatusDeleteComplete && status != types.ResourceStatusDeleteSkipped
}

// resourcesOf reads every page. DescribeStackResources would give only the first hundred.
func resourcesOf(ctx context.Context, api *awsapi.API, stackID string) (all []types.StackResourceSummary, err error) {
	pages := cloudformation.NewListStackResourcesPaginator(api.CloudFormation(), &cloudformation.ListStackResourcesInput{StackName: &stackID})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, page.StackResourceSummaries...)
	}
	return all, nil
}

// isCleaningUp finds a resource that is being deleted after its replacement. The stack then lists only the new one.
func isCleaningUp(ctx context.Context, api *awsapi.API, stackID, typeName, id string) (found bool, err error) {
	err = eachEvent(ctx, api, stackID, func(event types.StackEvent) (goOn bool) {
		isIts := aws.ToString(event.ResourceType) == typeName && aws.ToString(event.PhysicalResourceId) == id
		found = isIts && event.ResourceStatus == types.ResourceStatusDeleteInProgress
		return !isIts && aws.ToString(event.PhysicalResourceId) != aws.ToString(event.StackId) // the stack's own event begins the clean-up
	})
	return found, err
}

// eachEvent goes from the newest to the oldest.
func eachEvent(ctx context.Context, api *awsapi.API, stackID string, see func(types.StackEvent) (goOn bool)) error {
	pages := cloudformation.NewDescribeStackEventsPaginator(api.CloudFormation(), &cloudformation.DescribeStackEventsInput{StackName: &stackID})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, event := range page.StackEvents {
			if !see(event) {
				return nil
			}
		}
	}
	return nil
}
