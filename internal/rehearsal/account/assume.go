package account

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/lint"
	"github.com/example/commandrunner/internal/rehearsal/placeholder"
	"github.com/example/commandrunner/internal/spec"
)

// A template may name things in the user's real account, which a rehearsal can't see. What
// has the form of a real id is taken to exist, and a note says so. Anything else is missing,
// as is an id of zeros, so that users can still see what a wrong id does.
var (
	realEC2ID = regexp.MustCompile(`^(subnet|sg|ami|i)-([0-9a-f]{8}|[0-9a-f]{17})$`)
	realKey   = regexp.MustCompile(`(^|:)alias/.|(^|:key/)([0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|mrk-[0-9a-f]{32})$`)
	zeros     = regexp.MustCompile(`(^|[a-z][-/])0[-0]*$`)
)

// Assume adds to the cloud what a resource's properties name and it doesn't have.
func (e *Embedded) Assume(r *engine.Resource) {
	if r.UsesServer() {
		e.assumeServer(r)
	} else {
		e.assumeRole(r)
		e.assumeConsent(r)
		e.assumeNetwork(r)
		e.assumeImage(r)
	}
	e.assumeSecretOutputs(r)
	if key := e.setting(r, "KeyId"); e.isUnseen(key, realKey) {
		e.Cloud.AddKey(key)
		e.assumed(r, "KeyId", "the key "+key+" exists", "00000000-0000-0000-0000-000000000000")
	}
	for _, topic := range r.Properties.Get("NotificationARNs").Items {
		if !e.Cloud.Has(topic.Text) {
			if e.Cloud.AddTopic(topic.Text); len(topic.Unknowns()) == 0 {
				e.Note("%s assumes that the topic %s exists.", r.Path(), topic.Text)
			}
		}
	}
	if fields := r.Properties.Get("Secrets").Fields; len(fields) > 0 && e.options.Sandbox != nil {
		_, madeUp := e.secrets(e.options.Secrets)
		for _, field := range fields {
			if owner := madeUp[job.ParseSecretRef(field.Value.Text).ID]; owner != nil {
				e.Note("%s gets a made-up value for the secret that %s generates. Give the value with %s.", r.Path(), owner.Path(), e.options.Style.Pair("--secret", owner.Path(), "VALUE"))
			}
		}
	}
}

// setting returns a property, or else the type configuration's default for it.
func (e *Embedded) setting(r *engine.Resource, name string) string {
	fallback, _ := e.options.TypeConfiguration[name].(string)
	return cmp.Or(r.Properties.Get(name).Text, fallback)
}

// assumeServer gives the instance a profile, unless AllowedRoles would then refuse a name that is made up.
func (e *Embedded) assumeServer(r *engine.Resource) {
	id, tags := r.Properties.Get("InstanceId").Text, placeholder.WantedTags(r)
	hasTags := func(s *cloud.Server) bool { return placeholder.HasTags(s.Tags, tags) }
	byTags := id == "" && placeholder.ServerOf(r) == nil && !slices.ContainsFunc(e.Cloud.Servers(), hasTags)
	if byTags {
		id = placeholder.EC2ID("i", fmt.Sprint(tags))
	}
	if !e.isUnseen(id, realEC2ID) {
		return
	}
	tags[spec.ConsentTag] = cmp.Or(tags[spec.ConsentTag], "true")
	server := cloud.ServerOptions{ID: id, Profile: "assumed", Tags: tags}
	what := " is running, has the tag " + spec.ConsentTag + "=true, and is online in Systems Manager"
	if e.options.TypeConfiguration["AllowedRoles"] != nil {
		server.Profile, what = "", what+", with a profile that AllowedRoles lists"
	}
	e.Cloud.AddServer(server)
	if byTags {
		e.Note("No instance or group of the template has the InstanceTags of %s, so it assumes that one outside it%s.", r.Path(), what)
		return
	}
	e.assumed(r, "InstanceId", id+what, "i-00000000")
}

// assumeRole takes any name to exist, since IAM's names have no form to tell a real one by.
func (e *Embedded) assumeRole(r *engine.Resource) {
	role, name := r.Properties.Get("Role").Text, lint.RoleName(r)
	delete(e.accounts, r.Path())
	if parsed, err := arn.Parse(role); err == nil && parsed.AccountID != e.Inputs.AccountID && e.Inputs.Assumed["AWS::AccountId"] == "" {
		e.accounts[r.Path()] = parsed.AccountID
		e.Note("%s assumes that it is deployed in the account of its Role, %s.", r.Path(), parsed.AccountID)
	}
	if name != "" && !e.Cloud.HasRole(name) && !lint.LacksRef(r) && !e.options.NoRole {
		e.Cloud.AddProfile(cloud.Profile{Name: name, Role: name})
		if len(r.Properties.Get("Role").Unknowns()) == 0 {
			e.Note("%s assumes that the Role %s exists, as an instance profile or in one. To rehearse a missing one, use %s.", r.Path(), role, e.options.Style.Fault("no-role"))
		}
	}
}

// assumeConsent is for a role that the template doesn't declare, even if it declares a profile for it.
func (e *Embedded) assumeConsent(r *engine.Resource) {
	role := e.Cloud.RoleOf(lint.RoleName(r))
	declares := func(other *engine.Resource) bool { return other.Type == "AWS::IAM::Role" && other.PhysicalID == role }
	switch {
	case role == "" || e.options.TypeConfiguration["AllowedRoles"] != nil || slices.ContainsFunc(e.Engine.Remaining(), declares):
	case e.Cloud.Faults.NoConsent:
		e.Cloud.AddRole(role, nil)
	default:
		e.Note("%s assumes that its role consents, with the tag %s, since this stack doesn't make it. To see the refusal, use %s.", r.Path(), spec.ConsentTag, e.options.Style.Fault("no-consent"))
	}
}

func (e *Embedded) isUnseen(id string, form *regexp.Regexp) bool {
	return form.MatchString(id) && !zeros.MatchString(id) && !e.Cloud.Has(id)
}

func (e *Embedded) assumed(r *engine.Resource, property, what, missing string) {
	if len(r.Properties.Get(property).Unknowns()) == 0 { // a made-up id is nothing of the user's
		e.Note("%s assumes that %s. To rehearse a missing one, name %s.", r.Path(), what, missing)
	}
}

// assumeNetwork puts what it assumes in the VPC of what it knows.
func (e *Embedded) assumeNetwork(r *engine.Resource) {
	c, subnetID := e.Cloud, e.setting(r, "SubnetId")
	groups := lint.GroupIDs(e.setting(r, "SecurityGroupId"))
	subnet, _ := c.Subnet(subnetID)
	vpc := subnet.VPC
	for _, id := range groups {
		if group, ok := c.Group(id); ok && !group.Guessed && (vpc == "" || subnet.Guessed) {
			vpc = group.VPC
		}
	}
	if e.isUnseen(subnetID, realEC2ID) {
		e.assumed(r, "SubnetId", subnetID+" exists and has a route to S3", "subnet-00000000")
		subnet.Guessed = true
	}
	if subnet.Guessed {
		c.AddSubnet(cloud.Subnet{ID: subnetID, VPC: vpc, Guessed: true})
	}
	for _, id := range groups {
		group, _ := c.Group(id)
		if e.isUnseen(id, realEC2ID) {
			e.assumed(r, "SecurityGroupId", id+" exists in the subnet's VPC", "sg-00000000")
			group.Guessed = true
		}
		if group.Guessed {
			c.AddGroup(cloud.Group{ID: id, VPC: vpc, Guessed: true})
		}
	}
	if subnetID == "" && strings.EqualFold(r.Properties.Get("AssociatePublicIpAddress").Text, "false") {
		e.Note("%s has no public address, and assumes that the default VPC has an endpoint for S3. A new one has none.", r.Path())
	}
}

func (e *Embedded) assumeImage(r *engine.Resource) {
	c, id := e.Cloud, e.setting(r, "ImageId")
	architecture := cloud.Architecture(cmp.Or(e.setting(r, "InstanceType"), "t3.medium"))
	if id != "" && !strings.HasPrefix(id, "ami-") {
		name := cloud.ParameterName(id)
		if c.Parameter(name) == nil && strings.HasPrefix(name, "/aws/service/") {
			c.AddParameter(cloud.Parameter{Name: name, Value: placeholder.EC2ID("ami", name)})
		}
		if c.Parameter(name) == nil {
			e.Note("%s names the parameter %s, and only AWS's own and those that the template declares exist here. "+
				"To rehearse with it, add an AWS::SSM::Parameter of that Name.", r.Path(), name)
			return
		}
		id = c.Parameter(name).Value
	}
	if e.isUnseen(id, realEC2ID) {
		c.AddImage(cloud.Image{ID: id, Architecture: architecture})
		e.assumed(r, "ImageId", id+" exists and suits the instance type, and runs the command with this computer's programs", "ami-00000000")
	}
}
