package plan_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/example/commandrunner/cmd/resource/inprocess"
	"github.com/example/commandrunner/internal/localsource"
	"github.com/example/commandrunner/internal/plan"
	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/template"
)

var edit = regexp.MustCompile(`(?s)<([^<>|]*)\|([^<>|]*)>`)

// versions loads files twice. In their names and texts, <OLD|NEW> is an edit, and RUN is the type with its properties.
func versions(t testing.TB, files map[string]string) (old, next *template.Template) {
	version := func(side string) *template.Template {
		written := map[string]string{}
		for name, text := range files {
			text = strings.ReplaceAll(text, "{RUN ", `{Type: "`+ownType+`", Properties: `)
			written[edit.ReplaceAllString(name, side)] = edit.ReplaceAllString(text, side)
		}
		return load(t, written)
	}
	return version("$1"), version("$2")
}

// yamlOf makes a template of resources, one a line, and of any sections that follow them.
func yamlOf(resources string) string {
	return "Resources:\n  Topic: {Type: AWS::SNS::Topic}\n  " + strings.ReplaceAll(strings.TrimSpace(resources), "\n\t\t\t", "\n  ") + "\n"
}

const sections = `
Parameters:
  Stage: {Type: String, Default: test}
  Stored: {Type: "AWS::SSM::Parameter::Value<String>", Default: /stored}
Conditions:
  IsProd: !Equals [!Ref Stage, prod]
  InEurope: !Equals [!Ref "AWS::Region", eu-west-1]
  IsOn: !Equals [!Ref Stored, "true"]
  NotInEurope: !Not [!Condition InEurope]
`

func TestTemplates(t *testing.T) {
	for _, c := range []struct {
		name, resources, more string
		options               plan.Options
		want                  []string
	}{
		{name: "what an update runs", resources: `
			Same: {RUN {Command: a, Retries: <1|"1">}}
			Plain: {RUN {Command: <a|b>, Timeout: <1|2>, Triggers: [<1|2>]}}
			Second: {RUN {Command: <a|b>, UpdateCommand: u}}
			Late: {RUN {DeleteCommand: d<|, Command: a, UpdateCommand: u>}}
			Cleaner: {RUN {DeleteCommand: <d|e>, Triggers: [<1|2>]}}
			Quiet: {RUN {Command: a, RollbackCommand: <a|b>, InstanceTags: {Name: <a|b>}<|, Triggers: []>}}
			Once: {RUN {Command: <a|b>, RerunOn: Triggers}}
			Again: {RUN {Command: <a|b>, RerunOn: Triggers, Triggers: [<1|2>]}}`,
			want: []string{
				"Same: none []", "Plain: update [Command] because [Command Triggers]",
				"Second: update [UpdateCommand] because [Command]", "Late: update [Command] because [Command UpdateCommand]",
				"Cleaner: update []", "Quiet: update []", "Once: update []", "Again: update [Command] because [Triggers]",
				"Topic: absent",
			}},
		{name: "replacements and deletes", resources: `
			New: {RUN {Command: <a|b>, DeleteCommand: d, ReplaceOn: [<1|2>]}}
			OldOwes: {RUN {Command: a, InstanceId: i-0000000<1|2><, DeleteCommand: d|>}}
			NewOwes: {RUN {Command: a, ReplaceOn: [<1|2>]<|, DeleteCommand: d>}}
			Kept: {RUN {Command: a, DeleteCommand: d, ReplaceOn: [<1|2>]}<|, UpdateReplacePolicy: Retain>}
			<Gone|Come>: {RUN {DeleteCommand: d}}
			<Left|Other>: {RUN {Command: a, DeleteCommand: d}, DeletionPolicy: Retain}
			Off: {RUN {Command: a, DeleteCommand: d}<|, Condition: IsProd>}
			Typed: {Type: "<Old|New>::CloudFormation::CommandRunner", Properties: {Command: a, DeleteCommand: d}}`,
			want: []string{
				"New: replace [Command DeleteCommand] because [ReplaceOn]",
				"OldOwes: replace [Command DeleteCommand] because [InstanceId]", "NewOwes: replace [Command] because [ReplaceOn]",
				"Kept: replace [Command] because [ReplaceOn] retained", "Gone: delete [DeleteCommand]", "Come: create []",
				"Left: delete [] retained", "Off: delete [DeleteCommand]", "Typed: replace [Command DeleteCommand] because [Type]",
			}},
		{name: "another command's attributes", resources: `
			Runs: {RUN {Command: <a|b>}}
			Rests: {RUN {Command: a, Timeout: <1|2>, Queries: {Value1: <a|b>, Value2: c}}}
			Fresh: {RUN {Command: a, ReplaceOn: [<1|2>]}}
			OnOutput: {RUN {Command: a, Triggers: [!GetAtt Runs.Output, !GetAtt Rests.Output]}}
			Chained: {RUN {Command: a, DeleteCommand: d, ReplaceOn: !GetAtt OnOutput.OutputLines}}
			OnRest: {RUN {Command: a, Triggers: [!GetAtt Rests.Value2, !Ref Runs, !GetAtt Runs.ExitCode]}}
			OnQuery: {RUN {Command: a, Triggers: [!GetAtt Rests.Value1]}}
			OnId: {RUN {Command: a, Triggers: [!GetAtt Fresh.Id]}}
			Anyway: {RUN {Command: !Sub "<a|b> ${Runs.Output}"}}
			Harmless: {RUN {Command: a, Timeout: !GetAtt Runs.Output}}
			Index: {RUN {Command: a, Triggers: [!Select [<0|1>, !GetAtt Rests.OutputLines]]}}
			Picked: {RUN {Command: a, Triggers: [!Select [0, [!Ref Topic, !GetAtt Runs.Output]]]}}
			Script: {RUN {Command: <a|b>, UpdateCommand: !GetAtt Rests.Output}}`,
			want: []string{
				"OnOutput: update [Command] because [Triggers] if [Runs.Output]",
				"Chained: replace [Command DeleteCommand] because [ReplaceOn] if [OnOutput.OutputLines]",
				"OnRest: none []", "OnQuery: update [Command] because [Triggers] if [Rests.Value1]",
				"OnId: update [Command] because [Triggers]", "Anyway: update [Command] because [Command]", "Harmless: update []",
				"Index: update [Command] because [Triggers] if [Rests.OutputLines]", "Picked: none []",
				"Script: update [UpdateCommand] because [Command] if [Rests.Output]",
			}},
		{name: "resources of other types", resources: `
			Db: {Type: AWS::RDS::DBInstance, Properties: {Engine: <a|b>}}
			Tagged: {Type: AWS::RDS::DBInstance, Properties: {Tags: [<a|b>], Password: "{{resolve:secretsmanager:db}}"}}
			Behind: {Type: Custom::Thing, Properties: {Db: !Ref Db}}
			OnDb: {RUN {Command: a, Environment: {HOST: !GetAtt Db.Endpoint.Address}}}
			OnAssumed: {RUN {Command: a, Environment: {PORT: !GetAtt Db.Endpoint.Port}}}
			OnTagged: {RUN {Command: a, Environment: {HOST: !GetAtt Tagged.Endpoint.Address}}}
			OnBehind: {RUN {Command: a, Triggers: [!Ref Behind]}}
			InRole: {RUN {Command: a, Role: !Ref Behind}}
			Between: {RUN {Command: !Join [" ", [!Ref Topic, <a|b>, !Ref Topic]]}}`,
			options: plan.Options{Assumed: map[string]string{"Db.Endpoint.Port": "5432"}},
			want: []string{
				"OnDb: update [Command] because [Environment] if [Db.Endpoint.Address]", "OnAssumed: none []", "OnTagged: none []",
				"OnBehind: update [Command] because [Triggers] if [Behind]", "InRole: update []",
				"Between: update [Command] because [Command]",
			}},
		{name: "NoWait", resources: `
			Same: {RUN {Command: a, WaitMode: NoWait}}
			Idle: {RUN {Command: a, WaitMode: NoWait, Timeout: <1|2>}}
			Runs: {RUN {Command: <a|b>, WaitMode: NoWait}}
			Which: {RUN {Command: <a|b>, UpdateCommand: u, WaitMode: NoWait}}
			Becomes: {RUN {Command: a<|, WaitMode: NoWait>}}
			<Gone|Come>: {RUN {Command: a, DeleteCommand: d, WaitMode: NoWait}}
			Follower: {RUN {Command: a, Triggers: [!GetAtt Runs.Output]}}
			Hides: {RUN {Command: <a|b, WaitMode: NoWait>}}
			OnCode: {RUN {Command: a, Triggers: [!GetAtt Hides.ExitCode]}}`,
			want: []string{
				"Same: none []", "Idle: update [Command] if [how its last NoWait run ended]", "Runs: update [Command] because [Command]",
				"Which: update [UpdateCommand] because [Command] if", "Becomes: update []", "Gone: delete [DeleteCommand] if",
				"Come: create [Command]", "Follower: none []", "OnCode: update [Command] because [Triggers]",
			}},
		{name: "values that only AWS has", resources: `
			Import: {RUN {Command: a, Triggers: [!ImportValue a, !Ref "AWS::StackName", "{{resolve:ssm:/a:3}}"]}}
			OtherImport: {RUN {Command: a, Triggers: [!ImportValue <a|b>]}}
			Stored1: {RUN {Command: a, Triggers: [!Ref Stored]}}
			Latest: {RUN {Command: a, Triggers: ["{{resolve:ssm:/a}}"]}}
			Secret: {RUN {Command: a, Environment: {A: "{{resolve:secretsmanager:a}}"}}}
			SecretRead: {RUN {Command: a, Timeout: <1|2>, Environment: {A: "{{resolve:secretsmanager:a}}"}}}
			Mapped: {RUN {Command: a, Triggers: [!FindInMap [M, !Ref "AWS::Region", A]]}}
			Remapped: {RUN {Command: a, Triggers: [!FindInMap [M, !Ref "AWS::Region", B]]}}
			Included: {RUN {Command: {"Fn::Transform": {Name: "AWS::Include", Parameters: {Location: a}}}}}`,
			more: "Mappings: {M: {eu-west-1: {A: a, B: <a|b>}}}",
			want: []string{
				"Import: none []", "OtherImport: update [Command] because [Triggers] if [an import]",
				"Stored1: update [Command] because [Triggers] if [the parameter Stored]",
				"Latest: update [Command] because [Triggers] if [a dynamic reference]", "Secret: none []",
				"SecretRead: update [Command] because [Environment] if", "Mapped: none []",
				"Remapped: update [Command] because [Triggers] if [AWS::Region]", "Included: update [Command] because [Command] if",
			}},
		{name: "conditions that can't be decided", resources: `
			Same: {RUN {Command: a, DeleteCommand: d}, Condition: InEurope}
			Edited: {RUN {Command: <a|b>}, Condition: InEurope}
			Switched: {RUN {Command: a, DeleteCommand: d}, Condition: IsOn}
			Turned: {RUN {Command: a}, Condition: <InEurope|NotInEurope>}
			Branch: {RUN {Command: !If [InEurope, a, <a|b>]}}
			Optional: {RUN {Command: a, Triggers: [<|!If [InEurope, a, !Ref "AWS::NoValue"]>]}}
			<Policy|Next>: {RUN {DeleteCommand: d}, DeletionPolicy: !If [InEurope, Retain, Delete]}
			Whole: {RUN !If [InEurope, {Command: a}, {Command: <a|b>}]}`,
			want: []string{
				"Same: none []", "Edited: update [Command] because [Command] if [AWS::Region]",
				"Switched: delete [DeleteCommand] if [the parameter Stored]", "Turned: create [Command] if",
				"Branch: update [Command] because [Command] if [AWS::Region]", "Optional: update [Command] because [Triggers] if",
				"Policy: delete [DeleteCommand] if", "Whole: replace [Command DeleteCommand] if",
			}},
		{name: "the same conditions, decided", resources: `
			Edited: {RUN {Command: <a|b>}, Condition: InEurope}
			Absent: {RUN {Command: <a|b>}, Condition: IsOn}
			Branch: {RUN {Command: !If [IsProd, a, <a|b>]}}`,
			options: plan.Options{
				Parameters: map[string]string{"Stage": "prod", "Stored": "false"},
				Assumed:    map[string]string{"AWS::Region": "eu-west-1"},
			},
			want: []string{"Edited: update [Command] because [Command]", "Absent: absent", "Branch: none []"}},
		{name: "what can't be seen into", resources: `
			Remote: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: "https://example.com/a.yaml"}}
			Module: {Type: "My::Own::Thing::MODULE"}
			Follower: {RUN {Command: a, Triggers: [!GetAtt Remote.Outputs.A]}}`,
			want: []string{
				"Remote: update [Command] if", "Module: update [Command] if",
				"Follower: update [Command] because [Triggers] if [Remote.Outputs.A]",
			}},
		{name: "a macro", resources: "R: {RUN {Command: a}}", more: "Transform: Mine", want: []string{"R: none [] if [the macro Mine]"}},
		{name: "a loop", resources: `"Fn::ForEach::All": [X, [A, <B|C>], {"R${X}": {RUN {Command: a, DeleteCommand: d}}}]`,
			more: "Transform: AWS::LanguageExtensions",
			want: []string{"RA: none []", "RB: delete [DeleteCommand]", "RC: create [Command]"}},
		{name: "nothing unknown is refused", resources: `
			<Old|R>: {RUN {Command: a, Role: !Ref Topic, SubnetId: !Ref Topic, Source: !Sub "s3://${Topic}/a", Retries: !Ref Topic,
			  Secrets: {A: !Ref Topic}, Tags: [{Key: a, Value: !Ref Topic}], LogGroup: "arn:aws:logs:eu-west-1:111111111111:log-group:a"}}`,
			want: []string{"R: create [Command]"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			old, next := versions(t, map[string]string{"t.yaml": yamlOf(c.resources) + sections + c.more})
			wantPlan(t, mustPlan(t, old, next, c.options), c.want...)
		})
	}
}

func TestARefusalIsTheProvidersOwn(t *testing.T) {
	for properties, word := range map[string]string{
		"<|, InstanceTags: {Name: a}>":                    "needs a new resource",
		"<|, Timout: 1>":                                  "Timeout?",
		"<|, Secrets: {A: /a}>":                           "needs a Role",
		"<|, Environment: A=hunter2>":                     "must be a map",
		"<|, Environment: {A: [hunter2]}>":                "must be a string",
		"<|, Environment: {COMMANDRUNNER_A: hunter2}>":    "reserved",
		"<|, Role: !Ref Topic, InstanceId: !Ref Machine>": "can't be used with Role",
	} {
		old, next := versions(t, map[string]string{"t.yaml": yamlOf(`
			Machine: {Type: AWS::EC2::Instance}
			R: {RUN {Command: <a|b>` + properties + `}}
			Later: {RUN {Command: <a|b>}, DependsOn: R}`)})
		planned := mustPlan(t, old, next, plan.Options{})
		refused := planned.Resources["R"]
		if !planned.IsRefused() || len(refused.Runs) > 0 || !strings.Contains(refused.Refused, word) {
			t.Errorf("%s: the plan is %+v", properties, refused)
		}
		if text := encode(t, planned); strings.Contains(text, "hunter2") {
			t.Errorf("the plan shows a value of Environment: %s", text)
		}
		wantPlan(t, planned, "Later: update [Command] because [Command] if")

		r := rehearsal.New(rehearsal.Options{Provider: inprocess.Invoke})
		report, err := r.Run(t.Context(), rehearsal.Deployment{Template: old}, rehearsal.Deployment{Template: next})
		r.Close()
		if err != nil || report.Steps[1].OK() || report.Steps[1].Resources["R"].Runs > 0 {
			t.Errorf("%s: the rehearsal gave %+v, %v", properties, report, err)
		}
	}
}

func TestAMistakeQuotesNoParameter(t *testing.T) {
	old, next := versions(t, map[string]string{"t.yaml": yamlOf("R: {RUN {Command: a, Environment: {A: !Ref A}}}") +
		"Parameters: {A: {Type: String, MaxLength: <9|3>, Default: hunter1}}"})
	for _, parameters := range []map[string]string{nil, {"A": "hunter2"}} {
		_, err := plan.OfTemplates(t.Context(), old, next, plan.Options{Parameters: parameters})
		if err == nil || !strings.Contains(err.Error(), "MaxLength") || strings.Contains(err.Error(), "hunter") {
			t.Errorf("the error is %v", err)
		}
	}
}

func TestNestedStacks(t *testing.T) {
	const stack = "Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: sub/inner.yaml, Parameters: {In: "
	old, next := versions(t, map[string]string{
		"t.yaml": yamlOf(`
			First: {RUN {Command: <a|b>}}
			Calm: {` + stack + `!Ref Topic}}}
			Fed: {` + stack + `!GetAtt First.Output}}}
			<Gone|Come>: {` + stack + `a}}}
			<Kept|Other>: {` + stack + `a}}, DeletionPolicy: Retain}
			Moved: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: "<https://example.com|sub>/inner.yaml"}}
			AfterCalm: {RUN {Command: a, Triggers: [!GetAtt Calm.Outputs.Out]}}
			AfterFed: {RUN {Command: a, Triggers: [!GetAtt Fed.Outputs.Out]}}`),
		"sub/inner.yaml": yamlOf(`
			R: {RUN {Command: a, DeleteCommand: d, Triggers: [!Ref In]}}
			IfSet: {RUN {Command: a}, Condition: IsSet}`) + `
Parameters: {In: {Type: String, Default: ""}}
Conditions: {IsSet: !Not [!Equals [!Ref In, ""]]}
Outputs: {Out: {Value: !GetAtt R.Output}}`,
	})
	wantPlan(t, mustPlan(t, old, next, plan.Options{}),
		"Calm: absent", "Calm/R: none []", "Calm/IfSet: none []", "AfterCalm: none []",
		"Fed/R: update [Command] because [Triggers] if [First.Output]", "Fed/IfSet: create [Command] if [First.Output]",
		"AfterFed: update [Command] because [Triggers] if [Fed/R.Output]",
		"Gone/R: delete [DeleteCommand]", "Come/R: create [Command]", "Kept/R: delete [] retained",
		"Moved: update [Command] if", "Moved/R: create [Command] if [the other template of Moved]")
}

func TestALocalPathCountsByItsContent(t *testing.T) {
	files := map[string]string{"<a|b>/run.sh": "same", "edited/run.sh": "<1|2>", "noisy/run.sh": "same", "noisy/.env": "<1|2>"}
	files["t.yaml"] = yamlOf("")
	anywhere, _ := versions(t, files)
	path, _ := anywhere.Locate("a")
	source, err := localsource.Read(t.Context(), path, localsource.Options{})
	if err != nil {
		t.Fatal(err)
	}
	files["t.yaml"] = yamlOf(fmt.Sprintf(`
			Moved: {RUN {Command: a, Role: r, Source: <a|b>}}
			Edited: {RUN {Command: a, Role: r, Source: edited}}
			Noisy: {RUN {Command: a, Role: r, Source: noisy}}
			Packaged: {RUN {Command: a, Role: r, Source: <s3://bucket/%[1]s|b>}}
			Repackaged: {RUN {Command: a, Role: r, Source: <s3://bucket/%[1]s|edited>}}
			Function: {Type: AWS::Lambda::Function, Properties: {Code: edited}}
			OnFunction: {RUN {Command: a, Triggers: [!GetAtt Function.Version]}}`, source.Key(localsource.DefaultPrefix)))
	old, next := versions(t, files)
	wantPlan(t, mustPlan(t, old, next, plan.Options{}),
		"Moved: none []", "Edited: update [Command] because [Source]", "Noisy: none []",
		"Packaged: update [Command] because [Source] if", "Repackaged: update [Command] because [Source]",
		"OnFunction: update [Command] because [Triggers] if [Function.Version]")
}

func TestAFolderOfCDKs(t *testing.T) {
	const bucket = "cdk-assets-${AWS::AccountId}-${AWS::Region}"
	command := func(key string) string {
		source := object{"Fn::Sub": "s3://" + bucket + "/" + key + ".zip"}
		return encode(t, object{"Type": ownType, "Properties": object{"Command": "a", "Role": "r", "Source": source}})
	}
	old, next := versions(t, map[string]string{
		"manifest.json": `{"artifacts": {
			"App.assets": {"type": "cdk:asset-manifest", "properties": {"file": "App.assets.json"}},
			"App": {"type": "aws:cloudformation:stack", "environment": "aws://unknown-account/unknown-region",
				"dependencies": ["App.assets"], "properties": {"templateFile": "App.template.json"}}}}`,
		"App.assets.json": `{"files": {"n": {"source": {"path": "Inner.nested.template.json"},
			"destinations": {"here": {"bucketName": "` + bucket + `", "objectKey": "<n1|n2>.json"}}}}}`,
		"App.template.json": `{"Conditions": {"Available": {"Fn::Equals": [{"Ref": "AWS::Region"}, "eu-west-1"]}}, "Resources": {
			"CDKMetadata": {"Type": "AWS::CDK::Metadata", "Condition": "Available"},
			"Same": ` + command("a1") + `,
			"Inner": {"Type": "AWS::CloudFormation::Stack", "Properties": {"TemplateURL": {"Fn::Join": ["", [
				"https://s3.", {"Ref": "AWS::Region"}, ".", {"Ref": "AWS::URLSuffix"}, "/", {"Fn::Sub": "` + bucket + `"}, "/<n1|n2>.json"]]}}}}}`,
		"Inner.nested.template.json": `{"Resources": {"Edited": ` + strings.Replace(command("KEY"), "KEY", "<b1|b2>", 1) + `}}`,
	})
	wantPlan(t, mustPlan(t, old, next, plan.Options{}), "Same: none []", "Inner/Edited: update [Command] because [Source]", "Inner: absent")
}
