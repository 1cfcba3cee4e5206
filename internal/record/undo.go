package record

import (
	"reflect"

	"github.com/example/commandrunner/internal/spec"
)

// Undo is what a rollback needs to take back an update that has a RollbackCommand.
type Undo struct {
	// Properties and Settings are the update's, since only that version knows how to undo itself.
	Properties spec.Properties `json:"properties"`
	Settings   spec.Settings   `json:"settings"`
	// Done says that RollbackCommand has succeeded.
	Done bool `json:"done,omitempty"`
	// HasOutput says that the record's previous output is the update's own, and not one from before it.
	HasOutput bool `json:"hasOutput,omitempty"`

	// The rest is the record as the update found it.
	Version  Version      `json:"version"`
	Inputs   *spec.Inputs `json:"inputs,omitempty"`
	Withheld *string      `json:"withheld,omitempty"`
	Reach    Reach        `json:"reach,omitempty"`
	InDoubt  bool         `json:"inDoubt,omitempty"`
}

// UndoOf returns the Undo of an update that is about to run its command, or nil if it has no RollbackCommand.
func (r *Record) UndoOf(properties spec.Properties, settings spec.Settings) *Undo {
	if !properties.HasRollbackCommand() {
		return nil
	}
	return &Undo{
		Properties: properties, Settings: settings,
		Version: r.Version, Inputs: r.Inputs, Withheld: r.Withheld, Reach: r.Reach, InDoubt: r.inDoubt(),
	}
}

// OwesUndo reports whether a rollback to these properties runs RollbackCommand.
func (r *Record) OwesUndo(properties spec.Properties) bool {
	return r.Undo != nil && !r.Undo.Done && reflect.DeepEqual(r.Undo.Version.Properties, properties)
}

// noteOutput follows the storing of a run's output.
func (r *Record) noteOutput() {
	if r.Undo != nil {
		undo := *r.Undo
		undo.HasOutput = true
		r.Undo = &undo
	}
}

// undo puts the record back as the update found it, so that the next deploy of that update runs its command again.
func (r *Record) undo(attempt Attempt) {
	undo := *r.Undo
	undo.Done = true
	attempt.Accepted, attempt.LeavesDoubt = true, undo.InDoubt
	r.Version, r.Inputs, r.Withheld, r.Reach = undo.Version, undo.Inputs, undo.Withheld, undo.Reach
	r.Last, r.Undo, r.Before = &attempt, &undo, nil
}
