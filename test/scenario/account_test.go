package scenario

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

func tags(pairs ...string) (list []any) {
	for pair := range slices.Chunk(pairs, 2) {
		list = append(list, map[string]any{"Key": pair[0], "Value": pair[1]})
	}
	return list
}

func TestTagsAreMergedAndGoWhereAWSTakesThem(t *testing.T) {
	const odd = `it's "$(x)" ${Y} Malmö 🙂`
	w := newWorld(t)
	w.base.StackTags = map[string]string{"team": "stack", "stage": "stack", "aws:x": "y"}
	w.base.TypeConfiguration = props{"Tags": tags("owner", "config", "team", "config")}
	one := props{"Command": "say:x", "Tags": tags("stage", "own", "empty", "", "odd", odd, "dynamic", "{{resolve:ssm:x}}", "AWS:z", "z")}
	id := w.succeeds(w.create(one))

	plain := map[string]string{"owner": "config", "team": "stack", "stage": "own"}
	plus := func(pairs ...string) map[string]string {
		all := maps.Clone(plain)
		for pair := range slices.Chunk(pairs, 2) {
			all[pair[0]] = pair[1]
		}
		return all
	}
	users := func(all map[string]string) map[string]string {
		all = maps.Clone(all)
		maps.DeleteFunc(all, func(key, _ string) bool {
			return key == "Name" || strings.HasPrefix(key, "commandrunner:") || strings.HasPrefix(key, "aws:cloudformation:")
		})
		return all
	}
	machine := w.Cloud.Instances[0]
	group, _ := w.Cloud.Group(machine.Groups[0])
	for name, c := range map[string][2]map[string]string{
		"stack":    {plain, machine.Stack.Tags},
		"instance": {plus("empty", "", "odd", odd), machine.Tags},
		"disk":     {plus("empty", "", "odd", odd), machine.DiskTags},
		"group":    {plus("empty", "", "odd", odd), group.Tags},
	} {
		if diff := cmp.Diff(c[0], users(c[1])); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}

	w.base.StackTags = map[string]string{"team": "new"}
	w.succeeds(w.update(id, one, props{"Command": "say:x"}))
	w.hasRun("say:x")
}

func TestARunSaysWhoseItIs(t *testing.T) {
	w := newWorld(t)
	id := w.succeeds(w.create(props{"Command": "say:x", "DeleteCommand": "remove"}))
	w.deletesCleanly(id)
	for i, action := range []spec.Action{spec.Create, spec.Delete} {
		machine := w.Cloud.Instances[i]
		if got, _ := runner.ParseLabel(machine.Stack.Description); got != (runner.Label{ID: id, Action: action, StackID: parentID, LogicalID: "R"}) {
			t.Errorf("%+v, from %q", got, machine.Stack.Description)
		}
		for _, tags := range []map[string]string{machine.Tags, machine.Stack.Tags} {
			if tags["commandrunner:stack"] != "parent" || tags["commandrunner:resource"] != "R" || tags["commandrunner:action"] != string(action) {
				t.Error(tags)
			}
		}
	}
}

// EC2 allows fifty tags, and counts the stack's and the instance's own together.
func TestOurTagsTakeOnlyTheRoomThatIsLeft(t *testing.T) {
	for count := 44; count <= 50; count++ {
		w := newWorld(t)
		var pairs []string
		for i := range count {
			pairs = append(pairs, strings.Repeat("k", i+1), strings.Repeat("v", 256))
		}
		id := w.succeeds(w.create(props{"Command": "say:x", "Tags": tags(pairs...)}))
		if got, want := len(w.Cloud.Instances[0].DiskTags), min(count+5, 50); got != want {
			t.Errorf("with %d tags of the user's, the disk has %d, want %d", count, got, want)
		}
		w.deletesCleanly(id)
	}
}

func TestAGroupWorksInAVPCThatItIsAssociatedWith(t *testing.T) {
	w := newWorld(t)
	w.Cloud.AddSubnet(cloud.Subnet{ID: "subnet-0a", VPC: "vpc-0a", Public: true})
	w.Cloud.AddGroup(cloud.Group{ID: "sg-0b", VPC: "vpc-0b", Associated: []string{"vpc-0a"}})
	w.Cloud.AddGroup(cloud.Group{ID: "sg-0c", VPC: "vpc-0b", Associated: []string{"vpc-0c"}})
	w.succeeds(w.create(props{"Command": "say:x", "SubnetId": "subnet-0a", "SecurityGroupId": "sg-0b"}))
	w.fails(w.create(props{"Command": "say:y", "SubnetId": "subnet-0a", "SecurityGroupId": "sg-0c"}), "InvalidRequest", "sg-0c", "another VPC")
	w.hasRun("say:x")
}

func TestTheInstanceIsAsDeclared(t *testing.T) {
	w := newWorld(t)
	w.Cloud.AddSubnet(cloud.Subnet{ID: "subnet-0a", VPC: "vpc-0a", Public: true})
	w.Cloud.AddGroup(cloud.Group{ID: "sg-0a", VPC: "vpc-0a"})
	w.Cloud.AddGroup(cloud.Group{ID: "sg-0b", VPC: "vpc-0a"})
	w.Cloud.AddImage(cloud.Image{ID: "ami-0a", Architecture: "arm64", RootDevice: "/dev/sda1", Size: 30})
	w.Cloud.AddParameter(cloud.Parameter{Name: "/golden", Value: "ami-0a"})
	w.Cloud.AddProfile(cloud.Profile{Name: "profile", Role: "role"})
	w.Cloud.AddKey("alias/records")
	id := w.succeeds(w.create(props{
		"Command": "say:x", "SubnetId": "subnet-0a", "SecurityGroupId": "sg-0a, sg-0b", "InstanceType": "t4g.small", "ImageId": "/golden",
		"VolumeSize": "030", "AssociatePublicIpAddress": "false", "KeyId": "alias/records", "Role": "role", "LogGroup": "mine",
	}))
	got := w.Cloud.Instances[0]
	if got.Subnet.ID != "subnet-0a" || !slices.Equal(got.Groups, []string{"sg-0a", "sg-0b"}) || got.Image.ID != "ami-0a" ||
		got.DiskSize != 30 || !got.Encrypted || got.Public || got.Profile != "profile" {
		t.Errorf("%+v", got)
	}
	if job := w.Cloud.Runs[0].Job; job.LogGroup != "mine" || job.LogStream != id+"/create" {
		t.Errorf("%+v", job)
	}
	contains(t, w.bucket().Object(records+id).KeyID, "records")
	if w.wait(time.Minute); len(w.Cloud.Leftovers()) != 1 {
		t.Errorf("only the record should be left: %q", w.Cloud.Leftovers())
	}
	w.deletesCleanly(id)
}

func TestEveryWayToNameARole(t *testing.T) {
	for _, role := range []string{"profile", "role", "arn:aws:iam::123456789012:instance-profile/a/profile", "arn:aws:iam::123456789012:role/role"} {
		w := newWorld(t)
		w.Cloud.AddProfile(cloud.Profile{Name: "profile", Role: "role", Path: "/a/"})
		w.succeeds(w.create(props{"Command": "say:x", "Role": role}))
		if got := w.Cloud.Instances[0].Profile; got != "profile" {
			t.Errorf("%s gave %q", role, got)
		}
	}
}

func TestOtherPartitions(t *testing.T) {
	for region, partition := range map[string]string{"cn-north-1": "aws-cn", "us-gov-west-1": "aws-us-gov"} {
		w := newWorldIn(t, cloud.Options{Region: region})
		w.Cloud.AddProfile(cloud.Profile{Name: "profile", Role: "role"})
		p := props{"Command": "say:x", "DeleteCommand": "remove", "Role": w.Cloud.ARN("iam", "role/role"), "Secrets": map[string]any{"A": w.Cloud.ARN("ssm", "parameter/a")}}
		w.deletesCleanly(w.succeeds(w.create(p), "--region "+region))
		w.Cloud.Deny = []string{"ec2:TerminateInstances"}
		w.fails(w.create(p), "InvalidRequest", "arn:"+partition+":iam::")
	}
}

func TestDeleteRunsWithTheDefaultsOfTheLastDeployment(t *testing.T) {
	w := newWorld(t)
	w.Cloud.AddSubnet(cloud.Subnet{ID: "subnet-0a"})
	w.base.TypeConfiguration = props{"SubnetId": "subnet-0a", "InstanceType": "t4g.small"}
	id := w.succeeds(w.create(props{"Command": "say:x", "DeleteCommand": "remove", "InstanceType": ""}))
	if got := w.read(id).Model; got["SubnetId"] != nil || got["InstanceType"] != "" {
		t.Errorf("a default would show as drift: %v", got)
	}
	w.base.TypeConfiguration = nil
	w.deletesCleanly(id)
	for _, machine := range w.Cloud.Instances {
		if machine.Subnet.ID != "subnet-0a" || machine.Type != "t4g.small" {
			t.Errorf("%+v", machine)
		}
	}
}

func TestAllowedRoles(t *testing.T) {
	w := newWorld(t)
	w.Cloud.AddProfile(cloud.Profile{Name: "allowed", Role: "allowed-role"})
	w.Cloud.AddProfile(cloud.Profile{Name: "admin", Role: "admin-role"})
	w.base.TypeConfiguration = props{"AllowedRoles": []any{w.Cloud.ARN("iam", "instance-profile/allowed"), "admin-role"}}
	good := props{"Command": "say:x", "Role": "allowed-role"}
	id := w.succeeds(w.create(good))
	for _, role := range []string{"admin", "admin-role", w.Cloud.ARN("iam", "instance-profile/allowed/admin")} {
		w.fails(w.create(with(good, "Role", role)), "InvalidRequest", "AllowedRoles")
		w.fails(w.create(props{"DeleteCommand": "remove", "Role": role}), "InvalidRequest", "AllowedRoles")
		w.fails(w.update(id, good, with(good, "Role", role)), "InvalidRequest", "AllowedRoles")
	}
	w.succeeds(w.update(id, good, with(good, "DeleteCommand", "remove")))

	w.base.TypeConfiguration = props{"AllowedRoles": []any{}}
	w.fails(w.create(good), "InvalidRequest", "AllowedRoles")
	w.base.TypeConfiguration = props{"AllowedRoles": "allowed"}
	w.fails(w.create(good), "InvalidRequest", "type configuration can't be read")

	w.base.TypeConfiguration = props{"AllowedRoles": []any{}}
	w.deletesCleanly(id)
	w.hasRun("say:x", "remove")
}
