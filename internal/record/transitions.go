package record

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/output"
	"github.com/example/commandrunner/internal/spec"
)

// Declare takes the properties and settings of a create or an update.
func (r *Record) Declare(properties spec.Properties, settings spec.Settings, parent string, lenient bool) {
	if r.Created && !r.Declares(properties, settings) {
		r.Before = new(r.Version)
	}
	r.Lenient = lenient
	r.Properties, r.Settings, r.Parent = properties, settings, parent
	r.Hidden = r.Hidden && spec.Resolve(properties, settings).WaitMode == spec.NoWait
}

// Begin opens an attempt, unless it is open. One that another operation left open becomes unknown. One
// of the same operation is dropped, since an operation takes a new token only if the old one started nothing.
func (r *Record) Begin(attempt Attempt) {
	if r.IsOpen(attempt.Token) {
		return
	}
	if r.Open != nil && r.Open.Operation != attempt.Operation {
		r.End(job.Unknown, "")
	}
	r.Open = &attempt
	if attempt.Script == spec.DeleteCommand {
		r.DeleteToken = ""
	}
	if attempt.Instance != "" {
		const mostServers = 20 // the others are surely gone, in a fleet that changes so much
		others := slices.DeleteFunc(slices.Clone(r.Servers), func(id string) bool { return id == attempt.Instance })
		r.Servers = slices.Concat(others[max(0, len(others)-mostServers+1):], []string{attempt.Instance})
	}
}

// Detach leaves the open attempt to end by itself, as NoWait does. Its operation has succeeded.
func (r *Record) Detach() {
	r.Open.Detached, r.Created, r.Hidden, r.Values, r.Undo = true, true, true, nil, nil
}

// Accept ends the open attempt as applied, and makes its result the resource's.
// The record's properties must be those that it ran with.
func (r *Record) Accept(output string, exitCode int) {
	r.End(job.Applied, "")
	r.Last.Accepted, r.Created = true, true
	r.Output, r.ExitCode = output, strconv.Itoa(exitCode)
	r.Inputs, r.Withheld = new(r.Properties.Inputs()), nil
	r.noteOutput()
}

// Withhold ends the open attempt as applied, with an output that is fit for later commands, though its operation failed.
func (r *Record) Withhold(output string) {
	r.End(job.Applied, "")
	r.Withheld = &output
	r.noteOutput()
}

// End ends the open attempt without a result.
func (r *Record) End(effect job.Effect, cause string) {
	attempt := *r.Open
	r.Open, attempt.Effect = nil, effect
	if attempt.Script == spec.DeleteCommand {
		r.Deleted = effect == job.Applied
		return
	}
	mayHaveApplied := effect == job.Applied || effect == job.Unknown
	switch {
	case attempt.Script == spec.RollbackCommand && effect == job.Applied:
		r.undo(attempt)
		return
	case attempt.Script != spec.RollbackCommand && mayHaveApplied:
		r.Undo = attempt.Undo
	}
	attempt.Undo = nil
	r.Reach = max(r.Reach, attempt.reach())
	// CloudFormation rolls such a failure back to the record's properties, and that has nothing to run.
	if !attempt.Detached && !mayHaveApplied {
		return
	}
	if attempt.Detached {
		attempt.Cause = cause
	}
	if attempt.Detached && effect == job.Applied { // it won't run again, and Output is an older run's
		r.ExitCode = ""
	}
	r.Last, r.Inputs = &attempt, nil
}

func (a Attempt) reach() Reach {
	switch {
	case a.Effect == job.NotStarted || a.Script == spec.DeleteCommand:
		return Untouched
	case a.Effect == job.Failed:
		return Tried
	case a.Script == spec.Command:
		return Established
	}
	return Changed
}

// SucceedWithoutRun notes a create or an update that had no command to run. It has reported the last run's cause.
func (r *Record) SucceedWithoutRun() {
	r.Created, r.Reach, r.Undo = true, max(r.Reach, Changed), nil
	if r.inDoubt() { // nothing can make up for that run now
		r.Last = nil
	} else if r.Last != nil {
		r.Last.Cause = ""
	}
}

// Query finds the Values, so that a READ evaluates nothing. If a query fails, the record must not be saved.
func (r *Record) Query() (err error) {
	r.Values = nil
	if !r.showsResult() || len(r.Properties.Queries) == 0 {
		return nil
	}
	if !r.Lenient {
		if err := cmp.Or(output.CheckUnwrapped(r.Output), output.CheckSpelling(r.Properties.Queries, r.Output)); err != nil {
			return err
		}
	}
	r.Values, err = output.Evaluate(r.Properties.Queries, r.Output)
	return err
}
