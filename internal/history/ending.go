package history

import (
	"errors"
	"fmt"
	"time"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
)

// Outcome is what became of a command. Its resource may still have failed after a success, as when a query finds nothing.
type Outcome string

// The outcomes.
const (
	Running   Outcome = "running"
	Succeeded Outcome = "succeeded"
	Failed    Outcome = "failed"
	TimedOut  Outcome = "timed-out"
	// OutputRefused is a command that succeeded, and whose output could not be taken.
	OutputRefused Outcome = "output-refused"
	NotStarted    Outcome = "not-started"
	// Unknown is a command that may have done all, part or none of its work.
	Unknown Outcome = "unknown"
)

// Ending is how a run ended, or that it has not. It never holds the output.
type Ending struct {
	Outcome  Outcome   `json:"outcome"`
	Ended    time.Time `json:"ended,omitzero"`
	ExitCode *int      `json:"exitCode,omitempty"`
	// Detail says why, in a few words or in AWS's.
	Detail string `json:"detail,omitempty"`
	// LastWords are the end of what a command that failed had printed, with secrets masked.
	LastWords string `json:"lastWords,omitempty"`

	// silent says that an order ended without an answer. A provider that is waiting then sends another to ask.
	silent bool
}

func (e Ending) at(ended time.Time) Ending {
	e.Ended = ended
	return e
}

// quotable takes presigned URLs, such as a wait condition's handle, out of words that are not ours.
func quotable(words string) string { return failure.Message("", words, "") }

// endingOfResult reads what came of decoding a success.
func endingOfResult(result job.Result, err error) Ending {
	switch {
	case errors.Is(err, job.ErrNotText):
		return Ending{Outcome: OutputRefused, Detail: job.ErrNotText.Error()}
	case err != nil:
		return Ending{Outcome: Unknown, Detail: job.ErrDamaged.Error()}
	case result.ExitCode != 0:
		return Ending{Outcome: Succeeded, ExitCode: &result.ExitCode, Detail: fmt.Sprintf("exit code %d", result.ExitCode)}
	}
	return Ending{Outcome: Succeeded, ExitCode: &result.ExitCode}
}

var outcomes = map[job.Effect]Outcome{job.NotStarted: NotStarted, job.Failed: Failed, job.Applied: OutputRefused, job.Unknown: Unknown}

// endingOfFailure reads a failure that the agent reported.
func endingOfFailure(f job.Failure) Ending {
	ending := Ending{Outcome: outcomes[f.Effect()], ExitCode: f.CommandsExit(), Detail: quotable(f.Summary())}
	if f.Effect() == job.Failed {
		ending.LastWords = quotable(f.Tail)
	}
	if f.Kind == job.TimedOut {
		ending.Outcome = TimedOut
	}
	return ending
}
