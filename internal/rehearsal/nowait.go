package rehearsal

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/runner"
)

const noWaitPoll = 5 * time.Second

// An unwaitedRun is a run that no handler waits for.
type unwaitedRun struct {
	cloud.Launch
	id   string // its resource's Id
	step int    // the index of the step that started it
}

// invokeAndFollow remembers what the invocation launches if no handler is going to wait for it.
func (r *Rehearsal) invokeAndFollow(request engine.Request) (engine.Response, error) {
	resource := r.pathOf(request)
	r.launched += len(r.account.launches(r.launched))
	before := r.launched
	var heard []func() // a real account calls back on another goroutine
	host := Host{Logf: r.options.Logf, OnFailedRun: func(run runner.Run, outcome runner.Outcome) {
		heard = append(heard, func() { r.hearFailure(resource, run, outcome) })
	}}
	response, err := r.account.invoke(resource, host, request)
	for _, hear := range heard {
		hear()
	}
	id, _ := request.Callback(response).Properties["Id"].(string)
	if request.Action == "DELETE" || request.Properties["WaitMode"] != "NoWait" {
		return response, err
	}
	for _, launch := range r.account.launches(before) {
		if launch.Resource() == resource {
			r.unwaited = append(r.unwaited, unwaitedRun{launch, id, len(r.steps)})
		}
	}
	return response, err
}

// finishUnwaited lets each NoWait run come to its end, and enters its failure in the journal.
func (r *Rehearsal) finishUnwaited() {
	for _, run := range r.unwaited {
		r.unjudged[run.id] = run
		if failure := r.await(run); failure != "" {
			delete(r.unjudged, run.id)
			reported, isReported := job.ParseFailure(failure)
			if isReported {
				failure = describeFailure(reported)
			} else if strings.Contains(failure, "timed out") { // CloudFormation's words for a wait condition
				failure = "The instance did not report to S3 in time. Check the subnet's route to S3. " + failure
			}
			r.runFailed(run.Resource(), failure, reported.CommandsExit())
		}
	}
	r.unwaited = nil
}

// hearFailure also fails the step of a NoWait run that succeeded on its instance, if the provider has now
// refused its output. The provider first reads that output in the resource's next update or delete.
func (r *Rehearsal) hearFailure(resource string, run runner.Run, outcome runner.Outcome) {
	if unwaited, isUnjudged := r.unjudged[run.Origin.ID]; isUnjudged && run.Earlier && run.Detached {
		delete(r.unjudged, run.Origin.ID)
		r.earlierRunFailed(unwaited.step, resource, outcome.Failure.Brief())
	}
	if !run.Earlier && outcome.Report != nil && r.isOwnOperation(resource) {
		r.entry(resource).exitCode = outcome.Report.CommandsExit()
	}
}

func (r *Rehearsal) await(launch cloud.Launch) (failure string) {
	for r.halted.Err() == nil {
		if over, failure := launch.Outcome(); over {
			return failure
		}
		r.progress(launch.Resource(), "Waiting for the NoWait run, which the stack does not.")
		if r.Clock.Sleep(context.Background(), noWaitPoll) != nil {
			break
		}
	}
	return ""
}

// describeFailure stands in for the handler's message, which a run that nobody waits for never gets.
func describeFailure(f job.Failure) string {
	switch {
	case f.Effect() == job.Applied:
		return "The command succeeded, but the run failed after it: " + f.Summary() + "."
	case f.Effect() == job.NotStarted:
		return "The command did not start: " + f.Summary() + "."
	case f.Effect() == job.Unknown:
		return "The command failed: " + f.Summary() + "."
	}
	what := "The command timed out."
	if f.Kind == job.Exited {
		what = fmt.Sprintf("The command exited with code %d.", f.ExitCode)
	}
	if f.Tail == "" {
		return what
	}
	return what + " It ended with: " + f.Tail
}
