package history_test

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/history"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/spec"
)

const freePlan = "The specified instance type is not eligible for Free Tier."

// update begins an operation.
func (a *account) update(s *stack) {
	a.pass(time.Second)
	s.Updated = new(a.now)
	a.status(s, "UPDATE_IN_PROGRESS", "")
}

func (a *account) wantAnnounced(want ...history.Outcome) {
	a.t.Helper()
	if !slices.Equal(a.announced, want) {
		a.t.Errorf("it announced %v, want %v", a.announced, want)
	}
}

func TestFollowingLaunchesThatAreTriedAgain(t *testing.T) {
	a := newAccount(t)
	r := a.declare(a.newStack("app"), "R", "one", "")
	c := r.launch(spec.Create).fails("Instance", freePlan)
	a.then(
		func() { c.deleted() },
		func() { c = r.launch(spec.Create) },
		func() { c.fails("Instance", "Insufficient capacity.").deleted() },
		func() {}, func() {}, func() {}, func() {}, func() {},
		func() { c = r.launch(spec.Create).starts(); r.prints(spec.Create, defaultGroup, "at last") },
		func() { c.succeeds(job.Result{}) },
	)
	a.wantLog(followed, "at last")
	a.wantAnnounced(history.NotStarted, history.Running, history.NotStarted, history.Running, history.Succeeded)
	a.wantNotes("may try R again")
}

func TestFollowingALaunchThatIsNotTriedAgain(t *testing.T) {
	a := newAccount(t)
	app := a.newStack("app")
	r := a.declare(app, "R", "one", "")
	c := r.launch(spec.Create).fails("Instance", freePlan)
	for _, choice := range []history.Choice{last, {Stack: "app", Resource: "R", Follow: true, At: a.now}} {
		a.onSleep = func() { t.Errorf("%+v waits", choice); a.status(app, "ROLLBACK_COMPLETE", "") }
		a.wantNoLog(choice, "did not start")
	}
	c.deleted()
	c = r.launch(spec.Create)
	a.then(
		func() { c.fails("Instance", freePlan).deleted() },
		func() { app.Updated = new(a.now); a.status(app, "ROLLBACK_IN_PROGRESS", "") }, // a rollback may show as an operation of its own
		func() {},
		func() { a.status(app, "DELETE_COMPLETE", "") },
	)
	a.wantNoLog(followed, "did not start")
	a.wantAnnounced(history.Running, history.NotStarted)
	if notes := strings.Join(a.notes, "\n"); app.Status != "DELETE_COMPLETE" || strings.Contains(notes, "without a run") {
		t.Errorf("it gave up at %s, with the notes %q", app.Status, notes)
	}
}

func TestFollowingAnOrderThatNeverArrived(t *testing.T) {
	a := newAccount(t)
	r := a.declare(a.newStack("app"), "R", "one", "")
	c := r.send(job.Run, "first", spec.Create)
	a.then(
		func() { c.status, c.details = "TimedOut", "DeliveryTimedOut" },
		func() {}, func() {}, func() {}, func() {}, func() {},
		func() { r.send(job.Join, "first", spec.Create).answers(job.Unstarted, "") },
		func() {}, func() {},
		func() { c = r.send(job.Run, "second", spec.Create); r.prints(spec.Create, defaultGroup, "arrived") },
		func() { c.succeeds() },
	)
	a.wantLog(followed, "arrived")
	a.wantAnnounced(history.Running, history.NotStarted, history.Running, history.Succeeded)
}

func TestFollowingEndsWhenNobodyAsksAboutASilentOrder(t *testing.T) {
	for status, most := range map[string]time.Duration{"CREATE_IN_PROGRESS": 3 * time.Minute, "CREATE_FAILED": 0} {
		a := newAccount(t)
		r := a.declare(a.newStack("app"), "R", "one", "")
		c := r.send(job.Run, "token", spec.Create)
		r.prints(spec.Create, defaultGroup, "rebooting")
		c.ends("Failed", "Failed")
		a.status(r.in, status, "")
		a.wantLog(followed, "rebooting")
		a.wantAnnounced(history.Unknown)
		if waited := a.now.Sub(c.ended); waited > most {
			t.Errorf("%s: it waited %v", status, waited)
		}
	}
}

func TestFollowingARunThatNoWaitLeftGoing(t *testing.T) {
	a := newAccount(t)
	r := a.declare(a.parent("app"), "R", "one", `{"LogGroup":"own"}`)
	c := r.send(job.Run, "token", spec.Create)
	r.prints(spec.Create, "own", "still going")
	a.pass(11 * time.Hour)
	a.update(r.in)
	a.then(func() { c.succeeds() })
	a.wantLog(followed, "still going")
}

func TestAnAwaitedLogLeavesOutTheRunJustBeforeTheOperation(t *testing.T) {
	a := newAccount(t)
	r := a.declare(a.parent("app"), "R", "one", "")
	c := r.send(job.Run, "first", spec.Update)
	r.prints(spec.Update, defaultGroup, "first")
	c.succeeds()
	a.update(r.in)
	a.then(func() {}, func() {
		c = r.send(job.Run, "second", spec.Update)
		r.prints(spec.Update, defaultGroup, "second")
		c.succeeds()
	})
	a.wantLog(followed, "second")
}

func TestAnAwaitedDeleteFindsTheGroupThatOnlyOldEventsName(t *testing.T) {
	a := newAccount(t)
	r := a.declare(a.parent("app"), "R", "one", `{"LogGroup":"own"}`)
	for range 6 {
		a.pass(2 * day)
		a.update(r.in)
	}
	a.then(func() {
		r.becomes("DELETE_IN_PROGRESS", "", "")
		c := r.send(job.Run, "delete-one-0", spec.Delete)
		r.prints(spec.Delete, "own", "gone")
		c.succeeds()
	})
	a.wantLog(followed, "gone")
}

func TestWaitingReadsNoOldHistory(t *testing.T) {
	a := newAccount(t)
	app := a.parent("app")
	r, other := a.declare(app, "R", "one", ""), a.declare(app, "Other", "two", "")
	for range 20 {
		r.becomes("UPDATE_IN_PROGRESS", "", "")
		r.send(job.Run, a.now.Format(time.DateOnly), spec.Update).succeeds()
		other.runs(spec.Update, "")
		a.pass(day)
	}
	a.update(app)
	var counts []map[string]int
	count := func() { counts = append(counts, maps.Clone(a.calls)); clear(a.calls) }
	a.then(count, count, func() {
		count()
		c := r.send(job.Run, "today", spec.Update)
		r.prints(spec.Update, defaultGroup, "today")
		c.succeeds()
	})
	a.wantLog(followed, "today")
	count()
	if want := (map[string]int{"ListStacks": 1, "DescribeStackEvents": 1, "ListStackResources": 1, "ListCommands": 1}); !maps.Equal(counts[1], want) {
		t.Errorf("one look took %v, want %v", counts[1], want)
	}
	for _, calls := range counts {
		if calls["DescribeStackEvents"] > 2 || calls["ListCommands"] > 1 {
			t.Errorf("it read old pages: %v", calls)
		}
	}
}

func TestRunCommandIsAskedOnlyWhereItCanMatter(t *testing.T) {
	for name, c := range map[string]struct {
		happens        func(resource)
		byLogs, byRuns bool
	}{
		"only launches":           {func(resource) {}, false, false},
		"another resource":        {func(r resource) { r.declare(r.in, "Other", "two", "") }, false, true},
		"another, with no id yet": {func(r resource) { r.declare(r.in, "Other", "", "") }, false, true},
		"a replacement":           {func(r resource) { r.declare(r.in, "R", "two", "") }, true, true},
		"one with no id yet":      {func(r resource) { r.becomes("UPDATE_IN_PROGRESS", "", `{"InstanceId":"`+server+`"}`) }, true, true},
	} {
		a := newAccount(t)
		r := a.declare(a.parent("app"), "R", "one", "")
		r.runs(spec.Create, defaultGroup, "created")
		c.happens(r)
		a.wantLog(last, "created")
		byLogs := a.calls["ListCommands"] > 0
		clear(a.calls)
		a.list("app", time.Time{})
		if byRuns := a.calls["ListCommands"] > 0; byLogs != c.byLogs || byRuns != c.byRuns {
			t.Errorf("%s: asked by logs: %v, and by runs: %v", name, byLogs, byRuns)
		}
	}
}
