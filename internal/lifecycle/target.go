package lifecycle

import (
	"context"
	"encoding/json"

	"github.com/example/commandrunner/internal/record"
	"github.com/example/commandrunner/internal/runner"
)

// With InstanceTags, the runner chooses an instance for each run. The attempt names that before anything
// is sent, and from then on the record decides, so a run that may have started never moves to another.

// aimAt opens the runner for an existing instance, or for new ones if the resource has neither that nor InstanceTags.
func (inv *invocation) aimAt(instance string, cursor []byte) (err error) {
	inv.state.Instance = instance
	target := runner.Target{ID: inv.state.ID, InstanceID: instance, ByTags: inv.state.ByTags}
	inv.runner, err = inv.openRunner(inv.api, inv.bucket, target, cursor)
	return err
}

// followAttempt aims at the instance of the run with this token, or at none if the record has no such run.
func (inv *invocation) followAttempt(rec *record.Record, token string) error {
	instance := ""
	if attempt := rec.Attempt(token); attempt != nil {
		instance = attempt.Instance
	}
	if !inv.state.ByTags || instance == inv.state.Instance {
		return nil
	}
	return inv.aimAt(instance, inv.cursor())
}

func (inv *invocation) cursor() []byte {
	cursor, _ := json.Marshal(inv.runner.Status().Cursor) // strings, numbers and times always encode
	return cursor
}

// forget has the runner remove the resource's last traces. With InstanceTags, it goes from one instance to the next.
func (inv *invocation) forget(ctx context.Context, run runner.Run) (done bool, err error) {
	if !inv.state.ByTags {
		return inv.runner.Forget(ctx, run)
	}
	rec, err := inv.load(ctx)
	for err == nil && inv.state.Forgotten < len(rec.Servers) {
		if instance := rec.Servers[inv.state.Forgotten]; instance != inv.state.Instance {
			if err := inv.aimAt(instance, nil); err != nil {
				return false, err
			}
		}
		if done, err = inv.runner.Forget(ctx, run); !done {
			return false, err
		}
		inv.state.Forgotten++
		if stays := inv.runner.Status().Stays; stays != "" {
			inv.state.Warning = stays
		}
		err = inv.aimAt("", nil)
	}
	return err == nil, err
}
