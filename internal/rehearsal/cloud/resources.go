package cloud

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/template"
)

// The resource types of a child stack.
const (
	groupType         = "AWS::EC2::SecurityGroup"
	instanceType      = "AWS::EC2::Instance"
	handleType        = "AWS::CloudFormation::WaitConditionHandle"
	waitConditionType = "AWS::CloudFormation::WaitCondition"
)

var childAttributes = map[string]map[string]template.Kind{
	groupType: {"GroupId": template.String}, instanceType: {}, handleType: {}, waitConditionType: {"Data": template.String},
}

// What a child stack's resources need of the caller. Tags add ec2:CreateTags, and a profile iam:PassRole.
var (
	toCreateGroup    = []string{"ec2:CreateSecurityGroup", "ec2:DescribeSecurityGroups"}
	toDeleteGroup    = []string{"ec2:DeleteSecurityGroup", "ec2:DescribeSecurityGroups", "ec2:DescribeInstances"}
	toCreateInstance = []string{"ec2:RunInstances", "ec2:DescribeInstances", "ec2:DescribeSubnets", "ec2:DescribeVpcs", "ec2:DescribeSecurityGroups"}
	toDeleteInstance = []string{"ec2:TerminateInstances", "ec2:DescribeInstances"}
)

// A shape lists the properties that the cloud knows of an object, or of each object in a list.
// A nil shape is a string or a list of strings.
type shape map[string]shape

var (
	tagShape      = shape{"Key": nil, "Value": nil}
	groupShape    = shape{"GroupDescription": nil, "VpcId": nil, "Tags": tagShape}
	instanceShape = shape{
		"ImageId": nil, "InstanceType": nil, "IamInstanceProfile": nil, "SubnetId": nil, "SecurityGroupIds": nil,
		"InstanceInitiatedShutdownBehavior": nil, "PropagateTagsToVolumeOnCreation": nil, "UserData": nil, "Tags": tagShape,
		"NetworkInterfaces":   {"DeviceIndex": nil, "SubnetId": nil, "GroupSet": nil, "AssociatePublicIpAddress": nil},
		"BlockDeviceMappings": {"DeviceName": nil, "Ebs": {"Encrypted": nil, "DeleteOnTermination": nil, "VolumeSize": nil, "VolumeType": nil}},
		"MetadataOptions":     {"HttpTokens": nil, "HttpEndpoint": nil, "HttpPutResponseHopLimit": nil},
	}
	waitConditionShape = shape{"Handle": nil, "Count": nil, "Timeout": nil}
)

func (s shape) check(value template.Value) error {
	for _, item := range value.Items {
		if err := s.check(item); err != nil {
			return err
		}
	}
	for _, field := range value.Fields {
		inner, known := s[field.Name]
		if !known {
			return reason(fmt.Sprintf("Properties validation failed: extraneous key [%s] is not permitted", field.Name))
		}
		if err := inner.check(field.Value); err != nil {
			return err
		}
	}
	return nil
}

type step = func(context.Context, *engine.Resource) error

func (s *Stack) resourceType(name string) *engine.Type {
	inEC2 := func(do step) step {
		return func(ctx context.Context, r *engine.Resource) error { return asReason(do(ctx, r)) }
	}
	switch name {
	case groupType:
		return &engine.Type{Validate: groupShape.check, Create: inEC2(s.createGroup), Delete: inEC2(s.deleteGroup)}
	case instanceType:
		return &engine.Type{Validate: instanceShape.check, Create: inEC2(s.createInstance), Delete: inEC2(s.deleteInstance)}
	case handleType:
		return &engine.Type{Validate: shape{}.check, Create: s.createHandle}
	default:
		return &engine.Type{Validate: waitConditionShape.check, Create: s.createWaitCondition}
	}
}

// tagsOf returns a resource's own tags, and those with the stack's beneath them.
func (s *Stack) tagsOf(r *engine.Resource) (own, all map[string]string, err error) {
	var tags []tag
	for _, item := range r.Properties.Get("Tags").Items {
		tags = append(tags, tag{item.Get("Key").Text, item.Get("Value").Text})
	}
	if all, err = ec2Tags.merge(s.Tags, tags); err != nil || len(all) == 0 {
		return nil, nil, err
	}
	own = maps.Clone(all)
	maps.DeleteFunc(own, func(key, _ string) bool { return !slices.ContainsFunc(tags, func(t tag) bool { return t.Key == key }) })
	return own, all, s.need("ec2:CreateTags")
}

var groupDescription = regexp.MustCompile(`^[a-zA-Z0-9. _:/()#,@\[\]+=&;{}!$*-]+$`)

func (s *Stack) createGroup(ctx context.Context, r *engine.Resource) error {
	c, vpc := s.cloud, r.Properties.Get("VpcId").Text
	_, tags, err := s.tagsOf(r)
	if err := cmp.Or(s.need(toCreateGroup...), err); err != nil {
		return err
	}
	if text := r.Properties.Get("GroupDescription").Text; !groupDescription.MatchString(text) || len(text) > 255 {
		return refuse("InvalidParameterValue", "Invalid security group description. Valid descriptions are strings less than 256 characters from the following set: a-zA-Z0-9. _-:/()#,@[]+=&;{}!$*")
	}
	if vpc == "" && c.Faults.NoDefaultVPC {
		return refuse("VPCIdNotSpecified", "No default VPC for this user")
	}
	if vpc != "" && !c.hasVPC(vpc) {
		return refuse("InvalidVpcID.NotFound", "The vpc ID '%s' does not exist", vpc)
	}
	s.identify(r, c.newID("sg"))
	c.AddGroup(Group{ID: r.PhysicalID, VPC: vpc, Tags: tags, temporary: true})
	r.Attributes = map[string]template.Value{"GroupId": template.Text(r.PhysicalID)}
	return c.Clock.Sleep(ctx, c.vary(groupCreateTime))
}

// hasVPC knows a VPC by its subnets.
func (c *Cloud) hasVPC(id string) bool {
	for _, subnet := range c.subnets {
		if subnet.VPC == id {
			return true
		}
	}
	return false
}

func (s *Stack) deleteGroup(ctx context.Context, r *engine.Resource) error {
	c := s.cloud
	if err := cmp.Or(s.need(toDeleteGroup...), c.Clock.Sleep(ctx, c.vary(groupDeleteTime))); err != nil {
		return err
	}
	if c.Faults.StuckDelete {
		return refuse("DependencyViolation", "resource %s has a dependent object", r.PhysicalID)
	}
	delete(c.groups, r.PhysicalID)
	return nil
}

func (s *Stack) createInstance(ctx context.Context, r *engine.Resource) error {
	c := s.cloud
	i, err := s.newInstance(r)
	if err != nil {
		return err
	}
	running := c.launch(i)
	s.identify(r, i.ID)
	if err := c.Clock.Sleep(ctx, running); err != nil {
		return err
	}
	if i.State != Running {
		return reason(fmt.Sprintf("Instance %s failed to stabilize. Current state: %s. Reason: %s", i.ID, i.State, i.stateReason))
	}
	return nil
}

func (s *Stack) deleteInstance(ctx context.Context, r *engine.Resource) error {
	i := s.cloud.instances[r.PhysicalID]
	if err := s.need(toDeleteInstance...); err != nil {
		return err
	}
	ownGroup := slices.ContainsFunc(i.Groups, func(id string) bool { return s.cloud.groups[id].temporary })
	if s.cloud.Faults.StuckDelete && !ownGroup {
		return refuse("OperationNotPermitted", "The instance '%s' may not be terminated. Modify its 'disableApiTermination' instance attribute and try again.", i.ID)
	}
	i.Terminate()
	return i.terminated.Wait(ctx)
}

func isTrue(value template.Value) bool { return strings.EqualFold(value.Text, "true") }
