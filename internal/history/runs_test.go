package history_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/history"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/spec"
)

func TestRunsOfRemovedReplacedAndNestedResources(t *testing.T) {
	a := newAccount(t)
	app := a.parent("app")
	first := a.declare(app, "Migrate", "one", "")
	first.runs(spec.Create, "")
	first.runs(spec.Update, "")
	a.declare(a.parent("app-two"), "Migrate", "foreign", "").runs(spec.Create, "")
	a.declare(app, "Migrate", "two", "").runs(spec.Create, "")
	first.runs(spec.Delete, "")
	data := a.nested(app, "Data")
	seed := a.declare(a.nested(data, "Inner"), "Seed", "three", "")
	seed.runs(spec.Create, "")
	seed.runs(spec.Delete, "")
	a.happen(app, event{Logical: "Data", Physical: data.ID, Type: stackType, Status: "DELETE_COMPLETE"})
	a.parent("commandrunner-two").Description = "Somebody's own stack"

	wantRuns(t, a.list("app", time.Time{}),
		"Data/Inner/Seed three Delete succeeded", "Data/Inner/Seed three Create succeeded",
		"Migrate one Delete succeeded", "Migrate two Create succeeded", "Migrate one Update succeeded", "Migrate one Create succeeded")
	a.wantNotes("90 days (back to 2026-07-29)", "30 days (back to 2026-09-27)")
	wantRuns(t, a.list(data.Name, time.Time{}), "Inner/Seed three Delete succeeded", "Inner/Seed three Create succeeded")
}

func TestANameStandsForDeletedStacksToo(t *testing.T) {
	a := newAccount(t)
	old := a.parent("app")
	a.declare(old, "Hook", "one", "").runs(spec.Create, "")
	a.status(old, "DELETE_COMPLETE", "")
	wantRuns(t, a.list("app", time.Time{}), "Hook one Create succeeded")

	a.declare(a.parent("app"), "Hook", "two", "").runs(spec.Create, "")
	wantRuns(t, a.list("app", time.Time{}), "Hook two Create succeeded", "Hook one Create succeeded")
	wantRuns(t, a.list(old.ID, time.Time{}), "Hook one Create succeeded")

	a.stacks = a.stacks[1:] // AWS has forgotten the old parent, and not yet its child
	wantRuns(t, a.list("app", time.Time{}), "Hook two Create succeeded", "Hook one Create succeeded")
}

func TestAnImportedResourceKeepsItsRuns(t *testing.T) {
	a := newAccount(t)
	a.declare(a.parent("old"), "Before", "one", "").runs(spec.Create, "")
	resource{a, a.parent("new"), "After", "one"}.becomes("IMPORT_COMPLETE", "", "")
	wantRuns(t, a.list("new", time.Time{}), "After one Create succeeded")
}

func TestRunsOfTheFirstRelease(t *testing.T) {
	a := newAccount(t)
	app := a.parent("app")
	ran := func(r resource, token string) {
		r.launchAsFirstRelease(token).starts().succeeds(job.Result{}).deleted()
	}

	// NoWait has left this child stack for longer than AWS keeps a deleted one.
	unwaited := a.declare(app, "Unwaited", "kept", "")
	unwaited.launchAsFirstRelease("t0").starts().succeeds(job.Result{})
	unwaited.becomes("CREATE_COMPLETE", "", "")
	old := a.declare(app, "Hook", "one", "")
	old.becomes("CREATE_COMPLETE", "", "")
	for range 5 {
		a.pass(40 * day)
		a.status(app, "UPDATE_IN_PROGRESS", "")
		a.status(app, "UPDATE_COMPLETE", "")
	}

	old.becomes("UPDATE_IN_PROGRESS", "", "")
	ran(old, "t1")
	old.becomes("UPDATE_COMPLETE", "", "")
	old.becomes("UPDATE_IN_PROGRESS", "Requested update requires the creation of a new physical resource; hence creating one.", "")
	replacement := resource{a, app, "Hook", "two"}
	replacement.becomes("UPDATE_IN_PROGRESS", "Resource creation Initiated", "")
	replacement.launchAsFirstRelease("t2").fails("Instance", "Insufficient capacity.").deleted()
	ran(replacement, "t3")
	replacement.becomes("UPDATE_COMPLETE", "", "")
	ran(old, "delete-one-0")
	old.becomes("DELETE_COMPLETE", "", "")
	ran(replacement, "t4")
	ran(a.declare(a.parent("other"), "Hook", "foreign", ""), "t5")

	wantRuns(t, a.list("app", time.Time{}), "Hook two Update succeeded", "Hook one Delete succeeded", "Hook two Create succeeded",
		"Hook two Create not-started", "Hook one Update succeeded", "Unwaited kept Create succeeded")
}

func TestHowAChildStackEnded(t *testing.T) {
	reports := func(f job.Failure) func(child) { return func(c child) { c.starts().reports(f).deleted() } }
	for _, c := range []struct {
		name    string
		happens func(child)
		outcome history.Outcome
		seconds int // 0 if it has not ended
		json    string
	}{
		{"success", func(c child) { c.starts().succeeds(job.Result{Output: "hush"}).deleted() }, history.Succeeded, 40, `"exitCode":0`},
		{"an allowed code", func(c child) { c.starts().succeeds(job.Result{ExitCode: 3}) }, history.Succeeded, 40, `"exitCode":3`},
		{"a result before the outputs show", func(c child) { c.starts().part("Result", "CREATE_COMPLETE", "") }, history.Succeeded, 30, ""},
		{"binary output", func(c child) { c.starts().succeeds(job.Result{Output: "caf\xe9"}) }, history.OutputRefused, 40, "UTF-8"},
		{"a damaged result", func(c child) { c.starts().succeeds(job.Result{}).result = "{}" }, history.Unknown, 40, "damaged"},
		{"an exit", reports(job.Failure{Kind: job.Exited, ExitCode: 37, Attempts: 2, Tail: "creation cancelled at " + handleURL}), history.Failed, 40,
			`"exitCode":37,"detail":"exit code 37, after 2 attempts","lastWords":"creation cancelled at (a presigned URL)"`},
		{"a timeout", reports(job.Failure{Kind: job.TimedOut, Attempts: 1, Tail: "waiting"}), history.TimedOut, 40, `"lastWords":"waiting"`},
		{"long output", reports(job.Failure{Kind: job.OutputTooLong, Size: 20000, Attempts: 1}), history.OutputRefused, 40, "20000"},
		{"a missing secret", reports(job.Failure{Kind: job.SecretUnavailable, Secret: "TOKEN"}), history.NotStarted, 40, "TOKEN"},
		{"an agent that broke first", reports(job.Failure{Kind: job.AgentBroken, Tail: "disk full"}), history.NotStarted, 40, "disk full"},
		{"an agent that broke later", reports(job.Failure{Kind: job.AgentBroken, Attempts: 1}), history.Unknown, 40, ""},
		{"a reboot", reports(job.Failure{Kind: job.AgentBroken, Tail: "the instance restarted"}), history.Unknown, 40, "restarted"},
		{"no capacity", func(c child) { c.fails("Instance", "Insufficient capacity.").deleted() }, history.NotStarted, 10, "Insufficient capacity."},
		{"a hook's refusal", func(c child) { c.pass(time.Second); c.status(c.stack, "CREATE_FAILED", "A hook failed") }, history.NotStarted, 1, "A hook failed"},
		{"no route", func(c child) {
			c.boots().fails("Started", "WaitCondition timed out. Received 0 conditions when expecting 1").deleted()
		}, history.NotStarted, 40, "never reported"},
		{"silence", func(c child) {
			c.starts().fails("Result", "WaitCondition timed out. Received 0 conditions when expecting 6")
		}, history.Unknown, 40, "no result"},
		{"a refused signal", func(c child) { c.starts().fails("Result", "Unparsable WaitCondition data at "+handleURL) }, history.Unknown, 40, "Unparsable"},
		{"deleted before the launch", func(c child) { c.deleted() }, history.NotStarted, 3, "deleted"},
		{"deleted while it ran", func(c child) { c.starts().deleted() }, history.Unknown, 33, "deleted"},
		{"still running", func(c child) { c.starts() }, history.Running, 0, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := newAccount(t)
			c.happens(a.declare(a.parent("app"), "R", "one", "").launch(spec.Create))
			wantEnding(t, a.list("app", time.Time{}), c.outcome, c.seconds, c.json)
		})
	}
}

func wantEnding(t *testing.T, runs []history.Run, outcome history.Outcome, seconds int, inJSON string) {
	t.Helper()
	if len(runs) != 1 {
		t.Fatalf("%d runs", len(runs))
	}
	if took, ended := runs[0].Duration(); runs[0].Outcome != outcome || int(took.Seconds()) != seconds || ended != (seconds > 0) {
		t.Errorf("%s after %v, want %s after %d s", runs[0].Outcome, took, outcome, seconds)
	}
	text, _ := json.Marshal(runs[0])
	if wantText(t, string(text), inJSON); strings.Contains(string(text), "hush") {
		t.Errorf("%s has the output or a handle's URL", text)
	}
}

func TestSinceReadsNoMoreThanItMust(t *testing.T) {
	a := newAccount(t)
	r := a.declare(a.parent("app"), "R", "one", "")
	for range 40 {
		a.pass(2 * day)
		r.becomes("UPDATE_IN_PROGRESS", "", "")
		r.runs(spec.Update, "")
	}
	wantRuns(t, a.list("app", a.now.Add(-3*day)), "R one Update succeeded", "R one Update succeeded")
	if got := a.calls["DescribeStackEvents"]; got > 12 || len(a.notes) > 0 {
		t.Errorf("%d pages of events were read, with the notes %q", got, a.notes)
	}
}

func TestAMistypedStack(t *testing.T) {
	a := newAccount(t)
	a.parent("production")
	wantRuns(t, a.list("production", time.Time{}))
	_, err := a.reader().Runs(t.Context(), "prodcution", time.Time{})
	wantError(t, err, "no stack prodcution in eu-west-1", "90 days", "Did you mean production?")
}

func TestAChildStackThatAWSForgetsMeanwhile(t *testing.T) {
	a := newAccount(t)
	c := a.declare(a.parent("app"), "R", "one", "").runs(spec.Create, "")
	a.refuse = func(_, about string) string { return map[string]string{c.ID: "ValidationError"}[about] }
	wantRuns(t, a.list("app", time.Time{}), "R one Create unknown")
}

func TestThrottlingIsWaitedOut(t *testing.T) {
	a := newAccount(t)
	r := a.declare(a.parent("app"), "R", "one", "")
	r.runs(spec.Create, "")
	r.runs(spec.Update, defaultGroup, "a", "b", "c")
	refused := map[string]int{}
	a.refuse = func(action, about string) string {
		if refused[action+about]++; refused[action+about]%9 == 0 {
			return ""
		}
		return map[bool]string{true: "ThrottlingException", false: "Throttling"}[action == "GetLogEvents" || action == "ListCommands"]
	}
	wantRuns(t, a.list("app", time.Time{}), "R one Update succeeded", "R one Create succeeded")
	if strings.Count(strings.Join(a.notes, ""), "throttling") != 1 {
		t.Errorf("notes: %q", a.notes)
	}
	a.wantLog(history.Choice{Stack: "app", Resource: "R"}, "a", "b", "c")
}

func TestTroubleThatLasts(t *testing.T) {
	for code, want := range map[string]struct {
		calls int
		text  string
	}{
		"Throttling":         {20, "cloudformation:ListStacks kept failing"},
		"ServiceUnavailable": {4, "cloudformation:ListStacks kept failing"},
		"ExpiredToken":       {1, "refused your credentials"},
	} {
		a := newAccount(t)
		a.config.RetryMaxAttempts = 3
		a.refuse = func(string, string) string { return code }
		_, err := a.reader().Runs(t.Context(), "app", time.Time{})
		if wantError(t, err, want.text, code); a.calls["ListStacks"] != want.calls {
			t.Errorf("%s: %d calls, want %d", code, a.calls["ListStacks"], want.calls)
		}
	}
}

func (a *account) deny(action string) {
	a.refuse = func(called, _ string) string { return map[string]string{action: "AccessDeniedException"}[called] }
}

func TestAMissingPermissionIsNamed(t *testing.T) {
	a := newAccount(t)
	a.declare(a.parent("app"), "R", "one", "").runs(spec.Create, "")
	for _, action := range []string{"ListStacks", "DescribeStackEvents", "ListStackResources", "DescribeStacks"} {
		a.deny(action)
		_, err := a.reader().Runs(t.Context(), "app", time.Time{})
		wantError(t, err, "you are not allowed cloudformation:"+action+".")
	}
}
