package record

import (
	"encoding/json"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/spec"
)

// version1 is the first release's record, which had flags in place of attempts.
type version1 struct {
	earlier
	Properties spec.Properties `json:"properties"`
	Settings   spec.Settings   `json:"settings"`
	Parent     string          `json:"parent"`
	Output     string          `json:"output"`
	ExitCode   string          `json:"exitCode"`

	Token    string `json:"token"`    // of the run that Properties belong to
	Created  bool   `json:"created"`  // a delete owes DeleteCommand
	Pending  string `json:"pending"`  // an operation whose command may have run
	Detached bool   `json:"detached"` // that run is a NoWait one, and is the one named by Token
	Unwaited bool   `json:"unwaited"` // the attributes are hidden
	Failed   bool   `json:"failed"`   // the run named by Token failed after its operation had returned

	Deleted  bool `json:"deleted"`
	Original bool `json:"original"`
}

// version1Type is the instance type that the first release recorded where none was set.
const version1Type = "t3.medium"

func fromVersion1(document []byte) (*Record, earlier, error) {
	var old version1
	if err := json.Unmarshal(document, &old); err != nil {
		return nil, old.earlier, err
	}
	rec := &Record{
		Version: Version{Properties: old.Properties, Settings: old.Settings, Output: old.Output, ExitCode: old.ExitCode, Hidden: old.Unwaited},
		Parent:  old.Parent, Created: old.Created || old.Unwaited, Open: old.open(), Last: old.last(), Reach: old.reach(),
		Deleted: old.Deleted, Original: old.Original,
	}
	if rec.Last != nil && rec.Last.Accepted {
		rec.Inputs = new(old.Properties.Inputs())
	}
	if declared := old.Properties.InstanceType; (declared == nil || *declared == "") && old.Settings.InstanceType == version1Type {
		rec.Settings.InstanceType = ""
	}
	return rec, old.earlier, nil
}

// tokenIsPending tells a create's run, or a detached one, from an update's, whose token was not recorded.
func (v version1) tokenIsPending() bool {
	return v.Detached || v.Pending != "" && !v.Created && !v.Unwaited && !v.Failed
}

func (v version1) open() *Attempt {
	if v.Pending == "" {
		return nil
	}
	attempt := v.attempt()
	if attempt.Operation, attempt.Detached = v.Pending, v.Detached; !v.tokenIsPending() {
		attempt.Token = ""
	}
	return attempt
}

func (v version1) last() *Attempt {
	attempt := v.attempt()
	switch {
	case v.Failed:
		attempt.Effect, attempt.Detached = job.Failed, true
	case v.ExitCode != "" && !v.tokenIsPending():
		attempt.Effect, attempt.Accepted = job.Applied, true
	default:
		return nil
	}
	return attempt
}

// attempt takes a run to be an update's if a create had succeeded by the time it was recorded.
func (v version1) attempt() *Attempt {
	if !v.Created {
		return &Attempt{Token: v.Token, Action: spec.Create, Script: spec.Command}
	}
	return &Attempt{Token: v.Token, Action: spec.Update, Script: spec.Resolve(v.Properties, v.Settings).OnUpdate.Kind}
}

func (v version1) reach() Reach {
	switch {
	case v.Created && (v.Token != "" || v.Original):
		return Established
	case v.Created:
		return Changed
	case v.Failed:
		return Tried
	}
	return Untouched
}
