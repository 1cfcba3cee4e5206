package lifecycle

import (
	"encoding/json"
	"time"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/spec"
)

// version1 is the first release's callback context.
type version1 struct {
	Stage      stage          `json:"stage"`
	Then       stage          `json:"then"`
	ID         string         `json:"id"`
	Operation  string         `json:"operation"`
	Began      time.Time      `json:"began"`
	Entered    time.Time      `json:"entered"`
	WasPending string         `json:"wasPending"`
	Token      string         `json:"token"`
	Recreate   bool           `json:"recreate"`
	Result     *result        `json:"result"`
	Verdict    *failure.Error `json:"verdict"`
	Uncertain  bool           `json:"uncertain"`
	Unrecorded bool           `json:"unrecorded"`
	Found      bool           `json:"found"`
	Trouble    errorSeries    `json:"trouble"`
	Throttled  time.Duration  `json:"throttled"`
	version1Cursor
}

// version1Cursor is the part that belonged to the only runner of that release, which still reads it as it is.
type version1Cursor struct {
	Placement  json.RawMessage `json:"placement,omitempty"`
	Watch      json.RawMessage `json:"watch,omitempty"`
	Teardown   json.RawMessage `json:"teardown,omitempty"`
	Cleared    json.RawMessage `json:"cleared,omitempty"`
	Relaunches json.RawMessage `json:"relaunches,omitempty"`
	AvoidZones json.RawMessage `json:"avoidZones,omitempty"`
	Unseen     bool            `json:"unseen,omitempty"`
}

var renamedStages = map[stage]stage{"mint": planning, "survey": planning, "launch": starting, "doubt": confirming}

func renamed(old stage) stage {
	if name, ok := renamedStages[old]; ok {
		return name
	}
	return old
}

func fromVersion1(action spec.Action, text []byte) (*State, error) {
	var old version1
	if err := json.Unmarshal(text, &old); err != nil {
		return nil, err
	}
	state := &State{
		Version: stateVersion, Stage: renamed(old.Stage), Then: renamed(old.Then), ID: old.ID, Operation: old.Operation,
		Began: old.Began, Entered: old.Entered, Inherited: true, WasInDoubt: old.WasPending != "",
		Token: old.Token, Script: old.script(action), Started: old.Token != "" && old.Watch != nil, Result: old.Result,
		Verdict: old.Verdict, LeaveRecord: old.Unrecorded, Found: old.Found,
		Errors: old.Trouble, Throttled: old.Throttled,
	}
	if old.Verdict != nil {
		state.Effect, state.Keep = old.effect(), old.Teardown == nil
	}
	old.Unseen = old.Uncertain && !state.Started
	var err error
	state.Cursor, err = json.Marshal(old.version1Cursor)
	return state, err
}

func (v version1) script(action spec.Action) spec.ScriptKind {
	switch {
	case action == spec.Delete:
		return spec.DeleteCommand
	case action == spec.Update && !v.Recreate:
		return spec.UpdateCommand
	}
	return spec.Command
}

func (v version1) effect() job.Effect {
	switch {
	case v.Uncertain:
		return job.Unknown
	case v.Watch != nil:
		return job.Failed
	}
	return job.NotStarted
}
