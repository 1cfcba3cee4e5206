package account

import (
	"context"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/lint"
	"github.com/example/commandrunner/internal/rehearsal/placeholder"
	"github.com/example/commandrunner/internal/spec"
	"github.com/example/commandrunner/internal/template"
)

// declare makes the resource exist in the cloud.
func (e *Embedded) declare(r *engine.Resource, _ template.Value) {
	c, id := e.Cloud, r.PhysicalID
	text := func(name string) string { return r.Properties.Get(name).Text }
	switch r.Type {
	case "AWS::EC2::VPC":
		c.AddGroup(cloud.Group{ID: e.Placeholders.Attribute(r, "DefaultSecurityGroup").Text, VPC: id})
	case placeholder.SubnetType:
		subnet := cloud.Subnet{ID: id, VPC: text("VpcId"), Public: strings.EqualFold(text("MapPublicIpOnLaunch"), "true")}
		if slices.Contains(e.Inputs.Zones, text("AvailabilityZone")) { // one of another region becomes the first here
			subnet.Zone = text("AvailabilityZone")
		}
		c.AddSubnet(subnet)
	case "AWS::EC2::SecurityGroup":
		before, _ := c.Group(id)
		c.AddGroup(cloud.Group{ID: id, VPC: text("VpcId"), Associated: before.Associated})
	case lint.GroupAssociationType:
		if group, known := c.Group(text("GroupId")); known {
			group.Associated = append(group.Associated, text("VpcId"))
			c.AddGroup(group)
		}
	case placeholder.InstanceType, placeholder.GroupType:
		e.launch(placeholder.Server{Resource: r})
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
	case placeholder.ParameterType:
		c.AddParameter(cloud.Parameter{Name: id, Value: text("Value")})
	}
}

// launch starts the instance in the cloud, or updates it there.
func (e *Embedded) launch(s placeholder.Server) {
	c := e.Cloud
	if s.IsEmpty() {
		if there := c.Server(s.ID()); there != nil {
			there.Terminate()
		}
		return
	}
	options := cloud.ServerOptions{ID: s.ID(), Profile: s.Profile(), Tags: s.Tags(), New: true}
	if s.AssumesConsent() {
		options.Tags[spec.ConsentTag] = "true"
	}
	if there := c.Server(options.ID); there != nil && there.State != cloud.ShuttingDown && there.State != cloud.Terminated {
		there.Profile, there.Tags = options.Profile, options.Tags
		return
	}
	c.AddServer(options)
}

func (e *Embedded) withdraw(ctx context.Context, r *engine.Resource) error {
	if r.Type == placeholder.GroupType {
		return e.Cloud.Remove(ctx, placeholder.InstanceType, placeholder.Server{Resource: r}.ID())
	}
	return e.Cloud.Remove(ctx, r.Type, r.PhysicalID)
}
