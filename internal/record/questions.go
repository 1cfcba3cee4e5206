package record

import (
	"reflect"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/spec"
)

// Declares reports whether the version has just these properties and settings.
func (v Version) Declares(properties spec.Properties, settings spec.Settings) bool {
	return reflect.DeepEqual(v.Properties, properties) && reflect.DeepEqual(v.Settings, settings)
}

// VersionWith returns the present version or the one before it, if either has these properties. A rollback asks for no other.
func (r *Record) VersionWith(properties spec.Properties) *Version {
	for _, version := range []*Version{&r.Version, r.Before} {
		if version != nil && reflect.DeepEqual(version.Properties, properties) {
			return version
		}
	}
	return nil
}

// inDoubt reports whether the last run can't be relied on. NoWait shows no output, so for it a success is enough.
func (r *Record) inDoubt() bool {
	if r.Open != nil || r.Last == nil {
		return r.Open != nil
	}
	return r.Last.LeavesDoubt || !r.Last.Accepted && (!r.Last.Detached || r.Last.Effect != job.Applied)
}

// IsAsDeclared reports whether an update to these has nothing to do, as when it rolls back one that started nothing.
// A NoWait run belongs to the recorded version, so even its failure is nothing that a rollback must undo.
func (r *Record) IsAsDeclared(properties spec.Properties, settings spec.Settings) bool {
	return r.Created && r.Open == nil && r.Declares(properties, settings) && (!r.inDoubt() || r.Last.Detached || r.Last.LeavesDoubt)
}

// NeedsRun reports whether any other update runs a command. It looks at the record, and never at
// the request's previous properties: those of a rollback describe a run that may not have happened.
func (r *Record) NeedsRun(desired spec.Properties) bool {
	return r.inDoubt() || desired.DiffersFrom(r.Properties.Inputs()) && (r.Inputs == nil || desired.DiffersFrom(*r.Inputs))
}

// UpdateScript is the command that an update runs. UpdateCommand changes what Command made, so it never comes first.
func (r *Record) UpdateScript(desired spec.Spec) spec.Script {
	if r.reach() < Established && desired.OnCreate.Text != "" {
		return desired.OnCreate
	}
	return desired.OnUpdate
}

// OwesDelete reports whether a delete runs DeleteCommand.
func (r *Record) OwesDelete() bool {
	least := Changed
	if afterFailure := r.Properties.DeleteAfterFailure; afterFailure != nil && *afterFailure {
		least = Tried
	}
	return r.Properties.HasDeleteCommand() && !r.Deleted && r.reach() >= least
}

// reach counts an open attempt as one that may have been applied.
func (r *Record) reach() Reach {
	if r.Open == nil {
		return r.Reach
	}
	return max(r.Reach, r.Open.reach())
}

// Attributes returns the Output and the ExitCode that users see.
func (r *Record) Attributes() (output, exitCode string) {
	if !r.showsResult() {
		return "", ""
	}
	return r.Output, r.ExitCode
}

// showsResult reports whether the attributes have a command's output, even an empty one. The Java provider kept no exit code.
func (r *Record) showsResult() bool { return !r.Hidden && (r.ExitCode != "" || r.Original) }

// PreviousOutput is what the next command is given: the last output that a command which succeeded is known to have written.
func (r *Record) PreviousOutput() string {
	if r.Withheld != nil {
		return *r.Withheld
	}
	return r.Output
}

// PreviousOutputFor gives RollbackCommand its own update's output, or none.
// With an earlier one, it would undo earlier work.
func (r *Record) PreviousOutputFor(script spec.ScriptKind) string {
	if script == spec.RollbackCommand && r.Undo != nil && !r.Undo.HasOutput {
		return ""
	}
	return r.PreviousOutput()
}

// OutputAfter is the output once a script has succeeded. An UpdateCommand that wrote no file leaves Output as it was.
func (r *Record) OutputAfter(script spec.ScriptKind, wrote bool, written string) string {
	if wrote || script != spec.UpdateCommand {
		return written
	}
	return r.Output
}

// IsOpen reports whether the run with this token is the open attempt.
func (r *Record) IsOpen(token string) bool { return r.Open != nil && r.Open.Token == token }

// Attempt returns the run with this token, if that is the open attempt or the last one.
func (r *Record) Attempt(token string) *Attempt {
	for _, attempt := range []*Attempt{r.Open, r.Last} {
		if attempt != nil && attempt.Token == token {
			return attempt
		}
	}
	return nil
}

// HasAccepted reports whether the result of the run with this token is the resource's.
func (r *Record) HasAccepted(token string) bool {
	return r.Last != nil && r.Last.Token == token && r.Last.Accepted
}

// UnreportedCause says why the last run, which nobody waited for, did not succeed. It is empty if it did, or is still open.
func (r *Record) UnreportedCause() string {
	if r.Last == nil || r.Open != nil {
		return ""
	}
	return r.Last.Cause
}
