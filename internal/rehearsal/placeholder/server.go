package placeholder

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/spec"
	"github.com/example/commandrunner/internal/template"
)

// launchProperties can't change without a new instance, which has a new id and an empty disk.
var launchProperties = []string{"ImageId", "KeyName", "LaunchTemplate", "NetworkInterfaces", "PrivateIpAddress", "SecurityGroups", "SubnetId"}

// A Server is an instance that the template declares, or the one that stands for an Auto Scaling group's.
type Server struct{ *engine.Resource }

// ServerOf returns the instance that a command runs on, or nil unless a template declares it. Of several, it takes one that consents.
func ServerOf(command *engine.Resource) (found *Server) {
	id, wanted := command.Properties.Get("InstanceId").Text, WantedTags(command)
	for _, r := range command.Stack.Root().All() {
		switch s := (&Server{r}); {
		case r.Type != InstanceType && r.Type != GroupType:
		case id != "" && s.ID() == id:
			return s
		case HasTags(s.Tags(), wanted) && (found == nil || found.Tags()[spec.ConsentTag] == ""):
			found = s
		}
	}
	return found
}

// WantedTags are a command's InstanceTags.
func WantedTags(command *engine.Resource) map[string]string {
	tags := map[string]string{}
	for _, tag := range command.Properties.Get("InstanceTags").Fields {
		tags[tag.Name] = tag.Value.Text
	}
	return tags
}

// HasTags reports whether some tags are wanted, and all of them are there.
func HasTags(tags, wanted map[string]string) bool {
	for key, value := range wanted {
		if has, isSet := tags[key]; !isSet || has != value {
			return false
		}
	}
	return len(wanted) > 0
}

// ID is the instance's.
func (s Server) ID() string {
	if s.Type == GroupType {
		return EC2ID("i", s.Path()+s.PhysicalID)
	}
	return s.PhysicalID
}

// IsEmpty reports whether it is a group without instances.
func (s Server) IsEmpty() bool {
	return cmp.Or(s.Properties.Get("DesiredCapacity").Text, s.Properties.Get("MinSize").Text) == "0"
}

// launchSeed differs between two instances of which one replaces the other.
func (s Server) launchSeed() (seed string) {
	for _, property := range launchProperties {
		seed += fmt.Sprint(s.Properties.Get(property).Plain())
	}
	return seed
}

// LaunchData is what its launch template says. unseen reports that it has one which no template declares.
func (s Server) LaunchData() (data template.Value, unseen bool) {
	named := s.Properties.Get("LaunchTemplate")
	if named.Kind == template.None {
		named = s.Properties.Get("MixedInstancesPolicy").Get("LaunchTemplate").Get("LaunchTemplateSpecification")
	}
	configuration := s.Properties.Get("LaunchConfigurationName").Text
	id, name := named.Get("LaunchTemplateId").Text, named.Get("LaunchTemplateName").Text
	for _, r := range s.Stack.Root().All() {
		if r.Type == launchTemplateType && (id != "" && r.PhysicalID == id || name != "" && nameOf(r) == name) {
			return r.Properties.Get("LaunchTemplateData"), false
		}
		if r.Type == "AWS::AutoScaling::LaunchConfiguration" && r.PhysicalID == configuration {
			return r.Properties, false
		}
	}
	return data, id+name+configuration != ""
}

// Tags are its own, over those of its launch template, over those of the nested stacks around it.
func (s Server) Tags() map[string]string {
	lists := []template.Value{s.Properties.Get("Tags")}
	data, _ := s.LaunchData()
	for _, specification := range data.Get("TagSpecifications").Items {
		if specification.Get("ResourceType").Text == "instance" {
			lists = append(lists, specification.Get("Tags"))
		}
	}
	for outer := s.Stack.Parent; outer != nil; outer = outer.Stack.Parent {
		lists = append(lists, outer.Properties.Get("Tags"))
	}
	tags := map[string]string{
		"aws:cloudformation:stack-name": s.Stack.Name, "aws:cloudformation:stack-id": s.Stack.ID, "aws:cloudformation:logical-id": s.Name,
	}
	if s.Type == GroupType {
		tags["aws:autoscaling:groupName"] = s.PhysicalID
	}
	for _, list := range lists {
		for _, tag := range list.Items {
			if _, set := tags[tag.Get("Key").Text]; !set && !strings.EqualFold(tag.Get("PropagateAtLaunch").Text, "false") {
				tags[tag.Get("Key").Text] = tag.Get("Value").Text
			}
		}
	}
	return tags
}

// AssumesConsent reports whether the tag may come from a launch template that the rehearsal can't see.
func (s Server) AssumesConsent() bool {
	_, unseen := s.LaunchData()
	_, tagged := s.Tags()[spec.ConsentTag]
	return unseen && !tagged
}

// Profile is the name of its instance profile, or "".
func (s Server) Profile() string {
	data, _ := s.LaunchData()
	inherited := data.Get("IamInstanceProfile")
	if name := cmp.Or(s.Properties.Get("IamInstanceProfile").Text, inherited.Get("Name").Text, inherited.Get("Arn").Text, inherited.Text); name != "" {
		return path.Base(name)
	}
	return ""
}

// Setting gives the instance's counterpart of a command's property, or "".
func (s Server) Setting(name string) string {
	var card template.Value
	if cards := s.Properties.Get("NetworkInterfaces").Items; len(cards) > 0 {
		card = cards[0]
	}
	switch name {
	case "Role":
		return s.Profile()
	case "SubnetId":
		if subnets := s.Properties.Get("VPCZoneIdentifier").Items; len(subnets) > 0 {
			return subnets[0].Text
		}
		return cmp.Or(s.Properties.Get(name).Text, card.Get(name).Text)
	case "SecurityGroupId":
		var ids []string
		for _, group := range slices.Concat(s.Properties.Get("SecurityGroupIds").Items, card.Get("GroupSet").Items) {
			ids = append(ids, group.Text)
		}
		return strings.Join(ids, ",")
	case "AssociatePublicIpAddress":
		if s.Type == GroupType || s.Properties.Get("LaunchTemplate").Kind != template.None || s.hasElasticAddress() {
			return "true" // a launch template may give it one
		}
		return card.Get(name).Text
	}
	return ""
}

func (s Server) hasElasticAddress() bool {
	return slices.ContainsFunc(s.Stack.Root().All(), func(r *engine.Resource) bool {
		return strings.HasPrefix(r.Type, "AWS::EC2::EIP") && r.Properties.Get("InstanceId").Text == s.PhysicalID
	})
}
