package rehearsal_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
)

func TestNotesAboutACommand(t *testing.T) {
	const rest = `  Named: {Type: AWS::S3::Bucket, Properties: {BucketName: ours}}
  Bucket: {Type: AWS::S3::Bucket, Properties: {Tags: !ImportValue tags}}
  Profile: {Type: AWS::IAM::InstanceProfile, Properties: {Roles: [r]}}
Parameters: {Token: {Type: String, NoEcho: true, Default: hunter2}}
Outputs: {Bucket: {Value: !GetAtt Bucket.DomainName}}
`
	for properties, want := range map[string][]string{
		`Command: !Sub 'echo ${Named} ${Named.Arn}', Role: !Ref Profile, Triggers: [!Ref Bucket, !Ref Token]`: nil,

		`Command: !Ref Bucket`:                        {"t.yaml:2: R gets a made-up value", "--assume Bucket=VALUE"},
		`Command: !Sub 'login ${Token}'`:              {"the Command of R holds a NoEcho value", "Secrets: {"},
		`Command: x, Environment: {T: !Ref Token}`:    {"the Environment of R holds a NoEcho value"},
		`Command: "#!/bin/sh\n  #!/not/first"`:        nil,
		`DeleteCommand: "  #!/bin/bash -e\nx"`:        {"the DeleteCommand of R", "start: #!/bin/bash -e\n"},
		`Command: " \n\n#!/usr/bin/env python3\nx"`:   nil,
		`Command: "ls | grep -q a && b"`:              {"| grep -q in a condition, at its line 1"},
		`Command: "#!/bin/bash\nls | grep -q a && b"`: nil,
		`Command: "\n #!/usr/bin/env python3\nx"`:     {"start: #!/usr/bin/env python3"},
		`Command: AWS_DEFAULT_REGION=us-east-1 aws`:   {`export AWS_REGION="$AWS_DEFAULT_REGION"`},
		`Command: aws configure set region x`:         {"unset AWS_REGION"},

		`Command: 'export AWS_DEFAULT_REGION=x; echo "AWS_REGION=$AWS_REGION"'`: {"sets AWS_DEFAULT_REGION"},
		`Command: 'echo "AWS_DEFAULT_REGION=$AWS_DEFAULT_REGION" >&2'`:          nil,
		`Command: 'echo a && export AWS_REGION=x AWS_DEFAULT_REGION=x'`:         nil,

		`Command: export AWS_DEFAULT_REGION=x AWS_REGION=x`:           nil,
		`Command: "unset AWS_REGION\nexport AWS_DEFAULT_REGION=x"`:    nil,
		`Command: "# AWS_DEFAULT_REGION=x\necho $AWS_DEFAULT_REGION"`: nil,
		`Command: export AWS_DEFAULT_REGION="$AWS_REGION"`:            nil,
		`Command: !Sub 'export AWS_DEFAULT_REGION=${AWS::Region}'`:    nil,

		`Command: !Sub "R=${AWS::Region}\nexport AWS_DEFAULT_REGION=$R"`:              nil,
		`Command: "Z=$(ec2-metadata -z)\nR=${Z%?}\nAWS_DEFAULT_REGION=$R"`:            nil,
		`Command: AWS_DEFAULT_REGION=$R, Environment: {R: !Ref "AWS::Region"}`:        nil,
		`Command: AWS_DEFAULT_REGION=eu-west-1, Environment: {AWS_REGION: eu-west-1}`: nil,
		`Command: 'AWS_DEFAULT_REGION=${AWS_DEFAULT_REGION:-eu-west-1}'`:              nil,
		`Command: 'AWS_DEFAULT_REGION=${R:-$AWS_REGION}'`:                             nil,
		`Command: AWS_DEFAULT_REGION=us-west-2, Environment: {AWS_REGION: eu-west-1}`: {"sets AWS_DEFAULT_REGION"},
		`Command: AWS_DEFAULT_REGION=$R, Environment: {R: eu-west-1}`:                 {"sets AWS_DEFAULT_REGION"},
		`Command: "R=$AWS_REGION\nR=eu-west-1\nAWS_DEFAULT_REGION=$R"`:                {"sets AWS_DEFAULT_REGION"},
		`Command: "R=${R:-eu-west-1}\nAWS_DEFAULT_REGION=$R"`:                         {"sets AWS_DEFAULT_REGION"},
		`Command: 'for R in a b; do AWS_DEFAULT_REGION=$R aws; done'`:                 {"sets AWS_DEFAULT_REGION"},
	} {
		t.Run(properties, func(t *testing.T) {
			got := script(t, rehearsal.Options{}, parsed(t, runner("R", properties), rest))
			if wantText(t, got.notes, want...); got.err != nil || !got.OK() || strings.Contains(got.notes, "hunter2") || strings.Count(got.notes, "\n") > 1 {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestWhatOnlyAWSKnowsIsRefusedInACommand(t *testing.T) {
	for value, want := range map[string]string{`!ImportValue net`: "t.yaml:2: R needs the import net", `{"Fn::Transform": {Name: M}}`: "the macro Fn::Transform"} {
		wantText(t, fmt.Sprint(script(t, rehearsal.Options{}, parsed(t, runner("R", "Command: "+value))).err), want)
	}
}

func TestATypeThatIsNearlyOursIsAMistake(t *testing.T) {
	for name, want := range map[string]string{
		"AWSUtility::CloudFormation::Command":       "error: AWSUtility::CloudFormation::CommandRunner?",
		"Example::CloudFormation::RunCommand":       "error: Example::CloudFormation::CommandRunner?",
		"Acme::CloudFormation::Runner":              "error: Acme::CloudFormation::CommandRunner?",
		"Acme::Tools::Commandrunner":                "error: Acme::Tools::CommandRunner?",
		"AWS::CloudFormation::CommandRunner":        "error: Example::CloudFormation::CommandRunner?",
		"AWSUtility::Cloudformation::CommandRunner": "note: AWSUtility::CloudFormation::CommandRunner?",
		"AWSUtility::CloudFormation::CommandRunner": "", "Acme::Tools::CommandRunner": "", "AWS::IoT::Command": "", "Custom::CommandRunner": "",
	} {
		got := script(t, rehearsal.Options{}, parsed(t, other("R", name, "Command: x")))
		said := ""
		if _, meant, found := strings.Cut(strings.TrimSpace(got.notes), "Did you mean "); found {
			said = "note: " + meant
		}
		if _, meant, found := strings.Cut(fmt.Sprint(got.err), "Did you mean "); found {
			said = "error: " + meant
		}
		if said != want {
			t.Errorf("%s: got %q, want %q", name, said, want)
		}
	}
}

func TestATypeThatIsNearlyOursUnderACondition(t *testing.T) {
	const outer = "Resources:\n  A: {Type: RUNNER, Properties: {Command: prod}}\n  N: {Type: AWS::CloudFormation::Stack, Properties: {TemplateURL: inner.yaml, Parameters: {X: %s}}}"
	const inner = "Parameters: {X: {Type: String}}\nConditions: {Prod: !Equals [!Ref X, prod]}\nResources:\n  B: {Type: Example::CloudFormation::Command, Condition: Prod}\n  Q: {Type: A::B::C}"
	const want = "inner.yaml:4: there is no type Example::CloudFormation::Command"
	for value, refused := range map[string]bool{"test": false, "prod": true, "!GetAtt A.Output": true} {
		got := script(t, rehearsal.Options{}, onDisk(t, "app.yaml", fmt.Sprintf(outer, value), "inner.yaml", inner))
		if refused {
			wantText(t, fmt.Sprint(got.err), want)
		} else {
			wantNote(t, got.notes, want)
		}
		if (len(got.ran) == 0) != refused {
			t.Errorf("%s: got %+v", value, got)
		}
	}
}

func TestARoleThatTheTemplateDoesNotDeclare(t *testing.T) {
	const declared = "  Role: {Type: AWS::IAM::Role}\n  Profile: {Type: AWS::IAM::InstanceProfile, Properties: {Roles: [!Ref Role]}}\nParameters: {Name: {Type: String, Default: Name}}\nConditions: {Always: !Equals [a, a]}"
	for _, test := range []struct {
		role    string
		options rehearsal.Options
		passes  bool
		note    string
	}{
		{"deployer", rehearsal.Options{TypeConfiguration: engine.Model{"AllowedRoles": []any{"deployer"}}}, true, "--fault no-role"},
		{"deployer", rehearsal.Options{NoRole: true}, false, ""},
		{"!Ref Name", rehearsal.Options{}, true, "the Role Name exists"},
		{"Name", rehearsal.Options{}, false, "Role: !Ref Name"},
		{"Profile", rehearsal.Options{}, false, "Role: !Ref Profile"},
		{"!Sub Profile", rehearsal.Options{}, false, "Role: !Ref Profile"},
		{"Profile.Arn", rehearsal.Options{}, false, "Role: !Ref Profile\n"},
		{"!If [Always, !Sub Profile.Arn, other]", rehearsal.Options{}, false, "Role: !Ref Profile\n"},
		{"!If [Always, other, Profile]", rehearsal.Options{}, true, "the Role other exists"},
		{"!Sub '${Name}'", rehearsal.Options{}, true, "the Role Name exists"},
		{"Profile.v2", rehearsal.Options{}, true, "the Role Profile.v2 exists"},
		{"Role.Arn", rehearsal.Options{}, false, "AWS::IAM::InstanceProfile that holds it"},
		{"Role", rehearsal.Options{}, false, "AWS::IAM::InstanceProfile that holds it"},
		{"'arn:aws:iam::111122223333:role/r'", rehearsal.Options{}, true, "account of its Role, 111122223333"},
		{"'arn:aws:iam::111122223333:role/r'", rehearsal.Options{Assumed: map[string]string{"AWS::AccountId": "444455556666"}}, false, ""},
		{"!GetAtt Profile.Arn", rehearsal.Options{Assumed: map[string]string{"AWS::AccountId": "444455556666"}}, true, ""},
	} {
		got := script(t, test.options, parsed(t, runner("R", "Command: x, DeleteCommand: y, Role: "+test.role), declared))
		if wantText(t, got.notes, test.note); got.err != nil || got.OK() != test.passes {
			t.Errorf("%s: got %+v", test.role, got)
		}
	}
}

func TestMadeUpValuesHaveAWSsForms(t *testing.T) {
	const here = "cn-north-1:123456789012"
	for _, test := range [][3]string{
		{"Lambda::Function", "!GetAtt X.Arn", `arn:aws-cn:lambda:` + here + `:function:rehearsal-X-\w+`},
		{"CertificateManager::Certificate", "!Ref X", `arn:aws-cn:acm:` + here + `:certificate/[0-9a-f-]{36}`},
		{"IAM::ManagedPolicy", "!Ref X", `arn:aws-cn:iam::123456789012:policy/rehearsal-X-\w+`},
		{"S3::Bucket", "!GetAtt X.Arn", `arn:aws-cn:s3:::rehearsal-x-[0-9a-f]+`},
		{"SQS::Queue", "!Select [4, !Split [/, !Ref X]]", `rehearsal-X-\w+`},
		{"Logs::LogGroup", "!GetAtt X.Arn", `arn:aws-cn:logs:` + here + `:log-group:.+:\*`},
		{"RDS::DBInstance", "!GetAtt X.MasterUserSecret.SecretArn", `arn:aws-cn:secretsmanager:` + here + `:secret:rds!db-[0-9a-f-]{36}-\w{6}`},
		{"EC2::VPC", "!GetAtt X.VpcId", `vpc-[0-9a-f]{17}`},
		{"Glue::Crawler", "!Select [9, !Split [':', !Ref X]]", `unknown-item`},
		{"Glue::Crawler", "!Sub '${AWS::URLSuffix} ${AWS::StackId}'", `amazonaws.com.cn arn:aws-cn:cloudformation:` + here + `:stack/rehearsal/.+`},
	} {
		got := script(t, rehearsal.Options{Assumed: map[string]string{"AWS::Region": "cn-north-1"}},
			parsed(t, other("X", "AWS::"+test[0], ""), "Outputs:\n  O:\n    Value: "+test[1]))
		if got.err != nil || !regexp.MustCompile("^"+test[2]+"$").MatchString(got.Steps[0].Outputs["O"]) {
			t.Errorf("%s of %s: got %+v", test[1], test[0], got)
		}
	}
}

func TestWhichAttributesAreCertain(t *testing.T) {
	for _, test := range []struct{ kind, properties, attribute, want, note string }{
		{"AWS::RDS::DBInstance", "Engine: postgres, Port: 6543", "Endpoint.Port", "6543", ""},
		{"AWS::RDS::DBCluster", "Engine: aurora-postgresql", "Endpoint.Port", "5432", "made-up"},
		{"AWS::RDS::DBInstance", "Engine: mysql, Port: !ImportValue port", "Endpoint.Port", "3306", "made-up"},
		{"AWS::ElastiCache::ReplicationGroup", "", "PrimaryEndPoint.Port", "6379", "made-up"},
		{"AWS::SSM::Parameter", "Value: a", "Value", "a", ""},
		{"Custom::Thing", "Value: a", "Value", "a", "made-up"},
		{"AWS::CloudFormation::CustomResource", "Value: a", "Value", "a", "made-up"},
	} {
		got := script(t, rehearsal.Options{}, parsed(t, runner("R", "Command: !GetAtt X."+test.attribute), other("X", test.kind, test.properties)))
		if wantNote(t, got.notes, test.note); len(got.ran) != 1 || got.ran[0] != test.want {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

func TestOnlyARoleFromOutsideNeedsConsent(t *testing.T) {
	role, refusing := other("Role", "AWS::IAM::Role", ""), rehearsal.Options{Cloud: cloud.Options{Faults: cloud.Faults{NoConsent: true}}}
	for properties, isOutside := range map[string]bool{"Role: !Ref Own": false, "Role: !Ref Role": false, "Role: !Ref Borrowed": true, "Role: admin": true} {
		d := parsed(t, runner("R", "Command: x, "+properties)+"\n", role, other("Own", "AWS::IAM::InstanceProfile", "Roles: [!Ref Role]"),
			other("Borrowed", "AWS::IAM::InstanceProfile", "Roles: [admin]"))
		if got := script(t, rehearsal.Options{}, d); !got.OK() || (got.consents != "") != isOutside {
			t.Errorf("%s: got %+v", properties, got)
		}
		if got := script(t, refusing, d); got.OK() == isOutside {
			t.Errorf("%s, with no consent: got %+v", properties, got)
		}
	}
}
