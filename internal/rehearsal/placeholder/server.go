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

// A Server is an instance that the template declares, which a command can name in InstanceId.
type Server struct{ *engine.Resource }

// ServerOf returns the instance that a command runs on, or nil unless a template declares it.
func ServerOf(command *engine.Resource) *Server {
	id := command.Properties.Get("InstanceId").Text
	for _, r := range command.Stack.Root().All() {
		if r.Type == InstanceType && r.PhysicalID == id && id != "" {
			return &Server{r}
		}
	}
	return nil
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
	id, name := named.Get("LaunchTemplateId").Text, named.Get("LaunchTemplateName").Text
	for _, r := range s.Stack.Root().All() {
		if r.Type == launchTemplateType && (id != "" && r.PhysicalID == id || name != "" && nameOf(r) == name) {
			return r.Properties.Get("LaunchTemplateData"), false
		}
	}
	return data, id+name != ""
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
	tags := map[string]string{}
	for _, list := range lists {
		for _, tag := range list.Items {
			if _, set := tags[tag.Get("Key").Text]; !set {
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
	if name := cmp.Or(s.Properties.Get("IamInstanceProfile").Text, inherited.Get("Name").Text, inherited.Get("Arn").Text); name != "" {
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
		return cmp.Or(s.Properties.Get(name).Text, card.Get(name).Text)
	case "SecurityGroupId":
		var ids []string
		for _, group := range slices.Concat(s.Properties.Get("SecurityGroupIds").Items, card.Get("GroupSet").Items) {
			ids = append(ids, group.Text)
		}
		return strings.Join(ids, ",")
	case "AssociatePublicIpAddress":
		if s.Properties.Get("LaunchTemplate").Kind != template.None || s.hasElasticAddress() {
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
