package cloud

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/template"
)

const maxUserData = 16384

// newInstance reads an AWS::EC2::Instance, and refuses what RunInstances would.
func (s *Stack) newInstance(r *engine.Resource) (*Instance, error) {
	properties := r.Properties
	i := &Instance{
		Stack: s, Type: cmp.Or(properties.Get("InstanceType").Text, "m1.small"), Profile: properties.Get("IamInstanceProfile").Text,
		IMDSv2:               properties.Get("MetadataOptions").Get("HttpTokens").Text == "required",
		TerminatesOnShutdown: properties.Get("InstanceInitiatedShutdownBehavior").Text == "terminate",
		cloud:                s.cloud,
	}
	own, all, err := s.tagsOf(r)
	if i.Tags = all; isTrue(properties.Get("PropagateTagsToVolumeOnCreation")) {
		i.DiskTags = own // a stack's tags don't reach a disk
	}
	if err := cmp.Or(s.need(toCreateInstance...), err); err != nil {
		return nil, err
	}
	for _, read := range []func(template.Value) error{i.readUserData, i.readImage, i.readDisks, i.readNetwork} {
		if err := read(properties); err != nil {
			return nil, err
		}
	}
	if err := i.checkProfile(); err != nil {
		return nil, err
	}
	if err := i.checkAccountLimits(); err != nil {
		return nil, err
	}
	return i, i.checkCapacity()
}

func (i *Instance) readUserData(properties template.Value) error {
	data, err := base64.StdEncoding.DecodeString(properties.Get("UserData").Text)
	if err != nil {
		return refuse("InvalidUserData.Malformed", "Invalid BASE64 encoding of user data.")
	}
	if len(data) > maxUserData {
		return refuse("InvalidParameterValue", "User data is limited to %d bytes", maxUserData)
	}
	i.UserData = string(data)
	return nil
}

func (i *Instance) readImage(properties template.Value) (err error) {
	if i.Image, err = i.cloud.findImage(properties.Get("ImageId").Text); err != nil {
		return err
	}
	switch architecture := Architecture(i.Type); architecture {
	case "":
		return refuse("InvalidParameterValue", "Invalid value '%s' for InstanceType.", i.Type)
	case i.Image.Architecture:
		return nil
	default:
		return refuse("InvalidParameterValue", "The architecture '%s' of the specified instance type does not match the architecture '%s' of the specified AMI. "+
			"Specify an instance type and an AMI that have matching architectures, and try again.", architecture, i.Image.Architecture)
	}
}

func (i *Instance) readDisks(properties template.Value) error {
	i.DiskSize = i.Image.Size
	for _, mapping := range properties.Get("BlockDeviceMappings").Items {
		ebs := mapping.Get("Ebs")
		size, err := strconv.Atoi(ebs.Get("VolumeSize").Text)
		switch sized := err == nil; {
		case mapping.Get("DeviceName").Text != i.Image.RootDevice && sized:
			continue
		case mapping.Get("DeviceName").Text != i.Image.RootDevice:
			return refuse("MissingParameter", "The request must contain the parameter size or snapshotId")
		case sized && size < i.Image.Size:
			return refuse("InvalidBlockDeviceMapping", "Volume of size %dGB is smaller than snapshot 'snap-0a12023000000d15c', expect size >= %dGB", size, i.Image.Size)
		}
		i.DiskSize, i.Encrypted = max(size, i.Image.Size), isTrue(ebs.Get("Encrypted"))
	}
	return nil
}

func (i *Instance) readNetwork(properties template.Value) (err error) {
	subnet, groups, public := properties.Get("SubnetId"), properties.Get("SecurityGroupIds"), template.Value{}
	if interfaces := properties.Get("NetworkInterfaces").Items; len(interfaces) > 0 {
		if subnet.Kind != template.None || groups.Kind != template.None {
			return refuse("InvalidParameterCombination", "Network interfaces and an instance-level subnet ID or security groups may not be specified on the same request")
		}
		if len(interfaces) > 1 || interfaces[0].Get("DeviceIndex").Text != "0" {
			return unsupported("network interfaces other than one with DeviceIndex 0")
		}
		subnet, groups, public = interfaces[0].Get("SubnetId"), interfaces[0].Get("GroupSet"), interfaces[0].Get("AssociatePublicIpAddress")
	}
	if i.Subnet, err = i.cloud.findSubnet(cmp.Or(subnet.Text, DefaultSubnet('a'))); err != nil {
		if subnet.Text == "" {
			return refuse("VPCIdNotSpecified", "No default VPC for this user. GroupName is only supported for EC2-Classic and default VPC.")
		}
		return err
	}
	i.Public = isTrue(public) || public.Kind == template.None && i.Subnet.Public
	return i.join(groups.Items)
}

func (i *Instance) join(groups []template.Value) error {
	if len(groups) > 5 {
		return refuse("SecurityGroupsPerInterfaceLimitExceeded", "The maximum number of security groups per interface has been reached.")
	}
	for _, id := range groups {
		group, err := i.cloud.findGroup(id.Text)
		if err != nil {
			return err
		}
		if group.VPC != i.Subnet.VPC && !slices.Contains(group.Associated, i.Subnet.VPC) && !group.Guessed && !i.Subnet.Guessed {
			return refuse("InvalidParameter", "Security group %s and subnet %s belong to different networks.", group.ID, i.Subnet.ID)
		}
		i.Groups = append(i.Groups, group.ID)
	}
	return nil
}

func (i *Instance) checkProfile() error {
	if i.Profile == "" {
		return nil
	}
	if profile, ok := i.cloud.profiles[i.Profile]; !ok || i.cloud.Clock.Now().Before(profile.UsableAt) {
		return refuse("InvalidParameterValue", "Value (%s) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance Profile name", i.Profile)
	}
	return i.Stack.need("ec2:RunInstances", "iam:PassRole")
}

func (i *Instance) checkCapacity() error {
	c, zone := i.cloud, i.Subnet.Zone
	if !c.offers(zone, i.Type) {
		return refuse("Unsupported", "Your requested instance type (%s) is not supported in your requested Availability Zone (%s). "+
			"Please retry your request by not specifying an Availability Zone or choosing another.", i.Type, zone)
	}
	if c.CapacityFailures == 0 && !c.Faults.NoCapacity && !slices.Contains(c.FullZones, zone) {
		return nil
	}
	c.CapacityFailures = max(c.CapacityFailures-1, 0)
	return Error(http.StatusInternalServerError, "InsufficientInstanceCapacity", fmt.Sprintf(
		"We currently do not have sufficient %s capacity in the Availability Zone you requested (%s). Our system will be working on provisioning additional capacity.", i.Type, zone))
}
