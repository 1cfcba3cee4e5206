package history_test

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/history"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
	"github.com/example/commandrunner/internal/spec"
)

const server = "i-0fedcba9876543210"

// command is one of Run Command's. Without a status, it has no invocation.
type command struct {
	*account
	id, token, comment, script string
	sent, ended                time.Time
	status, details, stdout    string
}

func (a *account) listCommands(in request) object {
	var all []object
	for _, c := range slices.Backward(a.commands) {
		early := slices.ContainsFunc(in.Filters, func(f struct{ Key, Value string }) bool {
			return f.Key == "InvokedAfter" && c.sent.Format(time.RFC3339) < f.Value
		})
		if !early {
			all = append(all, object{
				"CommandId": c.id, "Comment": c.comment, "InstanceIds": []string{server},
				"RequestedDateTime": float64(c.sent.UnixMilli()) / 1000, "Parameters": object{"commands": []string{c.script}},
			})
		}
	}
	some, next := page(all, in.NextToken)
	return object{"Commands": some, "NextToken": next}
}

func (a *account) invocation(in request) (object, string) {
	c := a.commands[slices.IndexFunc(a.commands, func(c *command) bool { return c.id == in.CommandID })]
	if c.status == "" || in.InstanceID != server {
		return nil, "InvocationDoesNotExist"
	}
	out := object{"Status": c.status, "StatusDetails": c.details, "StandardOutputContent": c.stdout, "ExecutionEndDateTime": ""}
	if !c.ended.IsZero() {
		out["ExecutionEndDateTime"] = c.ended.Format("2006-01-02T15:04:05.000Z")
	}
	return out, ""
}

func (r resource) send(kind job.OrderKind, token string, action spec.Action) *command {
	r.pass(5 * time.Second)
	order := job.Order{Kind: kind, Resource: r.id, Token: token, Label: r.label(action).String()}
	script, err := order.Script()
	if err != nil {
		r.t.Fatal(err)
	}
	comment := fmt.Sprintf("commandrunner %s %s %s %s in %s", kind, token, action, r.logical, r.in.Name)
	c := &command{
		account: r.account, id: fmt.Sprint("command-", len(r.commands)), token: token, comment: comment[:min(len(comment), 100)], script: script,
		sent: r.now, status: "InProgress", details: "InProgress",
	}
	r.commands = append(r.commands, c)
	return c
}

func (c *command) ends(status, details string) {
	c.pass(2 * time.Second)
	c.status, c.details, c.ended = status, details, c.now
}

func (c *command) answers(kind job.AnswerKind, text string) {
	c.ends("Success", "Success")
	c.stdout = fmt.Sprintf("commandrunner-answer %s %s %s end\n", c.token, kind, text)
}

func (c *command) succeeds() {
	c.answers(job.HasResult, base64.StdEncoding.EncodeToString(jobtest.Gzip("0 wrote\nhush")))
}

func TestRunsOnExistingInstancesAmongTheOthers(t *testing.T) {
	a := newAccount(t)
	app := a.parent("app")
	long := strings.Repeat("Long", 30)
	r := a.declare(a.nested(app, "Inner"), long, "one", "")
	r.send(job.Run, "t1", spec.Create).succeeds()
	a.declare(app, "Launched", "two", "").runs(spec.Create, "")
	a.declare(a.parent("other"), long, "foreign", "").send(job.Run, "t2", spec.Create).succeeds()
	r.send(job.Run, "t3", spec.Update).comment = "somebody's own command"
	r.send(job.Join, "expired", spec.Update).succeeds()
	r.send(job.Run, "delete-one-0", spec.Delete).answers(job.Busy, "")
	between := a.now
	r.send(job.Run, "delete-one-0", spec.Delete).succeeds()
	r.send(job.Forget, "", spec.Delete).answers(job.Forgotten, "")

	runs := a.list("app", time.Time{})
	wantRuns(t, runs, "Inner/"+long+" one Delete succeeded", "Launched two Create succeeded", "Inner/"+long+" one Create succeeded")
	if runs[0].InstanceID != server || runs[0].CommandID != "command-5" {
		t.Errorf("the delete ran as %s on %s", runs[0].CommandID, runs[0].InstanceID)
	}
	wantRuns(t, a.list("app", between))

	a.deny("ListCommands")
	wantRuns(t, a.list("app", time.Time{}), "Launched two Create succeeded")
	a.wantNotes("existing instances are left out", "ssm:ListCommands")
	a.deny("GetCommandInvocation")
	wantRuns(t, a.list("app", time.Time{})[:1], "Inner/"+long+" one Delete unknown")
	a.wantNotes("ssm:GetCommandInvocation")
}

func TestHowARunOnAnInstanceEnded(t *testing.T) {
	type send = func(job.OrderKind) *command
	exited := jobtest.Failed(job.Failure{Kind: job.Exited, ExitCode: 194, Attempts: 1, Tail: "locked"}).Reason
	busy := func(s send) *command { c := s(job.Run); c.answers(job.Busy, ""); return c }
	silent := func(s send) { s(job.Run).ends("Failed", "Failed") }
	for _, c := range []struct {
		name    string
		happens func(send)
		outcome history.Outcome
		seconds int // 0 if AWS shows no end
		json    string
	}{
		{"success", func(s send) { s(job.Run).succeeds() }, history.Succeeded, 2, `"exitCode":0`},
		{"failure", func(s send) { s(job.Run).answers(job.HasFailure, exited) }, history.Failed, 2, `"exitCode":194`},
		{"sent twice", func(s send) { s(job.Run).succeeds(); s(job.Run).ends("Cancelled", "Cancelled") }, history.Succeeded, 2, ""},
		{"asked about later", func(s send) { s(job.Run).succeeds(); s(job.Join).succeeds() }, history.Succeeded, 2, ""},
		{"its turn at last", func(s send) { busy(s); busy(s); s(job.Run).succeeds() }, history.Succeeded, 16, ""},
		{"its turn just now", func(s send) { busy(s); s(job.Run) }, history.Running, 0, ""},
		{"waiting", func(s send) { busy(s) }, history.Running, 0, "waiting for its turn"},
		{"never its turn", func(s send) { busy(s).pass(time.Hour) }, history.NotStarted, 2, "never got its turn"},
		{"called off", func(s send) { busy(s); s(job.Stop).answers(job.Unstarted, "") }, history.NotStarted, 0, "called off"},
		{"silence, and then busy", func(s send) { silent(s); busy(s).pass(time.Hour) }, history.Unknown, 2, "no answer"},
		{"a join has the answer", func(s send) { silent(s); s(job.Join).answers(job.HasFailure, exited) }, history.Failed, 0, "locked"},
		{"a join still waits", func(s send) { silent(s); s(job.Join) }, history.Running, 0, ""},
		{"a join that broke", func(s send) { silent(s); s(job.Join).answers(job.Broken, "no room") }, history.Unknown, 2, "no answer"},
		{"stopped", func(s send) { silent(s); s(job.Stop).answers(job.Lost, "") }, history.Unknown, 0, "stopped"},
		{"deleted meanwhile", func(s send) { s(job.Run).answers(job.Forgotten, "") }, history.Unknown, 2, "deleted"},
		{"no Python", func(s send) { s(job.Run).answers(job.Broken, "no Python") }, history.NotStarted, 2, "no Python"},
		{"refused", func(s send) { s(job.Run).ends("Failed", "Invalid Platform") }, history.NotStarted, 2, "refused"},
		{"expired on the way", func(s send) { s(job.Run).ends("TimedOut", "DeliveryTimedOut") }, history.Unknown, 2, "DeliveryTimedOut"},
		{"not shown yet", func(s send) { s(job.Run).status = "" }, history.Running, 0, ""},
		{"no longer shown", func(s send) { c := s(job.Run); c.status = ""; c.pass(30 * day) }, history.Unknown, 0, "no longer"},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := newAccount(t)
			r := a.declare(a.parent("app"), "R", "one", "")
			c.happens(func(kind job.OrderKind) *command { return r.send(kind, "token", spec.Create) })
			wantEnding(t, a.list("app", time.Time{}), c.outcome, c.seconds, c.json)
		})
	}
}

func TestLogsOfAnInstanceWhoseClockIsWrong(t *testing.T) {
	for _, skew := range []time.Duration{0, -20 * time.Second, 20 * time.Second} {
		a := newAccount(t)
		r := a.declare(a.parent("app"), "R", "one", "")
		for _, text := range []string{"first", "second", "third"} {
			a.pass(time.Minute)
			c := r.send(job.Run, text, spec.Update)
			a.pass(skew)
			r.prints(spec.Update, defaultGroup, text)
			a.pass(-skew)
			c.succeeds()
		}
		for _, c := range a.commands {
			a.wantLog(history.Choice{Stack: "app", Resource: "R", At: c.sent}, c.token)
		}
	}
}

func TestFollowingARunThatIsSentAgain(t *testing.T) {
	a := newAccount(t)
	r := a.declare(a.parent("app"), "R", "one", "")
	r.send(job.Run, "token", spec.Create).answers(job.Busy, "")
	var again *command
	a.then(func() {}, func() {}, func() {}, func() {},
		func() {
			again = r.send(job.Run, "token", spec.Create)
			r.prints(spec.Create, defaultGroup, "my turn")
		},
		func() { again.succeeds() },
	)
	if run := a.wantLog(followed, "my turn"); run.Outcome != history.Succeeded {
		t.Errorf("the run is %s", run.Outcome)
	}
}

func TestALogThatComesAfterItsRunsAnswer(t *testing.T) {
	for _, choice := range []history.Choice{last, followed} {
		a := newAccount(t)
		r := a.declare(a.parent("app"), "R", "one", "")
		r.send(job.Run, "token", spec.Create).succeeds()
		a.then(func() {}, func() {}, func() { r.prints(spec.Create, defaultGroup, "late") })
		a.wantLog(choice, "late")

		r.send(job.Run, "silent", spec.Update).succeeds()
		ended := a.now
		a.wantNoLog(choice, "found no stream")
		a.wantNoLog(choice, "found no stream")
		if waited := a.now.Sub(ended); waited < 20*time.Second || waited > 30*time.Second {
			t.Errorf("it waited %v, want 20 s the first time and nothing the second", waited)
		}
	}
}
