package rehearsal_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/cmd/resource/inprocess"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
)

// echo is a script whose commands return their own text, and fail if that is "fail".
func echo(j job.Job) cloud.Outcome {
	result := job.Result{Output: j.Command, Wrote: true}
	if j.Command == "fail" {
		result.ExitCode = 3
	}
	return cloud.Outcome{Takes: time.Second, Result: result}
}

func TestTheSameSeedGivesTheSameHistory(t *testing.T) {
	history := func(seed uint64) (events []rehearsal.Event) {
		simulator := newSimulator(t, rehearsal.Options{
			Cloud:   cloud.Options{Seed: seed, Vary: true, Script: echo, CapacityFailures: 1},
			OnEvent: func(e rehearsal.Event) { events = append(events, e) },
		})
		wantStatus(t, "CREATE_COMPLETE")(simulator.Deploy(parsed(t, runner("A", "Command: a"), runner("B", "Command: b"), runner("C", "Command: !GetAtt A.Output"))))
		wantStatus(t, "DELETE_COMPLETE")(simulator.Delete(), nil)
		return events
	}
	for seed := range uint64(20) {
		if diff := cmp.Diff(history(seed), history(seed)); diff != "" {
			t.Fatal(diff)
		}
	}
	if cmp.Equal(history(1), history(2)) {
		t.Error("two seeds gave the same history")
	}
}

func TestAStepReportsItsOwnOperationAndTheAttributesAtItsEnd(t *testing.T) {
	simulator := newSimulator(t, rehearsal.Options{Cloud: cloud.Options{Script: echo}})
	same := runner("Same", "Command: same")
	wantStatus(t, "CREATE_COMPLETE")(simulator.Deploy(parsed(t, same, runner("R", "Command: one"), runner("Old", "Command: old"))))
	step := wantStatus(t, "UPDATE_ROLLBACK_COMPLETE")(simulator.Deploy(parsed(t, same, runner("R", "Command: fail"), runner("Never", "Command: !GetAtt R.Output"))))
	summary := func() map[string]string {
		lines := map[string]string{}
		for name, r := range step.Resources {
			lines[name] = fmt.Sprint(r.Status, " ", r.Runs, " ", r.Attributes["Output"])
		}
		return lines
	}
	if diff := cmp.Diff(map[string]string{
		"Same": "CREATE_COMPLETE 0 same", "R": "UPDATE_FAILED 1 one", "Old": "CREATE_COMPLETE 0 old", "Never": " 0 <nil>",
	}, summary()); diff != "" {
		t.Error(diff)
	}
	step = wantStatus(t, "UPDATE_COMPLETE")(simulator.Deploy(parsed(t, same, runner("R", "Command: two, ReplaceOn: [x]"))))
	if diff := cmp.Diff(map[string]string{
		"Same": "CREATE_COMPLETE 0 same", "R": "UPDATE_COMPLETE 1 two", "Old": "DELETE_COMPLETE 0 <nil>", "Never": " 0 <nil>",
	}, summary()); diff != "" {
		t.Error(diff)
	}
}

func TestAnOutputThatCanNotBeWorkedOutRollsTheStackBack(t *testing.T) {
	simulator := newSimulator(t, rehearsal.Options{})
	step := wantStatus(t, "ROLLBACK_COMPLETE")(simulator.Deploy(parsed(t, runner("R", "Command: x"), "Outputs: {Third: {Value: !Select [2, !GetAtt R.OutputLines]}}")))
	if !strings.Contains(step.Reason, "output Third") || step.Resources["R"].Status != "CREATE_COMPLETE" {
		t.Errorf("got %+v", step)
	}
}

func TestScriptedInstancesCanFailInEveryWay(t *testing.T) {
	for want, outcome := range map[string]cloud.Outcome{
		"code 37":    {Result: job.Result{ExitCode: 37}},
		"Timeout":    {Takes: time.Hour},
		"20000":      {Failure: &job.Failure{Kind: job.OutputTooLong, Size: 20000}},
		"terminated": {Dies: true},
		"i-0":        {Silent: true},
	} {
		simulator := newSimulator(t, rehearsal.Options{Cloud: cloud.Options{Script: func(job.Job) cloud.Outcome { return outcome }}})
		step := wantStatus(t, "ROLLBACK_COMPLETE")(simulator.Deploy(parsed(t, runner("R", "Command: x"))))
		if got := step.Resources["R"].Reason; !strings.Contains(got, want) || len(simulator.Cloud.Runs) != 1 {
			t.Errorf("got %q after %d runs, want %q in it after one", got, len(simulator.Cloud.Runs), want)
		}
	}
}

func TestAKilledInvocationIsMadeAgain(t *testing.T) {
	simulator := newSimulator(t, rehearsal.Options{})
	simulator.Cloud.Hook = func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
		if call.Action == "cloudformation:CreateStack" && simulator.Cloud.Calls[call.Action] == 1 {
			return nil, call.Kill()
		}
		return next()
	}
	var contexts []string
	simulator.Around = func(request engine.Request, invoke func() (engine.Response, error)) (engine.Response, error) {
		contexts = append(contexts, string(request.CallbackContext))
		return invoke()
	}
	step := wantStatus(t, "CREATE_COMPLETE")(simulator.Deploy(parsed(t, runner("R", "Command: x"))))
	if contexts[1] != contexts[2] || step.Instances != 1 || step.AWSCalls != simulator.Cloud.CallCount() {
		t.Errorf("got %+v, with the contexts %q", step, contexts)
	}
}

func TestAnInvocationThatOverrunsFails(t *testing.T) {
	simulator := rehearsal.New(rehearsal.Options{Provider: func(ctx context.Context, host rehearsal.Host, _ []byte) []byte {
		_ = host.Clock.Sleep(ctx, 31*time.Second)
		return []byte(`{"status": "SUCCESS"}`)
	}})
	defer simulator.Close()
	_, createErr := simulator.Invoke(engine.Request{Action: "CREATE"})
	if _, readErr := simulator.Invoke(engine.Request{Action: "READ"}); createErr != nil || readErr == nil {
		t.Errorf("CREATE gave %v and READ gave %v", createErr, readErr)
	}
}

func TestTheAccountCanBeClosedAtAnyMoment(t *testing.T) {
	first, second := parsed(t, runner("A", "Command: a"), runner("B", "Command: !GetAtt A.Output"), "Outputs: {B: {Value: !Ref B}}"), parsed(t, runner("A", "Command: b"))
	moments := 0
	for at, over := time.Duration(0), false; !over; at += 350 * time.Millisecond {
		r := newSimulator(t, rehearsal.Options{Cloud: cloud.Options{Script: echo}})
		life := r.Clock.Go(func() { _, _ = r.Run(t.Context(), first, second) })
		_ = r.Clock.Sleep(t.Context(), at)
		over = life.IsSet()
		r.Close()
		for _, child := range r.Cloud.Stacks {
			if child.Status() == "CREATE_COMPLETE" && !slices.ContainsFunc(r.Cloud.Runs, func(run *cloud.Run) bool { return run.Instance.Stack == child }) {
				t.Fatalf("closed at %v, %s succeeded without a run", at, child.Name)
			}
		}
		moments++
	}
	if moments < 100 {
		t.Errorf("the life was over after %d moments", moments)
	}
}

func TestHandlersCanBeDrivenWithoutAStack(t *testing.T) {
	simulator := newSimulator(t, rehearsal.Options{Cloud: cloud.Options{Region: "us-gov-west-1"}, TypeConfiguration: engine.Model{"InstanceType": "t4g.small"}})
	created, err := simulator.Drive(engine.Request{Action: "CREATE", RequestData: engine.RequestData{
		Properties: engine.Model{"Command": "x", "Retries": "2"}, StackTags: map[string]string{"team": "data"},
	}})
	if err != nil || created.Status != engine.Success || created.Model["Retries"] != "2" {
		t.Fatalf("got %+v and %v", created, err)
	}
	if i := simulator.Cloud.Instances[0]; i.Image.ID != cloud.ImageArm || i.DiskTags["team"] != "data" || !strings.HasPrefix(i.Stack.ID, "arn:aws-us-gov:") {
		t.Errorf("launched %s with %v in %s", i.Image.ID, i.DiskTags, i.Stack.ID)
	}
	if listed, err := simulator.Invoke(engine.Request{Action: "LIST"}); err != nil || len(listed.Models) != 1 {
		t.Errorf("got %+v and %v", listed, err)
	}
	if got, _ := simulator.Invoke(engine.Request{Action: "CREATE", RequestData: engine.RequestData{Properties: engine.Model{"Command": 1}}}); got.Status != engine.Failed {
		t.Errorf("the plugin refuses a bare number, but got %+v", got)
	}
}

func TestWhatPlaceholdersDeclareExists(t *testing.T) {
	simulator := newSimulator(t, rehearsal.Options{})
	step := wantStatus(t, "CREATE_COMPLETE")(simulator.Deploy(parsed(t,
		other("Net", "AWS::EC2::VPC", "CidrBlock: 10.0.0.0/16"),
		other("Subnet", "AWS::EC2::Subnet", "VpcId: !Ref Net, AvailabilityZone: !Select [1, !GetAZs '']"),
		other("Link", "AWS::EC2::SubnetRouteTableAssociation", "SubnetId: !Ref Subnet, RouteTableId: rtb-12345678"),
		other("Group", "AWS::EC2::SecurityGroup", "VpcId: !GetAtt Net.VpcId"),
		other("Role", "AWS::IAM::Role", "Path: /team/"),
		other("Profile", "AWS::IAM::InstanceProfile", "Roles: [!Ref Role], InstanceProfileName: runner"),
		other("Key", "AWS::KMS::Key", ""),
		other("Topic", "AWS::SNS::Topic", ""),
		runner("A", "Command: x, SubnetId: !Ref Subnet, Role: !GetAtt Role.Arn, KeyId: !GetAtt Key.Arn, NotificationARNs: [!Ref Topic]"),
		runner("B", "Command: x, SubnetId: !GetAtt Subnet.SubnetId, Role: !GetAtt Profile.Arn, KeyId: !Ref Key, "+
			"SecurityGroupId: !Sub '${Group.GroupId},${Net.DefaultSecurityGroup}'"),
	)))
	for _, i := range simulator.Cloud.Instances {
		if i.Profile != "runner" || i.Subnet.Zone != "us-east-1b" || i.Subnet.VPC != step.Resources["Subnet"].Properties["VpcId"] {
			t.Errorf("launched with %q in %+v", i.Profile, i.Subnet)
		}
	}
	if len(simulator.Cloud.Notifications) == 0 {
		t.Error("the topic got nothing")
	}
	wantStatus(t, "DELETE_COMPLETE")(simulator.Delete(), nil)
	if simulator.Cloud.HasRole("runner") || len(simulator.Cloud.Leftovers()) > 0 {
		t.Errorf("the profile or %q is left", simulator.Cloud.Leftovers())
	}
}

func TestOnlyALenientRehearsalAssumesThatIDsOfRealFormExist(t *testing.T) {
	for _, test := range []struct {
		properties string
		assumed    bool
	}{
		{"SubnetId: subnet-0123456789abcdef0, SecurityGroupId: 'sg-12345678, sg-0123456789abcdef0'", true},
		{"SubnetId: !Ref Subnet, SecurityGroupId: sg-12345678", true},
		{"SubnetId: subnet-12345678, SecurityGroupId: !Ref Group", true},
		{"ImageId: ami-12345678, InstanceType: c7g.large", true},
		{"ImageId: /aws/service/canonical/ubuntu/server/24.04/stable/current/amd64/hvm/ebs-gp3/ami-id", true},
		{"KeyId: alias/app", true},
		{"KeyId: 'arn:aws:kms:us-east-1:111122223333:key/1234abcd-12ab-34cd-56ef-1234567890ab'", true},
		{"NotificationARNs: ['arn:aws:sns:us-east-1:111122223333:runs']", true},
		{"SubnetId: subnet-00000000", false},
		{"SubnetId: subnet-0abc", false},
		{"SecurityGroupId: sg-00000000000000000", false},
		{"SecurityGroupId: !Ref Group", false},
		{"ImageId: ami-00000000", false},
		{"ImageId: /golden/image", false},
		{"KeyId: 00000000-0000-0000-0000-000000000000", false},
		{"Role: undeclared", true},
		{"Role: 'arn:aws:iam::123456789012:role/team/undeclared'", true},
		{"Role: 'arn:aws:iam::111122223333:instance-profile/undeclared'", true},
		{"Role: Profile", false},
	} {
		for _, lenient := range []bool{false, true} {
			said := false
			simulator := newSimulator(t, rehearsal.Options{Lenient: lenient, OnEvent: func(e rehearsal.Event) {
				said = said || e.Kind == rehearsal.Note && strings.Contains(e.Text, "assumes")
			}})
			step, err := simulator.Deploy(parsed(t, runner("R", "Command: x, "+test.properties),
				other("Subnet", "AWS::EC2::Subnet", "VpcId: vpc-1"), other("Group", "AWS::EC2::SecurityGroup", "VpcId: vpc-2"),
				other("Profile", "AWS::IAM::InstanceProfile", "Roles: [r]")))
			if want := lenient && test.assumed; err != nil || step.OK() != want || said != want {
				t.Errorf("%s, lenient %v: got %s (%s) and %v; it was said: %v", test.properties, lenient, step.Status, step.Resources["R"].Reason, err, said)
			}
		}
	}
}

func BenchmarkScriptedLifeCycle(b *testing.B) {
	for _, count := range []int{1, 20, 200} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			resources := make([]string, count)
			for i := range resources {
				resources[i] = runner(fmt.Sprint("R", i), "Command: x")
			}
			t := parsed(b, resources...)
			for b.Loop() {
				simulator := rehearsal.New(rehearsal.Options{Provider: inprocess.Invoke})
				wantStatus(b, "CREATE_COMPLETE")(simulator.Deploy(t))
				wantStatus(b, "DELETE_COMPLETE")(simulator.Delete(), nil)
				simulator.Close()
			}
		})
	}
}
