package plan

import (
	"slices"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/record"
	"github.com/example/commandrunner/internal/spec"
)

// A course is one way that a transition may go. Nothing about it is unknown.
type course struct {
	// before and after are nil where the resource does not exist.
	before, after properties
	// changed has the properties that CloudFormation finds changed.
	changed []string
	// updates and replaces say that it does so even if none is.
	updates, replaces bool
	// retains says that it keeps a resource which it would otherwise delete.
	retains bool
	// lastRun is how the run of the resource's create ended.
	lastRun job.Effect
	// invalid is why the new properties would be refused.
	invalid error
}

// An outcome is what a course comes to.
type outcome struct {
	Resource
	course course
	// before and after are what the resource's attributes show.
	before, after shown
}

// shown is a result, as the attributes show it. The results of two runs are equal only in what is sure to be.
type shown struct{ output, exitCode string }

// play takes a record through the course, as the handlers would.
func (c course) play() outcome {
	o := outcome{course: c}
	var old *record.Record
	if c.before != nil {
		old = created(c.before.declared(), beforeDeploy, c.lastRun)
		o.before = shownBy(old)
	}
	switch {
	case c.before == nil && c.after == nil:
		o.Change = None
	case c.before == nil:
		o.Change = Create
		c.create(&o)
	case c.after == nil:
		o.Change = Delete
		c.delete(&o, old)
	case c.replaces || slices.ContainsFunc(c.changed, isCreateOnly):
		o.Change = Replace
		c.create(&o)
		c.delete(&o, old)
	case c.updates || len(c.changed) > 0:
		o.Change = Update
		c.update(&o, old)
	default:
		o.Change, o.after = None, o.before
	}
	return o
}

func isCreateOnly(name string) bool { return slices.Contains(schema().CreateOnly, name) }

func (c course) create(o *outcome) {
	if c.invalid != nil {
		o.Refused = wordsOf(c.invalid)
		return
	}
	rec := created(c.after.declared(), afterDeploy, job.Applied)
	if rec.Last != nil {
		o.Runs = append(o.Runs, rec.Last.Script)
	}
	o.after = shownBy(rec)
}

func (c course) delete(o *outcome, rec *record.Record) {
	switch {
	case o.Refused != "" || !rec.OwesDelete():
	case c.retains:
		o.Retained = true
	default:
		o.Runs = append(o.Runs, spec.DeleteCommand)
	}
}

func (c course) update(o *outcome, rec *record.Record) {
	desired := c.after.declared()
	for _, err := range []error{c.invalid, spec.CheckUpdate(rec.Properties, desired)} {
		if err != nil {
			o.Refused = wordsOf(err)
			return
		}
	}
	var script spec.Script
	if rec.NeedsRun(desired) {
		script = rec.UpdateScript(spec.Resolve(desired, spec.Settings{}))
	}
	deploy(rec, desired, script, afterDeploy, job.Applied)
	o.after = shownBy(rec)
	if script.Text != "" {
		o.Runs = append(o.Runs, script.Kind)
	}
}

// because lists the changed properties that replace the resource, or of which each alone would run its command again.
func (o outcome) because() (names []string) {
	c := o.course
	for _, name := range c.changed {
		reverted := c.after.with(name, c.before[name]).declared()
		reruns := len(o.Runs) > 0 && c.after.declared().DiffersFrom(reverted.Inputs())
		if o.Change == Replace && isCreateOnly(name) || o.Change == Update && reruns {
			names = append(names, name)
		}
	}
	return names
}

// created returns the record that a create leaves.
func created(declared spec.Properties, moment string, effect job.Effect) *record.Record {
	rec := &record.Record{}
	deploy(rec, declared, spec.Resolve(declared, spec.Settings{}).OnCreate, moment, effect)
	return rec
}

// deploy records a create or an update that succeeded. The script may have no text. Its output is the moment.
func deploy(rec *record.Record, declared spec.Properties, script spec.Script, moment string, effect job.Effect) {
	rec.Declare(declared, spec.Settings{}, "", false)
	if script.Text == "" {
		rec.SucceedWithoutRun()
		return
	}
	resolved := spec.Resolve(declared, spec.Settings{})
	rec.Begin(record.Attempt{Token: moment, Script: script.Kind})
	if resolved.WaitMode == spec.NoWait {
		rec.Detach()
	}
	if effect != job.Applied {
		rec.End(effect, "")
		return
	}
	rec.Accept(moment, 0)
	if !slices.Equal(resolved.SuccessCodes, []string{"0"}) {
		rec.ExitCode = moment
	}
}

func shownBy(rec *record.Record) shown {
	output, exitCode := rec.Attributes()
	return shown{output, exitCode}
}

// lastRuns lists how a deployed resource's last run may have ended. Only NoWait survives one that did not succeed.
func lastRuns(before properties) []job.Effect {
	if spec.Resolve(before.declared(), spec.Settings{}).WaitMode != spec.NoWait {
		return []job.Effect{job.Applied}
	}
	return []job.Effect{job.Applied, job.Unknown, job.Failed, job.NotStarted}
}
