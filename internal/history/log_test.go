package history_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/history"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/spec"
)

var (
	last     = history.Choice{Stack: "app", Resource: "R"}
	followed = history.Choice{Stack: "app", Resource: "R", Follow: true}
)

func (a *account) log(c history.Choice) (run history.Run, lines []string, err error) {
	a.announced = nil
	err = a.reader().CopyLog(a.t.Context(), c,
		func(now history.Run) { run, a.announced = now, append(a.announced, now.Outcome) },
		func(text string) error { lines = append(lines, text); return nil })
	return run, lines, err
}

func (a *account) wantLog(c history.Choice, want ...string) history.Run {
	a.t.Helper()
	run, got, err := a.log(c)
	if err != nil || !slices.Equal(got, want) {
		a.t.Errorf("the log is %q, %v; want %q", got, err, want)
	}
	return run
}

func (a *account) wantNoLog(c history.Choice, parts ...string) {
	a.t.Helper()
	_, _, err := a.log(c)
	wantError(a.t, err, parts...)
}

// then lets one thing happen during each sleep.
func (a *account) then(steps ...func()) {
	a.onSleep = func() {
		if len(steps) > 0 {
			steps[0]()
			steps = steps[1:]
		}
	}
}

func TestOneRunOfAStreamThatHoldsSeveral(t *testing.T) {
	a := newAccount(t)
	r := a.declare(a.parent("app"), "R", "one", "")
	r.runs(spec.Create, defaultGroup, "created")
	r.runs(spec.Update, defaultGroup, "first")
	a.pass(400 * time.Millisecond)
	second := r.runs(spec.Update, defaultGroup, "second", "again")
	r.runs(spec.Update, defaultGroup, "1", "2", "3", "4", "5")

	a.wantLog(last, "1", "2", "3", "4", "5")
	at := func(t time.Time) history.Choice { return history.Choice{Stack: "app", Resource: "R", At: t} }
	printed := second.Created.Truncate(time.Second)
	a.wantLog(at(printed), "second", "again")
	a.wantLog(at(printed.Add(-time.Second)), "first")
	a.wantNoLog(at(start), "no run of R had started by", "90 days")
}

func TestWhereTheLogGroupComesFrom(t *testing.T) {
	for name, c := range map[string]struct {
		properties string
		prepare    func(*account)
	}{
		"the property":          {`{"LogGroup":"/own/group"}`, func(a *account) { a.deny("BatchDescribeTypeConfigurations") }},
		"an ARN":                {`{"LogGroup":"arn:aws:logs:eu-west-1:123456789012:log-group:/own/group:*"}`, func(*account) {}},
		"the account's default": {"{}", func(a *account) { a.configuration = `{"LogGroup":"/own/group"}` }},
		"the only group that may be read": {`{"LogGroup":"/own/group"}`, func(a *account) {
			a.refuse = func(_, about string) string { return map[string]string{defaultGroup: "AccessDeniedException"}[about] }
		}},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			r := a.declare(a.parent("app"), "R", "one", "")
			r.runs(spec.Update, defaultGroup, "before the move")
			r.becomes("UPDATE_IN_PROGRESS", "", c.properties)
			r.runs(spec.Update, "/own/group", "found")
			r.becomes("UPDATE_IN_PROGRESS", "", `{"LogGroup":"rolled-back"}`)
			c.prepare(a)
			a.wantLog(last, "found")
		})
	}
}

func TestARunsLabelNamesAGroupThatEventsHide(t *testing.T) {
	a := newAccount(t)
	r := a.declare(a.parent("app"), "R", "one", `{"LogGroup":"****"}`)
	a.labelledGroup = "/own/group"
	r.runs(spec.Create, "/own/group", "found")
	a.configuration = `{"LogGroup":"new"}`
	a.wantLog(last, "found")
}

func TestWhyThereIsNoLog(t *testing.T) {
	a := newAccount(t)
	r := a.declare(a.parent("app"), "R", "one", "")
	a.wantNoLog(last, "no run of R", "90 days", "starts with one/")

	r.launch(spec.Create).fails("Instance", "Insufficient capacity.").deleted()
	a.wantNoLog(last, "did not start")

	r.launch(spec.Create).starts().reports(job.Failure{Kind: job.Exited, ExitCode: 1, Attempts: 1, Tail: "no such table"}).deleted()
	a.wantNoLog(last, "no stream one/create in "+defaultGroup, "a role", "ended with:\nno such table")
	a.deny("BatchDescribeTypeConfigurations")
	a.wantNoLog(last, "no stream")
	a.wantNotes("could not be looked up", "cloudformation:BatchDescribeTypeConfigurations")
	a.deny("GetLogEvents")
	a.wantNoLog(last, "you are not allowed logs:GetLogEvents")
	a.configuration = `{"LogGroup":"locked"}`
	a.refuse = func(_, about string) string { return map[string]string{"locked": "AccessDeniedException"}[about] }
	a.wantNoLog(last, "no stream")
	a.wantNotes("you are not allowed logs:GetLogEvents")
	a.refuse, a.configuration = nil, ""

	r.runs(spec.Update, defaultGroup)
	a.pass(2 * day)
	a.wantLog(last)
	a.wantNotes("The log is empty")

	r.runs(spec.Update, defaultGroup, "old")
	a.groups[defaultGroup].days = 7
	a.pass(6 * day)
	a.wantLog(last, "old")
	a.pass(2 * day)
	a.wantNoLog(last, "the log has expired", "7 days")
	a.deny("DescribeLogGroups")
	a.wantLog(last)
	a.wantNotes("may have expired", "logs:DescribeLogGroups")
	a.refuse = nil
	clear(a.groups[defaultGroup].streams)
	a.wantNoLog(last, "no stream", "Or it has expired")

	r.launch(spec.Delete).boots()
	a.wantLog(last)
	a.wantNotes("nothing so far")
}

func TestAMistypedResource(t *testing.T) {
	a := newAccount(t)
	app := a.parent("app")
	a.declare(app, "Migrate", "one", "").runs(spec.Create, "")
	a.declare(a.nested(app, "Data"), "Seed", "two", "").runs(spec.Create, defaultGroup, "seeded")
	a.wantLog(history.Choice{Stack: "app", Resource: "Data/Seed"}, "seeded")
	for name, want := range map[string]string{
		"migrat":  "app has no resource migrat. Did you mean Migrate?",
		"Seed":    "Did you mean Data/Seed?",
		"Nothing": "These have runs: Data/Seed, Migrate.",
		"Data":    "Data is of the type AWS::CloudFormation::Stack",
	} {
		a.wantNoLog(history.Choice{Stack: "app", Resource: name}, want)
	}
}

func TestFollowingARunFromBeforeItsStart(t *testing.T) {
	a := newAccount(t)
	app := a.parent("app")
	r := a.declare(app, "R", "one", "")
	r.runs(spec.Update, defaultGroup, "yesterday's")
	a.pass(day)
	a.update(app)
	a.wantLog(last, "yesterday's")

	var c child
	a.then(
		func() {},
		func() { r.becomes("UPDATE_IN_PROGRESS", "", `{"LogGroup":"new"}`); c = r.launch(spec.Update) },
		func() {}, func() {}, func() {},
		func() { c.starts(); r.prints(spec.Update, "new", "1", "2", "3") },
		func() {},
		func() { r.prints(spec.Update, "new", "4"); c.reports(job.Failure{Kind: job.Exited, ExitCode: 1}) },
		func() { r.prints(spec.Update, "new", "late") },
	)
	if run := a.wantLog(followed, "1", "2", "3", "4", "late"); run.Outcome != history.Failed {
		t.Errorf("the run is %s", run.Outcome)
	}
	a.wantNotes("Waiting for it")
}

func TestFollowingAnOperationThatRunsNothing(t *testing.T) {
	a := newAccount(t)
	app := a.parent("app")
	a.declare(app, "R", "one", "").runs(spec.Create, defaultGroup, "created")
	app.Updated = new(a.now)
	for _, check := range []func(){
		func() { a.wantLog(followed, "created"); a.wantNotes("ended without") },
		func() {
			a.wantNoLog(history.Choice{Stack: "app", Resource: "Other", Follow: true}, "no resource Other")
		},
	} {
		a.status(app, "UPDATE_IN_PROGRESS", "")
		a.then(func() {}, func() { a.status(app, "UPDATE_COMPLETE", "") })
		check()
	}
}

func TestAReaderThatStopsEndsTheCopy(t *testing.T) {
	a := newAccount(t)
	r := a.declare(a.parent("app"), "R", "one", "")
	r.launch(spec.Create).starts()
	r.prints(spec.Create, defaultGroup, strings.Split("abcdef", "")...)
	full := errors.New("the disk is full")
	if err := a.reader().CopyLog(t.Context(), followed, func(history.Run) {}, func(string) error { return full }); !errors.Is(err, full) {
		t.Errorf("the copy ended with %v", err)
	}
}

func TestAGroupOfTheInfrequentAccessClassIsQueried(t *testing.T) {
	a := newAccount(t)
	r := a.declare(a.parent("app"), "R", "one", "")
	r.runs(spec.Create, defaultGroup, "created")
	r.runs(spec.Update, defaultGroup, "first")
	r.runs(spec.Update, defaultGroup, "1", " ", "3", "3", "5")
	a.groups[defaultGroup].infrequent = true
	a.wantLog(last, "1", "", "3", "3", "5")
	a.wantNotes("Infrequent Access")

	a.deny("StartQuery")
	a.wantNoLog(last, "you are not allowed logs:StartQuery")
}
