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

const agentBroke = "the agent could not do its work: "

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

// endingOfFailure reads a failure that the agent reported.
func endingOfFailure(f job.Failure) Ending {
	tail, attempts := quotable(f.Tail), ""
	if f.Attempts > 1 {
		attempts = fmt.Sprintf(", after %d attempts", f.Attempts)
	}
	switch f.Kind {
	case job.Exited:
		return Ending{Outcome: Failed, ExitCode: &f.ExitCode, Detail: fmt.Sprintf("exit code %d%s", f.ExitCode, attempts), LastWords: tail}
	case job.TimedOut:
		return Ending{Outcome: TimedOut, Detail: "stopped at its Timeout" + attempts, LastWords: tail}
	case job.OutputTooLong:
		return Ending{Outcome: OutputRefused, Detail: fmt.Sprintf("the output has %d bytes, which is too long", f.Size)}
	case job.OutputNotFile:
		return Ending{Outcome: OutputRefused, Detail: "the output is not a regular file"}
	case job.SecretUnavailable:
		return Ending{Outcome: NotStarted, Detail: "the secret " + f.Secret + " could not be fetched"}
	case job.SourceUnavailable:
		return Ending{Outcome: NotStarted, Detail: "the Source could not be fetched: " + tail}
	case job.SourceUnusable:
		return Ending{Outcome: NotStarted, Detail: "the Source could not be unpacked: " + tail}
	case job.SecretNotStored:
		return Ending{Outcome: OutputRefused, Detail: "the secret " + f.Secret + " was not stored: " + tail}
	case job.OutputHoldsSecret:
		return Ending{Outcome: OutputRefused, Detail: "the output holds the secret " + f.Secret}
	case job.OutputMisplaced:
		return Ending{Outcome: OutputRefused, Detail: "the output was written in the folder of the Source"}
	}
	ending := Ending{Outcome: NotStarted, Detail: quotable(string(f.Kind) + ": " + f.Tail)}
	if f.Kind == job.AgentBroken {
		ending.Detail = agentBroke + tail
	}
	switch {
	case f.Applied():
		ending.Outcome = OutputRefused
	case f.Unknown():
		ending.Outcome = Unknown
	case f.Started():
		ending.Outcome = Failed
	}
	return ending
}
