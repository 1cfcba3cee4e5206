package rehearsal_test

import (
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/rehearsal"
)

func TestAChangedPlaceholderRerunsItsCommandOrIsNoted(t *testing.T) {
	const kept = "t.yaml:2: the update changes X, but the made-up value of X"
	for _, test := range []struct {
		kind, changed, use string
		runs               int
		note               string
	}{
		{"ECS::TaskDefinition", "Cpu", "Triggers: [!Ref X]", 1, ""},
		{"ECS::TaskDefinition", "Cpu", "ReplaceOn: [!GetAtt X.TaskDefinitionArn]", 1, ""},
		{"ECS::TaskDefinition", "Tags", "Triggers: [!Ref X]", 0, ""},
		{"Lambda::Version", "Description", "Triggers: [!GetAtt X.Version]", 1, ""},
		{"Lambda::LayerVersion", "Content", "Triggers: [!Ref X]", 1, ""},
		{"EC2::LaunchTemplate", "LaunchTemplateData", "Triggers: [!GetAtt X.LatestVersionNumber]", 1, ""},
		{"EC2::LaunchTemplate", "LaunchTemplateData", "Triggers: [!Ref X]", 0, ""},
		{"S3::Bucket", "BucketName", "Triggers: [!Ref X]", 1, ""},
		{"IAM::InstanceProfile", "Path", "Role: !Ref X", 0, ""},
		{"RDS::DBInstance", "Tags", "Triggers: [!Ref X]", 0, ""},
		{"RDS::DBInstance", "KmsKeyId", "Triggers: [!Ref X]", 0, kept},
		{"RDS::DBInstance", "DBInstanceIdentifier", "ReplaceOn: [!GetAtt X.Endpoint.Address]", 0, kept},
	} {
		with := func(value string) rehearsal.Deployment {
			return parsed(t, runner("R", "Command: x, "+test.use), other("X", "AWS::"+test.kind, "Roles: [r], "+test.changed+": "+value))
		}
		got := script(t, rehearsal.Options{}, with("/a/"), with("/b/"))
		if wantNote(t, got.notes, test.note); got.err != nil || !got.OK() || got.Steps[1].Resources["R"].Runs != test.runs {
			t.Errorf("%+v: got %+v", test, got)
		}
	}
}

func TestARollbackBringsTheOldRevisionBack(t *testing.T) {
	with := func(cpu, command string) rehearsal.Deployment {
		return parsed(t, runner("R", "Triggers: [!Ref X], Command: "+command), other("X", "AWS::ECS::TaskDefinition", "Cpu: "+cpu), "Outputs: {O: {Value: !Ref X}}")
	}
	got := script(t, rehearsal.Options{}, with("1", "x"), with("2", "fail"), with("1", "x"), with("3", "x"))
	if got.err != nil || got.Steps[2].Resources["R"].Runs != 0 || !strings.HasSuffix(got.Steps[2].Outputs["O"], ":1") || !strings.HasSuffix(got.Steps[3].Outputs["O"], ":3") {
		t.Errorf("got %+v", got)
	}
}
