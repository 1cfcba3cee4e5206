package scenario

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
)

const (
	originalType = "AWSUtility::CloudFormation::CommandRunner"
	originalID   = "qwertyuiop"
)

var originalProps = props{"Command": "say:200", "Role": "", "LogGroup": "old"}

// originalWorld has a resource as the Java provider leaves it.
func originalWorld(t *testing.T) *world {
	w := newWorld(t)
	w.base.ResourceType = originalType
	w.Cloud.AddParameter(cloud.Parameter{Name: originalID, Value: "old output", KeyID: "alias/aws/ssm"})
	w.witness("", "", "CREATE_COMPLETE")
	w.witness("R", originalID, "CREATE_COMPLETE")
	return w
}

// witness gives the parent stack an event: its own, or that of a resource of the world's type.
func (w *world) witness(logicalID, physicalID, status string) {
	w.Cloud.Witness(cloud.UserStack{Name: "parent", ID: parentID}, cloud.StackEvent{LogicalID: logicalID, PhysicalID: physicalID, Type: w.base.ResourceType, Status: status})
}

func (w *world) deletesTheOriginal() {
	w.t.Helper()
	w.succeeds(w.delete(originalID))
	if w.Cloud.Parameter(originalID) != nil || len(w.Cloud.Leftovers()) > 0 {
		w.t.Errorf("left behind: %+v", w.Cloud.Parameters())
	}
	w.fails(w.read(originalID), "NotFound")
}

func TestTheOriginalsResources(t *testing.T) {
	t.Run("are read and deleted", func(t *testing.T) {
		w := originalWorld(t)
		w.outputIs(originalID, "old output")
		if got := w.drive(w.request("READ", with(originalProps, "Id", originalID), nil)).Model; got["Command"] != "say:200" {
			t.Errorf("this would show as drift: %v", got)
		}
		w.deletesTheOriginal()
		w.hasRun()
	})
	t.Run("are adopted without a run", func(t *testing.T) {
		w := originalWorld(t)
		w.succeeds(w.update(originalID, originalProps, with(originalProps, "LogGroup", "new", "DeleteCommand", "remove")))
		if got := w.read(originalID).Model; got["LogGroup"] != "new" || got["Output"] != "old output" {
			t.Error(got)
		}
		w.deletesTheOriginal()
		w.hasRun("remove")
		if got := *w.Cloud.Runs[0].Job.Previous; got != "old output" {
			t.Errorf("DeleteCommand got %q", got)
		}
	})
	t.Run("run a changed command", func(t *testing.T) {
		w := originalWorld(t)
		w.succeeds(w.update(originalID, originalProps, with(originalProps, "Command", "say:400")))
		w.outputIs(originalID, "400")
		w.deletesTheOriginal()
	})
	t.Run("survive a failed update", func(t *testing.T) {
		w, bad := originalWorld(t), with(originalProps, "Command", "exit:1")
		w.fails(w.update(originalID, originalProps, bad), "NotStabilized")
		w.succeeds(w.update(originalID, bad, originalProps))
		w.outputIs(originalID, "old output")
		w.hasRun("exit:1")
	})
	t.Run("are SecureStrings", func(t *testing.T) {
		w := originalWorld(t)
		w.Cloud.AddParameter(cloud.Parameter{Name: "production", Value: "someone's"})
		w.witness("Plain", "production", "CREATE_COMPLETE")
		w.fails(w.read("production"), "NotFound")
		if w.fails(w.delete("production"), "NotFound"); w.Cloud.Parameter("production") == nil {
			t.Error("a parameter of someone else's was deleted")
		}
	})
}

func TestTheOriginalsResourceIsFoundWhereverItsStackHasIt(t *testing.T) {
	for name, change := range map[string]func(*world){
		"by a request that names no stack": func(w *world) { w.base.StackID = "" },
		"after a hundred others": func(w *world) {
			for i := range 150 {
				w.witness(fmt.Sprint("A", i), fmt.Sprint("other", i), "CREATE_COMPLETE")
			}
			w.base.StackID = ""
		},
		"in the clean-up after its replacement": func(w *world) {
			w.witness("R", "k3x9", "UPDATE_COMPLETE")
			w.witness("", "", "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS")
			w.witness("R", originalID, "DELETE_IN_PROGRESS")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := originalWorld(t)
			change(w)
			w.outputIs(originalID, "old output")
			w.deletesTheOriginal()
		})
	}
}

func TestASecureStringThatNoStackHoldsIsNeverTouched(t *testing.T) {
	const name = "dbpassword"
	for how, change := range map[string]func(*world){
		"through Cloud Control":     func(w *world) { w.base.StackID = "" },
		"by an import's change set": func(*world) {},
		"by an import":              func(w *world) { w.witness("Stolen", name, "IMPORT_IN_PROGRESS") },
		"by an import that names no stack": func(w *world) {
			w.witness("Stolen", name, "IMPORT_IN_PROGRESS")
			w.base.StackID = ""
		},
		"as another type's resource": func(w *world) {
			w.Cloud.Witness(cloud.UserStack{Name: "parent", ID: parentID}, cloud.StackEvent{LogicalID: "P", PhysicalID: name, Type: "AWS::SSM::Parameter", Status: "CREATE_COMPLETE"})
			w.base.StackID = ""
		},
	} {
		t.Run(how, func(t *testing.T) {
			w := originalWorld(t)
			w.Cloud.AddParameter(cloud.Parameter{Name: name, Value: "tulip", KeyID: "alias/aws/ssm"})
			change(w)
			w.Cloud.Hook = func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
				if strings.HasPrefix(call.Action, "ssm:") && strings.Contains(asJSON(call.Input), `"`+name+`"`) {
					t.Errorf("%s was called on it", call.Action)
				}
				return next()
			}
			w.fails(w.read(name), "NotFound")
			w.fails(w.update(name, originalProps, originalProps), "NotFound")
			w.fails(w.delete(name), "NotFound")
		})
	}
}

func TestNoIdReachesAForeignParameter(t *testing.T) {
	foreign := []string{"qwertyuio", "qwertyuiopa", "Qwertyuiop", "qwertyuio1", "/app/password", "../../app/password", "a:1", "arn:aws:ssm:us-east-1:123456789012:parameter/x"}
	for typeName, ids := range map[string][]string{
		originalType:                             foreign,
		"Example::CloudFormation::CommandRunner": append(foreign, originalID),
		"AWSUtility::Tools::CommandRunner":       {originalID},
	} {
		w := originalWorld(t)
		w.base.ResourceType = typeName
		root := `"/commandrunner/` + strings.ReplaceAll(typeName, "::", "-") + "/"
		w.Cloud.Hook = func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
			if input, _ := json.Marshal(call.Input); strings.HasPrefix(call.Action, "ssm:") && (!strings.Contains(string(input), root) || strings.Contains(string(input), "..")) {
				t.Errorf("%s: %s %s", typeName, call.Action, input)
			}
			return next()
		}
		for _, id := range ids {
			w.fails(w.read(id), "NotFound")
			w.fails(w.update(id, originalProps, originalProps), "NotFound")
			w.fails(w.delete(id), "NotFound")
		}
	}
}
