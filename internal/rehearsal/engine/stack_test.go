package engine_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/sim"
	"github.com/example/commandrunner/internal/template"
)

// plan binds resources of the type A::B::C, each written as the rest of a YAML flow map.
func plan(t *testing.T, resources ...string) *template.Stack {
	t.Helper()
	text := "Resources:\n"
	for _, r := range resources {
		name, rest, _ := strings.Cut(r, " ")
		text += fmt.Sprintf("  %s: {Type: A::B::C, %s}\n", name, rest)
	}
	parsed, err := template.Parse("t.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	bound, err := parsed.Bind(template.Inputs{})
	if err != nil {
		t.Fatal(err)
	}
	return bound
}

// world is a stack whose resources take a second, or their Takes, and fail the action that is their Fail.
type world struct {
	*engine.Stack
	t      *testing.T
	made   int
	calls  []string
	mended bool
}

func newWorld(t *testing.T) *world {
	w := &world{t: t}
	w.Stack = engine.New(engine.Config{Clock: sim.New(), Types: func(string) *engine.Type {
		return &engine.Type{
			CreateOnly: []string{"Key"},
			Validate: func(properties template.Value) error {
				if properties.Get("Fail").Text == "validate" {
					return errors.New("invalid")
				}
				return nil
			},
			Create: func(ctx context.Context, r *engine.Resource) error {
				if w.made++; r.Properties.Get("Anonymous").Text == "" {
					r.PhysicalID = fmt.Sprint(r.Name, w.made)
				}
				return w.act(ctx, "create", r, "")
			},
			Update: func(ctx context.Context, r *engine.Resource, previous template.Value) error {
				return w.act(ctx, "update", r, previous.Get("V").Text+">"+r.Properties.Get("V").Text)
			},
			Delete: func(ctx context.Context, r *engine.Resource) error { return w.act(ctx, "delete", r, "") },
		}
	}})
	t.Cleanup(w.Clock.Close)
	return w
}

func (w *world) act(ctx context.Context, action string, r *engine.Resource, detail string) error {
	w.calls = append(w.calls, strings.TrimSpace(fmt.Sprint(w.Clock.Elapsed(), " ", action, " ", r.PhysicalID, " ", detail)))
	takes, _ := time.ParseDuration(cmp.Or(r.Properties.Get("Takes").Text, "1s"))
	if action == "delete" {
		takes = time.Second
	}
	if err := w.Clock.Sleep(ctx, takes); err != nil {
		return err
	}
	if r.Properties.Get("Fail").Text == action && !w.mended {
		return errors.New("broken")
	}
	return nil
}

func (w *world) expect(status string, calls ...string) {
	w.t.Helper()
	if got := w.Wait(); got != status {
		w.t.Errorf("the status is %s, want %s", got, status)
	}
	if diff := gocmp.Diff(calls, w.calls); diff != "" {
		w.t.Errorf("calls (-want +got):\n%s", diff)
	}
	w.calls = nil
}

func TestDependenciesOrderCreateAndDelete(t *testing.T) {
	w := newWorld(t)
	w.Create(plan(t, "C Properties: {V: !Ref A}, DependsOn: B", "A ", "B Properties: {Takes: 3s}"))
	w.expect("CREATE_COMPLETE", "0s create A1", "0s create B2", "3s create C3")
	if got := w.Resource("C").Properties.Get("V").Text; got != "A1" {
		t.Errorf("Ref gave %q", got)
	}
	w.Delete()
	w.expect("DELETE_COMPLETE", "4s delete C3", "5s delete A1", "5s delete B2")
}

func TestAFailedCreateCancelsItsSiblingsAndDeletesWhatHasAnID(t *testing.T) {
	w := newWorld(t)
	w.Create(plan(t, "A Properties: {Fail: create, Anonymous: y}", "B Properties: {Takes: 1h}", "C DependsOn: B", "D DeletionPolicy: Retain"))
	w.expect("ROLLBACK_COMPLETE", "0s create", "0s create B2", "0s create D3", "1s delete B2")
	if left := w.Remaining(); len(left) != 1 || left[0].Name != "D" {
		t.Errorf("left %v, want D", left)
	}
}

func TestDoNothingLetsSiblingsFinish(t *testing.T) {
	w := newWorld(t)
	w.DoNothing = true
	w.Create(plan(t, "A Properties: {Fail: create}", "B Properties: {Takes: 1m}", "C DependsOn: A", "D DependsOn: B"))
	_ = w.Clock.Sleep(t.Context(), 30*time.Second)
	if w.Status != "CREATE_IN_PROGRESS" || w.Resource("A").Status != "CREATE_FAILED" {
		t.Errorf("the stack is %s and A is %s", w.Status, w.Resource("A").Status)
	}
	w.expect("CREATE_FAILED", "0s create A1", "0s create B2", "1m0s create D3")
}

func TestDeleteInterruptsACreate(t *testing.T) {
	w := newWorld(t)
	var statuses []string
	w.OnEvent = func(e engine.Event) {
		if e.Resource == nil {
			statuses = append(statuses, e.Status)
		}
	}
	w.Create(plan(t, "A Properties: {Takes: 1h}", "B DependsOn: A"))
	w.Clock.After(5*time.Second, func() { w.Delete() })
	w.expect("DELETE_COMPLETE", "0s create A1", "5s delete A1")
	if got := strings.Join(statuses, " "); got != "CREATE_IN_PROGRESS DELETE_IN_PROGRESS DELETE_COMPLETE" {
		t.Error(got)
	}
}

func TestAFailedDeleteKeepsItsDependenciesAndCanBeTriedAgain(t *testing.T) {
	for name, retain := range map[string][]string{"mended": nil, "retained": {"B"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Create(plan(t, "A ", "B DependsOn: A, Properties: {Fail: delete}", "C "))
			w.expect("CREATE_COMPLETE", "0s create A1", "0s create C2", "1s create B3")
			w.Delete()
			w.expect("DELETE_FAILED", "2s delete B3", "2s delete C2")
			w.mended = true
			w.Delete(retain...)
			if retain == nil {
				w.expect("DELETE_COMPLETE", "3s delete B3", "4s delete A1")
			} else {
				w.expect("DELETE_COMPLETE", "3s delete A1")
			}
		})
	}
}

func TestUpdates(t *testing.T) {
	const a, b = "A Properties: {V: 1, Key: k}", "B Properties: {V: !Ref A}"
	for name, test := range map[string]struct {
		next   []string
		status string
		calls  []string
		left   int
	}{
		"nothing changed":   {[]string{"A Properties: {Key: k, V: '1'}", b}, "UPDATE_COMPLETE", nil, 2},
		"in place":          {[]string{"A Properties: {V: 2, Key: k}", b}, "UPDATE_COMPLETE", []string{"2s update A1 1>2"}, 2},
		"added and removed": {[]string{a, "C "}, "UPDATE_COMPLETE", []string{"2s create C3", "3s delete B2"}, 2},
		"replaced": {[]string{"A Properties: {V: 1, Key: other}", b}, "UPDATE_COMPLETE",
			[]string{"2s create A3", "3s update B2 A1>A3", "4s delete A1"}, 2},
		"replaced and retained": {[]string{"A UpdateReplacePolicy: Retain", b}, "UPDATE_COMPLETE",
			[]string{"2s create A3", "3s update B2 A1>A3"}, 3},
		"failed": {[]string{"A Properties: {V: 2, Key: k, Fail: update}", b}, "UPDATE_ROLLBACK_COMPLETE",
			[]string{"2s update A1 1>2", "3s update A1 2>1"}, 2},
		"invalid": {[]string{"A Properties: {V: 2, Key: k, Fail: validate}", b}, "UPDATE_ROLLBACK_COMPLETE", nil, 2},
		"replacement rolled back": {[]string{"A ", b, "C DependsOn: B, Properties: {Fail: create}"}, "UPDATE_ROLLBACK_COMPLETE",
			[]string{"2s create A3", "3s update B2 A1>A3", "4s create C4", "5s update B2 A3>A1", "6s delete A3", "6s delete C4"}, 2},
		"cancelled by a sibling": {[]string{"A Properties: {V: 2, Key: k, Takes: 1h}", "C Properties: {Fail: create}"}, "UPDATE_ROLLBACK_COMPLETE",
			[]string{"2s update A1 1>2", "2s create C3", "3s update A1 2>1", "4s delete C3"}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.Create(plan(t, a, b))
			w.expect("CREATE_COMPLETE", "0s create A1", "1s create B2")
			w.Update(plan(t, test.next...))
			w.expect(test.status, test.calls...)
			if left := len(w.Remaining()); left != test.left {
				t.Errorf("%d resources remain, want %d", left, test.left)
			}
		})
	}
}

func TestAfterAFailedRollbackDeleteRemovesEverything(t *testing.T) {
	w := newWorld(t)
	w.Create(plan(t, "A Properties: {V: 1, Fail: update}"))
	w.expect("CREATE_COMPLETE", "0s create A1")
	w.Update(plan(t, "A Properties: {V: 2, Fail: update}", "B "))
	w.expect("UPDATE_ROLLBACK_FAILED", "1s update A1 1>2", "1s create B2", "2s update A1 2>1")
	if w.CanUpdate() {
		t.Error("it can be updated")
	}
	w.Delete()
	w.expect("DELETE_COMPLETE", "3s delete B2", "4s delete A1")
}

func TestAFailedCleanUpLeavesTheOldResourceBehind(t *testing.T) {
	w := newWorld(t)
	w.Create(plan(t, "A Properties: {Key: 1, Fail: delete}"))
	w.Wait()
	w.Update(plan(t, "A Properties: {Key: 2}"))
	w.expect("UPDATE_COMPLETE", "0s create A1", "1s create A2", "2s delete A1")
	w.Delete()
	w.expect("DELETE_COMPLETE", "3s delete A2")
	if left := w.Remaining(); len(left) != 1 || left[0].PhysicalID != "A1" {
		t.Errorf("left %v, want A1", left)
	}
}
