package history_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/history"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

const (
	// ownType shows that the type may have any name.
	ownType      = "Acme::Tools::Shell"
	stackType    = "AWS::CloudFormation::Stack"
	defaultGroup = "cloudformation-commandrunner-log-group"
	handleURL    = "https://cloudformation-waitcondition-eu-west-1.s3.amazonaws.com/arn?X-Amz-Signature=hush"
	day          = 24 * time.Hour
)

func (a *account) pass(d time.Duration) { a.now = a.now.Add(d) }

func (a *account) newStack(name string) *stack {
	a.pass(time.Second)
	s := &stack{ID: fmt.Sprintf("arn:aws:cloudformation:eu-west-1:123456789012:stack/%s/%d", name, len(a.stacks)), Name: name, Created: a.now}
	a.stacks = append(a.stacks, s)
	a.status(s, "CREATE_IN_PROGRESS", "User Initiated")
	return s
}

// parent returns a stack that is at rest.
func (a *account) parent(name string) *stack {
	s := a.newStack(name)
	a.status(s, "CREATE_COMPLETE", "")
	return s
}

func (a *account) nested(outer *stack, logicalID string) *stack {
	s := a.parent(outer.Name + "-" + logicalID + "-1A2B")
	a.happen(outer, event{Logical: logicalID, Physical: s.ID, Type: stackType, Status: "CREATE_COMPLETE"})
	return s
}

func (a *account) happen(s *stack, e event) {
	e.At = a.now
	s.events = append(s.events, e)
}

func (a *account) status(s *stack, status, reason string) {
	s.Status = status
	a.happen(s, event{Logical: s.Name, Physical: s.ID, Type: stackType, Status: status, Reason: reason})
}

// resource is a CommandRunner in a stack.
type resource struct {
	*account
	in          *stack
	logical, id string
}

func (a *account) declare(in *stack, logical, id, properties string) resource {
	r := resource{a, in, logical, id}
	r.becomes("CREATE_IN_PROGRESS", "Resource creation Initiated", properties)
	return r
}

func (r resource) becomes(status, reason, properties string) {
	r.pass(time.Second)
	r.happen(r.in, event{Logical: r.logical, Physical: r.id, Type: ownType, Status: status, Reason: reason, Properties: properties})
}

func (r resource) label(action spec.Action) runner.Label {
	return runner.Label{ID: r.id, Action: action, StackID: r.in.ID, LogicalID: r.logical, LogGroup: r.labelledGroup}
}

// child is a child stack.
type child struct {
	*account
	*stack
}

func (r resource) launch(action spec.Action) child {
	return r.childStack(r.label(action).String() + " Run token")
}

// launchAsFirstRelease writes no label.
func (r resource) launchAsFirstRelease(token string) child { return r.childStack("Run " + token) }

func (r resource) childStack(end string) child {
	c := child{r.account, r.newStack("commandrunner-" + r.id)}
	c.Description = "Runs one command for CommandRunner, which deletes this stack afterwards. " + end
	c.part("ResultHandle", "CREATE_COMPLETE", "")
	return c
}

func (c child) part(name, status, reason string) child {
	physical := map[string]string{"ResultHandle": handleURL, "Started": handleURL, "Result": handleURL}[name]
	if name == "Instance" && status == "CREATE_COMPLETE" {
		physical = "i-0123456789abcdef0"
	}
	c.happen(c.stack, event{Logical: name, Physical: physical, Status: status, Reason: reason})
	return c
}

func (c child) boots() child {
	c.pass(30 * time.Second)
	return c.part("Instance", "CREATE_COMPLETE", "").part("Result", "CREATE_IN_PROGRESS", "")
}

func (c child) starts() child { return c.boots().part("Started", "CREATE_COMPLETE", "") }

func (c child) succeeds(result job.Result) child {
	c.pass(10 * time.Second)
	c.part("Result", "CREATE_COMPLETE", "")
	c.status(c.stack, "CREATE_COMPLETE", "")
	c.result = jobtest.Data(jobtest.Succeeded(result))
	return c
}

func (c child) reports(f job.Failure) child {
	return c.fails("Result", "WaitCondition received failed message: '"+jobtest.Failed(f).Reason+"' for uniqueId: 0")
}

func (c child) fails(part, reason string) child {
	c.pass(10 * time.Second)
	c.part(part, "CREATE_FAILED", reason)
	c.status(c.stack, "CREATE_FAILED", "The following resource(s) failed to create: ["+part+"].")
	return c
}

func (c child) deleted() child {
	c.pass(3 * time.Second)
	inProgress := c.Status == "CREATE_IN_PROGRESS"
	c.status(c.stack, "DELETE_IN_PROGRESS", "User Initiated")
	if inProgress {
		c.part("Result", "CREATE_FAILED", "Resource creation cancelled")
	}
	c.pass(40 * time.Second)
	c.status(c.stack, "DELETE_COMPLETE", "")
	return c
}

// runs is a whole run that goes well, and prints the lines.
func (r resource) runs(action spec.Action, groupName string, lines ...string) child {
	c := r.launch(action).starts()
	r.prints(action, groupName, lines...)
	return c.succeeds(job.Result{}).deleted()
}

// prints opens the stream, even for no lines. It does nothing without a group.
func (r resource) prints(action spec.Action, groupName string, lines ...string) {
	if groupName == "" {
		return
	}
	if r.groups[groupName] == nil {
		r.groups[groupName] = &group{streams: map[string][]line{}}
	}
	streams, name := r.groups[groupName].streams, r.id+"/"+strings.ToLower(string(action))
	streams[name] = append([]line{}, streams[name]...)
	for _, text := range lines {
		streams[name] = append(streams[name], line{r.now.UnixMilli(), text})
	}
}

func (a *account) list(stack string, since time.Time) []history.Run {
	a.t.Helper()
	runs, err := a.reader().Runs(a.t.Context(), stack, since)
	if err != nil {
		a.t.Fatal(err)
	}
	return runs
}

func wantRuns(t *testing.T, runs []history.Run, want ...string) {
	t.Helper()
	var got []string
	for _, run := range runs {
		got = append(got, fmt.Sprint(run.Resource, " ", run.ResourceID, " ", run.Action, " ", run.Outcome))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("runs (-want +got):\n%s", diff)
	}
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from %q", part, got)
		}
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", parts)
	}
	wantText(t, history.Explain(err), parts...)
}

func (a *account) wantNotes(parts ...string) {
	a.t.Helper()
	wantText(a.t, strings.Join(a.notes, "\n"), parts...)
}
