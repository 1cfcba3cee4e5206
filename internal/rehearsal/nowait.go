package rehearsal

import (
	"context"
	"slices"
	"time"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/account"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/runner"
)

// An unwaitedRun is a run that no handler waits for.
type unwaitedRun struct {
	runner.News
	resource string
	request  engine.Request
}

// hear takes a handler's news of a run. A NoWait run stays the rehearsal's to follow until a handler says how it ended.
func (r *Rehearsal) hear(resource string, request engine.Request, news runner.News) {
	r.account.Hear(resource, news)
	isSame := func(run unwaitedRun) bool { return run.Run.Token == news.Run.Token }
	wasUnwaited := slices.ContainsFunc(r.unwaited, isSame)
	r.unwaited = slices.DeleteFunc(r.unwaited, isSame)
	outcome := news.Outcome
	switch {
	case outcome == nil && news.Run.Detached:
		r.unwaited = append(r.unwaited, unwaitedRun{news, resource, request})
		return
	case outcome == nil, outcome.Failure == nil:
		return
	case wasUnwaited && (request.Action != "DELETE" || outcome.Report != nil): // a delete may have ended it
		r.journal.runFailed(resource, outcome.Failure.Error())
	case news.Run.Earlier || !r.journal.isOwnOperation(resource):
		return
	}
	if outcome.Report != nil {
		r.journal.entry(resource).exitCode = outcome.Report.CommandsExit()
	}
}

// finishUnwaited lets each NoWait run come to its end, unless its resource is gone.
func (r *Rehearsal) finishUnwaited() {
	for _, run := range slices.Clone(r.unwaited) {
		isItsResource := func(other *engine.Resource) bool { return other.PhysicalID == run.Run.Origin.ID }
		for run.Outcome == nil && r.halted.Err() == nil && slices.ContainsFunc(r.Engine.Remaining(), isItsResource) {
			r.journal.progress(run.resource, "Waiting for the NoWait run, which the stack does not.")
			if r.Clock.Sleep(context.Background(), max(run.Status.Poll, time.Second)) != nil {
				return
			}
			_, err := r.account.Use(run.resource, run.request, run.observe)
			if err != nil && !failure.From(err).Code.Transient() {
				cause := runner.Failure("The run's outcome could not be read:").Showing(failure.From(err).Brief())
				run.Outcome = &runner.Outcome{Effect: job.Unknown, Failure: cause}
			}
		}
		r.hear(run.resource, run.request, run.News)
	}
	r.unwaited = nil
}

// observe asks the provider's own runner, as a handler that waited would.
func (run *unwaitedRun) observe(ctx context.Context, access account.Access) error {
	api := awsapi.New(access.AWS, access.Clock, access.Random, true)
	follower, err := run.Reopen(api, bucket.New(api, access.Bucket), run.Status.Cursor)
	if err == nil {
		run.Outcome, err = follower.Observe(ctx, run.Run)
		run.Status = follower.Status()
	}
	return err
}
