package runner

import (
	"time"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
)

// Outcome is how a run ended. It has a Result, or else a Failure. A run that was
// Applied has a Failure when its output was refused.
type Outcome struct {
	Effect  job.Effect
	Result  job.Result
	Failure *failure.Error
	// Report is what the agent said of the Failure, if that came from there.
	Report *job.Failure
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

// News is a run's start or, with an Outcome, its end.
type News struct {
	Run     Run
	Status  Status
	Outcome *Outcome
	// Reopen gives the runner at a Status's Cursor, for whoever wants to follow a run that no operation waits for.
	Reopen func(api *awsapi.API, handover *bucket.Bucket, cursor any) (Runner, error)
}
