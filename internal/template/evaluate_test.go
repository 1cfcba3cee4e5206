package template_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/template"
)

func TestValues(t *testing.T) {
	for source, want := range map[string]string{
		`[900, -1.5, true, False, yes, OFF, "yes", y, 2010-09-09, 010, 1.10, !!str no]`: `["900","-1.5","true","false","true","false","yes","y","2010-09-09","010","1.10","no"]`,
		">-\n        a\n        b": `"a b"`,
		`!Ref Names`:               `["a","b"]`,
		`!Ref Image`:               `"ami-1"`,
		`{Ref: Db}`:                `"id-of-Db"`,
		`{Ref: a, Other: b}`:       `{"Other":"b","Ref":"a"}`,
		`{Condition: {Bool: x}}`:   `{"Condition":{"Bool":"x"}}`,
		`[a, !Ref AWS::NoValue, {b: !Ref AWS::NoValue}]`:             `["a",{}]`,
		`!Ref AWS::NotificationARNs`:                                 `[]`,
		`!GetAtt S.OutputLines`:                                      `["one","two"]`,
		`!GetAtt [S, Output]`:                                        `"one\ntwo"`,
		`{"Fn::GetAtt": S.Output}`:                                   `"one\ntwo"`,
		`!Sub "${AWS::Partition}:${AWS::Region}:${AWS::AccountId}"`:  `"aws:us-east-1:123456789012"`,
		`!Sub "${AWS::StackName} ${AWS::StackId} ${AWS::URLSuffix}"`: `"demo arn:demo amazonaws.com"`,
		`!Sub "$a $(b) ${!c} ${!d:-${Stage}} ${ Stage } ${"`:         `"$a $(b) ${c} ${d:-prod} prod ${"`,
		`!Sub ["${Stage}${a.b}", {Stage: "${Db}", a.b: !Ref Stage}]`: `"${Db}prod"`,
		`!Join ["+", !Ref Names]`:                                    `"a+b"`,
		`!Join ["", []]`:                                             `""`,
		`!Split [",", "a,,b"]`:                                       `["a","","b"]`,
		`!Select [1, !GetAtt S.OutputLines]`:                         `"two"`,
		`!Select [0, [a, !ImportValue x]]`:                           `"a"`,
		`!Select ["1", !GetAZs ""]`:                                  `"us-east-1b"`,
		`!FindInMap [Sizes, !Ref Stage, Ports]`:                      `["80","443"]`,
		`!FindInMap [Sizes, dev, Db, {DefaultValue: !Ref Stage}]`:    `"prod"`,
		`!If [Dev, !Ref Skipped, b]`:                                 `"b"`,
		`[!If [Either, a, b], !If [Both, a, b]]`:                     `["a","b"]`,
		`{"Fn::Base64": !Sub "${Stage}"}`:                            `"cHJvZA=="`,
		`!Cidr [192.168.0.0/24, 2, 5]`:                               `["192.168.0.0/27","192.168.0.32/27"]`,
		`!Cidr ["2001:db8::/56", 2, 64]`:                             `["2001:db8::/64","2001:db8:0:1::/64"]`,
		`{"Fn::Length": !Ref Names}`:                                 `"2"`,
		`{"Fn::ToJsonString": {z: 1, a: ["1", true, "<"]}}`:          `"{\"z\":1,\"a\":[\"1\",true,\"<\"]}"`,
		`"{{resolve:ssm:/image}} {{other}}"`:                         `"ami-1 {{other}}"`,
		`[&m {a: 1, b: 1}, {b: 2, <<: *m}, {<<: [{a: 3}, *m]}]`:      `[{"a":"1","b":"1"},{"a":"1","b":"2"},{"a":"3","b":"1"}]`,
	} {
		t.Run(source, func(t *testing.T) {
			value := properties(t, mustLoad(t, withValue(source), inputs(nil)), "R")
			if got := asJSON(t, value.Get("X").Plain()); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			if unknowns := value.Unknowns(); len(unknowns) > 0 {
				t.Errorf("unknown: %v", unknowns)
			}
		})
	}
}

func TestUnknownsAreNamedUntilAssumed(t *testing.T) {
	for _, c := range []struct {
		value  string
		source template.Source
		name   string
		want   string // once the name is given as "x,y"
	}{
		{`!Sub "db=${Db.Endpoint.Address}"`, template.Uncreated, "Db.Endpoint.Address", `"db=x,y"`},
		{`!Select [1, !GetAtt Db.Zones]`, template.Uncreated, "Db.Zones", `"y"`},
		{`!Ref Db`, template.Uncreated, "Db", `"x,y"`},
		{`!Select [1, !Split [",", {"Fn::ImportValue": !Sub "${Stage}-net"}]]`, template.Import, "prod-net", `"y"`},
		{`!Join ["", ["{{resolve:secretsmanager:", !Ref Stage, "}}"]]`, template.Dynamic, "{{resolve:secretsmanager:prod}}", `"x,y"`},
		{`!Join ["-", !Ref Stored]`, template.SSMParameter, "Stored", `"x-y"`},
		{`!If [Unsure, a, b]`, template.SSMParameter, "Stored", `"a"`},
		{`!Select [0, !GetAZs eu-west-1]`, template.Account, "Fn::GetAZs", `"x"`},
	} {
		t.Run(c.value, func(t *testing.T) {
			in := inputs(nil)
			unknowns := mustLoad(t, withValue(c.value), in).Resource("R").Unknowns
			if len(unknowns) != 1 || unknowns[0].Source != c.source || unknowns[0].Name != c.name || unknowns[0].At.Line == 0 {
				t.Fatalf("unknowns are %+v", unknowns)
			}
			in.Assumed = map[string]string{c.name: "x,y"}
			in.Parameters = in.Assumed
			stack := mustLoad(t, withValue(c.value), in)
			if got := asJSON(t, properties(t, stack, "R").Get("X").Plain()); got != c.want || len(stack.Resource("R").Unknowns) > 0 {
				t.Errorf("got %s, want %s; unknowns are %v", got, c.want, stack.Resource("R").Unknowns)
			}
		})
	}
}

func TestAMappingOfOtherRegionsNeedsOneAssumed(t *testing.T) {
	text, in := withValue(`!FindInMap [Sizes, !Ref AWS::Region, Db]`), inputs(nil)
	_, err := load(text, in)
	wantAll(t, fmt.Sprint(err), "--assume AWS::Region=VALUE")
	in.Assumed = map[string]string{"AWS::Region": "prod"}
	if got := properties(t, mustLoad(t, text, in), "R").Get("X").Text; got != "large" {
		t.Errorf("got %q", got)
	}
}

func TestWhatAMacroOrAModuleWouldMakeIsUnknown(t *testing.T) {
	const include = `{"Fn::Transform": {Name: AWS::Include}}`
	for value, want := range map[string]template.Source{
		`{"Fn::Sub": ` + include + `}`:           template.Macro,
		`!Sub ["${Anything}", ` + include + `]`:  template.Macro,
		`!Sub [` + include + `, {A: b}]`:         template.Macro,
		`!Sub ["${A}", {A: ` + include + `}]`:    template.Macro,
		`{"Fn::Join": ` + include + `}`:          template.Macro,
		`!Ref StoreBucket`:                       template.Uncreated,
		`!Ref Store.Bucket`:                      template.Uncreated,
		`!GetAtt StoreBucket.Arn`:                template.Uncreated,
		`!Sub ${Store.Bucket.Arn} ${StoreQueue}`: template.Uncreated,
	} {
		text := "Resources:\n  Store: {Type: My::S3::Store::MODULE}\n  R:\n    Type: " + runner + "\n    DependsOn: StoreBucket\n    Properties:\n      X: " + value
		if unknowns := mustLoad(t, text, inputs(nil)).Resource("R").Unknowns; len(unknowns) == 0 || unknowns[0].Source != want {
			t.Errorf("%s: got %+v", value, unknowns)
		}
	}
	stack := mustLoad(t, "Transform: Boto3\nResources: {A: {Type: 'Boto3::S3.put_object'}, B: short hand}", inputs(nil))
	if len(stack.Resources) != 2 {
		t.Errorf("got %+v", stack.Resources)
	}
}

func TestAStandInMeansNothingToAShell(t *testing.T) {
	value := properties(t, mustLoad(t, withValue(`!ImportValue "a b;$(c)>d"`), inputs(nil)), "R")
	if got := value.Get("X").Text; got != "unknown-a-b---c--d" {
		t.Errorf("got %q", got)
	}
}

func TestNoEchoIsMaskedOnlyForPeople(t *testing.T) {
	value := properties(t, mustLoad(t, withValue(`[!Sub "p=${Password}", !Select [0, !Split ["t", !Ref Password]], open]`), inputs(nil)), "R").Get("X")
	if got := asJSON(t, value.Shown()) + asJSON(t, value.Plain()); got != `["****","****","open"]["p=hunter2","hun","open"]` {
		t.Errorf("got %s", got)
	}
}

func TestResourcesInFileOrderWithTheDependenciesOfTakenBranches(t *testing.T) {
	stack := mustLoad(t, `Conditions: {Never: !Equals [a, b]}
Resources:
  Z:
    Type: A::B::C
    DependsOn: Y
    DeletionPolicy: Retain
    Metadata: {Note: !Ref W}
    Properties: {A: !If [Never, !Ref V, !Sub "${X.Arn} ${Y}"]}
  Skipped: {Type: A::B::C, Condition: Never}
  Y: {Type: A::B::C, UpdateReplacePolicy: Snapshot}
  X: {Type: A::B::C}
  W: {Type: A::B::C}
  V: {Type: Custom::Thing, DependsOn: [Z]}
`, inputs(nil))
	var got []string
	for _, r := range stack.Resources {
		got = append(got, fmt.Sprintf("%s %v %v %s %s", r.Name, r.At, r.DependsOn, r.DeletionPolicy, r.UpdateReplacePolicy))
	}
	want := []string{
		"Z t.yaml:3 [Y X W] Retain Delete", "Y t.yaml:10 [] Delete Snapshot", "X t.yaml:11 [] Delete Delete",
		"W t.yaml:12 [] Delete Delete", "V t.yaml:13 [Z] Delete Delete",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAMistakeThatNeedsAResultIsFoundWhenItExists(t *testing.T) {
	stack := mustLoad(t, withValue(`!Select [2, !GetAtt S.OutputLines]`), inputs(nil))
	_, err := stack.Resource("R").Properties(created{})
	wantAll(t, fmt.Sprint(err), "t.yaml:5", "list of 2")
}

func TestParameters(t *testing.T) {
	for _, c := range []struct{ definition, given, want string }{
		{`{Type: Number, MinValue: 1, MaxValue: 5}`, "5", `"5"`},
		{`{Type: Number, MinValue: 1, MaxValue: 5}`, "6", "MaxValue of 5"},
		{`{Type: Number, MinValue: 1}`, "0.5", "MinValue of 1"},
		{`{Type: Number}`, "NaN", "be a number"},
		{`{Type: Number, AllowedValues: [1, 2]}`, "2.0", `"2.0"`},
		{`{Type: List<Number>}`, "1, 2", `["1","2"]`},
		{`{Type: List<Number>}`, "1,x", `is "x", but must be a number`},
		{`{Type: String, MinLength: 2, MaxLength: 2}`, "éé", `"éé"`},
		{`{Type: String, MinLength: 1}`, "", "MinLength of 1"},
		{`{Type: String, AllowedPattern: "a|b", ConstraintDescription: one letter}`, "ab", "(one letter)"},
		{`{Type: String, AllowedPattern: "(?!x).*"}`, "ab", `"ab"`},
		{`{Type: String, AllowedValues: [true, false]}`, "maybe", "AllowedValues: true, false"},
		{`{Type: String, NoEcho: true, MaxLength: 3}`, "hunter2", "P is ****, but"},
		{`{Type: String}`, strings.Repeat("a", 4096), `"aaaa`},
		{`{Type: String}`, strings.Repeat("a", 4097), "4,096"},
		{`{Type: CommaDelimitedList}`, "", `[""]`},
		{`{Type: AWS::EC2::Subnet::Id}`, "subnet-1", `"subnet-1"`},
		{`{Type: "List<AWS::EC2::Subnet::Id>"}`, "a,b", `["a","b"]`},
		{`{Type: AWS::SSM::Parameter::Name}`, "/a", `"/a"`},
		{`{Type: "AWS::SSM::Parameter::Value<String>"}`, "held", `"held"`},
		{`{Type: "AWS::SSM::Parameter::Value<String>"}`, "/image", `"ami-1"`},
	} {
		stack, err := load("Parameters: {P: "+c.definition+"}\nResources: {R: {Type: A::B::C, Properties: {X: !Ref P}}}", inputs(map[string]string{"P": c.given}))
		got := fmt.Sprint(err)
		if err == nil {
			got = asJSON(t, properties(t, stack, "R").Get("X").Plain())
		}
		if refused := !strings.ContainsAny(c.want[:1], `"[`); refused != (err != nil) || !strings.Contains(got, c.want) {
			t.Errorf("%s given %.20q: got %.200s, want %s", c.definition, c.given, got, c.want)
		}
	}
}
