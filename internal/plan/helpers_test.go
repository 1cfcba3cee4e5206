package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/plan"
	"github.com/example/commandrunner/internal/template"
)

const ownType = "Example::CloudFormation::CommandRunner"

func mustPlan(t testing.TB, old, next *template.Template, options plan.Options) *plan.Plan {
	t.Helper()
	planned, err := plan.OfTemplates(t.Context(), old, next, options)
	if err != nil {
		t.Fatal(err)
	}
	return planned
}

// describe spells a resource's plan, as in "update [Command] because [Triggers] if [A.Output]".
func describe(r plan.Resource) string {
	text := fmt.Sprint(r.Change, " ", r.Runs)
	if len(r.Because) > 0 {
		text += fmt.Sprint(" because ", r.Because)
	}
	if r.Retained {
		text += " retained"
	}
	if r.Refused != "" {
		text += " refused"
	}
	if !r.Certain {
		text += fmt.Sprint(" if ", r.DependsOn)
	}
	return text
}

// wantPlan takes the lines that a plan must have, such as "R: none []". An uncertain one may end at its "if".
func wantPlan(t *testing.T, planned *plan.Plan, lines ...string) {
	t.Helper()
	for _, line := range lines {
		name, want, _ := strings.Cut(line, ": ")
		got := "absent"
		if r, isPlanned := planned.Resources[name]; isPlanned {
			got = describe(r)
		}
		if got != want && (!strings.HasSuffix(want, " if") || !strings.HasPrefix(got, want)) {
			t.Errorf("%s:\n got %s\nwant %s", name, got, want)
		}
	}
}
