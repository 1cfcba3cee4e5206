package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/plan"
	"github.com/example/commandrunner/internal/template"
)

// BenchmarkPlanOf500 reads and plans a chain in which an edit of the first command puts every other in doubt.
func BenchmarkPlanOf500(b *testing.B) {
	var text strings.Builder
	script := strings.Repeat("echo a line of the script; ", 40)
	text.WriteString("Resources:\n  Profile: {Type: AWS::IAM::InstanceProfile}\n  C0: {RUN {Command: <a|b>}}\n")
	for i := 1; i < 499; i++ {
		fmt.Fprintf(&text, `  C%d: {RUN {Command: !Sub "%s ${C%[3]d.Output}", DeleteCommand: d, Role: !Ref Profile,
    Environment: {A: !GetAtt C%[3]d.Output}, Triggers: [!GetAtt C%[3]d.Output]}}`+"\n", i, script, i-1)
	}
	old, next := versions(b, map[string]string{"t.yaml": text.String()})
	read := func(path string) *template.Template {
		loaded, err := template.Load(path)
		if err != nil {
			b.Fatal(err)
		}
		return loaded
	}
	for b.Loop() {
		planned := mustPlan(b, read(old.Name), read(next.Name), plan.Options{})
		if last := planned.Resources["C498"]; len(planned.Resources) != 499 || last.Certain {
			b.Fatalf("%d resources, of which the last is %+v", len(planned.Resources), last)
		}
	}
}
