package plan

import (
	"maps"
	"slices"

	"github.com/example/commandrunner/internal/spec"
	"github.com/example/commandrunner/internal/template"
)

// courses lists enough of the courses to show each outcome. In the first, all that may change does.
func (t transition) courses() []course {
	courses := t.byExistence(course{updates: t.updates, invalid: t.invalid})
	for _, split := range []func(course) []course{byChanges, byValues, t.byPolicies} {
		var finer []course
		for _, c := range courses {
			finer = append(finer, split(c)...)
		}
		courses = finer
	}
	return courses
}

func (t transition) byExistence(c course) (courses []course) {
	sameCondition := t.existedIf.Text == t.existsIf.Text && t.before != nil && t.after != nil
	for _, before := range orAbsent(t.before, t.existedIf) {
		for _, after := range orAbsent(t.after, t.existsIf) {
			if !sameCondition || (before == nil) == (after == nil) {
				c.before, c.after = before, after
				courses = append(courses, c)
			}
		}
	}
	return courses
}

func orAbsent(p properties, condition template.Value) []properties {
	if p == nil || condition.Text == "" {
		return []properties{p}
	}
	return []properties{p, nil}
}

// byChanges has the properties that may change do so all together, each alone, and not at all.
func byChanges(c course) []course {
	if c.before == nil || c.after == nil {
		return []course{c}
	}
	var doubtful []string
	for _, name := range namesOf(c.before, c.after) {
		likeness := template.Compare(c.before[name], c.after[name])
		if likeness != template.Same {
			c.changed = append(c.changed, name)
		}
		if likeness == template.MayDiffer {
			doubtful = append(doubtful, name)
		}
	}
	courses := []course{c}
	for i := range doubtful {
		if others := slices.Concat(doubtful[:i], doubtful[i+1:]); len(others) > 0 {
			courses = append(courses, c.keeping(others))
		}
	}
	if len(doubtful) > 0 {
		courses = append(courses, c.keeping(doubtful))
	}
	return courses
}

// keeping returns the course in which these properties stay as they were.
func (c course) keeping(names []string) course {
	isKept := func(name string) bool { return slices.Contains(names, name) }
	c.changed = slices.DeleteFunc(slices.Clone(c.changed), isKept)
	for _, name := range names {
		if c.after[name].HasTerm() {
			c.after = c.after.with(name, c.before[name])
		} else {
			c.before = c.before.with(name, c.after[name])
		}
	}
	return c
}

// decisive are the values that change what runs by what they are: no script, RerunOn's other choice, and NoWait.
var decisive = []string{"", "Triggers", string(spec.NoWait)}

// byValues gives each decisive value to the properties of which nothing is known.
func byValues(c course) []course {
	courses := []course{c}
	if !c.before.hasBareTerm() && !c.after.hasBareTerm() {
		return courses
	}
	for _, text := range decisive {
		filled := c
		filled.before, filled.after = c.before.filled(text), c.after.filled(text)
		if filled.before.isDeployable() && filled.after.isDeployable() {
			courses = append(courses, filled)
		}
	}
	return courses
}

func (p properties) hasBareTerm() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p)), template.Value.IsTerm)
}

func (p properties) isDeployable() bool { return p == nil || p.declared().Given() }

func (p properties) filled(text string) properties {
	filled := maps.Clone(p)
	for name, value := range p {
		if value.IsTerm() {
			filled[name] = template.Text(text)
		}
	}
	return filled
}

func (t transition) byPolicies(c course) (courses []course) {
	retains := t.retainsReplaced
	if c.after == nil {
		retains = t.retainsDeleted
	}
	for _, c.replaces = range t.replaces.cases() {
		for _, c.retains = range retains.cases() {
			courses = append(courses, c)
		}
	}
	return courses
}
