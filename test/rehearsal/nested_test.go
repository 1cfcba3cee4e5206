package rehearsal_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/rehearsal"
)

// family is a stack whose nested stack has a command that is replaced with each version. After is the parent's own command.
func family(t *testing.T, version, inner, after string) rehearsal.Deployment {
	return onDisk(t, "app.yaml", `Resources:
  Inner: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: parts/inner.yaml, Parameters: {Version: `+version+`}}}
  After: {Type: RUNNER, DependsOn: Inner, Properties: {Command: `+after+`}}
Outputs:
  Made: {Value: !GetAtt Inner.Outputs.Made}
`, "parts/inner.yaml", `Parameters: {Version: {Type: Number}}
Resources:
  R: {Type: RUNNER, Properties: {Command: !Sub 'make ${Version}', DeleteCommand: !Sub 'remove ${Version}', ReplaceOn: [!Ref Version]}}
  Deep: {Type: AWS::CloudFormation::Stack, DependsOn: R, Properties: {TemplateURL: deep.yaml}}
Outputs:
  Made: {Value: !GetAtt R.Output}
`, "parts/deep.yaml", "Resources: {R: {Type: RUNNER, Properties: {Command: "+inner+"}}}")
}

func TestANestedStackTakesPartInItsParentsOperations(t *testing.T) {
	for name, test := range map[string]struct {
		version, inner, after string
		status, made          string
		ran                   []string
	}{
		"nothing changes":           {"1", "a", "b", "UPDATE_COMPLETE", "make 1", []string{"remove 1"}},
		"only a nested file does":   {"1", "c", "b", "UPDATE_COMPLETE", "make 1", []string{"c", "remove 1"}},
		"the clean-up comes last":   {"2", "a", "c", "UPDATE_COMPLETE", "make 2", []string{"make 2", "c", "remove 1", "remove 2"}},
		"the parent fails":          {"2", "c", "fail", "UPDATE_ROLLBACK_COMPLETE", "make 1", []string{"make 2", "c", "fail", "a", "remove 2", "remove 1"}},
		"the innermost stack fails": {"2", "fail", "c", "UPDATE_ROLLBACK_COMPLETE", "make 1", []string{"make 2", "fail", "remove 2", "remove 1"}},
	} {
		t.Run(name, func(t *testing.T) {
			got := script(t, rehearsal.Options{}, family(t, "1", "a", "b"), family(t, test.version, test.inner, test.after))
			if got.err != nil || len(got.Steps) != 3 || len(got.Leftovers) > 0 || got.notes != "" {
				t.Fatalf("got %+v", got)
			}
			if update := got.Steps[1]; update.Status != test.status || update.Outputs["Made"] != test.made || got.Steps[0].Resources["Inner/Deep/R"].Runs != 1 {
				t.Errorf("got %+v", got.Steps)
			}
			if want := slices.Concat([]string{"make 1", "a", "b"}, test.ran); !slices.Equal(got.ran, want) {
				t.Errorf("ran %q, want %q", got.ran, want)
			}
		})
	}
}

func TestAFailureInANestedStackRollsTheCreateBack(t *testing.T) {
	got := script(t, rehearsal.Options{}, family(t, "1", "fail", "b"))
	failed := got.Steps[0].Resources["Inner/Deep/R"]
	if got.Steps[0].Status != "ROLLBACK_COMPLETE" || failed.ExitCode == nil || *failed.ExitCode != 3 || len(got.Leftovers) > 0 || !slices.Equal(got.ran, []string{"make 1", "fail", "remove 1"}) {
		t.Errorf("got %+v", got)
	}
}

func TestANestedStackThatIsRemovedDeletesItsCommands(t *testing.T) {
	got := script(t, rehearsal.Options{}, family(t, "1", "a", "b"), parsed(t, runner("After", "Command: b")))
	if removed := got.Steps[1].Resources["Inner/R"]; !got.OK() || removed.Status != "DELETE_COMPLETE" || removed.Runs != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestMistakesAroundANestedStackAreFoundBeforeAnythingRuns(t *testing.T) {
	const inner = "Parameters: {Size: {Type: Number}}\nResources: {B: {Type: AWS::S3::Bucket}}\nOutputs: {Name: {Value: !Ref B}}"
	for want, test := range map[string]struct{ properties, rest, inner string }{
		"Did you mean Size?":            {"Parameters: {Sise: 1}", "", inner},
		"under the Parameters of Inner": {"", "", inner},
		"must be a number":              {"Parameters: {Size: big}", "", inner},
		"Fn::Join":                      {"Parameters: {Size: [1, 2]}", "", inner},
		"Did you mean Outputs.Name?":    {"Parameters: {Size: 1}", "Outputs: {O: {Value: !GetAtt Inner.Name}}", inner},
		"inner.yaml:1: Ref to Nothing":  {"", "", "Resources: {B: {Type: A::B::C, Properties: {X: !Ref Nothing}}}"},
		"nested in itself":              {"", "", "Resources: {B: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: app.yaml}}}"},
		"can't read the template":       {"", "", "Resources: {B: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: gone.yaml}}}"},
		"Inner/R needs the import net": {"Parameters: {P: !ImportValue net}", "",
			"Parameters: {P: {Type: String}}\nResources: {R: {Type: RUNNER, Properties: {Command: !Ref P}}}"},
	} {
		got := script(t, rehearsal.Options{}, onDisk(t, "app.yaml", "Resources:\n"+runner("First", "Command: x")+
			other("Inner", "AWS::CloudFormation::Stack", "TemplateURL: inner.yaml, "+test.properties)+test.rest, "inner.yaml", test.inner))
		if wantText(t, fmt.Sprint(got.err), want); len(got.Steps) > 0 {
			t.Errorf("%s: got %+v", want, got)
		}
	}
}

func TestANestedStackGetsWhatOthersMake(t *testing.T) {
	got := script(t, rehearsal.Options{Assumed: map[string]string{"Jobs/Db.Port": "5432"}}, onDisk(t, "app.yaml", `Resources:
  List: {Type: RUNNER, Properties: {Command: "a,b"}}
  Vpc: {Type: AWS::EC2::VPC}
  Base: {Type: AWS::Serverless::Application, Properties: {Location: base.yaml}}
  Jobs:
    Type: AWS::CloudFormation::Stack
    DependsOn: Base
    Properties: {TemplateURL: jobs.yaml, Parameters: {Names: !GetAtt List.Output, Vpc: !Ref Vpc}}
Outputs: {B: {Value: !GetAtt Jobs.Outputs.B}}
`, "base.yaml", "Resources: {B: {Type: A::B::C}}\nOutputs: {Team: {Value: data, Export: {Name: team}}}", "jobs.yaml", `Transform: AWS::LanguageExtensions
Parameters:
  Names: {Type: CommaDelimitedList}
  Vpc: {Type: String, AllowedPattern: vpc-.+}
Conditions: {HasVpc: !Not [!Equals [!Ref Vpc, ""]]}
Resources:
  Db: {Type: AWS::RDS::DBInstance}
  Fn::ForEach::Jobs:
    - Name
    - !Ref Names
    - Job${Name}: {Type: RUNNER, Condition: HasVpc, Properties: {Command: !Sub ['${Name} ${Db.Port} ${Team}', {Team: !ImportValue team}]}}
Outputs: {B: {Value: !GetAtt Jobb.Output}}
`))
	if got.err != nil || !got.OK() || got.Steps[0].Outputs["B"] != "b 5432 data" || got.notes != "" {
		t.Errorf("got %+v", got)
	}
}

func TestANestedStackThatIsNotLocalIsNotedAndItsOutputsAreMadeUp(t *testing.T) {
	got := script(t, rehearsal.Options{}, parsed(t, other("Net", "AWS::CloudFormation::Stack", "TemplateURL: 'https://example.s3.amazonaws.com/net.yaml'"),
		runner("R", "Command: x, SubnetId: !GetAtt Net.Outputs.Subnet, SecurityGroupId: !GetAtt Net.Outputs.Group, Role: !GetAtt Net.Outputs.ProfileArn, "+
			"KeyId: !GetAtt Net.Outputs.Key, ImageId: !GetAtt Net.Outputs.Image, NotificationARNs: [!GetAtt Net.Outputs.Topic]")))
	if wantText(t, got.notes, "t.yaml:2: the nested stack Net is a placeholder"); got.err != nil || !got.OK() || strings.Count(got.notes, "\n") > 1 {
		t.Errorf("got %+v", got)
	}
}

func TestANestedStackImportsByItsSiblingsName(t *testing.T) {
	got := script(t, rehearsal.Options{}, onDisk(t, "app.yaml", `Resources:
  Net: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: net.yaml}}
  Jobs: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: jobs.yaml, Parameters: {Net: !Select [1, !Split [/, !Ref Net]]}}}
`, "net.yaml", "Resources: {B: {Type: A::B::C}}\nOutputs: {Team: {Value: data, Export: {Name: !Sub '${AWS::StackName}-team'}}}",
		"jobs.yaml", "Parameters: {Net: {Type: String}}\nResources: {R: {Type: RUNNER, Properties: {Command: {'Fn::ImportValue': !Sub '${Net}-team'}}}}"))
	if got.err != nil || !got.OK() || got.notes != "" || !slices.Equal(got.ran, []string{"data"}) {
		t.Errorf("got %+v", got)
	}
}

func TestTheReportKnowsNamesWhoseConditionIsFalse(t *testing.T) {
	const rest = "Conditions: {Never: !Equals [a, b]}\nResources:\n  Off: {Type: A::B::C, Condition: Never}\n"
	got := script(t, rehearsal.Options{}, onDisk(t, "app.yaml", "Transform: AWS::LanguageExtensions\nOutputs: {O: {Value: x, Condition: Never}}\n"+rest+
		"  Fn::ForEach::L: [X, [A], {'In${X}': {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: inner.yaml}}}]", "inner.yaml", "Outputs: {P: {Value: x}}\n"+rest))
	if names := fmt.Sprint(got.Declared); got.err != nil || names != "{map[InA:true InA/Off:true Off:true] map[O:true]}" {
		t.Errorf("got %s and %v", names, got.err)
	}
}
