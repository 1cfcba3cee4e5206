package lint

import (
	"encoding/base64"
	"path"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/placeholder"
	"github.com/example/commandrunner/internal/spec"
	"github.com/example/commandrunner/internal/template"
)

// runCommandActions are those by which an SSM Agent gets its commands. Either will do.
var runCommandActions = []string{"ssmmessages:OpenControlChannel", "ec2messages:GetMessages"}

// runCommandStatement is all that an SSM Agent needs for that.
const runCommandStatement = `{Effect: Allow, Resource: "*", ` +
	`Action: ["ssm:UpdateInstanceInformation", "ssmmessages:*", "ec2messages:*"]}`

// noteUnmanagedRole notes a declared instance whose declared role has no policy that could let its SSM Agent connect.
func (w wiring) noteUnmanagedRole() {
	if w.server == nil {
		return
	}
	for _, profile := range w.find("", "AWS::IAM::InstanceProfile", "", w.server.Profile()) {
		for _, name := range profile.Properties.Get("Roles").Items {
			for _, role := range w.find("", "AWS::IAM::Role", "", name.Text) {
				if !w.mayConnect(role) {
					w.NoteAt(role.Definition().Where("Properties"), "no policy of %s allows Run Command, so on AWS no command can reach %s, unless the account uses Default Host Management. "+
						"Give it a policy with this statement: %s", role.Path(), w.server.Path(), runCommandStatement)
				}
			}
		}
	}
}

// mayConnect gives the benefit of the doubt to a policy that the template doesn't show.
func (w wiring) mayConnect(role need) bool {
	policies := slices.Clone(role.Properties.Get("Policies").Items)
	attached := slices.Concat(w.find("", "AWS::IAM::Policy", "Roles", role.PhysicalID),
		w.find("", "AWS::IAM::ManagedPolicy", "Roles", role.PhysicalID), w.find("", "AWS::IAM::RolePolicy", "RoleName", role.PhysicalID))
	for _, arn := range role.Properties.Get("ManagedPolicyArns").Items {
		declared := w.find("", "AWS::IAM::ManagedPolicy", "", arn.Text)
		if len(declared) == 0 && !isUnrelatedPolicy(arn.Text) {
			return true
		}
		attached = append(attached, declared...)
	}
	for _, policy := range attached {
		policies = append(policies, policy.Properties)
	}
	return slices.ContainsFunc(policies, func(policy template.Value) bool { return mayAllowRunCommand(policy.Get("PolicyDocument")) })
}

// isUnrelatedPolicy knows the policies of AWS's that instances often have, and that allow nothing of Run Command.
func isUnrelatedPolicy(arn string) bool {
	_, name, _ := strings.Cut(arn, ":iam::aws:policy/")
	return slices.ContainsFunc([]string{"AmazonS3", "AmazonEC2ContainerRegistry", "CloudWatchAgent", "CloudWatchLogs", "SecretsManager"},
		func(start string) bool { return strings.HasPrefix(name, start) })
}

// mayAllowRunCommand is true of a document that it can't read, such as one that is written as text.
func mayAllowRunCommand(document template.Value) bool {
	return slices.ContainsFunc(oneOrMany(document.Get("Statement")), func(statement template.Value) bool {
		actions := statement.Get("Action")
		return statement.Get("Effect").Text != "Deny" && (actions.Kind == template.None || slices.ContainsFunc(oneOrMany(actions), coversRunCommand))
	})
}

func coversRunCommand(pattern template.Value) bool {
	return pattern.IsStandIn() || slices.ContainsFunc(runCommandActions, func(action string) bool {
		matches, _ := path.Match(strings.ToLower(pattern.Text), strings.ToLower(action))
		return matches
	})
}

func oneOrMany(v template.Value) []template.Value {
	if len(v.Items) > 0 {
		return v.Items
	}
	return []template.Value{v}
}

// reviewServer notes what a rehearsal leaves out of the declared instance that a command runs on.
func (r Linter) reviewServer(command *engine.Resource) {
	s := placeholder.ServerOf(command)
	if s == nil || r.RealAccount {
		return
	}
	data, unseen := s.LaunchData()
	if s.AssumesConsent() {
		r.Note("%s assumes that the launch template of %s gives it the tag %s=true.", command.Path(), s.Path(), spec.ConsentTag)
	}
	if s.Profile() == "" && !unseen {
		r.NoteAt(s.Definition().Where("Properties"), "%s has no instance profile, so on AWS no command can reach it, unless the account uses Default Host Management. "+
			"Give it an IamInstanceProfile whose role has this statement: %s", s.Path(), runCommandStatement)
	}
	if doesWork(s.Properties.Get("UserData")) || doesWork(data.Get("UserData")) {
		r.Note("The rehearsal assumes that commands can do without the UserData of %s, which it doesn't run. "+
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
