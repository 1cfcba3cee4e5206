package lifecycle

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

// The callback context is a stored format: an operation in flight outlives an upgrade.
const (
	stateVersion = 3
	maxState     = 64 << 10
)

type stage string

// The stages. manual/architecture.md has a line for each.
const (
	planning   stage = "plan"
	recovering stage = "recover"
	clearing   stage = "clear"
	checking   stage = "check"
	starting   stage = "start"
	awaiting   stage = "await"
	storing    stage = "store"
	confirming stage = "confirm"
	abandoning stage = "abandon"
	releasing  stage = "release"
	draining   stage = "drain"
	finishing  stage = "finish"
)

// State is what one invocation hands to the next.
type State struct {
	Version int   `json:"version"`
	Stage   stage `json:"stage"`
	Then    stage `json:"then,omitempty"` // follows clearing

	ID        string    `json:"id"`
	Operation string    `json:"operation"`
	Began     time.Time `json:"began"`
	Entered   time.Time `json:"entered"` // the stage

	// Instance is the runner's target, once the request or the record has said that there is one.
	Instance string `json:"instance,omitempty"`
	// ByTags says that InstanceTags chooses that for each run, and Forgotten how many of them a delete has dealt with.
	ByTags    bool `json:"byTags,omitempty"`
	Forgotten int  `json:"forgotten,omitempty"`

	// TookOver is when the record was first seen to be this operation's.
	TookOver time.Time `json:"tookOver,omitzero"`
	// Inherited says that an earlier release began the operation. Its record may be in Parameter Store, and its run had no job in the bucket.
	Inherited bool `json:"inherited,omitempty"`
	// WasInDoubt is set only for an update that the first release began. The record was in doubt before that
	// update's attempt was opened, and version 1 can't say so: the attempt stays open if it fails.
	WasInDoubt bool `json:"wasInDoubt,omitempty"`

	// Rollback says that the operation undoes another. It is nil until that is known.
	Rollback *bool `json:"rollback,omitempty"`
	// Lenient says that its commands go on after a failing line.
	Lenient bool `json:"lenient,omitempty"`
	// Origins is how far the check of the role's consent has got.
	Origins runner.Origins `json:"origins,omitzero"`

	// Token names the run of Script, which was chosen at Since. It is empty in an operation that runs nothing.
	Token  string          `json:"token,omitempty"`
	Script spec.ScriptKind `json:"script,omitempty"`
	Since  time.Time       `json:"since,omitzero"`
	// Spent is the token before this one, whose run never started. Its job goes only once a callback has the new
	// token: a repeat of the invocation that found it unstarted would read the job's absence as a start.
	Spent string `json:"spent,omitempty"`
	// Started says that the runner has taken the run on.
	Started bool `json:"started,omitempty"`
	// Cursor is the runner's own.
	Cursor json.RawMessage `json:"cursor,omitempty"`
	Result *result         `json:"result,omitempty"`

	// Verdict is why the operation will fail, once it has cleaned up, and Effect is what its run did.
	Verdict *failure.Error `json:"verdict,omitempty"`
	Effect  job.Effect     `json:"effect,omitempty"`
	// Keep says that the failing operation releases nothing.
	Keep bool `json:"keep,omitempty"`
	// LeaveRecord says that it has nothing more to write: the run's success is recorded already, or can't be.
	LeaveRecord bool `json:"leaveRecord,omitempty"`
	// Note is something for the operation's last message to add.
	Note string `json:"note,omitempty"`
	// Warning is another, about the operation's own run.
	Warning string `json:"warning,omitempty"`

	// Found says that DELETE has seen something of the resource, and Owed that DeleteCommand has yet to run.
	Found bool `json:"found,omitempty"`
	Owed  bool `json:"owed,omitempty"`
	// Unfinished is the token of a run that DELETE found open, and had no reason to wait for.
	Unfinished string `json:"unfinished,omitempty"`

	Errors errorSeries `json:"errors,omitzero"`
	// Throttled is how long AWS's throttling has held this operation up. A long time
	// means that many resources share the quota, so polls spread out further.
	Throttled time.Duration `json:"throttled,omitempty"`
}

// errorSeries is an unbroken series of errors in one stage.
type errorSeries struct {
	Since time.Time `json:"since"`
	Count int       `json:"count"`
	// Refusals counts those that don't pass by themselves.
	Refusals int `json:"refusals,omitempty"`
}

// result is a command's result on its way to the record.
type result struct {
	Output   string `json:"output,omitempty"`
	Wrote    bool   `json:"wrote,omitempty"`
	ExitCode int    `json:"exitCode,omitempty"`
}

// isLenient holds for an earlier release's operation too, whose template was written for that release.
func (s *State) isLenient() bool { return s.Lenient || s.Inherited }

func (s *State) isRollback() bool { return s.Rollback != nil && *s.Rollback }

func (s *State) remarks() string { return strings.TrimSpace(s.Note + " " + s.Warning) }

// Encode gives one string, which no service on the way will retype.
func (s *State) Encode() string {
	text, _ := json.Marshal(s) // strings, numbers and times always encode
	return string(text)
}

// DecodeState reads what Encode wrote during an operation of this action, in this release or an earlier one.
func DecodeState(action spec.Action, text string) (*State, error) {
	state, err := decodeState(action, []byte(text))
	if err == nil {
		err = state.check(action)
	}
	if err != nil {
		return nil, unreadableState(err)
	}
	return state, nil
}

func unreadableState(cause error) *failure.Error {
	return failure.New(failure.InternalFailure, "The callback context can't be read:").Showing(cause.Error() + ".").
		WithAdvice("If the type's default version changed during the operation, change it back. Then deploy again.")
}

func decodeState(action spec.Action, text []byte) (*State, error) {
	if len(text) > maxState {
		return nil, fmt.Errorf("it has %d bytes", len(text))
	}
	state := &State{}
	// Another version's fields may not fit, and its number is the better guide.
	err := json.Unmarshal(text, state)
	switch {
	case state.Version > stateVersion:
		return nil, fmt.Errorf("it has version %d, from a newer provider", state.Version)
	case state.Version == 1:
		return fromVersion1(action, text)
	case state.Version == 2: // its other fields are still as they were, or are no longer needed
		state.Version, state.Inherited = stateVersion, true
	}
	return state, err
}

func (s *State) check(action spec.Action) error {
	known := func(name stage) bool { return steps[name].run != nil }
	switch {
	case s.Version < 1 || checkID(s.ID) != nil:
		return errors.New("it lacks a version or an Id")
	case !known(s.Stage) || s.Stage == clearing && !known(s.Then):
		return errors.New("its stage is unknown")
	case s.Verdict == nil && (s.Stage == confirming || s.Stage == abandoning):
		return errors.New("its verdict is missing")
	case s.Token == "" && (s.Stage == starting || s.Stage == awaiting || s.Stage == storing && action == spec.Delete):
		return errors.New("its token is missing")
	}
	return nil
}
