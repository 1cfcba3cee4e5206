package rehearsal

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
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
	response, err := r.account.invoke(resource, request)
	id, _ := request.Callback(response).Properties["Id"].(string)
	if request.Action == "UPDATE" || request.Action == "DELETE" {
		r.hearVerdict(id, response)
	}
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
			r.runFailed(run.Resource(), describeFailure(failure))
		}
	}
	r.unwaited = nil
}

var refusal = regexp.MustCompile(`The NoWait run before this had not succeeded: (.*)`)

// hearVerdict fails the step of a NoWait run that succeeded on its instance, if the provider has now refused its
// output. The provider first reads that output in the resource's next update or delete.
func (r *Rehearsal) hearVerdict(id string, response engine.Response) {
	run, waiting := r.unjudged[id]
	cause := refusal.FindStringSubmatch(response.Message)
	if waiting && cause != nil {
		r.earlierRunFailed(run.step, run.Resource(), cause[1])
	}
	if cause != nil || response.Status == engine.Success {
		delete(r.unjudged, id)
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
func describeFailure(reason string) string {
	f, reported := job.ParseFailure(reason)
	what := fmt.Sprintf("The command failed: %s.", f.Kind)
	switch {
	case !reported && strings.Contains(reason, "timed out"):
		return "The instance did not report to S3 in time. Check the subnet's route to S3. " + reason
	case !reported:
		return reason
	case f.Kind == job.Exited:
		what = fmt.Sprintf("The command exited with code %d.", f.ExitCode)
	case f.Applied():
		return "The command succeeded, but the run failed after it: " + agentsWords(f)
	case !f.Started():
		return "The command did not start: " + agentsWords(f)
	}
	if f.Tail == "" {
		return what
	}
	return what + " It ended with: " + f.Tail
}

// agentsWords describes a failure that is not the command's own.
func agentsWords(f job.Failure) string {
	words := string(f.Kind)
	if f.Secret != "" {
		words += " (" + f.Secret + ")"
	}
	if f.Tail == "" {
		return words + "."
	}
	return words + ": " + f.Tail
}

var exited = regexp.MustCompile(`^[^.:]* exited with code (\d+)`)

// exitCodeIn reads a failure's message, which is all that CloudFormation is told of it.
func exitCodeIn(message string) *int {
	match := exited.FindStringSubmatch(message)
	if match == nil {
		return nil
	}
	code, _ := strconv.Atoi(match[1])
	return &code
}
