// Package placeholder stands in for the resources of other types than the provider's. They
// take no time, and get made-up ids and attributes that are the same in every rehearsal.
package placeholder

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

// The types that several packages look for.
const (
	AttachmentType = "AWS::SecretsManager::SecretTargetAttachment"
	GroupType      = "AWS::AutoScaling::AutoScalingGroup"
	InstanceType   = "AWS::EC2::Instance"
	ParameterType  = "AWS::SSM::Parameter"
	SecretType     = "AWS::SecretsManager::Secret"
	SubnetType     = "AWS::EC2::Subnet"

	launchTemplateType = "AWS::EC2::LaunchTemplate"
)

// Set is the placeholders of one stack and those nested in it.
type Set struct {
	Inputs *template.Inputs
	// RealAccount makes even a name that the template gives count as made up: nothing of that name is created.
	RealAccount bool
	// Postponed are the nested stacks that a preview leaves out.
	Postponed []*engine.Resource
	// OnPut hears of each create and update, with the properties before it, and OnDelete of each delete.
	OnPut    []func(r *engine.Resource, old template.Value)
	OnDelete func(context.Context, *engine.Resource) error

	// contents holds what each resource of revisedTypes has been, oldest first.
	contents map[string][]string
}

// NewSet returns one that nobody listens to yet.
func NewSet(inputs *template.Inputs, realAccount bool) *Set {
	return &Set{Inputs: inputs, RealAccount: realAccount, contents: map[string][]string{}}
}

// placeProperties say where a resource is. Like its name, they can't change without a replacement.
var placeProperties = []string{"VpcId", "CidrBlock", "AvailabilityZone"}

// Type is the behaviour of a placeholder.
func (p *Set) Type(name string) *engine.Type {
	createOnly := slices.Concat(nameProperties(name), placeProperties)
	if name == InstanceType {
		createOnly = append(createOnly, launchProperties...)
	}
	return &engine.Type{
		CreateOnly: createOnly,
		Create:     func(ctx context.Context, r *engine.Resource) error { return p.put(ctx, r, template.Value{}) },
		Update:     p.put,
		Delete:     p.OnDelete,
		Ref:        func(r *engine.Resource) template.Value { return p.value(r, "", r.PhysicalID, formOf(r.Type).ref) },
		Attribute:  func(r *engine.Resource, name string) (template.Value, error) { return p.Attribute(r, name), nil },
	}
}

func (p *Set) put(_ context.Context, r *engine.Resource, old template.Value) error {
	ref, _ := p.identify(r)
	r.PhysicalID = cmp.Or(p.Inputs.AssumedText(r.Path()), ref)
	for _, hear := range p.OnPut {
		hear(r, old)
	}
	return nil
}

func nameOf(r *engine.Resource) string { return cmp.Or(givenName(r).Text, GeneratedName(r)) }

// identify makes up what Ref gives for the resource, and its ARN.
func (p *Set) identify(r *engine.Resource) (ref, arn string) {
	if r.Type == AttachmentType { // it stands for its secret
		secret := r.Properties.Get("SecretId").Text
		if strings.HasPrefix(secret, "arn:") {
			return secret, secret
		}
		return formOf(SecretType).fill(p.Inputs, secret, "", "")
	}
	seed := r.Path() + nameOf(r)
	for _, property := range placeProperties {
		seed += r.Properties.Get(property).Text
	}
	if r.Type == InstanceType {
		seed += Server{r}.launchSeed()
	}
	f := formOf(r.Type)
	if IsRevised(r.Type) {
		f.arn = strings.Replace(f.arn, "{revision}", strconv.Itoa(p.revision(r)), 1)
	}
	return f.fill(p.Inputs, nameOf(r), r.Properties.Get("Path").Text, seed)
}

// value marks a text as made up, unless the template's own name for the resource settles its pattern.
func (p *Set) value(r *engine.Resource, attribute, text, pattern string) template.Value {
	name := givenName(r)
	if name.Kind == template.String && len(name.Unknowns()) == 0 && isExact(r.Type, pattern) && !p.RealAccount {
		return template.Text(text).From(name)
	}
	if attribute == "" {
		return template.MadeUp(r.Path(), "the id of the placeholder "+r.Path(), text)
	}
	return template.MadeUp(r.Path()+"."+attribute, "the attribute "+r.Path()+"."+attribute+" of a placeholder", text)
}

// arnKinds tells, by a word in its name, what an attribute such as Outputs.RoleArn is the ARN of.
var arnKinds = [][2]string{
	{"Secret", SecretType}, {"Profile", "AWS::IAM::InstanceProfile"}, {"Role", "AWS::IAM::Role"}, {"Topic", "AWS::SNS::Topic"}, {"Key", "AWS::KMS::Key"},
}

// Attribute also answers with a property of the same name, as most types do.
func (p *Set) Attribute(r *engine.Resource, name string) template.Value {
	kind, property := lastPart(r.Type), r.Properties.Get(name)
	_, arn := p.identify(r)
	switch assumed, isAssumed := p.Inputs.Assumption(r.Path() + "." + name); {
	case isAssumed:
		return template.Text(assumed)
	case slices.Contains(p.Postponed, r):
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
		return p.value(r, name, EC2ID("sg", r.PhysicalID), "")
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
func (p *Set) fromProperty(r *engine.Resource, attribute string, property template.Value) template.Value {
	isAWSs := strings.HasPrefix(r.Type, "AWS::") && r.Type != "AWS::CloudFormation::CustomResource"
	if isAWSs && len(property.Unknowns()) == 0 && !p.RealAccount {
		return property
	}
	return p.value(r, attribute, property.Text, "").WithOriginsOf(property)
}

// otherARN makes up the ARN of something that belongs to the resource.
func (p *Set) otherARN(r *engine.Resource, attribute, own string) string {
	seed := r.Path() + "." + attribute
	name := EC2ID(r.Name, seed)
	if attribute == ManagedSecret {
		name = "rds!" + strings.NewReplacer("DBInstance", "db", "DBCluster", "cluster").Replace(lastPart(r.Type)) + "-" + cloud.UUID(digest(seed))
	}
	for _, kind := range arnKinds {
		if strings.Contains(attribute, kind[0]) {
			_, arn := formOf(kind[1]).fill(p.Inputs, name, "", seed)
			return arn
		}
	}
	return own
}
