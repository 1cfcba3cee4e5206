//go:build linux

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
)

const deployed = `Resources:
  Migrate: {Type: "A::B::CommandRunner", Properties: {Command: a, UpdateCommand: b, Environment: {TO: hunter1}}}
  Hook: {Type: "A::B::CommandRunner", Properties: {Command: a, DeleteCommand: c}}
  Check: {Type: "A::B::CommandRunner", Properties: {Command: a, Triggers: [!GetAtt Migrate.Output]}}
`

// planning plans an edit of the deployed template, given as pairs of old and new text.
func planning(t *testing.T, edits []string, args ...string) *exec.Cmd {
	cmd := command(t, deployed, append([]string{"plan", "t.yaml", "-"}, args...)...)
	cmd.Stdin = strings.NewReader(strings.NewReplacer(edits...).Replace(deployed))
	return cmd
}

func TestPlanPrintsALineForEachCommand(t *testing.T) {
	got := finish(t, planning(t, []string{"hunter1", "hunter2", "Hook", "Webhook"}, "-p", "Stag=prod"), exitOK)
	const want = `  Check    update   may run Command, because of Triggers (depends on Migrate.Output)
! Hook     delete   runs DeleteCommand
  Migrate  update   runs UpdateCommand, because of Environment
  Webhook  create   runs Command

Commands that would run: 3. Uncertain: 1.
! Check the DeleteCommand of Hook.
`
	if got.stdout != want || got.stderr != "note: neither template has the parameter Stag.\n" {
		t.Errorf("got:\n%s%s", got.stdout, got.stderr)
	}
}

func TestPlanAsJSON(t *testing.T) {
	got := strings.Join(strings.Fields(finish(t, planning(t, nil, "--json"), exitOK).stdout), "")
	wantInOrder(t, got, `{"resources":{"Check":{"change":"none","runs":[],"because":[],"certain":true},`, `"notes":[]}`)
}

func TestPlanFailsOnARefusal(t *testing.T) {
	got := finish(t, planning(t, []string{"{TO: hunter1}", "TO=hunter2"}), exitFailed)
	wantInOrder(t, got.stdout, "Migrate", "is refused: Environment must be a map", "would fail")
	wantNone(t, got.stdout+got.stderr, "hunter")
}

func TestPlanRefusesABadCall(t *testing.T) {
	for args, want := range map[string]string{
		"t.yaml":                        "give two templates",
		"- -":                           "only one",
		"t.yaml missing.yaml":           "missing.yaml",
		"t.yaml TO=hunter2":             "put -p before it",
		"t.yaml t.yaml -p hunter2":      "KEY=VALUE",
		"t.yaml t.yaml --region a":      "can't be combined",
		"t.yaml t.yaml -p A=1 -p A=2":   "twice",
		"--stack app":                   "give both",
		"--change-set next":             "give both",
		"--stack app --change-set next": "no region",
	} {
		got := finish(t, command(t, deployed, append([]string{"plan"}, strings.Fields(args)...)...), exitBadCall)
		wantInOrder(t, got.stderr, "error: ", want)
		wantNone(t, got.stderr, "hunter")
	}
}

func TestPlanOfAChangeSet(t *testing.T) {
	const id = "arn:aws:cloudformation:eu-west-1:123456789012:changeSet/next/1"
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("ChangeSetName") != id || !strings.Contains(r.Header.Get("Authorization"), "/eu-west-1/") {
			w.WriteHeader(http.StatusForbidden)
			_, _ = fmt.Fprint(w, "<ErrorResponse><Error><Code>AccessDenied</Code><Message>no</Message></Error></ErrorResponse>")
			return
		}
		_, _ = fmt.Fprint(w, `<DescribeChangeSetResponse><DescribeChangeSetResult><ChangeSetId>`+id+`</ChangeSetId>
<Status>CREATE_COMPLETE</Status><ExecutionStatus>AVAILABLE</ExecutionStatus><Changes><member><ResourceChange>
<Action>Remove</Action><LogicalResourceId>Hook</LogicalResourceId><ResourceType>A::B::CommandRunner</ResourceType>
<BeforeContext>{"Properties":{"DeleteCommand":"c"}}</BeforeContext>
</ResourceChange></member></Changes></DescribeChangeSetResult></DescribeChangeSetResponse>`)
	}))
	defer server.Close()
	reading := func(args ...string) *exec.Cmd {
		cmd := command(t, "", append([]string{"plan"}, args...)...)
		cmd.Env = append(cmd.Env, "AWS_ENDPOINT_URL="+server.URL)
		return cmd
	}
	wantInOrder(t, finish(t, reading("--change-set", id), exitOK).stdout, "! Hook  delete   runs DeleteCommand")
	denied := finish(t, reading("--stack", "app", "--change-set", "next", "--region", "eu-west-1"), exitFailed)
	wantInOrder(t, denied.stderr, "not allowed cloudformation:DescribeChangeSet")
}
