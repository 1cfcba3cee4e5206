package cloud_test

// Each test here says what real AWS answered in the recordings that it names.
// Those are under testdata/aws in the public repository github.com/radkawar/stackd.

import (
	"maps"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	cfn "github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
)

// must returns a call's answer, and ends the test if the call failed.
func must[T any](out T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return out
	}
}

func namesOf(parameters []ssmtypes.Parameter) (names []string) {
	for _, p := range parameters {
		names = append(names, *p.Name)
	}
	return names
}

// Recorded in ssm/parameter_store.json and ssm/selector_edges.json.
func TestAVersionOrLabelMustExist(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	a.AddParameter(cloud.Parameter{Name: "/app/a", Value: "x", Version: 2})
	const syntax = "ValidationException: Invalid parameter name."
	for reference, want := range map[string]string{
		"/app/a:2":                        "",
		"/app/a:01":                       "",
		a.ARN("ssm", "parameter/app/a:1"): "",
		"/app/a:0":                        "ParameterVersionNotFound: Systems Manager could not find version 0 of /app/a.",
		"/app/a:3":                        "ParameterVersionNotFound: Systems Manager could not find version 3 of /app/a.",
		"/app/a:live":                     "ParameterVersionNotFound: Systems Manager could not find a version of /app/a that has the specified label, live.",
		"/app/a:-1":                       "the specified label, -1.",
		"/app/a:":                         syntax,
		"/app/a:1:2":                      syntax,
		"/app/b":                          "ParameterNotFound",
	} {
		_, err := a.ssm.GetParameter(a.ctx, &ssm.GetParameterInput{Name: &reference})
		a.expect(err, want)
	}

	// A rehearsal can't know the history of a parameter that it assumes, so it refuses none.
	a.AddParameter(cloud.Parameter{Name: "/app/assumed", Value: "x"})
	_, err := a.ssm.GetParameter(a.ctx, &ssm.GetParameterInput{Name: new("/app/assumed:live")})
	a.expect(err, "")
}

// Recorded in ssm/selector_edges.json.
func TestALeadingSlashIsOptionalOutsideAHierarchy(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	a.WriteParameter(cloud.Parameter{Name: "golden", Value: "x"})
	for _, name := range []string{"golden", "/golden"} {
		got := must(a.ssm.GetParameter(a.ctx, &ssm.GetParameterInput{Name: &name}))(t).Parameter
		if *got.Name != name || *got.ARN != a.ARN("ssm", "parameter/golden") {
			t.Errorf("%s reads as %s, with the ARN %s", name, *got.Name, *got.ARN)
		}
	}
}

// Recorded in ssm/parameter_store.json and ssm/selector_edges.json.
func TestABatchListsWhatIsMissingAndGoesOn(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	a.AddParameter(cloud.Parameter{Name: "/app/a", Value: "x", Version: 1})
	a.AddParameter(cloud.Parameter{Name: "/app/b", Value: "x", Version: 1})
	read := must(a.ssm.GetParameters(a.ctx, &ssm.GetParametersInput{Names: []string{"/app/z", "/app/b", "/app/a:7", "/app/a", "/app/b", "/app/z"}}))(t)
	if found := namesOf(read.Parameters); !slices.Equal(found, []string{"/app/a", "/app/b"}) || !slices.Equal(read.InvalidParameters, []string{"/app/a:7", "/app/z"}) {
		t.Errorf("found %q and missed %q, want each once and in order", found, read.InvalidParameters)
	}
	deleted := must(a.ssm.DeleteParameters(a.ctx, &ssm.DeleteParametersInput{Names: []string{"/app/a", "/app/z"}}))(t)
	if !slices.Equal(deleted.DeletedParameters, []string{"/app/a"}) || !slices.Equal(deleted.InvalidParameters, []string{"/app/z"}) {
		t.Errorf("deleted %q and missed %q", deleted.DeletedParameters, deleted.InvalidParameters)
	}
	_, err := a.ssm.DeleteParameter(a.ctx, &ssm.DeleteParameterInput{Name: new("/app/a")})
	a.expect(err, "ParameterNotFound")
}

// Recorded in ssm/parameter_store.json.
func TestAFullLastPageHasNoToken(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	for _, name := range []string{"/app/a", "/app/b", "/app/deeper/c"} {
		a.AddParameter(cloud.Parameter{Name: name, Value: "x"})
	}
	in := &ssm.GetParametersByPathInput{Path: new("/app"), MaxResults: new(int32(2))}
	if page := must(a.ssm.GetParametersByPath(a.ctx, in))(t); len(page.Parameters) != 2 || page.NextToken != nil {
		t.Errorf("got %q and the token %q", namesOf(page.Parameters), aws.ToString(page.NextToken))
	}
	in.NextToken = new("made-up")
	_, err := a.ssm.GetParametersByPath(a.ctx, in)
	a.expect(err, "InvalidNextToken: The following token is invalid: made-up.")
}

// Recorded in cloudformation/lifecycle.json.
func TestARepeatedCreateStackReturnsTheSameStack(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	create := func(token string, properties object) (*cfn.CreateStackOutput, error) {
		a.wait(time.Minute)
		in := stackInput(properties)
		in.ClientRequestToken = &token
		return a.cfn.CreateStack(a.ctx, in)
	}
	first := must(create("one", nil))(t)
	if again := must(create("one", nil))(t); *again.StackId != *first.StackId || len(a.Stacks) != 1 {
		t.Errorf("got %s and then %s, of %d stacks", *first.StackId, *again.StackId, len(a.Stacks))
	}
	_, err := create("one", object{"InstanceType": "t3.small"})
	a.expect(err, "TokenAlreadyExistsException: The client request token one has already been used for this stack.")
	_, err = create("two", nil)
	a.expect(err, "AlreadyExistsException: Stack [s] already exists")
}

// Recorded in cloudformation/lifecycle.json.
func TestAStackKeepsItsOutputsAndResourcesToTheEnd(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	s := a.launch(nil)
	i := a.Instances[0]
	i.Signal(i.UserData, signal("SUCCESS", "1", "a"))
	i.Signal(i.UserData, signal("SUCCESS", "2", "b"))
	hasOutputs := func(status string) {
		t.Helper()
		if got := must(a.describe(s.ID))(t); string(got.StackStatus) != status || len(got.Outputs) != 1 {
			t.Errorf("got %s with %d outputs, want %s with one", got.StackStatus, len(got.Outputs), status)
		}
	}
	a.wait(time.Minute)
	s.SetStatus("UPDATE_IN_PROGRESS", "User Initiated")
	hasOutputs("UPDATE_IN_PROGRESS")
	s.Delete()
	hasOutputs("DELETE_IN_PROGRESS")
	a.wait(time.Minute)
	hasOutputs("DELETE_COMPLETE")

	resources := must(a.cfn.DescribeStackResources(a.ctx, &cfn.DescribeStackResourcesInput{StackName: &s.ID}))(t).StackResources
	if len(resources) != 4 {
		t.Fatalf("the deleted stack has %d resources, want all four", len(resources))
	}
	for _, r := range resources {
		if r.ResourceStatus != "DELETE_COMPLETE" || r.PhysicalResourceId == nil {
			t.Errorf("%s is %s, with the id %q", *r.LogicalResourceId, r.ResourceStatus, aws.ToString(r.PhysicalResourceId))
		}
	}
}

// Recorded in cloudformation/lifecycle.json, of a queue.
func TestARefusedResourceHasNoIDAndItsDependantsAreNotListed(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	s := a.launch(object{"SubnetId": "subnet-1"})
	wording := regexp.MustCompile(`^Resource handler returned message: "The subnet ID 'subnet-1' does not exist ` +
		`\(Service: Ec2, Status Code: 400, Request ID: \S+\) \(SDK Attempt Count: 1\)" \(RequestToken: \S+, HandlerErrorCode: \w+\)$`)
	if got := a.failure(); !wording.MatchString(got) {
		t.Errorf("the reason is %q", got)
	}
	s.Delete()
	a.wait(time.Minute)
	hasID := map[string]bool{}
	for _, r := range must(a.cfn.DescribeStackResources(a.ctx, &cfn.DescribeStackResourcesInput{StackName: &s.ID}))(t).StackResources {
		hasID[*r.LogicalResourceId] = r.PhysicalResourceId != nil
	}
	if want := map[string]bool{"Group": true, "Handle": true, "Instance": false}; !maps.Equal(hasID, want) {
		t.Errorf("which resources have an id: got %v, want %v", hasID, want)
	}
}

// Recorded in ssm/managed_execution_timeouts_current.json, as it cleans up.
func TestHowAMissingSubnetGroupOrProfileIsReported(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	_, err := a.ec2.DescribeSubnets(a.ctx, &ec2.DescribeSubnetsInput{SubnetIds: []string{"subnet-0123456789abcdef0"}})
	a.expect(err, "InvalidSubnetID.NotFound: The subnet ID 'subnet-0123456789abcdef0' does not exist")
	_, err = a.ec2.DescribeSecurityGroups(a.ctx, &ec2.DescribeSecurityGroupsInput{GroupIds: []string{"sg-0123456789abcdef0"}})
	a.expect(err, "InvalidGroup.NotFound: The security group 'sg-0123456789abcdef0' does not exist")
	_, err = iam.NewFromConfig(a.config).GetInstanceProfile(a.ctx, &iam.GetInstanceProfileInput{InstanceProfileName: new("gone")})
	a.expect(err, "StatusCode: 404")
	a.expect(err, "NoSuchEntity: Instance Profile gone cannot be found.")
}

// Recorded in ssm/managed_execution_timeouts_current.json, as it cleans up.
func TestATerminatedInstanceHasAReasonAndNoNetwork(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	a.launch(nil)
	a.Instances[0].Terminate()
	a.wait(time.Minute)
	got := must(a.ec2.DescribeInstances(a.ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{a.Instances[0].ID}}))(t).Reservations[0].Instances[0]
	if why := got.StateReason; got.State.Name != "terminated" || *why.Code != "Client.UserInitiatedShutdown" || *why.Message != *why.Code+": User initiated shutdown" {
		t.Errorf("it is %s, for the reason %s (%s)", got.State.Name, *why.Code, *why.Message)
	}
	if got.SubnetId != nil || got.VpcId != nil || got.PublicIpAddress != nil {
		t.Errorf("it still has a network: %+v", got)
	}
}

// Recorded in ec2/instance_status_id_boundaries.json, mostly of DescribeInstanceStatus.
func TestAnInstanceIDIsUnknownOrMalformed(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	for id, want := range map[string]string{
		"i-7":                 "InvalidInstanceID.NotFound: The instance ID 'i-7' does not exist",
		"i-DEADBEEF":          "InvalidInstanceID.NotFound",
		"i-00000000000000002": "InvalidInstanceID.NotFound",
		"i-":                  `InvalidInstanceID.Malformed: Invalid id: "i-"`,
		"i-123456789":         "InvalidInstanceID.Malformed",
		"i-0123456789abcdef":  "InvalidInstanceID.Malformed",
	} {
		_, err := a.ec2.DescribeInstances(a.ctx, &ec2.DescribeInstancesInput{InstanceIds: []string{id}})
		a.expect(err, want)
	}
}

// Recorded in ec2/instance_type_inputs.json.
func TestOneUnknownInstanceTypeFailsTheCall(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	in := &ec2.DescribeInstanceTypesInput{InstanceTypes: []ec2types.InstanceType{"t8i.nano"}}
	got := must(a.ec2.DescribeInstanceTypes(a.ctx, in))(t).InstanceTypes[0]
	if got.Hypervisor != "nitro" || !slices.Equal(got.ProcessorInfo.SupportedArchitectures, []ec2types.ArchitectureType{"x86_64"}) {
		t.Errorf("t8i.nano is %s on %s", got.ProcessorInfo.SupportedArchitectures, got.Hypervisor)
	}
	in.InstanceTypes = append(in.InstanceTypes, "no.such")
	_, err := a.ec2.DescribeInstanceTypes(a.ctx, in)
	a.expect(err, "InvalidInstanceType: The following supplied instance types do not exist: [no.such]")
}

// Recorded in ec2/images_controls.json.
func TestADeregisteredImageIsAnEmptyList(t *testing.T) {
	a := newAccount(t, cloud.Options{})
	a.DeregisterImage(cloud.ImageX86)
	if got := must(a.ec2.DescribeImages(a.ctx, &ec2.DescribeImagesInput{ImageIds: []string{cloud.ImageX86}}))(t); len(got.Images) > 0 {
		t.Errorf("got %+v", got.Images)
	}
}
