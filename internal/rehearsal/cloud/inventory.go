package cloud

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/example/commandrunner/internal/spec"
)

// What a new account has.
const (
	DefaultVPC = "vpc-0defa0170000000a1"
	ImageX86   = "ami-0a120230000008664"
	ImageArm   = "ami-0a12023000000a064"
	// The ECS-optimized images have Docker, and a larger disk.
	ImageECSX86 = "ami-0ec52023000008664"
	ImageECSArm = "ami-0ec5202300000a064"

	imageParameter    = "/aws/service/ami-amazon-linux-latest/al2023-ami-kernel-default-"
	ecsImageParameter = "/aws/service/ecs/optimized-ami/amazon-linux-2023/"
	ecsImageSize      = 30
)

// inventory is what an account has before any handler runs.
type inventory struct {
	subnets     map[string]Subnet
	groups      map[string]Group
	routeTables map[string][]ec2types.RouteTable // by VPC; see SetRouteTables
	images      map[string]Image
	roles       map[string]map[string]string // the tags of each
	profiles    map[string]Profile
	named       map[string]bool // keys and topics, by all their names
}

// Subnet is a subnet. An empty VPC or Zone means the default VPC, and the first zone.
type Subnet struct {
	ID, VPC, Zone string
	// Default marks a subnet of the default VPC that was made with it.
	Default bool
	// Public gives instances a public address unless they say otherwise.
	Public bool
	// Guessed says that VPC is a guess, so that a launch doesn't hold it against a group's.
	Guessed bool
}

// Group is a security group. An empty VPC means the default VPC.
type Group struct {
	ID, VPC string
	// Associated are the other VPCs in which it may be used.
	Associated []string
	// Guessed says that VPC is a guess, so that a launch doesn't hold it against a subnet's.
	Guessed bool
	Tags    map[string]string

	temporary bool // made by a child stack
}

// Image is an AMI. The defaults are x86_64, /dev/xvda and 8 GiB.
type Image struct {
	ID, Architecture, RootDevice string
	Size                         int
}

// Profile is an instance profile.
type Profile struct {
	Name, Role string
	// Path defaults to /.
	Path string
	// VisibleAt and UsableAt, for a fresh profile, are when IAM first shows it and when EC2 first takes it.
	VisibleAt, UsableAt time.Time
}

func (c *Cloud) furnish() {
	c.inventory = inventory{
		subnets: map[string]Subnet{}, groups: map[string]Group{}, routeTables: map[string][]ec2types.RouteTable{},
		images: map[string]Image{}, roles: map[string]map[string]string{}, profiles: map[string]Profile{}, named: map[string]bool{},
	}
	for _, zone := range c.Zones() {
		c.AddSubnet(Subnet{ID: DefaultSubnet(zone[len(zone)-1]), Zone: zone, Default: true, Public: true})
	}
	for architecture, id := range map[string]string{"x86_64": ImageX86, "arm64": ImageArm} {
		c.AddImage(Image{ID: id, Architecture: architecture})
		c.AddParameter(Parameter{Name: imageParameter + architecture, Value: id})
	}
	c.AddImage(Image{ID: ImageECSX86, Size: ecsImageSize})
	c.AddParameter(Parameter{Name: ecsImageParameter + "recommended/image_id", Value: ImageECSX86})
	c.AddImage(Image{ID: ImageECSArm, Architecture: "arm64", Size: ecsImageSize})
	c.AddParameter(Parameter{Name: ecsImageParameter + "arm64/recommended/image_id", Value: ImageECSArm})
	c.AddKey(defaultKey)
}

// DefaultSubnet returns the id of the default subnet in the zone with that letter. The
// zone that offers least sorts first, so that taking the first subnet is not enough.
func DefaultSubnet(zone byte) string {
	return fmt.Sprintf("subnet-0defa0170000000%d%c", 'e'-zone, zone)
}

// Zones lists the account's availability zones.
func (c *Cloud) Zones() []string {
	return []string{c.Region + "a", c.Region + "b", c.Region + "c", c.Region + "d", c.Region + "e"}
}

// AddSubnet adds or replaces a subnet.
func (c *Cloud) AddSubnet(s Subnet) {
	s.VPC, s.Zone = cmp.Or(s.VPC, DefaultVPC), cmp.Or(s.Zone, c.Region+"a")
	c.subnets[s.ID] = s
}

// Subnet looks a subnet up.
func (c *Cloud) Subnet(id string) (Subnet, bool) {
	s, ok := c.subnets[id]
	return s, ok && (!s.Default || !c.Faults.NoDefaultVPC)
}

// AddGroup adds or replaces a security group.
func (c *Cloud) AddGroup(g Group) {
	g.VPC = cmp.Or(g.VPC, DefaultVPC)
	c.groups[g.ID] = g
}

// Group looks a security group up.
func (c *Cloud) Group(id string) (Group, bool) {
	g, ok := c.groups[id]
	return g, ok
}

// AddImage adds or replaces an image.
func (c *Cloud) AddImage(i Image) {
	i.Architecture, i.RootDevice, i.Size = cmp.Or(i.Architecture, "x86_64"), cmp.Or(i.RootDevice, "/dev/xvda"), cmp.Or(i.Size, 8)
	c.images[i.ID] = i
}

// AddRole adds or replaces a role.
func (c *Cloud) AddRole(name string, tags map[string]string) { c.roles[name] = tags }

func (c *Cloud) isRole(name string) bool {
	_, exists := c.roles[name]
	return exists
}

// AddProfile adds or replaces an instance profile, and adds its role if that is new. Such a role consents to every stack.
func (c *Cloud) AddProfile(p Profile) {
	p.Path = cmp.Or(p.Path, "/")
	c.profiles[p.Name] = p
	if p.Role != "" && !c.isRole(p.Role) {
		c.AddRole(p.Role, map[string]string{spec.ConsentTag: "true"})
	}
}

// AddKey adds a KMS key by its id or its ARN, or an alias such as alias/app.
func (c *Cloud) AddKey(name string) { c.named[c.keyARN(name)] = true }

// AddTopic adds an SNS topic.
func (c *Cloud) AddTopic(arn string) { c.named[arn] = true }

// Has reports whether there is a subnet, group, image, existing instance, key or topic of that name.
func (c *Cloud) Has(name string) bool {
	return c.subnets[name].ID != "" || c.groups[name].ID != "" || c.images[name].ID != "" || c.servers[name] != nil || c.named[name] || c.named[c.keyARN(name)]
}

// Remove takes away something that was added, given its CloudFormation type and its Ref.
// Like CloudFormation, it waits some minutes for a VPC, subnet or group that is still in use, and then fails.
func (c *Cloud) Remove(ctx context.Context, resourceType, ref string) error {
	patient, cancel := c.Clock.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	for strings.HasPrefix(resourceType, "AWS::EC2::") && c.inUse(ref) {
		if c.Clock.Sleep(patient, 5*time.Second) != nil {
			return asReason(refuse("DependencyViolation", "'%s' has dependencies and cannot be deleted.", ref))
		}
	}
	switch resourceType {
	case "AWS::EC2::Subnet":
		delete(c.subnets, ref)
	case "AWS::EC2::Instance":
		if server := c.servers[ref]; server != nil {
			server.Terminate()
		}
	case groupType:
		delete(c.groups, ref)
	case "AWS::IAM::Role":
		delete(c.roles, ref)
	case "AWS::IAM::InstanceProfile":
		delete(c.profiles, ref)
	case "AWS::KMS::Key", "AWS::KMS::Alias":
		delete(c.named, c.keyARN(ref))
	case "AWS::SNS::Topic":
		delete(c.named, ref)
	case "AWS::SSM::Parameter":
		c.RemoveParameter(ref)
	}
	return nil
}

func (c *Cloud) inUse(id string) bool {
	for _, g := range c.groups {
		if g.temporary && g.VPC == id {
			return true
		}
	}
	for _, i := range c.Instances {
		if i.uses(id) {
			return true
		}
	}
	return false
}
