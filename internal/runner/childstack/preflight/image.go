package preflight

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/example/commandrunner/internal/failure"
)

const (
	amazonLinux     = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-"
	ecsOptimized    = "/aws/service/ecs/optimized-ami/amazon-linux-2023/"
	amazonLinuxRoot = "/dev/xvda"
)

// findMachine fills in the image, its disks and the number of vCPUs.
func (c checker) findMachine(ctx context.Context, placement *Placement) error {
	processor, err := c.findProcessor(ctx)
	if err == nil {
		placement.VCPUs = processor.vCPUs
		placement.ImageID, placement.Disks, err = c.findImage(ctx, processor)
	}
	return err
}

func (c checker) findImage(ctx context.Context, processor processor) (id string, disks []string, err error) {
	architecture := processor.architecture
	if id, err = c.findImageID(ctx, architecture); err != nil {
		return "", nil, err
	}
	if c.Spec.ImageID == "" && c.Spec.VolumeSize == 0 {
		return id, []string{amazonLinuxRoot}, nil
	}
	image, err := c.describeImage(ctx, id)
	switch {
	case failure.IsDenied(err):
		// On an image with another root device this fails the launch, and never leaves the disk unencrypted.
		return id, []string{amazonLinuxRoot}, nil
	case err != nil:
		return "", nil, err
	case image.Platform != "":
		return "", nil, failure.Invalid("ImageId %s is a %s image, and commands need Linux.", id, image.Platform)
	case !processor.guessed && string(image.Architecture) != string(architecture):
		return "", nil, failure.Invalid("ImageId %s has the architecture %s, but InstanceType %s is %s.", id, image.Architecture, c.Spec.InstanceType, architecture).
			WithAdvice("Change one of them, or leave ImageId out to get the image that fits.")
	}
	disks, err = c.disksOf(image)
	return id, disks, err
}

func (c checker) findImageID(ctx context.Context, architecture types.ArchitectureType) (string, error) {
	name := strings.TrimPrefix(c.Spec.ImageID, "resolve:ssm:")
	if isImageID(name) {
		return name, nil
	}
	if name == "" {
		name = c.defaultImage(architecture)
	}
	out, err := c.api.SSM().GetParameter(ctx, &ssm.GetParameterInput{Name: &name})
	switch {
	case failure.Is(err, "ValidationException"):
		return "", failure.Invalid("ImageId %s is neither an AMI id nor a valid name of an SSM parameter:", c.Spec.ImageID).Showing(failure.From(err).Evidence).
			WithAdvice("Name a parameter as /path/name, with at most one :version or :label after it.")
	case failure.Is(err, "ParameterVersionNotFound"):
		return "", failure.Invalid("ImageId %s names a version or label that the SSM parameter does not have in %s.", name, c.api.Region).
			WithAdvice("Correct it, or leave it out to get the latest version.").After(freshFor)
	case failure.Is(err, "ParameterNotFound"):
		return "", failure.Invalid("The SSM parameter %s, which should hold the image's id, does not exist in %s.", name, c.api.Region).
			WithAdvice("Set ImageId to an AMI id, or to a parameter that holds one.").After(freshFor)
	case err != nil:
		return "", err
	case !isImageID(aws.ToString(out.Parameter.Value)):
		// The value stays out of the message: the parameter could be anyone's.
		return "", failure.Invalid("The SSM parameter %s, named by ImageId, does not hold an AMI id as plain text.", name)
	}
	return *out.Parameter.Value, nil
}

// defaultImage names AWS's parameter for Amazon Linux 2023. Only the ECS-optimized one has Docker.
func (c checker) defaultImage(architecture types.ArchitectureType) string {
	switch {
	case c.Spec.ContainerImage == "":
		return amazonLinux + string(architecture)
	case architecture == arm:
		return ecsOptimized + "arm64/recommended/image_id"
	}
	return ecsOptimized + "recommended/image_id"
}

func isImageID(text string) bool {
	rest, ok := strings.CutPrefix(text, "ami-")
	return ok && rest != "" && strings.Trim(rest, "0123456789abcdefghijklmnopqrstuvwxyz") == ""
}

func (c checker) describeImage(ctx context.Context, id string) (types.Image, error) {
	out, err := c.api.EC2().DescribeImages(ctx, &ec2.DescribeImagesInput{ImageIds: []string{id}})
	if failure.Is(err, "InvalidAMIID.NotFound", "InvalidAMIID.Malformed", "InvalidAMIID.Unavailable") || err == nil && len(out.Images) == 0 {
		return types.Image{}, failure.Invalid("ImageId %s does not exist in %s, or is not shared with this account.", id, c.api.Region).
			WithAdvice("An image's id differs from region to region. Leave ImageId out to get the latest Amazon Linux 2023.").After(freshFor)
	}
	if err != nil {
		return types.Image{}, err
	}
	return out.Images[0], nil
}

// disksOf lists every EBS volume, since one that the image keeps on termination would be left behind.
func (c checker) disksOf(image types.Image) ([]string, error) {
	root := aws.ToString(image.RootDeviceName)
	disks := []string{root}
	for _, mapping := range image.BlockDeviceMappings {
		switch device := aws.ToString(mapping.DeviceName); {
		case mapping.Ebs == nil:
		case device != root:
			disks = append(disks, device)
		case c.Spec.VolumeSize > 0 && c.Spec.VolumeSize < int(aws.ToInt32(mapping.Ebs.VolumeSize)):
			return nil, failure.Invalid("VolumeSize is %d GiB, but the image %s needs at least %d.", c.Spec.VolumeSize, aws.ToString(image.ImageId), *mapping.Ebs.VolumeSize)
		}
	}
	return disks, nil
}
