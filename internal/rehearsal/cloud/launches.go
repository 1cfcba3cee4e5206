package cloud

import (
	"errors"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner/childstack"
)

// Launch is a run that a handler has set going, whichever way it takes to an instance.
// It ends by itself, whether or not the handler waits for it.
type Launch interface {
	// Resource is the name that the handler's session began with.
	Resource() string
	// Outcome reports whether the run is over and, if it failed, what AWS shows of the cause.
	// A run that was called off is over, with no failure.
	Outcome() (over bool, failure string)
}

// Launches lists the launches so far, oldest first, from the one of that index on.
func (c *Cloud) Launches(from int) []Launch { return c.launches[from:] }

type commandLaunch struct {
	*Command
	token string
}

func (m commandLaunch) Resource() string { return m.Owner }

func (m commandLaunch) Outcome() (over bool, failure string) {
	calledOff := slices.ContainsFunc(m.Server.cloud.Commands, func(other *Command) bool {
		kind, token := job.ParseOrderComment(other.Comment)
		return token == m.token && (kind == job.Stop || kind == job.Forget)
	})
	switch {
	case m.Ended():
		return true, FailureOfOrder(m.shown.details, m.shown.stdout, m.token, calledOff)
	case m.Server.State != Running && !calledOff:
		return true, "The instance " + m.Server.ID + " was stopped or terminated before it reported a result."
	}
	return m.Server.State != Running, ""
}

// FailureOfOrder is the failure of a Launch, from the invocation of an order to run that has ended.
// calledOff says that a handler has since sent an order to end the run.
func FailureOfOrder(status, stdout, token string, calledOff bool) string {
	switch answer, _ := job.ParseAnswer(stdout, token); {
	case answer.Kind == job.HasResult:
		return failureOfResult(answer.Result())
	case answer.Text != "":
		return answer.Text
	case calledOff:
		return ""
	case answer.Kind == job.Unstarted:
		return "The command waited an hour for its turn, and did not start."
	}
	return "The command gave no result, as after a reboot or a cancel. Its status in Run Command is " + status + "."
}

// failureOfResult finds an output that the instance has sent as a success, and that no handler would take.
func failureOfResult(_ job.Result, err error) string {
	if errors.Is(err, job.ErrNotText) {
		return "The command succeeded, but " + err.Error() + "."
	}
	return ""
}

type stackLaunch struct{ *Stack }

func (s stackLaunch) Resource() string { return s.Owner }

func (s stackLaunch) Outcome() (over bool, failure string) {
	for _, event := range s.Events {
		switch {
		case event.LogicalID != "" && event.Status == "CREATE_FAILED":
			return true, event.Reason
		case event.LogicalID == "" && event.Status == "CREATE_COMPLETE":
			return true, failureOfResult(job.DecodeResult(s.outputs[childstack.ResultPart].Text))
		case event.LogicalID == "" && strings.HasPrefix(event.Status, "DELETE"):
			return true, ""
		}
	}
	// The stack would wait out the command's whole Timeout.
	for _, i := range s.cloud.Instances {
		if i.Stack == s.Stack && i.State == Terminated {
			return true, "The instance " + i.ID + " was terminated before it reported a result (" + i.stateReason + ")."
		}
	}
	return false, ""
}
