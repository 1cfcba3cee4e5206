package rehearsal

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/template"
)

// placeholders stand in for resources of other types. They take no time, and get made-up
// ids that are the same in every rehearsal. Those that a command can use exist in the cloud.
type placeholders struct {
	inputs *template.Inputs
	// realAccount makes even a name that the template gives count as made up: nothing of that name is created.
	realAccount bool
	// contents holds what each resource of revisedTypes has been, oldest first.
	contents map[string][]string

	cloud     *cloud.Cloud       // nil in a real account, and in a preview
	onEvent   func(Event)        // nil in a preview
	postponed []*engine.Resource // the nested stacks that a preview leaves out
}

func (r *Rehearsal) newPlaceholders() *placeholders {
	return &placeholders{inputs: &r.inputs, realAccount: r.options.AWS != nil, contents: map[string][]string{}}
}

// placeProperties say where a resource is. Like its name, they can't change without a replacement.
var placeProperties = []string{"VpcId", "CidrBlock", "AvailabilityZone"}

func (p *placeholders) resourceType(name string) *engine.Type {
	createOnly := slices.Concat(nameProperties(name), placeProperties)
	if name == instanceType {
		createOnly = append(createOnly, launchProperties...)
	}
	return &engine.Type{
		CreateOnly: createOnly,
		Create:     func(_ context.Context, r *engine.Resource) error { return p.put(r) },
		Update: func(_ context.Context, r *engine.Resource, old template.Value) error {
			p.overwriteSecret(r, old)
			return p.put(r)
		},
		Delete:    p.withdraw,
		Ref:       func(r *engine.Resource) template.Value { return p.value(r, "", r.PhysicalID, formOf(r.Type).ref) },
		Attribute: func(r *engine.Resource, name string) (template.Value, error) { return p.attribute(r, name), nil },
	}
}

func (p *placeholders) put(r *engine.Resource) error {
	if p.onEvent != nil {
		properties, _ := r.Properties.Only(template.Result).Shown().(map[string]any)
		p.onEvent(Event{Kind: Placeholder, Resource: r.Path(), Type: r.Type, Properties: properties})
	}
	ref, _ := p.identify(r)
	r.PhysicalID = cmp.Or(p.inputs.AssumedText(r.Path()), ref)
	if p.cloud != nil {
		p.declare(r)
	}
	return nil
}

func nameOf(r *engine.Resource) string { return cmp.Or(givenName(r).Text, generatedName(r)) }

// identify makes up what Ref gives for the resource, and its ARN.
func (p *placeholders) identify(r *engine.Resource) (ref, arn string) {
	if r.Type == attachmentType { // it stands for its secret
		secret := r.Properties.Get("SecretId").Text
		if strings.HasPrefix(secret, "arn:") {
			return secret, secret
		}
		return formOf(secretType).fill(p.inputs, secret, "", "")
	}
	seed := r.Path() + nameOf(r)
	for _, property := range placeProperties {
		seed += r.Properties.Get(property).Text
	}
	if r.Type == instanceType {
		seed += declaredServer{r}.launchSeed()
	}
	f := formOf(r.Type)
	if _, revised := revisedTypes[r.Type]; revised {
		f.arn = strings.Replace(f.arn, "{revision}", strconv.Itoa(p.revision(r)), 1)
	}
	return f.fill(p.inputs, nameOf(r), r.Properties.Get("Path").Text, seed)
}

// value marks a text as made up, unless the template's own name for the resource settles its pattern.
func (p *placeholders) value(r *engine.Resource, attribute, text, pattern string) template.Value {
	name := givenName(r)
	if name.Kind == template.String && len(name.Unknowns()) == 0 && isExact(r.Type, pattern) && !p.realAccount {
		return template.Text(text).From(name)
	}
	return template.MadeUp(strings.TrimSuffix(r.Path()+"."+attribute, "."), text)
}

// arnKinds tells, by a word in its name, what an attribute such as Outputs.RoleArn is the ARN of.
var arnKinds = [][2]string{
	{"Secret", secretType}, {"Profile", "AWS::IAM::InstanceProfile"}, {"Role", "AWS::IAM::Role"}, {"Topic", "AWS::SNS::Topic"}, {"Key", "AWS::KMS::Key"},
}

// attribute also answers with a property of the same name, as most types do.
func (p *placeholders) attribute(r *engine.Resource, name string) template.Value {
	kind, property := lastPart(r.Type), r.Properties.Get(name)
	_, arn := p.identify(r)
	switch assumed, isAssumed := p.inputs.Assumption(r.Path() + "." + name); {
	case isAssumed:
		return template.Text(assumed)
	case slices.Contains(p.postponed, r):
		return template.Pending(template.String)
	case name == "Arn", name == kind+"Arn":
		return p.value(r, name, arn, formOf(r.Type).arn)
	case name == "Id", strings.EqualFold(name, kind+"Id"), name == "GroupId" && kind == "SecurityGroup":
		return p.value(r, name, r.PhysicalID, "")
	case name == kind+"Name":
		return p.value(r, name, nameOf(r), "{name}")
	case name == revisedTypes[r.Type]:
		return p.value(r, name, strconv.Itoa(p.revision(r)), "")
	case name == "DefaultSecurityGroup":
		return p.value(r, name, ec2ID("sg", r.PhysicalID), "")
	case name == "Port", strings.HasSuffix(name, ".Port"):
		return p.port(r, name)
	case property.Kind == template.String:
		return p.fromProperty(r, name, property)
	case strings.HasSuffix(strings.ToLower(name), "arn"):
		return p.value(r, name, p.otherARN(r, name, arn), "")
	}
	return p.value(r, name, "", "")
}

// fromProperty takes a property for an attribute. That is only a guess unless the type is AWS's own: a custom resource returns what it likes.
func (p *placeholders) fromProperty(r *engine.Resource, attribute string, property template.Value) template.Value {
	isAWSs := strings.HasPrefix(r.Type, "AWS::") && r.Type != "AWS::CloudFormation::CustomResource"
	if isAWSs && len(property.Unknowns()) == 0 && !p.realAccount {
		return property
	}
	return p.value(r, attribute, property.Text, "").WithOriginsOf(property)
}

// otherARN makes up the ARN of something that belongs to the resource.
func (p *placeholders) otherARN(r *engine.Resource, attribute, own string) string {
	seed := r.Path() + "." + attribute
	name := ec2ID(r.Name, seed)
	if attribute == managedSecret {
		name = "rds!" + strings.NewReplacer("DBInstance", "db", "DBCluster", "cluster").Replace(lastPart(r.Type)) + "-" + cloud.UUID(digest(seed))
	}
	for _, kind := range arnKinds {
		if strings.Contains(attribute, kind[0]) {
			_, arn := formOf(kind[1]).fill(p.inputs, name, "", seed)
			return arn
		}
	}
	return own
}

// declare makes the resource exist in the cloud.
func (p *placeholders) declare(r *engine.Resource) {
	c, id := p.cloud, r.PhysicalID
	text := func(name string) string { return r.Properties.Get(name).Text }
	switch r.Type {
	case "AWS::EC2::VPC":
		c.AddGroup(cloud.Group{ID: p.attribute(r, "DefaultSecurityGroup").Text, VPC: id})
	case subnetType:
		subnet := cloud.Subnet{ID: id, VPC: text("VpcId"), Public: strings.EqualFold(text("MapPublicIpOnLaunch"), "true")}
		if slices.Contains(p.inputs.Zones, text("AvailabilityZone")) { // one of another region becomes the first here
			subnet.Zone = text("AvailabilityZone")
		}
		c.AddSubnet(subnet)
	case "AWS::EC2::SecurityGroup":
		before, _ := c.Group(id)
		c.AddGroup(cloud.Group{ID: id, VPC: text("VpcId"), Associated: before.Associated})
	case groupAssociationType:
		if group, known := c.Group(text("GroupId")); known {
			group.Associated = append(group.Associated, text("VpcId"))
			c.AddGroup(group)
		}
	case instanceType:
		declaredServer{r}.put(c)
	case "AWS::IAM::Role":
		tags := map[string]string{}
		for _, tag := range r.Properties.Get("Tags").Items {
			tags[tag.Get("Key").Text] = tag.Get("Value").Text
		}
		c.AddRole(id, tags)
	case "AWS::IAM::InstanceProfile":
		profile := cloud.Profile{Name: id, Path: text("Path")}
		if roles := r.Properties.Get("Roles").Items; len(roles) > 0 {
			profile.Role = roles[0].Text
		}
		c.AddProfile(profile)
	case "AWS::KMS::Key", "AWS::KMS::Alias":
		c.AddKey(id)
	case "AWS::SNS::Topic":
		c.AddTopic(id)
	case parameterType:
		c.AddParameter(cloud.Parameter{Name: id, Value: text("Value")})
	}
}

func (p *placeholders) withdraw(ctx context.Context, r *engine.Resource) error {
	if p.cloud == nil {
		return nil
	}
	return p.cloud.Remove(ctx, r.Type, r.PhysicalID)
}
