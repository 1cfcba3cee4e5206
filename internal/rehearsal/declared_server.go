package rehearsal

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/spec"
	"github.com/example/commandrunner/internal/template"
)

const (
	instanceType       = "AWS::EC2::Instance"
	launchTemplateType = "AWS::EC2::LaunchTemplate"
)

// launchProperties can't change without a new instance, which has a new id and an empty disk.
var launchProperties = []string{"ImageId", "KeyName", "LaunchTemplate", "NetworkInterfaces", "PrivateIpAddress", "SecurityGroups", "SubnetId"}

// A declaredServer is an instance that the template declares, which a command can name in InstanceId.
type declaredServer struct{ *engine.Resource }

// declaredServerOf returns the instance that a command runs on, or nil unless a template declares it.
func declaredServerOf(command *engine.Resource) *declaredServer {
	id := command.Properties.Get("InstanceId").Text
	for _, r := range command.Stack.Root().All() {
		if r.Type == instanceType && r.PhysicalID == id && id != "" {
			return &declaredServer{r}
		}
	}
	return nil
}

// launchSeed differs between two instances of which one replaces the other.
func (s declaredServer) launchSeed() (seed string) {
	for _, property := range launchProperties {
		seed += fmt.Sprint(s.Properties.Get(property).Plain())
	}
	return seed
}

// launchData is what its launch template says. unseen reports that it has one which no template declares.
func (s declaredServer) launchData() (data template.Value, unseen bool) {
	named := s.Properties.Get("LaunchTemplate")
	id, name := named.Get("LaunchTemplateId").Text, named.Get("LaunchTemplateName").Text
	for _, r := range s.Stack.Root().All() {
		if r.Type == launchTemplateType && (id != "" && r.PhysicalID == id || name != "" && nameOf(r) == name) {
			return r.Properties.Get("LaunchTemplateData"), false
		}
	}
	return data, id+name != ""
}

// tags are its own, over those of its launch template, over those of the nested stacks around it.
func (s declaredServer) tags() map[string]string {
	lists := []template.Value{s.Properties.Get("Tags")}
	data, _ := s.launchData()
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

// assumesConsent reports whether the tag may come from a launch template that the rehearsal can't see.
func (s declaredServer) assumesConsent() bool {
	_, unseen := s.launchData()
	_, tagged := s.tags()[spec.ConsentTag]
	return unseen && !tagged
}

// profile is the name of its instance profile, or "".
func (s declaredServer) profile() string {
	data, _ := s.launchData()
	inherited := data.Get("IamInstanceProfile")
	if name := cmp.Or(s.Properties.Get("IamInstanceProfile").Text, inherited.Get("Name").Text, inherited.Get("Arn").Text); name != "" {
		return path.Base(name)
	}
	return ""
}

// setting gives the instance's counterpart of a command's property, or "".
func (s declaredServer) setting(name string) string {
	var card template.Value
	if cards := s.Properties.Get("NetworkInterfaces").Items; len(cards) > 0 {
		card = cards[0]
	}
	switch name {
	case "Role":
		return s.profile()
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

func (s declaredServer) hasElasticAddress() bool {
	return slices.ContainsFunc(s.Stack.Root().All(), func(r *engine.Resource) bool {
		return strings.HasPrefix(r.Type, "AWS::EC2::EIP") && r.Properties.Get("InstanceId").Text == s.PhysicalID
	})
}

// put launches the instance in the cloud, or updates it there.
func (s declaredServer) put(c *cloud.Cloud) {
	options := cloud.ServerOptions{ID: s.PhysicalID, Profile: s.profile(), Tags: s.tags(), New: true}
	if s.assumesConsent() {
		options.Tags[spec.ConsentTag] = "true"
	}
	if there := c.Server(options.ID); there != nil && there.State != cloud.ShuttingDown && there.State != cloud.Terminated {
		there.Profile, there.Tags = options.Profile, options.Tags
		return
	}
	c.AddServer(options)
}

// reviewServer notes what a rehearsal leaves out of the declared instance that a command runs on.
func (r *Rehearsal) reviewServer(command *engine.Resource) {
	s := declaredServerOf(command)
	if s == nil || r.Cloud == nil {
		return
	}
	data, unseen := s.launchData()
	if s.assumesConsent() {
		r.note("%s assumes that the launch template of %s gives it the tag %s=true.", command.Path(), s.Path(), spec.ConsentTag)
	}
	if s.profile() == "" && !unseen {
		r.noteAt(s.Definition().Where("Properties"), "%s has no instance profile, so on AWS no command can reach it, unless the account uses Default Host Management. "+
			"Give it an IamInstanceProfile whose role has this statement: %s", s.Path(), runCommandStatement)
	}
	if doesWork(s.Properties.Get("UserData")) || doesWork(data.Get("UserData")) {
		r.note("The rehearsal assumes that commands can do without the UserData of %s, which it doesn't run. "+
			"On AWS, a command that needs its work must start with: cloud-init status --wait", s.Path())
	}
}

// doesWork reports whether user data is more than a #! line, which CDK gives to every instance.
func doesWork(userData template.Value) bool {
	script, err := base64.StdEncoding.DecodeString(userData.Text)
	first, rest, _ := strings.Cut(string(script), "\n")
	isBlank := (first == "" || strings.HasPrefix(first, "#!")) && strings.TrimSpace(rest) == ""
	return err != nil || !isBlank
}
