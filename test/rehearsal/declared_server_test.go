package rehearsal_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
)

const (
	serverID = "i-0123456789abcdef0"
	consent  = "Tags: [{Key: 'commandrunner:allow', Value: true}]"
)

func server(properties string) string { return other("Server", "AWS::EC2::Instance", properties) }

func TestWhichInstancesExistAndConsent(t *testing.T) {
	const ready = consent + ", IamInstanceProfile: web"
	launchTemplate := other("Launch", "AWS::EC2::LaunchTemplate",
		"LaunchTemplateData: {IamInstanceProfile: {Name: web}, TagSpecifications: [{ResourceType: instance, "+consent+"}]}")
	allowing := func(profile string) engine.Model { return engine.Model{"AllowedRoles": []any{profile}} }
	for name, c := range map[string]struct {
		id, others    string
		configuration engine.Model
		note, reason  string
	}{
		"of real form":            {id: serverID, note: "assumes that " + serverID + " is running, has the tag commandrunner:allow=true"},
		"under AllowedRoles":      {id: serverID, configuration: allowing("web"), note: "a profile that AllowedRoles lists"},
		"of zeros":                {id: "i-00000000", reason: "does not exist"},
		"a placeholder's":         {id: "!GetAtt Fleet.First", others: other("Fleet", "Custom::Fleet", "")},
		"declared":                {others: server(ready), configuration: allowing("web")},
		"with another profile":    {others: server(ready), configuration: allowing("db"), reason: "not in the AllowedRoles"},
		"with no tag":             {others: server("IamInstanceProfile: web"), reason: "lacks the tag"},
		"with no profile":         {others: server(consent), note: "t.yaml:3: Server has no instance profile"},
		"with user data":          {others: server(ready + ", UserData: x"), note: "cloud-init status --wait"},
		"with a script":           {others: server(ready + `, UserData: !Base64 "#!/bin/bash\nx"`), note: "cloud-init status --wait"},
		"with CDK's empty script": {others: server(ready + `, UserData: !Base64 "#!/bin/bash"`)},
		"from a launch template":  {others: server("LaunchTemplate: {LaunchTemplateId: !Ref Launch}") + launchTemplate},
		"from one that is unseen": {others: server("LaunchTemplate: {LaunchTemplateName: theirs}"), note: "assumes that the launch template of Server"},
	} {
		t.Run(name, func(t *testing.T) {
			got := script(t, rehearsal.Options{TypeConfiguration: c.configuration}, parsed(t, runner("R", "Command: x, InstanceId: "+cmp.Or(c.id, "!Ref Server")), c.others))
			if got.err != nil || got.OK() != (c.reason == "") || len(got.ran) > 0 != got.OK() || (got.notes == "") != (c.note == "") {
				t.Fatalf("got %+v", got)
			}
			wantText(t, got.notes, c.note)
			wantText(t, got.Steps[0].Resources["R"].Reason, c.reason)
		})
	}
}

func TestARoleThatKeepsTheSSMAgentOutIsNoted(t *testing.T) {
	allowing := func(actions string) string {
		return "PolicyDocument: {Statement: [{Effect: Allow, Action: " + actions + "}]}"
	}
	managed := func(arn string) string { return "ManagedPolicyArns: [" + arn + "]" }
	for _, c := range []struct {
		role, others string
		noted        bool
	}{
		{"", "", true},
		{managed("'arn:aws:iam::aws:policy/AmazonS3ReadOnlyAccess'"), "", true},
		{"Policies: [{" + allowing("['ssm:GetParameter', 's3:*']") + "}]", "", true},
		{managed("!Ref Own"), other("Own", "AWS::IAM::ManagedPolicy", allowing("'s3:*'")), true},
		{managed("'arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore'"), "", false},
		{managed("'arn:aws:iam::123456789012:policy/AmazonS3AndMore'"), "", false},
		{managed("!Ref Own"), other("Own", "AWS::IAM::ManagedPolicy", allowing("'*'")), false},
		{"Policies: [{" + allowing("['s3:*', 'SSMMessages:*']") + "}]", "", false},
		{"Policies: [{PolicyDocument: {Statement: {Effect: Allow, NotAction: 'iam:*'}}}]", "", false},
		{"", other("Own", "AWS::IAM::Policy", "Roles: [!Ref Role], "+allowing("'ec2messages:Get*'")), false},
	} {
		got := script(t, rehearsal.Options{}, parsed(t, runner("R", "Command: x, InstanceId: !Ref Server"), server(consent+", IamInstanceProfile: !Ref Profile"),
			other("Profile", "AWS::IAM::InstanceProfile", "Roles: [!Ref Role]"), other("Role", "AWS::IAM::Role", c.role), c.others))
		if got.err != nil || !got.OK() || strings.Contains(got.notes, "no policy of Role allows Run Command") != c.noted ||
			strings.Contains(got.notes, "ssm:UpdateInstanceInformation") != c.noted {
			t.Errorf("%s %s: got %+v", c.role, c.others, got)
		}
	}
}

func TestADeclaredInstanceRegistersLateAndItsTagCanBeTakenAway(t *testing.T) {
	with := func(properties, command string) rehearsal.Deployment {
		return parsed(t, server(properties), runner("R", "InstanceId: !Ref Server, Command: "+command))
	}
	got := script(t, rehearsal.Options{}, with(consent, "a"), with(consent, "b"), with("", "c"))
	if create, update := got.Steps[0].Seconds, got.Steps[1].Seconds; got.err != nil || create < 40 || update > 15 || fmt.Sprint(got.ran) != "[a b]" {
		t.Fatalf("got %+v", got)
	}
	wantText(t, got.Steps[2].Resources["R"].Reason, "lacks the tag")
}

func TestANoWaitRunThatARollbackEndsIsNoFailureOfItsOwn(t *testing.T) {
	options := rehearsal.Options{Cloud: cloud.Options{Script: func(job.Job) cloud.Outcome { return cloud.Outcome{Takes: 9 * time.Minute} }}}
	got := script(t, options, parsed(t, runner("R", "Command: x, WaitMode: NoWait, InstanceId: "+serverID), runner("S", "Command: x, Triggers: [!Ref R], InstanceId: i-00000000")))
	if step := got.Steps[0]; step.Status != "ROLLBACK_COMPLETE" || len(got.ran) != 1 || step.Resources["R"].Failure != "" {
		t.Errorf("got %+v", got)
	}
}

func TestWhatADeclaredInstanceNeedsIsNoted(t *testing.T) {
	messages := other("Messages", "AWS::EC2::VPCEndpoint", "VpcId: !Ref Vpc, ServiceName: com.amazonaws.us-east-1.ssmmessages, VpcEndpointType: Interface, PrivateDnsEnabled: true")
	for _, c := range []struct{ properties, others, note string }{
		{"IamInstanceProfile: !Ref Plain", "", ""},
		{"IamInstanceProfile: !Ref Profile", "", "DependsOn: [Inline, Managed, Single]"},
		{"IamInstanceProfile: !Ref Plain, SubnetId: !Ref Private", "", "DependsOn: [PrivateLink, PrivateRoute, Nat, PublicLink, PublicRoute, Attached, Ssm]"},
		{"IamInstanceProfile: !Ref Plain, SubnetId: !Ref Isolated", messages, "DependsOn: [IsolatedLink, S3, Messages, Ssm]"},
		{"IamInstanceProfile: !Ref Plain, SubnetId: !Ref Isolated", "", "Box has no route to ssmmessages,"},
		{"IamInstanceProfile: !Ref Plain, SubnetId: !Ref Isolated", strings.Replace(messages, "true", "false", 1), "Box has no route to ssmmessages,"},
		{"IamInstanceProfile: !Ref Plain, SubnetId: !Ref Public", "", "MapPublicIpOnLaunch"},
		{"IamInstanceProfile: !Ref Plain, SubnetId: !Ref Public", other("Address", "AWS::EC2::EIP", "InstanceId: !Ref Box"), "DependsOn: [PublicLink, PublicRoute, Attached, Ssm]"},
		{
			"IamInstanceProfile: !Ref Plain, NetworkInterfaces: [{SubnetId: !Ref Public, AssociatePublicIpAddress: true, GroupSet: [!Ref Client]}]", "",
			"DependsOn: [PublicLink, PublicRoute, Attached, Ssm, ByGroup]",
		},
	} {
		got := script(t, rehearsal.Options{}, parsed(t,
			runner("R", "Command: x, InstanceId: !Ref Box"), other("Box", "AWS::EC2::Instance", consent+", "+c.properties), c.others, network))
		fails := strings.Contains(got.notes, "has no route")
		if wantText(t, got.notes, c.note); got.err != nil || got.OK() == fails || (got.notes == "") != (c.note == "") {
			t.Errorf("%s: got %+v", c.properties, got)
		}
	}
}
