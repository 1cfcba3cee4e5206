package childstack

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
)

// surelyListedFor is well inside the 90 days for which CloudFormation lists a deleted stack.
const surelyListedFor = 60 * 24 * time.Hour

// followNew follows a stack that this operation has created.
func (r *Runner) followNew(stackID, token string) {
	if stackID != "" {
		r.Watch = watch{StackID: stackID, Token: token, Since: r.api.Clock.Now()}
		r.Teardown, r.Unseen = teardown{}, false
	}
}

// follow follows a stack that another operation created, starting with a look at its health.
// It doesn't ask again for a deletion that is under way.
func (r *Runner) follow(found seen) {
	if r.Watch.StackID != found.id {
		r.Watch = watch{StackID: found.id, Since: r.api.Clock.Now().Add(-healthEvery)}
	}
	r.Watch.Token, r.Teardown = found.token, teardown{}
	if found.phase == deleting {
		r.Teardown = teardown{StackID: found.id, Asked: 1, AskedAt: r.api.Clock.Now()}
	}
}

// leftover follows whichever stack has the name.
func (r *Runner) leftover(ctx context.Context) (token string, exists bool, err error) {
	found, err := r.look(ctx, r.name)
	if err != nil || !found.exists() {
		r.Watch, r.Teardown = watch{}, teardown{}
		return "", false, err
	}
	r.follow(found)
	return found.token, true, nil
}

// Find implements runner.Runner.
func (r *Runner) Find(ctx context.Context, run runner.Run) (string, bool, error) {
	if run.Token == "" {
		return r.leftover(ctx)
	}
	r.Watch, r.Teardown = watch{}, teardown{}
	found, err := r.look(ctx, r.name)
	if err == nil && found.token != run.Token {
		found.id, _, err = r.findDeleted(ctx, run)
	}
	switch {
	case err != nil:
		return "", false, err
	case found.id == "" && r.Unseen:
		return "", false, r.unseen()
	}
	r.followNew(found.id, run.Token)
	return run.Token, found.id != "", nil
}

// join observes an earlier operation's run, whose stack may be gone.
func (r *Runner) join(ctx context.Context, run runner.Run) (*runner.Outcome, error) {
	live, err := r.followLive(ctx, run.Token)
	switch {
	case err != nil:
		return nil, err
	case live:
		return r.observeEarlier(ctx, run)
	}
	return r.outcomeOfDeleted(ctx, run)
}

// observeEarlier is observe for an earlier operation's run, whose failed launch takes none of this operation's tries.
func (r *Runner) observeEarlier(ctx context.Context, run runner.Run) (*runner.Outcome, error) {
	relaunches := r.Relaunches
	outcome, err := r.observe(ctx, run)
	r.Relaunches = relaunches
	return outcome, err
}

// followLive reports whether the run's stack still exists, and if so follows it.
func (r *Runner) followLive(ctx context.Context, token string) (bool, error) {
	if r.Watch.Token == token && r.Watch.StackID != "" {
		return true, nil
	}
	leftover, exists, err := r.leftover(ctx)
	return exists && leftover == token, err
}

// Stop implements runner.Runner. A stack whose outcome is known stays, as evidence, until it is released.
func (r *Runner) Stop(ctx context.Context, run runner.Run) (*runner.Outcome, error) {
	live, err := r.followLive(ctx, run.Token)
	if err != nil {
		return nil, err
	}
	if live && r.Teardown.Asked == 0 {
		if outcome, err := r.observeEarlier(ctx, run); err != nil || outcome != nil && outcome.Effect != job.Unknown {
			return outcome, err
		}
	}
	if live {
		r.Cleared = r.Watch.StackID
		if gone, err := r.Release(ctx); err != nil || !gone {
			return nil, err
		}
	}
	return r.outcomeOfDeleted(ctx, run)
}

// outcomeOfDeleted reads what CloudFormation still shows of a run whose stack is gone: its result, or that it never had an instance.
func (r *Runner) outcomeOfDeleted(ctx context.Context, run runner.Run) (*runner.Outcome, error) {
	deleted, listedAll, err := r.findDeleted(ctx, run)
	if err != nil {
		return nil, err
	}
	outcome := &runner.Outcome{Effect: job.Unknown, Failure: runner.Failure("The stack %s was deleted before %s had reported.", r.name, run.Script.Kind)}
	stackID := cmp.Or(deleted, r.Cleared)
	if stackID == "" {
		recent := run.Since.IsZero() || r.api.Clock.Now().Sub(run.Since) < surelyListedFor
		if listedAll && recent && !run.Detached {
			outcome.Effect = job.NotStarted
		}
		return outcome, nil
	}
	found, err := r.describe(ctx, stackID)
	if err == nil && found.result != "" {
		return r.diagnosisOf(run).words.Result(job.DecodeResult(found.result)), nil
	}
	var all parts
	if err == nil {
		all, err = r.parts(ctx, stackID)
	}
	switch {
	case err == nil && all.instance() == "":
		outcome.Effect = job.NotStarted
	case err != nil && !failure.IsMissingStack(err) && !failure.IsDenied(err):
		return nil, err
	case run.Offered && (!found.exists() || stackID == r.Cleared): // the agent starts nothing until it has deleted its job
		isThere, err := r.bucket.HasJob(ctx, run.Origin.ID, run.Token)
		if isThere {
			outcome.Effect = job.NotStarted
		}
		return outcome, err
	}
	return outcome, nil
}

// findDeleted looks for a run among the stacks that are gone or going, and returns its id. It reads
// one page, which AWS is thought to fill newest first; listedAll says that no other page can hold the run.
func (r *Runner) findDeleted(ctx context.Context, run runner.Run) (stackID string, listedAll bool, err error) {
	out, err := r.api.CloudFormation().ListStacks(ctx, &cloudformation.ListStacksInput{
		StackStatusFilter: []types.StackStatus{types.StackStatusDeleteInProgress, types.StackStatusDeleteFailed, types.StackStatusDeleteComplete},
	})
	if err != nil {
		if failure.IsDenied(err) {
			return "", false, nil // a check that can't be made refuses nothing
		}
		return "", false, err
	}
	for _, stack := range out.StackSummaries {
		if aws.ToString(stack.StackName) == r.name && TokenIn(stack.TemplateDescription) == run.Token {
			return aws.ToString(stack.StackId), true, nil
		}
	}
	return "", aws.ToString(out.NextToken) == "" || reachesBackTo(run.Since.Add(-awsapi.MaxClockSkew), out.StackSummaries), nil
}

// reachesBackTo reports whether the page shows that it is in order, newest first, and ends before that time.
func reachesBackTo(since time.Time, page []types.StackSummary) bool {
	return len(page) > 1 && slices.IsSortedFunc(page, NewestFirst) && aws.ToTime(page[len(page)-1].CreationTime).Before(since)
}

// NewestFirst orders stacks by when they were created.
func NewestFirst(a, b types.StackSummary) int {
	return aws.ToTime(b.CreationTime).Compare(aws.ToTime(a.CreationTime))
}
