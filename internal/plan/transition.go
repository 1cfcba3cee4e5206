package plan

import (
	"slices"

	"github.com/example/commandrunner/internal/spec"
	"github.com/example/commandrunner/internal/template"
)

// An answer is yes, no, or not known.
type answer uint8

const (
	no answer = iota
	perhaps
	yes
)

func (a answer) cases() []bool {
	return map[answer][]bool{no: {false}, perhaps: {false, true}, yes: {true}}[a]
}

// A transition is what a deployment does to one CommandRunner, as far as that is known.
type transition struct {
	// before and after are nil where the resource does not exist.
	before, after properties
	// existedIf and existsIf are the terms of undecided conditions, or blank.
	existedIf, existsIf template.Value
	// updates and replaces say what CloudFormation does whatever the properties.
	updates  bool
	replaces answer
	// retainsDeleted and retainsReplaced are its policies.
	retainsDeleted, retainsReplaced answer
	// invalid is why the new properties would be refused.
	invalid error
}

// A verdict sums up the outcomes of a transition.
type verdict struct {
	Resource
	// keepsID and isNew say that it is sure to stay the same resource, or sure not to.
	keepsID, isNew bool
	// keepsOutput and keepsExitCode say that the attributes are sure to show what they did.
	keepsOutput, keepsExitCode bool
	// showsNothing and showsZero say that they are sure to show no result, or the exit code 0.
	showsNothing, showsZero bool
}

// judge plays every course that the transition may take.
func (t transition) judge() verdict {
	var outcomes, afterSuccess []outcome
	dependsOnLastRun := false
	for _, c := range t.courses() {
		var ofCourse []outcome
		for _, c.lastRun = range lastRuns(c.before) {
			ofCourse = append(ofCourse, c.play())
		}
		dependsOnLastRun = dependsOnLastRun || !agree(ofCourse)
		afterSuccess = append(afterSuccess, ofCourse[0])
		outcomes = append(outcomes, ofCourse...)
	}
	v := verdictOf(outcomes)
	if !agree(afterSuccess) {
		v.Resource = v.dependingOn(t.unknowns()...)
	}
	if dependsOnLastRun {
		v.Resource = v.dependingOn("how its last NoWait run ended")
	}
	return v
}

func verdictOf(outcomes []outcome) verdict {
	always := func(holds func(outcome) bool) bool {
		return !slices.ContainsFunc(outcomes, func(o outcome) bool { return !holds(o) })
	}
	most := slices.MaxFunc(outcomes, func(a, b outcome) int { return a.weight() - b.weight() })
	v := verdict{
		Resource:      most.Resource,
		keepsID:       always(func(o outcome) bool { return o.Change == None || o.Change == Update }),
		isNew:         always(func(o outcome) bool { return o.Change == Create || o.Change == Replace }),
		keepsOutput:   always(func(o outcome) bool { return o.before.output == o.after.output }),
		keepsExitCode: always(func(o outcome) bool { return o.before.exitCode == o.after.exitCode }),
		showsNothing:  always(func(o outcome) bool { return o.after == shown{} && o.Refused == "" }),
		showsZero:     always(func(o outcome) bool { return o.after.exitCode == "0" || o.course.after == nil }),
	}
	v.Because, v.Certain = most.because(), true
	return v
}

// weight is greatest for the outcome that a reviewer must know of. A refusal is told only if there is no other.
func (o outcome) weight() int {
	switch {
	case o.Refused != "":
		return -1
	case slices.Contains(o.Runs, spec.DeleteCommand):
		return 1 + len(o.Runs)
	}
	return len(o.Runs)
}

func agree(outcomes []outcome) bool {
	return !slices.ContainsFunc(outcomes, func(o outcome) bool {
		return !slices.Equal(o.Runs, outcomes[0].Runs) || (o.Refused == "") != (outcomes[0].Refused == "")
	})
}

// unknowns names what the transition depends on: the terms that it has at one time only, or else all of them.
func (t transition) unknowns() []string {
	var changing, all []string
	note := func(before, after template.Value) {
		old, next := before.Unknowns(), after.Unknowns()
		for _, u := range slices.Concat(old, next) {
			isIt := func(other template.Unknown) bool { return other.Reason == u.Reason }
			all = append(all, u.Name)
			if !slices.ContainsFunc(old, isIt) || !slices.ContainsFunc(next, isIt) {
				changing = append(changing, u.Name)
			}
		}
	}
	note(t.existedIf, t.existsIf)
	for _, name := range namesOf(t.before, t.after) {
		note(t.before[name], t.after[name])
	}
	switch {
	case len(changing) > 0:
		return changing
	case len(all) > 0:
		return all
	}
	return []string{"whether CloudFormation replaces or retains it"}
}
