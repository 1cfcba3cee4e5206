package lifecycle

import (
	"context"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/record"
	"github.com/example/commandrunner/internal/spec"
)

// create is the verb CREATE.
type create struct{ deploy }

// plan only validates and answers, so that CloudFormation knows the Id before anything exists.
func (c create) plan(context.Context) (next, error) {
	if err := c.validate(); err != nil {
		return next{}, err
	}
	if c.spec.OnCreate.Text != "" {
		c.choose(spec.Command, c.newToken())
	}
	return callBack(checking, 0, "Checking the account."), nil
}

// abandon keeps the record only if a delete will have work to do, since not every failed create is followed by one.
func (c create) abandon(ctx context.Context, rec *record.Record) error {
	effect, hasStarted := c.state.Effect, c.state.Started
	if !rec.Exists() && !hasStarted && !rec.Moved {
		return nil
	}
	ended := *rec
	c.open(&ended)
	ended.End(effect, "")
	// Nothing but the record says which existing instance has the run's traces.
	leavesTraces := c.state.Instance != "" && (hasStarted || effect == job.Unknown)
	switch {
	case !ended.OwesDelete() && !leavesTraces:
		return c.bury(ctx, rec)
	case effect == job.Unknown:
		return nil
	}
	*rec = ended
	return c.save(ctx, rec)
}
