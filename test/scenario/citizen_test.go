package scenario

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/output"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
)

func declared(model props) props {
	model = maps.Clone(model)
	for _, attribute := range append(output.ValueNames(), "Id", "Output", "OutputLines", "ExitCode", "StackName") {
		delete(model, attribute)
	}
	return model
}

func TestReadShowsNoDrift(t *testing.T) {
	empty := props{"Command": "say:x", "Environment": map[string]any{}, "Secrets": map[string]any{}}
	for _, name := range strings.Fields("Role LogGroup SubnetId SecurityGroupId KeyId Timeout InstanceType DisableTerminateInstancesCheck UpdateCommand DeleteCommand WaitMode ImageId") {
		empty[name] = ""
	}
	for _, name := range strings.Fields("Triggers ReplaceOn SuccessExitCodes NotificationARNs Tags") {
		empty[name] = []any{}
	}
	for name, p := range map[string]props{
		"least": {"Command": "say:x\r\n"},
		"empty": empty,
		"full": {
			"Command": "say:x", "UpdateCommand": "patch", "DeleteCommand": "remove", "Role": "role", "LogGroup": "group", "SubnetId": cloud.DefaultSubnet('a'),
			"SecurityGroupId": " sg-0a", "KeyId": "alias/key", "Timeout": "043200", "InstanceType": "t3.small", "DisableTerminateInstancesCheck": "TRUE",
			"Triggers": []any{"", "b", "a"}, "ReplaceOn": []any{"r"}, "Environment": map[string]any{"A": "", "B": "{{ é }}\n"}, "Secrets": map[string]any{"C": "/c"},
			"SuccessExitCodes": []any{"00", "*"}, "Retries": "0", "WaitMode": "FullWait", "KeepOnFailure": "false", "ImageId": cloud.ImageX86, "VolumeSize": "16384",
			"AssociatePublicIpAddress": "false", "NotificationARNs": []any{"arn:aws:sns:us-east-1:123456789012:t"}, "Tags": tags("z", "", "a", "1", "aws:x", "y"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.base.StackTags = map[string]string{"from": "stack"}
			w.Cloud.AddProfile(cloud.Profile{Name: "profile", Role: "role"})
			w.Cloud.AddGroup(cloud.Group{ID: "sg-0a"})
			w.Cloud.AddKey("alias/key")
			w.Cloud.AddTopic(w.Cloud.ARN("sns", "t"))
			created := w.create(p)
			read := w.read(w.succeeds(created))
			if diff := cmp.Diff(p, declared(read.Model)) + cmp.Diff(created.Model, read.Model); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestCloudControlThenImport(t *testing.T) {
	w := newWorld(t)
	w.base = engine.Request{}
	id := w.succeeds(w.create(props{"Command": "say:one", "DeleteCommand": "exit:1"}))
	// Cloud Control patches what READ returned, attributes and all.
	current := w.read(id).Model
	w.succeeds(w.update(id, current, with(current, "Command", "say:two")))
	w.outputIs(id, "two")
	refusal := w.delete(id)
	if w.fails(refusal, "NotStabilized", "aws s3 rm"); strings.Contains(refusal.Message, "retain") {
		t.Errorf("there is no stack to retain it from: %s", refusal.Message)
	}

	w.base.StackID, w.base.LogicalID = parentID, "Imported"
	imported := declared(w.read(id).Model)
	w.succeeds(w.update(id, imported, with(imported, "DeleteCommand", "remove")))
	w.deletesCleanly(id)
	w.hasRun("say:one", "say:two", "exit:1", "remove")
	if first, last := w.Cloud.Runs[0].Job.StackID, w.Cloud.Runs[3].Job.StackID; first != "" || last != parentID {
		t.Errorf("the commands saw the stacks %q and %q", first, last)
	}
}

func TestListPagesThroughEmptyPages(t *testing.T) {
	w := newWorldIn(t, cloud.Options{EmptyPages: true})
	list := func() (ids []string, emptyPages int) {
		for request := w.request("LIST", nil, nil); ; {
			page := w.drive(request)
			if w.succeeds(page); page.Models == nil {
				t.Fatal("a page has no list")
			}
			for _, model := range page.Models {
				ids = append(ids, idOf(model))
			}
			if len(page.Models) == 0 {
				emptyPages++
			}
			if request.NextToken = page.NextToken; page.NextToken == "" {
				return slices.Sorted(slices.Values(ids)), emptyPages
			}
		}
	}
	if ids, _ := list(); len(ids) != 0 {
		t.Error(ids)
	}
	want := []string{w.succeeds(w.create(props{"Command": "noise:16384"}))}
	for range 520 {
		want = append(want, w.succeeds(w.create(props{"DeleteCommand": "remove"})))
	}
	slices.Sort(want)
	if got, emptyPages := list(); !slices.Equal(got, want) || emptyPages == 0 {
		t.Errorf("listed %d of %d, with %d empty pages", len(got), len(want), emptyPages)
	}
	request := w.request("LIST", nil, nil)
	request.NextToken = "made up"
	w.fails(w.drive(request), "InvalidRequest", "token")
}
