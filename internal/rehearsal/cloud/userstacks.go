package cloud

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

// A UserStack has a RootID if it is nested.
type UserStack struct{ Name, ID, RootID string }

// Witness adds an event to a stack of the user's, which handlers can read and can't change. The stack's first event must be its own.
func (c *Cloud) Witness(stack UserStack, event StackEvent) {
	s := c.stacks[stack.ID]
	if s == nil {
		s = &Stack{Name: stack.Name, ID: stack.ID, rootID: stack.RootID, cloud: c}
		c.stacks[stack.ID], c.userStacks = s, append(c.userStacks, s)
	}
	event.At = c.Clock.Now()
	s.Events = append(s.Events, event)
}

// pageOf cuts a list as CloudFormation does.
func pageOf[T any](all []T, token *string) (page []T, next *string, err error) {
	first, err := strconv.Atoi(cmp.Or(aws.ToString(token), "0"))
	if err != nil || first < 0 || first > len(all) {
		return nil, nil, invalid("Invalid NextToken")
	}
	end := min(first+stacksPerPage, len(all))
	if end < len(all) {
		next = new(strconv.Itoa(end))
	}
	return all[first:end], next, nil
}

func (c *Cloud) listStackResources(call *Call, in *cfn.ListStackResourcesInput) (*cfn.ListStackResourcesOutput, error) {
	_, h, err := c.findStack(call, in.StackName)
	if err != nil {
		return nil, err
	}
	page, next, err := pageOf(h.latest(), in.NextToken)
	out := &cfn.ListStackResourcesOutput{NextToken: next}
	for _, event := range page {
		out.StackResourceSummaries = append(out.StackResourceSummaries, types.StackResourceSummary{
			LogicalResourceId: &event.LogicalID, PhysicalResourceId: optional(event.PhysicalID), ResourceType: &event.Type,
			ResourceStatus: types.ResourceStatus(event.Status), LastUpdatedTimestamp: &event.At,
		})
	}
	return out, err
}

func (c *Cloud) describeStackEvents(call *Call, in *cfn.DescribeStackEventsInput) (*cfn.DescribeStackEventsOutput, error) {
	s, h, err := c.findStack(call, in.StackName)
	if err != nil {
		return nil, err
	}
	newestFirst := slices.Clone(h)
	slices.Reverse(newestFirst)
	page, next, err := pageOf(newestFirst, in.NextToken)
	out := &cfn.DescribeStackEventsOutput{NextToken: next}
	for _, event := range page {
		if event.LogicalID == "" {
			event.LogicalID, event.PhysicalID, event.Type = s.Name, s.ID, "AWS::CloudFormation::Stack"
		}
		out.StackEvents = append(out.StackEvents, types.StackEvent{
			StackName: &s.Name, StackId: &s.ID, LogicalResourceId: &event.LogicalID, PhysicalResourceId: &event.PhysicalID, ResourceType: &event.Type,
			ResourceStatus: types.ResourceStatus(event.Status), ResourceStatusReason: optional(event.Reason), Timestamp: &event.At,
		})
	}
	return out, err
}
