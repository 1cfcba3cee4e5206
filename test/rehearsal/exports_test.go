package rehearsal_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/rehearsal"
)

func TestExportsThatCloudFormationRefuses(t *testing.T) {
	long := strings.Repeat("é", 1024)
	for _, test := range []struct{ value, name, mistake, reason, note string }{
		{value: "!GetAtt Long.Output", name: "!Sub '${AWS::StackName}:a'"},
		{value: "!Ref Stored", name: "!Ref Stored"},
		{value: "!Sub '" + long + "${X.Made}'", name: "a"},
		{value: "!GetAtt Blank.Output", name: "a", reason: "its value is blank"},
		{value: "!Sub 'x${Long.Output}'", name: "a", reason: "1025 characters"},
		{value: "' '", name: "a", mistake: "its value is blank"},
		{value: "x", name: "taken", mistake: `First and O are both exported as "taken"`},
		{value: "x", name: "!Ref Blank", mistake: "can't depend on a resource"},
		{value: "x", name: "!Sub 'a-${X.Made}'", mistake: "can't depend on a resource"},
		{value: "x", name: "!ImportValue a", mistake: "an import"},
		{value: "x", name: "!If [Never, !ImportValue a, b]", note: "and that of O may"},
		{value: "x", name: "a.b", note: `may refuse the export name "a.b"`},
	} {
		got := script(t, rehearsal.Options{}, parsed(t, runner("Blank", "DeleteCommand: x"), runner("Long", "Command: "+long), other("X", "A::B::C", ""),
			"Parameters: {Stored: {Type: 'AWS::SSM::Parameter::Value<String>', Default: /a}}\nOutputs:\n  Plain: {Value: ''}\n  First: {Value: x, Export: {Name: taken}}\n",
			fmt.Sprintf("  O: {Value: %s, Export: {Name: %s}}\nConditions: {Never: !Equals [a, b]}", test.value, test.name)))
		switch wantNote(t, got.notes, test.note); {
		case test.mistake != "":
			wantText(t, fmt.Sprint(got.err), "t.yaml:9: ", test.mistake)
		case got.err != nil || got.OK() != (test.reason == "") || !strings.Contains(got.Steps[0].Reason, test.reason):
			t.Errorf("%.40s as %s: got %v and %+v", test.value, test.name, got.err, got.Steps)
		}
	}
}

func TestTwoNestedStacksCanNotExportOneName(t *testing.T) {
	for name, want := range map[string]string{"net": "that the nested stack A uses too", "!Ref AWS::StackName": "<nil>"} {
		app := onDisk(t, "app.yaml", `Resources:
  A: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: net.yaml}}
  B: {Type: AWS::CloudFormation::Stack, DependsOn: A, Properties: {TemplateURL: net.yaml}}
`, "net.yaml", "Resources: {X: {Type: A::B::C}}\nOutputs: {O: {Value: x, Export: {Name: "+name+"}}}")
		got := script(t, rehearsal.Options{}, app, app)
		if wantText(t, fmt.Sprint(got.err), want); !got.OK() {
			t.Errorf("got %+v", got)
		}
	}
}
