package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/example/commandrunner/internal/clock"
	"github.com/example/commandrunner/internal/history"
	"github.com/example/commandrunner/internal/plan"
	"github.com/example/commandrunner/internal/template"
)

type planCommand struct {
	Templates []string `arg:"" optional:"" name:"template" sep:"none" help:"The deployed template, then the new one: each in YAML or JSON, a cdk.out folder, or - for standard input."`
	JSON      bool     `name:"json" help:"Print JSON, alone, on standard output."`

	Parameters []string `group:"With templates:" name:"parameter" short:"p" sep:"none" placeholder:"KEY=VALUE" help:"Set a parameter of both templates."`
	Assume     []string `group:"With templates:" sep:"none" placeholder:"NAME=VALUE" help:"Give a value, before and after, to what only AWS could evaluate, such as AWS::Region or Db.Endpoint.Address."`

	Stack        string `group:"With a change set:" placeholder:"STACK" help:"The stack's name or id."`
	ChangeSet    string `group:"With a change set:" placeholder:"NAME" help:"The change set's name, or its ARN, which needs no --stack."`
	accountFlags `group:"With a change set:"`
}

// Help is the text that kong shows under the command's summary.
func (*planCommand) Help() string {
	return `Compares two templates, or reads a change set, and prints a line for each CommandRunner: what happens to it, which of its scripts would run, and why. It runs nothing, and prints no value of Environment. Where that depends on something known only during the deployment, such as another command's output, the line says "may run".

Examples:

	commandrunner plan deployed/app.yaml app.yaml -p Stage=prod
	commandrunner plan deployed/cdk.out cdk.out
	commandrunner plan --stack my-stack --change-set release-42
	commandrunner plan old.yaml new.yaml --json | jq '.resources[].runs'

The exit status is 0 when the plan was printed, 2 for a bad call or a template that can't be read or resolved, and 1 otherwise, as when the provider would refuse a resource.`
}

// run prints the plan, and returns the exit status.
func (c *planCommand) run() int {
	screen := newScreen(func() {})
	planned, status, err := c.plan(context.Background(), screen)
	screen.stopProgress()
	if err != nil {
		complain(problemsOf(err)...)
		return status
	}
	for _, note := range planned.Notes {
		screen.note(note)
	}
	if c.JSON {
		err = writeJSON(planned)
	} else {
		_, err = fmt.Print(planText(planned, screen.stdout))
	}
	complain(problemsOf(err)...)
	if err != nil || planned.IsRefused() {
		return exitFailed
	}
	return exitOK
}

// plan returns the exit status that goes with its error.
func (c *planCommand) plan(ctx context.Context, screen *screen) (*plan.Plan, int, error) {
	if err := c.check(); err != nil {
		return nil, exitBadCall, err
	}
	if c.ChangeSet == "" {
		planned, err := c.ofTemplates(ctx)
		return planned, exitBadCall, err
	}
	located := c.Stack
	if arn.IsARN(c.ChangeSet) {
		located = c.ChangeSet
	}
	account, err := c.account(ctx, located)
	if err != nil {
		return nil, exitBadCall, err
	}
	screen.setProgress("Reading the change set")
	planned, err := plan.OfChangeSet(ctx, account, clock.Real{}, plan.ChangeSet{Stack: c.Stack, Name: c.ChangeSet})
	if err != nil {
		return nil, exitFailed, errors.New(history.Explain(err))
	}
	return planned, exitOK, nil
}

func (c *planCommand) check() error {
	forTemplates := len(c.Templates)+len(c.Parameters)+len(c.Assume) > 0
	forChangeSet := c.Stack+c.ChangeSet+c.Region+c.Profile != ""
	switch {
	case forTemplates && forChangeSet:
		return errors.New("templates, -p and --assume can't be combined with --stack, --change-set, --region or " +
			"--profile. To give templates a region, use --assume AWS::Region=REGION")
	case forChangeSet && (c.ChangeSet == "" || c.Stack == "" && !arn.IsARN(c.ChangeSet)):
		return errors.New("give both --stack and --change-set, or the change set's ARN")
	case !forChangeSet && len(c.Templates) != 2:
		return errors.New("give two templates, the deployed one and then the new one, or --stack and --change-set\n" +
			"See: commandrunner plan --help")
	case !forChangeSet && c.Templates[0] == "-" && c.Templates[1] == "-":
		return errors.New("only one of the templates can come from standard input")
	}
	return nil
}

func (c *planCommand) ofTemplates(ctx context.Context) (*plan.Plan, error) {
	parameters, badParameter := assignments("-p", "KEY", c.Parameters)
	assumed, badAssumption := assignments("--assume", "NAME", c.Assume)
	if err := errors.Join(badParameter, badAssumption); err != nil {
		return nil, err
	}
	if len(parameters) < len(c.Parameters) { // as if for one template and the next, which would plan no change
		return nil, errors.New("-p names a parameter twice, but both templates get the same value. " +
			"To plan a parameter's change, make a change set")
	}
	old, badOld := readPlanned(c.Templates[0])
	next, badNext := readPlanned(c.Templates[1])
	if err := errors.Join(badOld, badNext); err != nil {
		return nil, err
	}
	return plan.OfTemplates(ctx, old, next, plan.Options{Parameters: parameters, Assumed: assumed})
}

func readPlanned(path string) (*template.Template, error) {
	if path == "-" {
		return template.Read(template.Stdin, os.Stdin)
	}
	t, err := template.Load(path)
	if errors.Is(err, fs.ErrNotExist) && strings.Contains(path, "=") { // it is not quoted, since it may be a value
		return nil, errors.New("a template does not exist. If that argument is a parameter, put -p before it")
	}
	return t, err
}
