package runner

import (
	"time"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
)

// Effect is what a run did to the world. Its values are stored.
type Effect string

// The effects.
const (
	// NotStarted is certain: the command did not start, and never will.
	NotStarted Effect = "not-started"
	// Failed is a command that started and did not succeed. It may have done part of its work.
	Failed Effect = "failed"
	// Applied is a command that succeeded, whatever became of its output.
	Applied Effect = "applied"
	// Unknown is a command that may have succeeded.
	Unknown Effect = "unknown"
)

// Outcome is how a run ended. It has a Result, or else a Failure. A run that was
// Applied has a Failure when its output was refused.
type Outcome struct {
	Effect  Effect
	Result  job.Result
	Failure *failure.Error
	// Warning says what went wrong beside a command that succeeded.
	Warning string

	// Retry says that the run was NotStarted, and that another, after RetryAfter, may do better.
	Retry      bool
	RetryAfter time.Duration
	// Inspect tells the user of KeepOnFailure how to get on the instance, if that can still be done.
	Inspect string
	// Removed says that someone has removed the run, so that there is nothing to keep.
	Removed bool
}
