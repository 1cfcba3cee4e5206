package plan

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/clock"
	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/template"
)

const (
	pollPause = 2 * time.Second
	// patience is how long a change set may take to be made.
	patience = 10 * time.Minute

	throttledAttempts, otherAttempts = 12, 4
)

// ChangeSet names one. If Name is its ARN, Stack may be empty.
type ChangeSet struct{ Stack, Name string }

// OfChangeSet plans a change set and its nested ones. It waits for one that is still being made.
// A change set does not list the resources that it leaves alone, so neither does its plan.
func OfChangeSet(ctx context.Context, config aws.Config, clock clock.Clock, set ChangeSet) (*Plan, error) {
	api := awsapi.NewWithRetries(config, clock, nil, awsapi.Retries{
		CallLimit: time.Minute, FirstPause: 500 * time.Millisecond, MaxPause: 20 * time.Second,
		WorthRepeating: func(trouble failure.Code, attempt int, _ bool) bool {
			return attempt < otherAttempts || trouble == failure.Throttling && attempt < throttledAttempts
		},
	})
	r := changeSetReader{api: api, plan: newPlan()}
	if err := r.read(ctx, set, ""); err != nil {
		return nil, err
	}
	return r.plan.finish(), nil
}

type changeSetReader struct {
	api  *awsapi.API
	plan *Plan
}

// read adds a change set's resources to the plan, with a prefix before their names.
// It describes the change set twice: with property values, AWS leaves out some changes, and the reason for a failure.
func (r changeSetReader) read(ctx context.Context, set ChangeSet, prefix string) error {
	plain, err := r.await(ctx, set)
	if err != nil || isEmpty(plain) {
		return err
	}
	id := aws.ToString(plain.ChangeSetId)
	if plain.Status != types.ChangeSetStatusCreateComplete { // AWS's reason may quote a property's value
		return fmt.Errorf("the change set %s is %s. To see why: aws cloudformation describe-change-set "+
			"--query StatusReason --region %s --change-set-name %s", set.Name, plain.Status, r.api.Region, id)
	}
	if prefix == "" && plain.ExecutionStatus != types.ExecutionStatusAvailable {
		note := fmt.Sprintf("the change set can't be executed now: it is %s.", plain.ExecutionStatus)
		r.plan.Notes = append(r.plan.Notes, note)
	}
	valued, err := r.describe(ctx, ChangeSet{Name: id}, true)
	if err != nil {
		return err
	}
	for _, change := range merge(plain.Changes, valued.Changes) {
		if err := r.add(ctx, change, prefix+aws.ToString(change.LogicalResourceId)); err != nil {
			return err
		}
	}
	return nil
}

func (r changeSetReader) add(ctx context.Context, change types.ResourceChange, path string) error {
	kind, nested := aws.ToString(change.ResourceType), aws.ToString(change.ChangeSetId)
	switch {
	case template.OwnType.MatchString(kind):
		r.plan.Resources[path] = judgeChange(change)
	case template.NestedProperty[kind] == "", runsNothing(change), change.PolicyAction == types.PolicyActionRetain:
	case nested != "":
		return r.read(ctx, ChangeSet{Name: nested}, path+"/")
	default:
		r.plan.Resources[path] = unseen(changeOf(change), "a nested change set, which --include-nested-stacks makes")
	}
	return nil
}

// await describes a change set, without property values, once it has been made or has failed.
func (r changeSetReader) await(ctx context.Context, set ChangeSet) (*cloudformation.DescribeChangeSetOutput, error) {
	deadline := r.api.Clock.Now().Add(patience)
	for {
		described, err := r.describe(ctx, set, false)
		if err != nil {
			return nil, err
		}
		status := described.Status
		if status != types.ChangeSetStatusCreatePending && status != types.ChangeSetStatusCreateInProgress {
			return described, nil
		}
		if r.api.Clock.Now().After(deadline) {
			return nil, fmt.Errorf("the change set %s is still being made after %v", set.Name, patience)
		}
		if err := r.api.Clock.Sleep(ctx, pollPause); err != nil {
			return nil, err
		}
	}
}

// describe returns the first page, with the changes of all.
func (r changeSetReader) describe(
	ctx context.Context, set ChangeSet, withValues bool,
) (all *cloudformation.DescribeChangeSetOutput, _ error) {
	input := &cloudformation.DescribeChangeSetInput{ChangeSetName: &set.Name, IncludePropertyValues: &withValues}
	if set.Stack != "" {
		input.StackName = &set.Stack
	}
	for pages := cloudformation.NewDescribeChangeSetPaginator(r.api.CloudFormation(), input); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		switch {
		case err != nil:
			return nil, err
		case all == nil:
			all = page
		default:
			all.Changes = append(all.Changes, page.Changes...)
		}
	}
	return all, nil
}

// isEmpty is true of a change set that failed for having nothing to do. Only its reason tells, as the AWS CLI reads it.
func isEmpty(set *cloudformation.DescribeChangeSetOutput) bool {
	reason := aws.ToString(set.StatusReason)
	return set.Status == types.ChangeSetStatusFailed && (strings.HasPrefix(reason, "No updates are to be performed") ||
		strings.HasPrefix(reason, "The submitted information didn't contain changes"))
}

// merge gives each resource's change the details of both descriptions, and the values of the second.
func merge(plain, valued []types.Change) (changes []types.ResourceChange) {
	index := map[string]int{}
	for _, change := range append(plain, valued...) {
		next := change.ResourceChange
		if next == nil {
			continue
		}
		i, seen := index[aws.ToString(next.LogicalResourceId)]
		if !seen {
			index[aws.ToString(next.LogicalResourceId)] = len(changes)
			changes = append(changes, *next)
			continue
		}
		merged := &changes[i]
		merged.BeforeContext, merged.AfterContext = next.BeforeContext, next.AfterContext
		merged.Details = append(merged.Details, next.Details...)
		if merged.PolicyAction == "" {
			merged.PolicyAction = next.PolicyAction
		}
	}
	return changes
}
