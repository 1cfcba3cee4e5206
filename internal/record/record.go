// Package record keeps one JSON object for each resource in the provider's bucket. It
// also reads what earlier releases and the Java provider left in Parameter Store, and moves that.
package record

import (
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/spec"
)

// Record is all that is known about a resource between operations. Change what it says of runs only
// through the methods in transitions.go. Its JSON is a stored format: see manual/architecture.md.
type Record struct {
	// Owner is the operation that wrote last.
	Owner Operation `json:"owner"`
	// Key is the KMS key that encrypts this very object. It is empty under S3's own encryption.
	Key string `json:"key,omitempty"`

	Version
	// Before is the version that the last update replaced.
	Before *Version `json:"before,omitempty"`
	// Undo belongs to the last update, if its command was applied or may have been.
	Undo *Undo `json:"undo,omitempty"`
	// Servers are the instances that InstanceTags has chosen, and that so hold results. The latest is last.
	Servers []string `json:"servers,omitempty"`
	Parent  string   `json:"parent,omitempty"` // the parent stack's id

	// Created says that the resource's create has returned success, so that READ finds it.
	Created bool `json:"created,omitempty"`
	// Open is a run that may have started, and whose end nobody has recorded.
	Open *Attempt `json:"open,omitempty"`
	// Last is the last run of any command but DeleteCommand that ended, except for those that failed while their operation waited.
	Last *Attempt `json:"last,omitempty"`
	// Inputs are what produced the accepted result. They are nil if a later run may have undone it.
	Inputs *spec.Inputs `json:"inputs,omitempty"`
	// Withheld is the output of a later run, whose operation did not succeed. Commands get it, but it never becomes Output.
	Withheld *string `json:"withheld,omitempty"`
	// Reach is the most that any run has done, or may have.
	Reach Reach `json:"reach,omitempty"`
	// Deleted says that DeleteCommand has succeeded.
	Deleted bool `json:"deleted,omitempty"`

	// Moved says that an earlier release wrote to Parameter Store for this resource, and may have left something there.
	Moved bool `json:"moved,omitempty"`
	// Cleared says that this was removed, so that only a delete need look again.
	Cleared bool `json:"cleared,omitempty"`
	// DeleteToken is the one under which that release would have run DeleteCommand, as it may have done with no word in the record.
	DeleteToken string `json:"deleteToken,omitempty"`
	// Original says that the Java provider created the resource.
	Original bool `json:"original,omitempty"`

	place place
	etag  string
}

// Operation is one CREATE, UPDATE or DELETE.
type Operation struct {
	ID    string    `json:"id"`
	Began time.Time `json:"began,omitzero"`
}

// Version is a resource as one create or update has left it.
type Version struct {
	Properties spec.Properties `json:"properties"`
	Settings   spec.Settings   `json:"settings"`
	// Lenient says that an earlier release deployed it, so that its rules still hold: its commands go on after a failing line, for one.
	Lenient bool `json:"lenient,omitempty"`

	// Output and ExitCode are the result of the last run that was accepted, and Values what Queries find in it.
	Output   string            `json:"output,omitempty"`
	ExitCode string            `json:"exitCode,omitempty"`
	Values   map[string]string `json:"values,omitempty"`
	// Hidden keeps that result from the attributes, which NoWait promises to leave empty.
	Hidden bool `json:"hidden,omitempty"`
}

// Attempt is one run of a command.
type Attempt struct {
	// Token is empty for an update's run that the first release recorded, which therefore can't be found.
	Token     string          `json:"token,omitempty"`
	Operation string          `json:"operation,omitempty"`
	Action    spec.Action     `json:"action"`
	Script    spec.ScriptKind `json:"script"`
	Since     time.Time       `json:"since,omitzero"`
	// Instance is the one that InstanceTags chose.
	Instance string `json:"instance,omitempty"`
	// Undo becomes the record's if the attempt is applied, or may have been.
	Undo *Undo `json:"undo,omitempty"`
	// Offered says that its job was put into the bucket before the attempt was opened, and never again.
	Offered bool `json:"offered,omitempty"`
	// Detached says that its operation returned without waiting for it. The record's properties are then the run's.
	Detached bool `json:"detached,omitempty"`

	// The rest is set when it ends.
	Effect job.Effect `json:"effect,omitempty"`
	// Accepted says that its result became the resource's.
	Accepted bool `json:"accepted,omitempty"`
	// LeavesDoubt says that it is a RollbackCommand, and that the run before the one that it undid can't be relied on.
	LeavesDoubt bool `json:"leavesDoubt,omitempty"`
	// Cause says why a detached run was not accepted, which no operation has reported.
	Cause string `json:"cause,omitempty"`
}

// Reach says how far a resource's runs have got. Each value includes those before it. The numbers are stored.
type Reach int

// The reaches.
const (
	// Untouched is a resource whose command has never started.
	Untouched Reach = iota
	// Tried is one whose command has started, and failed each time.
	Tried
	// Changed is one that has something to clean up, though Command has never been applied.
	Changed
	// Established is one whose Command has been applied, or may have been.
	Established
)

// place is where a record was found.
type place int

const (
	nowhere place = iota
	tombstone
	inBucket
	inParameters
	inOriginal
)

// Exists is false for the blank that stands for a resource with no record, or with a tombstone.
func (r *Record) Exists() bool { return r.place > tombstone }

// IsBuried reports whether the resource is gone, and its id can't be used again.
func (r *Record) IsBuried() bool { return r.place == tombstone }

// LacksProperties is true of the parameter that the Java provider left, which holds an output alone.
func (r *Record) LacksProperties() bool { return r.place == inOriginal }
