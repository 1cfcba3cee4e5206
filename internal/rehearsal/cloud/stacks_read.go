package cloud

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

const stacksPerPage = 100

// history is a stack's events up to some moment. It is empty before the stack exists.
type history []StackEvent

// lastStatus returns the index of the last event of the stack itself, or -1.
func (h history) lastStatus() int {
	for i, event := range slices.Backward(h) {
		if event.LogicalID == "" {
			return i
		}
	}
	return -1
}

func (h history) status() StackEvent { return h[h.lastStatus()] }

// seenBy returns the history as a call sees it.
func (s *Stack) seenBy(call *Call) history {
	h := history(s.Events)
	if last := h.lastStatus(); call.seesBefore(h[last].At) {
		return h[:last]
	}
	return h
}

// findStack finds a deleted stack by its id alone.
func (c *Cloud) findStack(call *Call, nameOrID *string) (*Stack, history, error) {
	if nameOrID == nil {
		return nil, nil, unsupported("%s without StackName", call.Action)
	}
	if s := c.stacks[*nameOrID]; s != nil {
		if h := s.seenBy(call); len(h) > 0 && (*nameOrID == s.ID || h.status().Status != "DELETE_COMPLETE") {
			return s, h, nil
		}
	}
	return nil, nil, invalid("Stack with id %s does not exist", *nameOrID)
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func (c *Cloud) describeStacks(call *Call, in *cfn.DescribeStacksInput) (*cfn.DescribeStacksOutput, error) {
	s, h, err := c.findStack(call, in.StackName)
	if err != nil {
		return nil, err
	}
	status := h.status()
	described := types.Stack{
		StackName: new(s.Name), StackId: new(s.ID), Description: optional(s.Description), CreationTime: new(h[0].At),
		StackStatus: types.StackStatus(status.Status), StackStatusReason: optional(status.Reason), NotificationARNs: s.NotificationARNs,
		RootId: optional(s.rootID),
	}
	if i := slices.IndexFunc(h, func(e StackEvent) bool { return e.Status == "DELETE_IN_PROGRESS" }); i >= 0 {
		described.DeletionTime = new(h[i].At)
	}
	for _, key := range slices.Sorted(maps.Keys(s.Tags)) {
		described.Tags = append(described.Tags, types.Tag{Key: &key, Value: new(s.Tags[key])})
	}
	if described.StackStatus != types.StackStatusCreateInProgress {
		for _, key := range slices.Sorted(maps.Keys(s.outputs)) {
			described.Outputs = append(described.Outputs, types.Output{OutputKey: &key, OutputValue: new(s.outputs[key].Text)})
		}
	}
	return &cfn.DescribeStacksOutput{Stacks: []types.Stack{described}}, nil
}

// latest gives each resource's last event, by name.
func (h history) latest() (events []StackEvent) {
	latest := map[string]StackEvent{}
	for _, event := range h {
		if now, has := latest[event.LogicalID]; !has || !event.isCleanUpOfAnother(now) {
			latest[event.LogicalID] = event
		}
	}
	delete(latest, "")
	for _, name := range slices.Sorted(maps.Keys(latest)) {
		events = append(events, latest[name])
	}
	return events
}

// isCleanUpOfAnother is true of the deletion of a resource that has been replaced by the one that the stack has now.
func (e StackEvent) isCleanUpOfAnother(now StackEvent) bool {
	return strings.HasPrefix(e.Status, "DELETE_") && strings.HasPrefix(now.Status, "UPDATE_") && e.PhysicalID != now.PhysicalID
}

func (c *Cloud) describeStackResources(call *Call, in *cfn.DescribeStackResourcesInput) (*cfn.DescribeStackResourcesOutput, error) {
	name := in.StackName
	if id := aws.ToString(in.PhysicalResourceId); id != "" {
		i := slices.IndexFunc(c.userStacks, func(s *Stack) bool {
			return slices.ContainsFunc(history(s.Events).latest(), func(e StackEvent) bool { return e.PhysicalID == id })
		})
		if i < 0 {
			return nil, invalid("Stack for %s does not exist", id)
		}
		name = &c.userStacks[i].ID
	}
	s, h, err := c.findStack(call, name)
	if err != nil {
		return nil, err
	}
	out := &cfn.DescribeStackResourcesOutput{}
	first, _, _ := pageOf(h.latest(), nil) // the rest can't be had this way
	for _, event := range first {
		out.StackResources = append(out.StackResources, types.StackResource{
			StackName: new(s.Name), StackId: new(s.ID), LogicalResourceId: &event.LogicalID, PhysicalResourceId: optional(event.PhysicalID), ResourceType: &event.Type,
			ResourceStatus: types.ResourceStatus(event.Status), ResourceStatusReason: optional(event.Reason), Timestamp: &event.At,
		})
	}
	return out, nil
}

func (c *Cloud) listStacks(call *Call, in *cfn.ListStacksInput) (*cfn.ListStacksOutput, error) {
	first, err := strconv.Atoi(aws.ToString(in.NextToken))
	if in.NextToken != nil && (err != nil || first < 0) {
		return nil, invalid("Invalid NextToken")
	}
	out := &cfn.ListStacksOutput{}
	for i := first; i < len(c.Stacks); i++ {
		if len(out.StackSummaries) == stacksPerPage {
			out.NextToken = new(strconv.Itoa(i))
			break
		}
		s := c.Stacks[len(c.Stacks)-1-i]
		h := s.seenBy(call)
		if len(h) == 0 {
			continue
		}
		if status := types.StackStatus(h.status().Status); len(in.StackStatusFilter) == 0 || slices.Contains(in.StackStatusFilter, status) {
			out.StackSummaries = append(out.StackSummaries, types.StackSummary{
				StackName: new(s.Name), StackId: new(s.ID), StackStatus: status, CreationTime: new(h[0].At), TemplateDescription: optional(s.Description),
			})
		}
	}
	return out, nil
}
