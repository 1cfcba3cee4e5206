// Command commandrunner rehearses CloudFormation templates that use the
// CommandRunner resource type, and shows what they have run.
package main

import (
	"os"
	"runtime/debug"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/example/commandrunner/internal/localsource"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
	"github.com/example/commandrunner/internal/rehearsal/scenario"
)

// version is set with -ldflags "-X main.version=...".
var version string

const (
	exitOK      = 0
	exitFailed  = 1
	exitBadCall = 2
)

type commandLine struct {
	Version kong.VersionFlag `help:"Print the version."`
	Try     tryCommand       `cmd:"" help:"Rehearse templates, with no AWS account."`
	Test    testCommand      `cmd:"" help:"Play scenarios: rehearsals that say what each step should report."`
	Plan    planCommand      `cmd:"" help:"Say which commands a deployment would run, and run none."`
	Package packageCommand   `cmd:"" help:"Upload each local Source to S3, and print the template to deploy."`
	Runs    runsCommand      `cmd:"" help:"List what a deployed stack has run."`
	Logs    logsCommand      `cmd:"" help:"Print the log of a resource's last run."`
	Schema  schemaCommand    `cmd:"" help:"Write schemas for cfn-lint and for editors."`
}

// A subcommand runs, and returns the exit status.
type subcommand interface{ run() int }

const description = `Rehearse CloudFormation templates that run commands with CommandRunner, and see what they have run.

Examples:

	commandrunner try template.yaml -p Size=37
	commandrunner test app.test.yaml
	commandrunner plan deployed.yaml template.yaml
	commandrunner package template.yaml --bucket my-artifacts > packaged.yaml
	commandrunner runs my-stack`

func main() {
	sandbox.Init()
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	var line commandLine
	parser := kong.Must(&line,
		kong.Name("commandrunner"),
		kong.Description(description),
		kong.Vars{"version": "commandrunner " + currentVersion(), "faults": strings.Join(scenario.Faults(), ", "), "prefix": localsource.DefaultPrefix},
	)
	command := commandOf(args, parser.Model.Node)
	parsed, err := parser.Parse(filesFirst(args, command))
	if err != nil {
		help := "commandrunner --help"
		if command != nil {
			help = "commandrunner " + command.Name + " --help"
		}
		complain(withoutValues(err.Error(), args) + "\nSee: " + help)
		return exitBadCall
	}
	return parsed.Selected().Target.Addr().Interface().(subcommand).run()
}

func currentVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
