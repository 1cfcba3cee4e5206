package runcommand

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
)

const (
	// forgetPatience is how long a delete waits for the instance to remove the resource's results.
	forgetPatience = 5 * time.Minute
	// A refusal is tried again every forgetPause, for at least forgetGrace and forgetTries.
	forgetTries = 3
	forgetPause = 5 * time.Second
	forgetGrace = 30 * time.Second
)

// Forget implements runner.Runner. An instance that can't be reached doesn't fail the delete for a file's sake.
func (r *Runner) Forget(ctx context.Context, run runner.Run) (done bool, err error) {
	if r.Stays != "" {
		return true, nil
	}
	done, err = r.forget(ctx, run)
	if _, gone := errors.AsType[runner.TargetGone](err); gone {
		return true, nil
	}
	if err == nil || failure.From(err).Code.Transient() {
		return done, err
	}
	if r.FailingSince.IsZero() {
		r.FailingSince = r.api.Clock.Now()
	}
	r.Refusals++
	r.Patience = max(r.Patience, forgetGrace, failure.From(err).Patience) // one refusal must not end the wait for a reboot
	if r.Refusals < forgetTries || r.since(r.FailingSince) < r.Patience {
		r.Sent.Kind, r.AgainAt = "", r.api.Clock.Now().Add(forgetPause)
		return false, nil
	}
	r.Stays = fmt.Sprintf("Warning: the resource's last result stays in %s %s, which could not be removed. %s", job.ResultsOf(r.resource), r.place(), failure.From(err).What)
	if run.Token != "" {
		r.Stays += " Its last run may still be going."
	}
	return true, nil
}

func (r *Runner) forget(ctx context.Context, run runner.Run) (done bool, err error) {
	if r.Sent.Kind != job.Forget {
		return false, r.sendIfUp(ctx, job.Forget, run)
	}
	now, err := r.poll(ctx, r.Sent)
	answer, _ := job.ParseAnswer(now.stdout, run.Token)
	switch {
	case err != nil || answer.Kind == job.Forgotten:
		return err == nil, err
	case answer.Kind == job.Broken:
		return false, r.broken(run, answer, "it could not be asked")
	case now.ended:
		return false, runner.Failure("%s", now.describe())
	case r.since(r.Sent.At) > forgetPatience:
		return false, runner.Failure("The instance has not answered.")
	}
	return false, nil
}
