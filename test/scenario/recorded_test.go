package scenario

// How the handlers take answers that real AWS has given. The recordings that
// are named here are credited in the documentation of package cloud.

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
)

// Recorded in ssm/parameter_store.json, ssm/selector_edges.json and ec2/images_controls.json.
func TestEachMistakeInAnImageIdIsToldApart(t *testing.T) {
	for imageID, says := range map[string]string{
		"/gone":       "The SSM parameter /gone, which should hold the image's id, does not exist",
		"golden:3":    "golden:3 names a version or label that the SSM parameter does not have",
		"golden:live": "golden:live names a version or label that the SSM parameter does not have",
		"golden:1:2":  "golden:1:2 is neither an AMI id nor a valid name of an SSM parameter",
		"ami-0dead":   "ImageId ami-0dead does not exist",
	} {
		t.Run(imageID, func(t *testing.T) {
			w := newWorld(t)
			w.Cloud.AddParameter(cloud.Parameter{Name: "golden", Value: cloud.ImageX86, Version: 2})
			w.Cloud.DeregisterImage("ami-0dead")
			w.fails(w.create(props{"Command": "say:no", "ImageId": imageID}), "InvalidRequest", says)
			w.succeeds(w.create(props{"Command": "say:yes", "ImageId": "/golden:2"}))
			w.hasRun("say:yes")
		})
	}
}

// Recorded in ssm/parameter_store.json.
func TestAListWithAMadeUpTokenIsTheCallersMistake(t *testing.T) {
	w := newWorld(t)
	request := w.request("LIST", props{}, nil)
	request.NextToken = "made-up"
	w.fails(w.drive(request), "InvalidRequest", "List again from the start.")
}

// In ssm/parameter_store.json, ParameterNotFound never has a message.
func TestAnErrorWithNoMessageIsShownByItsCode(t *testing.T) {
	w := newWorld(t)
	w.refuse("ssm:GetParametersByPath", cloud.Error(http.StatusBadRequest, "ParameterNotFound", ""))
	if got := w.drive(w.request("LIST", props{}, nil)).Message; !strings.HasSuffix(got, "failed: ParameterNotFound") {
		t.Errorf("got %q", got)
	}
}

// The two forms are recorded in ec2/images_controls.json and ssm/managed_execution_current.json.
func TestTheAdviceFitsTheKindOfDenial(t *testing.T) {
	const denial = "You are not authorized to perform this operation. " +
		"User: arn:aws:sts::123456789012:assumed-role/Runner/session is not authorized to perform: ec2:DescribeSubnets on resource: * "
	for why, advice := range map[string]string{
		"because no session policy allows the ec2:DescribeSubnets action": "Allow ec2:DescribeSubnets to that role",
		"with an explicit deny in an identity-based policy":               "exempt the role from the Deny",
	} {
		w := newWorld(t)
		w.refuse("ec2:DescribeSubnets", cloud.Error(http.StatusForbidden, "UnauthorizedOperation", denial+why+". Encoded authorization failure message: "+noise(800)))
		w.fails(w.create(props{"Command": "say:no"}), "AccessDenied", "The execution role Runner is not allowed ec2:DescribeSubnets.", why, advice)
	}
}

// Recorded in cloudformation/lifecycle.json.
func TestALostAnswerToCreateStackStartsNothingTwice(t *testing.T) {
	w := newWorld(t)
	w.Cloud.Hook = func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
		out, err := next()
		if call.Action == "cloudformation:CreateStack" && w.Cloud.Calls[call.Action] == 1 {
			return nil, cloud.Unavailable(call.Action)
		}
		return out, err
	}
	w.outputIs(w.succeeds(w.create(props{"Command": "say:once"})), "once")
	w.hasRun("say:once")
	if calls, stacks := w.Cloud.Calls["cloudformation:CreateStack"], len(w.Cloud.Stacks); calls != 2 || stacks != 1 {
		t.Errorf("%d calls made %d stacks, want two calls and one stack", calls, stacks)
	}
}

// No recording shows this one: IAM's API reference says that a page may end early.
func TestARolesProfileIsFoundAfterAnEmptyPage(t *testing.T) {
	w := newWorld(t)
	w.Cloud.AddProfile(cloud.Profile{Name: "profile", Role: "role"})
	w.Cloud.Hook = func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
		if in, ok := call.Input.(*iam.ListInstanceProfilesForRoleInput); ok {
			if in.Marker == nil {
				return &iam.ListInstanceProfilesForRoleOutput{IsTruncated: true, Marker: new("rest")}, nil
			}
			in.Marker = nil // the cloud has one page, which stands in for the second
		}
		return next()
	}
	w.succeeds(w.create(props{"Command": "say:hello", "Role": "role"}))
	if got := w.Cloud.Instances[0].Profile; got != "profile" {
		t.Errorf("the instance has the profile %q", got)
	}
}
