package cloud_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/sim"
)

func TestAStacksLife(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	s := a.launch(nil)
	i := a.Instances[0]
	if launched := i.Launched.Sub(sim.Epoch); launched != 8100*time.Millisecond || len(i.UserData) != 1500 {
		t.Errorf("launched after %v, with a handle of %d bytes", launched, len(i.UserData))
	}
	_, err := a.cfn.CreateStack(a.ctx, stackInput(nil))
	a.expect(err, "AlreadyExistsException")
	for _, body := range [][]byte{signal("SUCCESS", "1", "a"), signal("SUCCESS", "1", "repeat"), signal("SUCCESS", "2", "b")} {
		i.Signal(i.UserData, body)
	}
	a.wait(6 * time.Second)
	if got, _ := a.describe("s"); got.StackStatus != "CREATE_IN_PROGRESS" || got.Outputs != nil {
		t.Errorf("before its end the stack is %s, with the outputs %v", got.StackStatus, got.Outputs)
	}
	a.wait(time.Second)
	if got, _ := a.describe("s"); got.StackStatus != "CREATE_COMPLETE" || *got.Outputs[0].OutputValue != `{"1":"a","2":"b"}` {
		t.Errorf("got %+v", got)
	}
	if left := a.Leftovers(); len(left) != 3 {
		t.Errorf("the leftovers are %q, want the stack, its instance and its group", left)
	}

	_, _ = a.cfn.DeleteStack(a.ctx, &cfn.DeleteStackInput{StackName: new("s")})
	began := a.Clock.Now()
	a.wait(time.Minute)
	_, err = a.describe("s")
	a.expect(err, "ValidationError: Stack with id s does not exist")
	got, _ := a.describe(s.ID)
	if took := s.Events[len(s.Events)-1].At.Sub(began); got.StackStatus != "DELETE_COMPLETE" || took != 41*time.Second || len(a.Leftovers()) > 0 {
		t.Errorf("%s after %v, leaving %q", got.StackStatus, took, a.Leftovers())
	}
	listed, _ := a.cfn.ListStacks(a.ctx, &cfn.ListStacksInput{StackStatusFilter: []types.StackStatus{"DELETE_COMPLETE"}})
	if len(listed.StackSummaries) != 1 {
		t.Errorf("listed %v", listed.StackSummaries)
	}
}

func TestWhatCreateStackRefuses(t *testing.T) {
	type input = cfn.CreateStackInput
	pad := func(size int) func(*input) {
		return func(in *input) { *in.TemplateBody += strings.Repeat(" ", size-len(*in.TemplateBody)) }
	}
	for want, change := range map[string]func(*input){
		"":                     pad(51200),
		"templateBody":         pad(51201),
		"stackName":            func(in *input) { in.StackName = new("a_b") },
		"clientRequestToken":   func(in *input) { in.ClientRequestToken = new("a/b") },
		"notificationARNs":     func(in *input) { in.NotificationARNs = make([]string, 6) },
		"Topic does not exist": func(in *input) { in.NotificationARNs = []string{"arn:aws:sns:us-east-1:123456789012:t"} },
		"empty value":          func(in *input) { in.Tags = []types.Tag{{Key: new("k"), Value: new("")}} },
		"Template format":      func(in *input) { in.TemplateBody = new("{}") },
		"AWS::S3::Bucket":      func(in *input) { in.TemplateBody = new("Resources: {B: {Type: AWS::S3::Bucket}}") },
		"in a child stack":     func(in *input) { *in = *stackInput(object{"InstanceType": "{{resolve:ssm:/x}}"}) },
	} {
		a, in := newAccount(t, cloud.Options{}), stackInput(nil)
		change(in)
		_, err := a.cfn.CreateStack(a.ctx, in)
		a.expect(err, want)
	}
}

func TestWhatALaunchRefuses(t *testing.T) {
	disk := func(name string, ebs object) object {
		return object{"BlockDeviceMappings": []any{object{"DeviceName": name, "Ebs": ebs}}}
	}
	for _, test := range []struct {
		want       string
		properties object
		options    cloud.Options
	}{
		{want: "", properties: object{"UserData": userData(16384), "IamInstanceProfile": "old"}},
		{want: "limited to 16384", properties: object{"UserData": userData(16385)}},
		{want: "extraneous key [SubnetID]", properties: object{"SubnetID": "x"}},
		{want: "extraneous key [Size]", properties: disk("/dev/xvda", object{"Size": 9})},
		{want: "smaller than snapshot", properties: disk("/dev/xvda", object{"VolumeSize": 7})},
		{want: "size or snapshotId", properties: disk("/dev/sda1", object{"Encrypted": true})},
		{want: "matching architectures", properties: object{"InstanceType": "m7g.large"}},
		{want: "Invalid value 't3.huge'", properties: object{"InstanceType": "t3.huge"}},
		{want: "not supported in your requested Availability Zone", properties: object{"SubnetId": cloud.DefaultSubnet('e')}},
		{want: "'subnet-1' does not exist", properties: object{"SubnetId": "subnet-1"}},
		{want: "'[ami-1]' does not exist", properties: object{"ImageId": "ami-1"}},
		{want: "different networks", properties: object{"SecurityGroupIds": []string{"sg-2"}}},
		{want: "may not be specified on the same request", properties: object{"NetworkInterfaces": []any{object{"DeviceIndex": 0}}}},
		{want: "Invalid IAM Instance Profile name", properties: object{"IamInstanceProfile": "fresh"}},
		{want: "perform: iam:PassRole", properties: object{"IamInstanceProfile": "old"}, options: cloud.Options{Deny: []string{"iam:PassRole"}}},
		{want: "perform: ec2:CreateTags", properties: object{"Tags": []any{object{"Key": "k", "Value": ""}}}, options: cloud.Options{Deny: []string{"ec2:CreateTags"}}},
		{want: "perform: ec2:RunInstances", options: cloud.Options{Deny: []string{"ec2:RunInstances"}}},
		{want: "sufficient t3.medium capacity", options: cloud.Options{CapacityFailures: 1}},
		{want: "sufficient t3.medium capacity", options: cloud.Options{FullZones: []string{"us-east-1a"}}},
		{want: "No default VPC", options: cloud.Options{Faults: cloud.Faults{NoDefaultVPC: true}}},
	} {
		a := newAccount(t, test.options)
		a.AddGroup(cloud.Group{ID: "sg-2", VPC: "vpc-2"})
		a.AddProfile(cloud.Profile{Name: "old"})
		a.AddProfile(cloud.Profile{Name: "fresh", UsableAt: sim.Epoch.Add(time.Minute)})
		a.launch(test.properties)
		if got := a.failure(); !strings.Contains(got, test.want) || (len(a.Instances) == 1) != (test.want == "") {
			t.Errorf("got %q and %d instances, want %q", got, len(a.Instances), test.want)
		}
	}
}

func TestHowAWaitFails(t *testing.T) {
	room := 4096 - len(signal("SUCCESS", "1", ""))
	for want, body := range map[string][]byte{
		"WaitCondition received failed message: 'why' for uniqueId: 1": signal("FAILURE", "1", ""),
		"timed out. Received 1 conditions when expecting 2":            signal("SUCCESS", "1", strings.Repeat("x", room)),
		"more than 4096 bytes":          signal("SUCCESS", "1", strings.Repeat("x", room+1)),
		"Unparsable WaitCondition data": []byte(`{"status": "SUCCESS"}`),
	} {
		a := newAccount(t, cloud.Options{})
		s := a.launch(nil)
		a.Instances[0].Signal(a.Instances[0].UserData, body)
		a.wait(5 * time.Minute)
		if got := a.failure(); !strings.Contains(got, want) || s.Status() != "CREATE_FAILED" {
			t.Errorf("%s with %q, want %q", s.Status(), got, want)
		}
	}
}

func TestS3TakesOnlyWhatWasSigned(t *testing.T) {
	a := newAccount(t, cloud.Options{Origin: "http://127.0.0.1"})
	a.launch(nil)
	i, work := a.Instances[0], a.Clock.StartWork()
	send := func(method, address, contentType string) int {
		request, reply := httptest.NewRequest(method, address, bytes.NewReader(signal("FAILURE", "1", ""))), httptest.NewRecorder()
		request.Header.Set("Content-Type", contentType)
		i.S3(work).ServeHTTP(reply, request)
		return reply.Code
	}
	for _, code := range []int{send("PUT", i.UserData, "application/json"), send("POST", i.UserData, ""), send("PUT", i.UserData+"x", "")} {
		if code != http.StatusForbidden {
			t.Errorf("got %d, want 403", code)
		}
	}
	code := send("PUT", i.UserData, "")
	work.End()
	if a.wait(time.Minute); code != http.StatusOK || !strings.Contains(a.failure(), "failed message") {
		t.Errorf("got %d and %q", code, a.failure())
	}
}

func TestASignalNeedsARoute(t *testing.T) {
	for _, test := range []struct {
		route        ec2types.Route
		public, want bool
	}{
		{cloud.LocalRoute, true, false}, {cloud.InternetRoute, false, false}, {cloud.InternetRoute, true, true},
		{cloud.NATRoute, false, true}, {cloud.EndpointRoute, false, true},
	} {
		a := newAccount(t, cloud.Options{})
		a.AddSubnet(cloud.Subnet{ID: "subnet-1", Public: test.public})
		a.SetRouteTables(cloud.DefaultVPC, cloud.RouteTable("rtb-1", "", cloud.NATRoute), cloud.RouteTable("rtb-2", "subnet-1", test.route))
		a.launch(object{"SubnetId": "subnet-1"})
		if i := a.Instances[0]; i.Signal(i.UserData, signal("SUCCESS", "1", "")) != test.want {
			t.Errorf("%+v: got the opposite", test)
		}
	}
}

func TestAnInstanceHonoursItsLastShutdown(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	a.launch(nil)
	i := a.Instances[0]
	i.ShutDownIn(time.Minute)
	i.ShutDownIn(time.Hour)
	if a.wait(59 * time.Minute); i.State != cloud.Running {
		t.Errorf("it is %s too soon", i.State)
	}
	a.wait(2 * time.Minute)
	in := &ec2.DescribeInstancesInput{InstanceIds: []string{i.ID}}
	out, err := a.ec2.DescribeInstances(a.ctx, in)
	if err != nil || i.State != cloud.Terminated || *out.Reservations[0].Instances[0].StateReason.Code != "Client.InstanceInitiatedShutdown" {
		t.Errorf("it is %s: %v", i.State, err)
	}
	a.wait(time.Hour)
	_, err = a.ec2.DescribeInstances(a.ctx, in)
	a.expect(err, "InvalidInstanceID.NotFound")
}

func TestADeletionHasThePermissionsOfWhoeverAsked(t *testing.T) {
	a := newAccount(t, cloud.Options{Deny: []string{"ec2:TerminateInstances"}})
	s := a.launch(nil)
	_, _ = a.cfn.DeleteStack(a.ctx, &cfn.DeleteStackInput{StackName: &s.ID})
	if a.wait(time.Minute); s.Status() != "DELETE_FAILED" || !strings.Contains(a.failure(), "ec2:TerminateInstances") {
		t.Errorf("%s with %q", s.Status(), a.failure())
	}
	s.Delete()
	if a.wait(time.Minute); len(a.Leftovers()) > 0 {
		t.Errorf("deleting by hand left %q", a.Leftovers())
	}
}

func TestAStatusSetByHandHolds(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	s := a.launch(nil)
	s.SetStatus("UPDATE_IN_PROGRESS", "")
	a.wait(time.Hour)
	_, err := a.cfn.DeleteStack(a.ctx, &cfn.DeleteStackInput{StackName: &s.ID})
	a.expect(err, "cannot be deleted while in status UPDATE_IN_PROGRESS")
}
