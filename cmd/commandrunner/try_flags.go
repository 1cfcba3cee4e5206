package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/scenario"
	"github.com/example/commandrunner/internal/template"
)

type tryCommand struct {
	Templates  []string `arg:"" name:"template" sep:"none" help:"A template in YAML or JSON, a cdk.out folder, or - for standard input."`
	Parameters []string `name:"parameter" short:"p" sep:"none" placeholder:"KEY=VALUE" help:"Set a template parameter."`
	Assume     []string `sep:"none" placeholder:"NAME=VALUE" help:"Give a value to what only AWS could evaluate, such as an import or Db.Endpoint.Address."`
	JSON       bool     `name:"json" help:"Print a JSON report, alone, on standard output."`
	Quiet      bool     `short:"q" help:"Print only commands' output, notes and results."`

	Secret    []string `group:"Without --aws:" sep:"none" placeholder:"REF=VALUE" help:"Say what a Secrets reference holds, or the resource of that name."`
	Stub      []string `group:"Without --aws:" sep:"none" placeholder:"NAME=FILE" help:"Have commands find a program first on their PATH."`
	Mount     []string `group:"Without --aws:" sep:"none" placeholder:"DIR[:DEST]" help:"Show commands a folder, read-only."`
	Deny      []string `group:"Without --aws:" placeholder:"ACTION" help:"Take a permission from the execution role."`
	Fault     []string `group:"Without --aws:" placeholder:"NAME" help:"Make the cloud misbehave: ${faults}."`
	Network   bool     `group:"Without --aws:" help:"Let commands use this computer's network."`
	AllowPort []string `group:"Without --aws:" placeholder:"N" help:"Let commands reach this port of this computer's loopback."`
	Env       []string `group:"Without --aws:" sep:"none" placeholder:"NAME" help:"Pass commands a variable of this environment, or NAME=VALUE."`
	hostFlags
}

// Help is the text that kong shows under the command's summary.
func (*tryCommand) Help() string {
	return `Creates a stack from the first template, updates it to each of the next, deletes it, and reports anything left. Commands run in real bash, in a sandbox. AWS is simulated, and resources of other types are placeholders. What is certain to fail on AWS fails here, and what is only likely to gets a note.

Examples:

	commandrunner try template.yaml -p Size=37
	commandrunner try old.yaml new.yaml
	commandrunner try template.yaml --secret /app/db=example
	commandrunner try template.yaml --stub aws=fake-aws.sh --trace
	commandrunner try template.yaml --allow-port 5000
	commandrunner try cdk.out --quiet
	commandrunner try template.yaml --fault no-route
	commandrunner try template.yaml --json | jq '.steps[0].outputs'
	AWS_PROFILE=test commandrunner try template.yaml --aws

The exit status is 0 when every step succeeded and nothing is left, 2 for a bad call or a template that can't be read or resolved, and 1 otherwise.`
}

// scenario checks the flags and reads the templates.
func (c *tryCommand) scenario() (*scenario.Scenario, error) {
	s := &scenario.Scenario{Deny: c.Deny, Faults: c.Fault}
	var problems []error
	read := func(flag, key string, args []string) map[string]string {
		values, err := assignments(flag, key, args)
		problems = append(problems, err)
		return values
	}
	add := func(args []string, add func(string) error) {
		for _, arg := range args {
			problems = append(problems, add(arg))
		}
	}
	parameters := read("-p", "KEY", c.Parameters)
	s.Assume, s.Secrets, s.Sandbox.Network = read("--assume", "NAME", c.Assume), read("--secret", "REF", c.Secret), c.Network
	add(c.Env, s.AddEnv)
	add(c.Stub, s.AddStub)
	add(c.Mount, s.AddMount)
	add(c.AllowPort, s.AddPort)
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	for i := range c.Templates {
		t, err := c.readTemplate(i)
		if err != nil {
			return nil, err
		}
		s.Steps = append(s.Steps, scenario.Step{Deployment: rehearsal.Deployment{Template: t, Parameters: parameters}})
	}
	return s, s.Check(c.AWS)
}

// assignments never quotes a malformed argument, which may be a bare secret.
func assignments(flag, key string, args []string) (map[string]string, error) {
	values := map[string]string{}
	for i, arg := range args {
		name, value := assignment(arg)
		if name == "" {
			return nil, fmt.Errorf("%[1]s number %[2]d must have the form %[3]s=VALUE, with no spaces around the =", flag, i+1, key)
		}
		values[name] = value
	}
	return values, nil
}

// assignment returns no name for a malformed argument.
func assignment(arg string) (name, value string) {
	if reference, value, ends := strings.Cut(arg, "}}="); ends && strings.HasPrefix(arg, "{{") { // a secret's name may hold an =
		return reference + "}}", value
	}
	name, value, assigns := strings.Cut(arg, "=")
	switch {
	case !assigns:
		return "", ""
	case name == "ParameterKey" && strings.Contains(value, ",ParameterValue="):
		name, value, _ = strings.Cut(value, ",ParameterValue=") // as the AWS CLI has it
	}
	return name, value
}

// repeats returns a note for each parameter that is given twice, as if for one template and the next.
func (c *tryCommand) repeats() (notes []string) {
	times := map[string]int{}
	for _, arg := range c.Parameters {
		name, _ := assignment(arg)
		if times[name]++; times[name] == 2 {
			notes = append(notes, fmt.Sprintf("-p %[1]s is given more than once, and every template gets the last value. "+
				"To change it between steps, write a scenario for commandrunner test, and give the later step: parameters: {%[1]s: VALUE}", name))
		}
	}
	return notes
}

func (c *tryCommand) readTemplate(i int) (*template.Template, error) {
	path := c.Templates[i]
	if path == "-" {
		return template.Read(template.Stdin, os.Stdin)
	}
	t, err := template.Load(path)
	if errors.Is(err, fs.ErrNotExist) && c.mayBeAValue(path) {
		return nil, fmt.Errorf("template number %d does not exist. If that argument is part of a value, check the value's quotes and its flag", i+1)
	}
	return t, err
}

// mayBeAValue tells whether a missing file's name could be a piece of a secret.
func (c *tryCommand) mayBeAValue(path string) bool {
	named := slices.Contains([]string{".yaml", ".yml", ".json", ".template"}, strings.ToLower(filepath.Ext(path)))
	return strings.Contains(path, "=") || len(c.Secret) > 0 && !named
}
