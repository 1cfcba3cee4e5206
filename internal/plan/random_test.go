package plan_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/cmd/resource/inprocess"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/plan"
	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/spec"
	"github.com/example/commandrunner/internal/template"
)

var pairs = flag.Uint64("pairs", 24, "how many random pairs of templates to plan and rehearse")

// A world settles what a plan can't know.
type world struct {
	// moves gives each run another output, and a queue that changes another id. Otherwise all results are blank.
	moves bool
	// failsUnwaited fails each NoWait run of the create.
	failsUnwaited bool
}

var worlds = []world{{moves: true}, {}, {moves: true, failsUnwaited: true}, {failsUnwaited: true}}

// rehearse returns the scripts that the update ran, by logical id.
func (w world) rehearse(t *testing.T, old sketch, before, after *template.Template) map[string][]spec.ScriptKind {
	r := rehearsal.New(rehearsal.Options{Provider: inprocess.Invoke})
	defer r.Close()
	for _, id := range servers {
		r.Cloud.AddServer(cloud.ServerOptions{ID: id, Profile: "server", Tags: map[string]string{spec.ConsentTag: "true"}})
	}
	ran, isUpdate := map[string][]spec.ScriptKind{}, false
	var outcome cloud.Outcome
	r.Cloud.OnRun = func(run *cloud.Run) {
		name := path.Base(run.Owner)
		script, _, _ := strings.Cut(run.Job.Command, " ")
		if isUpdate {
			ran[name] = append(ran[name], spec.ScriptKind(script))
		}
		outcome = cloud.Outcome{Takes: time.Second, Result: job.Result{Wrote: true}}
		if name == "C0" {
			outcome.Result.Output = "a=\nb="
		}
		if w.moves {
			outcome.Result.Output = fmt.Sprintf("a=a%[1]d\nb=b%[1]d", len(r.Cloud.Runs))
		}
		if w.failsUnwaited && !isUpdate && old.isUnwaited(name) {
			outcome.Result.ExitCode = 1
		}
	}
	r.Cloud.Script = func(job.Job) cloud.Outcome { return outcome }
	for _, deployed := range []*template.Template{before, after} {
		step, err := r.Deploy(rehearsal.Deployment{Template: deployed})
		if err != nil || step.Status != step.Action+"_COMPLETE" {
			t.Fatalf("%s ended in %s: %v %v", step.Action, step.Status, step.Failures, err)
		}
		isUpdate = true
	}
	return ran
}

func (s sketch) isUnwaited(name string) bool {
	return slices.ContainsFunc(s.commands, func(c sketched) bool {
		return (name == "" || c.name == name) && c.properties["WaitMode"] == "NoWait"
	})
}

// tally counts the planned resources.
type tally struct{ running, idle, uncertain, varied int }

func TestAPlanAgreesWithARehearsal(t *testing.T) {
	var sum tally
	for seed := range *pairs {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { checkPair(t, seed, &sum) })
	}
	t.Logf("%+v", sum)
	if sum.running+sum.idle+sum.uncertain > 100 && min(sum.running, sum.idle, sum.varied) < 5 {
		t.Errorf("the pairs are too alike to show much: %+v", sum)
	}
}

func checkPair(t *testing.T, seed uint64, sum *tally) {
	d := dice{Rand: rand.New(rand.NewPCG(seed, 0)), rewires: seed%3 == 0}
	old, next := d.pair()
	var planned *plan.Plan
	seen := map[string][]string{} // what each resource ran, in each world
	for _, w := range worlds {
		if w.failsUnwaited && !old.isUnwaited("") {
			continue
		}
		before, after := old.write(t, w.moves), next.write(t, w.moves)
		if planned == nil {
			defer showOnFailure(t, before, after)
		}
		planned = mustPlan(t, before, after, plan.Options{})
		ran := w.rehearse(t, old, before, after)
		for name, r := range planned.Resources {
			got := ran[path.Base(name)]
			delete(ran, path.Base(name))
			seen[name] = append(seen[name], fmt.Sprint(got))
			if r.Certain && !slices.Equal(got, r.Runs) || len(got) > 0 && len(r.Runs) == 0 ||
				slices.Contains(got, spec.DeleteCommand) && !slices.Contains(r.Runs, spec.DeleteCommand) {
				t.Errorf("%s ran %v in the world %+v, but the plan is: %s", name, got, w, describe(r))
			}
		}
		if len(ran) > 0 {
			t.Errorf("the plan lacks %v", ran)
		}
	}
	for name, r := range planned.Resources {
		varies := len(slices.Compact(seen[name])) > 1
		switch {
		case r.Certain && len(r.Runs) > 0:
			sum.running++
		case r.Certain:
			sum.idle++
		case varies:
			sum.uncertain++
			sum.varied++
		case d.rewires:
			sum.uncertain++
		default:
			t.Errorf("%s ran %s in every world, but the plan is: %s", name, seen[name][0], describe(r))
		}
	}
}

func showOnFailure(t *testing.T, templates ...*template.Template) {
	for _, shown := range templates {
		if t.Failed() {
			outer, _ := os.ReadFile(shown.Name)
			path, _ := shown.Locate("inner.json")
			inner, _ := os.ReadFile(path)
			t.Logf("%s\n%s", outer, inner)
		}
	}
}
