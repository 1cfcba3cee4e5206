package template_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/template"
)

const loops = `Transform: AWS::LanguageExtensions
Parameters:
  Stages: {Type: CommaDelimitedList, Default: "dev, prod"}
  Live: {Type: String, Default: prod}
Mappings:
  Hosts: {dev: {All: [a.1]}, prod: {All: [b.1, b.2]}, test: {All: []}}
Conditions:
  Fn::ForEach::Live: [Stage, !Ref Stages, {"Is${Stage}": !Equals [!Ref Stage, !Ref Live]}]
Resources:
  Fn::ForEach::Stages:
    - Stage
    - !Ref Stages
    - Base${Stage}: {Type: A::B::C}
      Only${Stage}: {Type: A::B::C, Condition: "Is${Stage}"}
      Fn::ForEach::Hosts:
        - Host
        - !FindInMap [Hosts, !Ref Stage, All]
        - Job&{Host}:
            Type: A::B::C
            DependsOn: !Sub Base${Stage}
            Properties:
              Text: !Sub "${Host} ${Live} ${!Host} ${Base${Stage}}"
              Base: {Ref: !Sub "Base${Stage}"}
              Live: !If ["Is${Stage}", "yes", "no"]
              Fn::ForEach::Ports: [Port, [80], {"P${Port}": !Ref Port}]
Outputs:
  Fn::ForEach::Outputs: [Stage, !Ref Stages, {"Id${Stage}": {Value: !Sub "${Base${Stage}}"}}]
`

func TestLoopsAreWrittenOutForEachBinding(t *testing.T) {
	parsed, err := template.Parse("t.yaml", []byte(loops))
	if err != nil {
		t.Fatal(err)
	}
	for stages, want := range map[string][]string{
		"test": {"Basetest [] {}", "Idtest"},
		"dev,prod": {
			"Basedev [] {}", `Joba1 [Basedev] {"Base":"id-of-Basedev","Live":"no","P80":"80","Text":"a.1 prod ${Host} id-of-Basedev"}`,
			"Baseprod [] {}", "Onlyprod [] {}",
			`Jobb1 [Baseprod] {"Base":"id-of-Baseprod","Live":"yes","P80":"80","Text":"b.1 prod ${Host} id-of-Baseprod"}`,
			`Jobb2 [Baseprod] {"Base":"id-of-Baseprod","Live":"yes","P80":"80","Text":"b.2 prod ${Host} id-of-Baseprod"}`,
			"Iddev", "Idprod",
		},
	} {
		stack, err := parsed.Bind(inputs(map[string]string{"Stages": stages}))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, r := range stack.Resources {
			got = append(got, fmt.Sprint(r.Name, " ", r.DependsOn, " ", asJSON(t, properties(t, stack, r.Name).Plain())))
		}
		for _, o := range stack.Outputs {
			got = append(got, o.Name)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestAnIdentifierNamedLikeAParameterIsNoted(t *testing.T) {
	stack := mustLoad(t, looping+"  Fn::ForEach::L: [Name, [A, B], {'R${Name}': {Type: A::B::C}}]\nParameters: {Name: {Type: String, Default: x}}", inputs(nil))
	if len(stack.Warnings) != 1 || stack.Resource("RB") == nil {
		t.Fatalf("got %+v", stack)
	}
	wantAll(t, stack.Warnings[0].Error(), "t.yaml:3", "also a parameter")
}
