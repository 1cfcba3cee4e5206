package template_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/setting"
	"github.com/example/commandrunner/internal/template"
)

const runner = "Example::CloudFormation::CommandRunner"

// created answers as a stack would in which only R and S are real.
type created struct{}

func (created) Ref(resource string) (template.Value, error) {
	return template.Text("id-of-" + resource), nil
}

func (created) GetAtt(resource, attribute string) (template.Value, error) {
	switch {
	case resource != "R" && resource != "S":
		return template.MadeUp(resource+"."+attribute, "the value "+resource+"."+attribute, ""), nil
	case attribute == "OutputLines":
		return template.Strings([]string{"one", "two"}), nil
	default:
		return template.Text("one\ntwo"), nil
	}
}

func inputs(parameters map[string]string) template.Inputs {
	return template.Inputs{
		HowToGive:  setting.Flags.Value,
		Parameters: parameters, StackName: "demo", StackID: "arn:demo",
		AccountID: "123456789012", Region: "us-east-1", Partition: "aws", Zones: []string{"us-east-1a", "us-east-1b"},
		SSM: func(name string) (string, bool) { return "ami-1", name == "/image" },
		Attributes: func(resourceType string) map[string]template.Kind {
			if resourceType != runner {
				return nil
			}
			return map[string]template.Kind{"Output": template.String, "OutputLines": template.List}
		},
	}
}

func load(text string, in template.Inputs) (*template.Stack, error) {
	parsed, err := template.Parse("t.yaml", []byte(text))
	if err != nil {
		return nil, err
	}
	return parsed.Bind(in)
}

func mustLoad(t *testing.T, text string, in template.Inputs) *template.Stack {
	t.Helper()
	stack, err := load(text, in)
	if err != nil {
		t.Fatal(err)
	}
	return stack
}

func properties(t *testing.T, stack *template.Stack, resource string) template.Value {
	t.Helper()
	value, err := stack.Resource(resource).Properties(created{})
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(text.String())
}

// withValue is a template whose resource R has the property X, on line 5.
func withValue(value string) string {
	return "Resources:\n  R:\n    Type: " + runner + "\n    Properties:\n      X: " + value + `
  S: {Type: ` + runner + `}
  Db: {Type: AWS::RDS::DBInstance}
  Skipped: {Type: AWS::S3::Bucket, Condition: Dev}
Transform: AWS::LanguageExtensions
Parameters:
  Stage: {Type: String, Default: prod}
  Names: {Type: CommaDelimitedList, Default: "a, b"}
  Password: {Type: String, NoEcho: true, Default: hunter2}
  Image: {Type: "AWS::SSM::Parameter::Value<AWS::EC2::Image::Id>", Default: /image}
  Stored: {Type: "AWS::SSM::Parameter::Value<List<String>>", Default: /stored}
Mappings:
  Sizes: {prod: {Db: large, Ports: [80, 443]}}
Conditions:
  Dev: !Not [!Condition Prod]
  Prod: !Equals [!Ref Stage, prod]
  Unsure: !Equals [!Select [0, !Ref Stored], x]
  Either: !Or [!Condition Unsure, !Condition Prod]
  Both: !And [!Condition Unsure, !Condition Dev]
`
}

func wantAll(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from:\n%s", part, got)
		}
	}
}
