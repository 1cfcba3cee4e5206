package record

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/spec"
)

// answers are all that the life cycle asks of a record.
type answers struct {
	Found, Deletes, Runs bool
	Script               spec.ScriptKind // that an update would run; empty if there is none
	Output, Previous     string
}

func ask(rec *Record, desired spec.Properties) answers {
	a := answers{Found: rec.Created, Deletes: rec.OwesDelete(), Runs: rec.NeedsRun(desired), Previous: rec.PreviousOutput()}
	if script := rec.UpdateScript(spec.Resolve(desired, spec.Settings{})); script.Text != "" {
		a.Script = script.Kind
	}
	a.Output, _ = rec.Attributes()
	return a
}

type transition func(*Record)

func declared(p spec.Properties) transition {
	return func(r *Record) { r.Declare(p, spec.Settings{}, "", false) }
}

// begun opens an attempt, each of another operation.
func begun(script spec.ScriptKind) transition {
	return func(r *Record) {
		r.Owner.ID += "x"
		r.Begin(Attempt{Token: r.Owner.ID, Operation: r.Owner.ID, Script: script})
	}
}

func ended(effect job.Effect) transition { return func(r *Record) { r.End(effect, "why") } }
func accepted(output string) transition  { return func(r *Record) { r.Accept(output, 0) } }
func withheld(output string) transition  { return func(r *Record) { r.Withhold(output) } }

func TestWhatARecordAnswersAfterItsTransitions(t *testing.T) {
	const first, again = spec.Command, spec.UpdateCommand
	base := spec.Properties{Command: new("a"), UpdateCommand: new("u"), DeleteCommand: new("d")}
	changed := func(change func(*spec.Properties)) spec.Properties {
		p := base
		change(&p)
		return p
	}
	var (
		edited       = changed(func(p *spec.Properties) { p.Command = new("b") })
		quietEdit    = changed(func(p *spec.Properties) { p.Command, p.RerunOn = new("b"), new("Triggers") })
		triggered    = changed(func(p *spec.Properties) { p.Triggers, p.RerunOn = []string{"1"}, new("Triggers") })
		noWait       = changed(func(p *spec.Properties) { p.WaitMode = new("NoWait") })
		afterFailure = changed(func(p *spec.Properties) { p.DeleteAfterFailure = new(true) })
		deleteAlone  = spec.Properties{DeleteCommand: new("d")}
		noCommand    = changed(func(p *spec.Properties) { p.Command = nil })

		detached, ranNothing transition = (*Record).Detach, (*Record).SucceedWithoutRun
		creating                        = []transition{declared(base), begun(first)}
		created                         = append(creating[:2:2], accepted("one"))
		updating                        = append(created[:3:3], begun(again))
	)
	then := func(before []transition, more ...transition) []transition {
		return append(before[:len(before):len(before)], more...)
	}
	for name, c := range map[string]struct {
		history []transition
		desired spec.Properties
		want    answers
	}{
		"a create is running":       {creating, base, answers{Deletes: true, Runs: true, Script: again}},
		"a create never started":    {then(creating, ended(job.NotStarted)), base, answers{Script: first}},
		"a create failed":           {then(creating, ended(job.Failed)), base, answers{Script: first}},
		"a create is unknown":       {then(creating, ended(job.Unknown)), base, answers{Deletes: true, Runs: true, Script: again}},
		"a create's output refused": {then(creating, ended(job.Applied)), base, answers{Deletes: true, Runs: true, Script: again}},
		"a create succeeded":        {created, base, answers{Found: true, Deletes: true, Script: again, Output: "one", Previous: "one"}},

		"DeleteAfterFailure, failed":      {then(creating, declared(afterFailure), ended(job.Failed)), base, answers{Deletes: true, Script: first}},
		"DeleteAfterFailure, not started": {then(creating, declared(afterFailure), ended(job.NotStarted)), base, answers{Script: first}},

		"an edit":                    {created, edited, answers{Found: true, Deletes: true, Runs: true, Script: again, Output: "one", Previous: "one"}},
		"an update failed":           {then(updating, ended(job.Failed)), base, answers{Found: true, Deletes: true, Script: again, Output: "one", Previous: "one"}},
		"an update's output refused": {then(updating, ended(job.Applied)), base, answers{Found: true, Deletes: true, Runs: true, Script: again, Output: "one", Previous: "one"}},
		"an update was not recorded": {then(updating, withheld("two")), base, answers{Found: true, Deletes: true, Runs: true, Script: again, Output: "one", Previous: "two"}},
		"an unknown update, then a failed one": {then(updating, begun(again), ended(job.Failed)), base,
			answers{Found: true, Deletes: true, Runs: true, Script: again, Output: "one", Previous: "one"}},
		"an unknown update, then one with nothing to run": {then(updating, ended(job.Unknown), declared(deleteAlone), ranNothing), base,
			answers{Found: true, Deletes: true, Runs: true, Script: again, Output: "one", Previous: "one"}},

		"RerunOn Triggers, an edit":       {created, quietEdit, answers{Found: true, Deletes: true, Script: again, Output: "one", Previous: "one"}},
		"RerunOn Triggers, a trigger":     {created, triggered, answers{Found: true, Deletes: true, Runs: true, Script: again, Output: "one", Previous: "one"}},
		"a quiet edit is rolled back":     {then(created, declared(quietEdit), ranNothing), base, answers{Found: true, Deletes: true, Script: again, Output: "one", Previous: "one"}},
		"a quiet edit, then RerunOn goes": {then(created, declared(quietEdit), ranNothing), edited, answers{Found: true, Deletes: true, Script: again, Output: "one", Previous: "one"}},

		"DeleteCommand alone":          {[]transition{declared(deleteAlone), ranNothing}, deleteAlone, answers{Found: true, Deletes: true}},
		"both commands are added":      {[]transition{declared(deleteAlone), ranNothing}, base, answers{Found: true, Deletes: true, Runs: true, Script: first}},
		"UpdateCommand alone is added": {[]transition{declared(deleteAlone), ranNothing}, noCommand, answers{Found: true, Deletes: true, Runs: true, Script: again}},
		"Command follows UpdateCommand": {[]transition{declared(noCommand), begun(again), accepted("u")}, base,
			answers{Found: true, Deletes: true, Runs: true, Script: first, Output: "u", Previous: "u"}},

		"NoWait succeeded": {then(creating, declared(noWait), detached, accepted("one")), noWait, answers{Found: true, Deletes: true, Script: again, Previous: "one"}},
		"NoWait failed":    {then(creating, declared(noWait), detached, ended(job.Failed)), noWait, answers{Found: true, Runs: true, Script: first}},
		"NoWait refused":   {then(creating, declared(noWait), detached, ended(job.Applied)), noWait, answers{Found: true, Deletes: true, Script: again}},
		"NoWait refused, and is left": {then(updating, declared(noWait), detached, ended(job.Applied), declared(base), ranNothing), base,
			answers{Found: true, Deletes: true, Script: again, Previous: "one"}},
		"DeleteCommand failed":    {then(created, begun(spec.DeleteCommand), ended(job.Failed)), base, answers{Found: true, Deletes: true, Script: again, Output: "one", Previous: "one"}},
		"DeleteCommand succeeded": {then(created, begun(spec.DeleteCommand), ended(job.Applied)), base, answers{Found: true, Script: again, Output: "one", Previous: "one"}},
		"NoWait is left": {then(creating, declared(noWait), detached, accepted("one"), declared(base)), base,
			answers{Found: true, Deletes: true, Script: again, Output: "one", Previous: "one"}},
	} {
		rec := &Record{}
		for _, step := range c.history {
			step(rec)
		}
		if diff := cmp.Diff(c.want, ask(rec, c.desired)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestAWithheldOutputNeverBecomesOutput(t *testing.T) {
	rec := &Record{Version: Version{Output: "accepted"}, Withheld: new("withheld")}
	if got := rec.OutputAfter(spec.UpdateCommand, false, ""); got != "accepted" {
		t.Errorf("got %q", got)
	}
}

func TestAnUpdateKeepsTheVersionBeforeIt(t *testing.T) {
	one, two, rec := spec.Properties{Command: new("one")}, spec.Properties{Command: new("two")}, &Record{}
	for _, step := range []transition{declared(one), begun(spec.Command), accepted("1"), begun(spec.Command), declared(two), accepted("2"), declared(two)} {
		step(rec)
	}
	if diff := cmp.Diff(&Version{Properties: one, Output: "1", ExitCode: "0"}, rec.Before); diff != "" {
		t.Error(diff)
	}
}

func TestARelaunchLeavesNoDoubt(t *testing.T) {
	rec := &Record{}
	rec.Begin(Attempt{Token: "first", Operation: "same", Script: spec.Command})
	rec.Begin(Attempt{Token: "second", Operation: "same", Script: spec.Command})
	if rec.End(job.NotStarted, ""); rec.inDoubt() || rec.Reach != Untouched {
		t.Errorf("%+v", rec)
	}
}
