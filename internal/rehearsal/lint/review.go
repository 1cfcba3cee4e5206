// Package lint looks at a template's commands and at what they are wired to. It refuses what
// can't be rehearsed honestly, and notes what passes in a rehearsal but would not do as meant on AWS.
package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/placeholder"
	shell "github.com/example/commandrunner/internal/script"
	"github.com/example/commandrunner/internal/template"
)

// Notes is where the user hears of things.
type Notes interface {
	Note(format string, args ...any)
	NoteAt(at template.Position, format string, args ...any)
}

// A Linter serves one rehearsal.
type Linter struct {
	Notes
	Inputs      *template.Inputs
	RealAccount bool
}

var (
	scriptProperties = []string{"Command", "UpdateCommand", "DeleteCommand", "RollbackCommand"}
	// wiringProperties name things, and no command sees their values. One that is made up changes nothing.
	wiringProperties = []string{
		"Role", "SubnetId", "SecurityGroupId", "ImageId", "InstanceId", "InstanceTags", "KeyId", "LogGroup", "NotificationARNs",
		"Source", "Secrets", "SecretOutputs", "Tags", "Triggers", "ReplaceOn",
	}
	// typesNamed has the properties that take only the Ref of a certain type.
	typesNamed = map[string]string{
		"SubnetId": placeholder.SubnetType, "SecurityGroupId": "AWS::EC2::SecurityGroup", "ImageId": "AWS::EC2::Image", "InstanceId": placeholder.InstanceType,
		"KeyId": "AWS::KMS::Key", "NotificationARNs": "AWS::SNS::Topic",
	}
)

// Command looks at a CommandRunner's properties before a handler does.
func (r Linter) Command(command *engine.Resource) error {
	if err := r.reviewUnknowns(command); err != nil {
		return err
	}
	fields := slices.Clone(command.Properties.Fields)
	for i, field := range fields {
		at, isScript := command.Definition().Where("Properties", field.Name), slices.Contains(scriptProperties, field.Name)
		if named := typesNamed[field.Name]; named != "" {
			fields[i].Value = r.withForm(field.Value, named)
		}
		if (isScript || field.Name == "Environment") && field.Value.Uses(template.NoEcho) {
			r.NoteAt(at, "the %s of %s holds a NoEcho value or a secret, which is not masked in logs, and which anyone who may read the resource can see. "+
				"Keep it in Parameter Store or Secrets Manager, and add: Secrets: {NAME: /its/parameter}", field.Name, command.Path())
		}
		if isScript {
			for _, problem := range r.scriptProblems(command, field.Value) {
				r.NoteAt(at, "the %s of %s %s", field.Name, command.Path(), problem)
			}
		}
	}
	command.Properties.Fields = fields
	r.reviewServer(command)
	return nil
}

// withForm gives a stand-in, such as a module's subnet, the form that its property takes.
func (r Linter) withForm(v template.Value, resourceType string) template.Value {
	v.Items = slices.Clone(v.Items)
	for i, item := range v.Items {
		v.Items[i] = r.withForm(item, resourceType)
	}
	if v.IsStandIn() {
		v.Text, _ = placeholder.Identify(resourceType, r.Inputs, placeholder.EC2ID("made-up", v.Text))
	}
	return v
}

// reviewUnknowns lets a command use what a placeholder makes up, except in a real account, where it could touch things.
func (r Linter) reviewUnknowns(command *engine.Resource) error {
	var mistakes template.Mistakes
	refuse := func(u template.Unknown, why string) {
		mistakes = append(mistakes, template.Mistake{At: u.At, Message: fmt.Sprintf("%s needs %s, %s. %s", command.Path(), u.Reason, why, r.Inputs.Fix(u))})
	}
	for _, u := range command.Properties.Unknowns() {
		if !u.MadeUp() {
			refuse(u, "and a rehearsal can't know that")
		} else if r.RealAccount {
			refuse(u, "which is not created in your account")
		}
	}
	if len(mistakes) > 0 {
		return mistakes
	}
	for _, u := range (template.Value{Fields: seenBy(command)}).Unknowns() {
		r.NoteAt(u.At, "%s gets a made-up value for %s. %s", command.Path(), u.Reason, r.Inputs.Fix(u))
	}
	return nil
}

// seenBy returns the properties whose values a command can see.
func seenBy(command *engine.Resource) []template.Field {
	return slices.DeleteFunc(slices.Clone(command.Properties.Fields), func(f template.Field) bool { return slices.Contains(wiringProperties, f.Name) })
}

// scriptProblems returns the ends of sentences about a script.
func (r Linter) scriptProblems(command *engine.Resource, script template.Value) (problems []string) {
	text := "\n" + script.Text
	if line, _, _ := strings.Cut(strings.TrimSpace(text), "\n"); strings.HasPrefix(line, "#!") && !strings.Contains(text, "\n"+line) {
		if script.Uses(template.NoEcho) {
			line = "#!"
		}
		problems = append(problems, "has spaces before its #!, which makes that line a comment, so bash runs it. Make this its very start: "+
			strings.TrimSpace(line))
	}
	if problem := r.regionProblem(command, script); problem != "" {
		problems = append(problems, problem)
	}
	return append(problems, pipeProblems(script.Text)...)
}

// pipeProblems is for a script that runs under pipefail: by default, or by its own word after a #! line.
func pipeProblems(text string) (problems []string) {
	hasOwnRules := strings.HasPrefix(strings.TrimLeft(text, "\r\n"), "#!") && !strings.Contains(text, "pipefail")
	if hasOwnRules || strings.Contains(text, "+o pipefail") {
		return nil
	}
	for _, reader := range shell.EarlyReadersInConditions(text) {
		problems = append(problems, fmt.Sprintf("has | %[1]s in a condition, at its line %[2]d. "+
			"That can cut its writer off, which under pipefail makes the condition false. "+
			`Save the output first: out=$(WRITER), and then: %[1]s ... <<< "$out"`, reader.Name, reader.Line))
	}
	return problems
}
