package rehearsal_test

import (
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/rehearsal"
)

func TestInstanceTagsFindWhatTheTemplateDeclares(t *testing.T) {
	const consent = "{Key: 'commandrunner:allow', Value: rehearsal, PropagateAtLaunch: true}"
	group := func(properties string) string {
		return other("Group", "AWS::AutoScaling::AutoScalingGroup", "LaunchTemplate: {LaunchTemplateId: !Ref Launch}, "+properties)
	}
	launch := other("Launch", "AWS::EC2::LaunchTemplate",
		"LaunchTemplateData: {IamInstanceProfile: {Name: p}, TagSpecifications: [{ResourceType: instance, Tags: [{Key: app, Value: orders}]}]}")
	for name, c := range map[string]struct{ tags, group, dependsOn, note, failure string }{
		"by the group's name":     {"'aws:autoscaling:groupName': !Ref Group", "Tags: [" + consent + "]", "Launch", "", ""},
		"by its launch template":  {"app: orders", "Tags: [" + consent + "]", "Group", "", ""},
		"without waiting for it":  {"app: orders", "Tags: [" + consent + "]", "Launch", "wait for Group (where it runs)", ""},
		"that does not consent":   {"app: orders", "Tags: [" + strings.Replace(consent, "true", "false", 1) + "]", "Group", "", "lacks the tag"},
		"that is empty":           {"app: orders", "MinSize: 0, Tags: [" + consent + "]", "Group", "", "No instance"},
		"tags that nothing has":   {"app: billing", "MinSize: 1", "Group", "No instance or group of the template has the InstanceTags of R", ""},
		"only some of those tags": {"app: orders, tier: web", "MinSize: 1", "Group", "it assumes that one outside it", ""},
	} {
		t.Run(name, func(t *testing.T) {
			command := "  R: {Type: Example::CloudFormation::CommandRunner, DependsOn: " + c.dependsOn +
				", Properties: {Command: x, InstanceTags: {" + c.tags + "}}}\n"
			got := script(t, rehearsal.Options{}, parsed(t, launch, group(c.group), command))
			wantNote(t, got.notes, c.note)
			wantText(t, got.Steps[0].Resources["R"].Reason, c.failure)
			if got.err != nil || got.OK() != (c.failure == "") || got.Steps[0].Instances != 0 || len(got.Leftovers) > 0 {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestAnInstanceThatIsReplacedBetweenDeploysIsNoError(t *testing.T) {
	step := func(version string) rehearsal.Deployment {
		return parsed(t,
			other("Web", "AWS::EC2::Instance", "KeyName: "+version+", IamInstanceProfile: p, Tags: [{Key: app, Value: a}, {Key: 'commandrunner:allow', Value: 'true'}]"),
			"  R: {Type: Example::CloudFormation::CommandRunner, DependsOn: Web, Properties: {Command: x, DeleteCommand: bye, InstanceTags: {app: a}}}\n")
	}
	got := script(t, rehearsal.Options{}, step("one"), step("two"))
	if wantText(t, got.notes); !got.OK() || strings.Join(got.ran, " ") != "x bye" {
		t.Errorf("got %+v", got)
	}
}
