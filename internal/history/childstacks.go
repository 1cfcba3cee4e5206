package history

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/runner/childstack"
	"github.com/example/commandrunner/internal/spec"
)

// ownerOf returns the id of the resource whose child stack this is.
func ownerOf(stack types.StackSummary) (id string, ok bool) {
	id, named := strings.CutPrefix(aws.ToString(stack.StackName), childstack.Name(""))
	return id, named && strings.HasPrefix(aws.ToString(stack.TemplateDescription), childstack.DescriptionStart)
}

func (f *family) runsInChildStacks() (runs []Run) {
	for _, stack := range f.all {
		id, ok := ownerOf(stack)
		if !ok {
			continue
		}
		description, created := aws.ToString(stack.TemplateDescription), aws.ToTime(stack.CreationTime)
		label, labelled := runner.ParseLabel(description)
		if !labelled {
			label = runner.Label{ID: id, Action: f.lives[id].actionOf(childstack.TokenIn(stack.TemplateDescription), created)}
		}
		if run, ours := f.claim(label, created); ours {
			run.ChildStackID = aws.ToString(stack.StackId)
			runs = append(runs, run)
		}
	}
	return runs
}

// actionOf works out what a run of the first release was for.
func (l *life) actionOf(token string, started time.Time) spec.Action {
	switch {
	case runner.IsDeleteToken(token):
		return spec.Delete
	case l != nil && l.born && (l.firstRest.IsZero() || !started.After(l.firstRest)):
		return spec.Create
	}
	return spec.Update
}

func (r *Reader) endingOfChildStack(ctx context.Context, stackID string) (Ending, error) {
	events, err := r.events(ctx, stackID, time.Time{})
	slices.Reverse(events)
	ending := endingOfEvents(stackID, events)
	if err == nil && ending.Outcome == Succeeded {
		ending, err = r.withResult(ctx, stackID, ending)
	}
	if failure.IsMissingStack(err) {
		return Ending{Outcome: Unknown, Detail: "AWS no longer keeps the child stack"}, nil
	}
	return ending, err
}

// endingOfEvents takes a child stack's events, oldest first. The first that decides the run is its end.
func endingOfEvents(stackID string, events []types.StackEvent) Ending {
	// interrupted is what it means if the run stops here without a word from the agent.
	interrupted := NotStarted
	var deleted time.Time
	var started bool
	for _, event := range events {
		part, reason, at := aws.ToString(event.LogicalResourceId), aws.ToString(event.ResourceStatusReason), aws.ToTime(event.Timestamp)
		itself, failed := aws.ToString(event.PhysicalResourceId) == stackID, event.ResourceStatus == types.ResourceStatusCreateFailed
		if part == childstack.InstancePart && strings.HasPrefix(aws.ToString(event.PhysicalResourceId), "i-") {
			interrupted = Unknown
		}
		reported, hasReport := job.ParseFailure(reason)
		started = started || part == childstack.StartedPart && event.ResourceStatus == types.ResourceStatusCreateComplete
		switch {
		case hasReport && reported.HandoverFailed() && started: // in a later boot
			return endingOfFailure(*job.Restart()).at(at)
		case hasReport:
			return endingOfFailure(reported).at(at)
		case part == childstack.ResultPart && event.ResourceStatus == types.ResourceStatusCreateComplete:
			return Ending{Outcome: Succeeded, Ended: at}
		case itself && event.ResourceStatus == types.ResourceStatusDeleteInProgress && deleted.IsZero():
			deleted = at // a result that was on its way may still follow
		case !failed || !deleted.IsZero() || strings.Contains(reason, "creation cancelled"):
		case part == childstack.StartedPart && strings.Contains(reason, "timed out"):
			return Ending{Outcome: NotStarted, Ended: at, Detail: "the instance never reported that it had started"}
		case part == childstack.ResultPart && strings.Contains(reason, "timed out"):
			return Ending{Outcome: Unknown, Ended: at, Detail: "the instance sent no result"}
		default:
			return Ending{Outcome: interrupted, Ended: at, Detail: quotable(reason)}
		}
	}
	if deleted.IsZero() {
		return Ending{Outcome: Running}
	}
	return Ending{Outcome: interrupted, Ended: deleted, Detail: "the child stack was deleted before there was a result"}
}

// withResult reads a success from the stack's output, which is missing while the stack is in progress, and for good if it was deleted then.
func (r *Reader) withResult(ctx context.Context, stackID string, success Ending) (Ending, error) {
	out, err := r.stacks.DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &stackID})
	if err != nil {
		return Ending{}, err
	}
	for _, stack := range out.Stacks {
		for _, output := range stack.Outputs {
			if aws.ToString(output.OutputKey) == childstack.ResultPart {
				return endingOfResult(job.DecodeResult(aws.ToString(output.OutputValue))).at(success.Ended), nil
			}
		}
	}
	return success, nil
}
