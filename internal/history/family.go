package history

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spelling"
)

const (
	nestedType = "AWS::CloudFormation::Stack"
	// longestOperation is the time limit of a create, an update or a delete. A run's first event is no further before it.
	longestOperation = 36 * time.Hour
)

// family is the stack that was asked for, deleted stacks of the same name, and the stacks nested in those.
type family struct {
	asked string
	all   stackList
	// prefixes has, by stack id, what comes before its resources' names: nothing, or "Parent/".
	prefixes map[string]string
	// declared is by name, and has removed resources too.
	declared map[string]*declaration
	// lives is by physical id, and has only resources of types that are not AWS's.
	lives map[string]*life
}

// declaration is what the templates have said of one logical id.
type declaration struct {
	typeName string
	// logGroups are the values that LogGroup has had, newest first.
	logGroups []string
	// namesInstance says that it has had an InstanceId.
	namesInstance bool
}

// life is one physical resource.
type life struct {
	resource, stackID string
	// born says that the events read go back to its create, which ended at firstRest unless it still goes on.
	born      bool
	firstRest time.Time
}

// readFamily reads events back to the horizon.
func (r *Reader) readFamily(ctx context.Context, all stackList, asked string, horizon time.Time) (*family, error) {
	f := &family{asked: asked, all: all, prefixes: map[string]string{}, declared: map[string]*declaration{}, lives: map[string]*life{}}
	for _, stack := range all.named(asked) {
		if err := r.readStack(ctx, f, aws.ToString(stack.StackId), "", horizon); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// readStack adds a stack and those nested in it. Only events name what was removed
// or replaced, and only the list names what has not changed since the horizon.
func (r *Reader) readStack(ctx context.Context, f *family, stackID, prefix string, horizon time.Time) error {
	f.prefixes[stackID] = prefix
	events, err := r.events(ctx, stackID, horizon)
	var current []types.StackResourceSummary
	if err == nil {
		current, err = r.resources(ctx, stackID)
	}
	if err != nil && !failure.IsMissingStack(err) {
		return err
	}
	nested := map[string]string{}
	add := func(logicalID, physicalID, typeName *string) (*declaration, *life) {
		name, id := prefix+aws.ToString(logicalID), aws.ToString(physicalID)
		if aws.ToString(typeName) == nestedType {
			nested[id] = name + "/"
		}
		return f.add(stackID, name, id, aws.ToString(typeName))
	}
	for _, resource := range current {
		add(resource.LogicalResourceId, resource.PhysicalResourceId, resource.ResourceType)
	}
	for _, event := range events {
		if aws.ToString(event.PhysicalResourceId) != stackID {
			declared, lived := add(event.LogicalResourceId, event.PhysicalResourceId, event.ResourceType)
			declared.learn(event)
			lived.learn(event)
		}
	}
	for id, inner := range nested {
		_, listed := f.all[id]
		if _, read := f.prefixes[id]; listed && !read {
			if err := r.readStack(ctx, f, id, inner, horizon); err != nil {
				return err
			}
		}
	}
	return nil
}

// add returns what is known of a resource, which has no life if it can't be a CommandRunner. That may have any name but AWS's.
func (f *family) add(stackID, name, physicalID, typeName string) (*declaration, *life) {
	if f.declared[name] == nil {
		f.declared[name] = &declaration{typeName: typeName}
	}
	if physicalID == "" || ofAWS(typeName) {
		return f.declared[name], nil
	}
	if f.lives[physicalID] == nil {
		f.lives[physicalID] = &life{resource: name, stackID: stackID}
	}
	return f.declared[name], f.lives[physicalID]
}

func ofAWS(typeName string) bool {
	return strings.HasPrefix(typeName, "AWS::") || strings.HasPrefix(typeName, "Custom::")
}

func (d *declaration) learn(event types.StackEvent) {
	var properties struct {
		LogGroup, InstanceID string
		InstanceTags         map[string]any
	}
	err := json.Unmarshal([]byte(aws.ToString(event.ResourceProperties)), &properties)
	d.namesInstance = d.namesInstance || properties.InstanceID != "" || len(properties.InstanceTags) > 0
	if err == nil && properties.LogGroup != "" && !slices.Contains(d.logGroups, properties.LogGroup) {
		d.logGroups = append(d.logGroups, properties.LogGroup)
	}
}

// learn takes the events newest first. A replacement's create shows as an update, and only its reason tells.
func (l *life) learn(event types.StackEvent) {
	if l == nil {
		return
	}
	status := string(event.ResourceStatus)
	if strings.HasPrefix(status, "CREATE_") || strings.EqualFold(aws.ToString(event.ResourceStatusReason), "Resource creation Initiated") {
		l.born = true
	}
	if !strings.HasSuffix(status, "_IN_PROGRESS") {
		l.firstRest = aws.ToTime(event.Timestamp)
	}
}

// events returns a stack's events, newest first. It stops at the page that goes past the horizon.
func (r *Reader) events(ctx context.Context, stackID string, horizon time.Time) (events []types.StackEvent, err error) {
	for pages := cloudformation.NewDescribeStackEventsPaginator(r.stacks, &cloudformation.DescribeStackEventsInput{StackName: &stackID}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		events = append(events, page.StackEvents...)
		if len(events) > 0 && aws.ToTime(events[len(events)-1].Timestamp).Before(horizon) {
			break
		}
	}
	return events, nil
}

func (r *Reader) resources(ctx context.Context, stackID string) (all []types.StackResourceSummary, err error) {
	for pages := cloudformation.NewListStackResourcesPaginator(r.stacks, &cloudformation.ListStackResourcesInput{StackName: &stackID}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, page.StackResourceSummaries...)
	}
	return all, nil
}

// claim returns the run that a label stands for, if it is the family's. The physical id decides
// where the label can't: the first release wrote none, and an import keeps the id in another stack.
func (f *family) claim(label runner.Label, started time.Time) (Run, bool) {
	run := Run{Started: started, Action: label.Action, logGroup: label.LogGroup, ResourceID: label.ID}
	prefix, ours := f.prefixes[label.StackID]
	if label.StackID != "" && label.LogicalID != "" && (ours || label.StackName() == f.asked || label.StackID == f.asked) {
		run.Resource, run.StackID = prefix+label.LogicalID, label.StackID
	} else if lived := f.lives[label.ID]; lived != nil {
		run.Resource, run.StackID = lived.resource, lived.stackID
	}
	return run, run.Resource != ""
}

func (f *family) noSuchStack(region string) error {
	var names []string
	for _, stack := range f.all {
		names = append(names, aws.ToString(stack.StackName))
	}
	return fmt.Errorf("there is no stack %s in %s of this account, and none was deleted there in the %d days that AWS keeps.%s",
		f.asked, region, stacksKept/day, spelling.DidYouMean(f.asked, names))
}
