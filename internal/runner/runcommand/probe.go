package runcommand

import (
	"context"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
)

// Run Command can lose an order and go on showing it as InProgress until it expires, hours later. So beside an
// order that takes long, the runner sends probes: Joins that don't wait, and so hold none of the SSM Agent's slots.

// probeEvery is the least time between two probes. It grows with the run, so a long one makes few.
const probeEvery = 3 * time.Minute

// probe is the last one that was sent. Its CommandID is empty once it has been read.
type probe struct {
	CommandID string    `json:"command,omitempty"`
	At        time.Time `json:"at"`
}

// probe returns the instance's final answer, if a probe has brought one. Errors can wait for the next look.
func (r *Runner) probe(ctx context.Context, run runner.Run) (answer job.Answer, isFinal bool) {
	if r.Probe.CommandID != "" {
		now, err := r.poll(ctx, sent{CommandID: r.Probe.CommandID, At: r.Probe.At})
		if answer, found := job.ParseAnswer(now.stdout, run.Token); found && answer.Kind != job.Busy && answer.Kind != job.Broken {
			return answer, true
		}
		if err == nil && now.ended {
			r.Probe.CommandID = ""
		}
	}
	if age := r.since(r.Sent.At); min(age, r.since(r.Probe.At)) >= max(probeEvery, age/10) {
		order := r.order(job.Join, run)
		order.Patient = false
		if id, err := r.deliver(ctx, order, run); err == nil {
			r.Probe = probe{CommandID: id, At: r.api.Clock.Now()}
		}
	}
	return answer, false
}
