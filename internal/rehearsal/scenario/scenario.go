// Package scenario is a rehearsal as users ask for one: settings, and steps with what each should report.
// `commandrunner test` reads one from a file. `commandrunner try` makes one of its flags, and expects nothing.
package scenario

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"go.yaml.in/yaml/v3"

	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
	"github.com/example/commandrunner/internal/setting"
	"github.com/example/commandrunner/internal/spelling"
)

// Scenario is one life of a stack.
type Scenario struct {
	// File is the path that it was read from, or "".
	File string

	Configuration engine.Model
	Assume        map[string]string
	// Sandbox, Secrets, Faults and Deny are for the embedded cloud.
	Secrets      map[string]string
	Sandbox      sandbox.Options
	Faults, Deny []string

	Steps []Step
	// delete and leftovers are what is expected after the steps, or nil.
	delete, leftovers *yaml.Node
}

// Step is a create or an update.
type Step struct {
	rehearsal.Deployment
	line   int
	expect *yaml.Node // or nil
}

// Host is what a scenario is played on.
type Host struct {
	Provider rehearsal.Provider
	// AWS, if set, is the real account to use.
	AWS *aws.Config
	// Bucket, if set, takes each local Source there.
	Bucket           rehearsal.Bucket
	NoSandbox, Trace bool
	OnEvent          func(rehearsal.Event)
}

const noRole = "no-role"

// Faults returns the names that Scenario.Faults may hold.
func Faults() []string { return append(cloud.FaultNames(), noRole) }

// Check finds what is wrong with the settings. Play finds what is wrong with the templates.
func (s *Scenario) Check(realAccount bool) error {
	_, badDenial := s.idleDenials()
	problems := []error{badDenial, s.checkParameters()}
	for _, name := range s.Faults {
		if !slices.Contains(Faults(), name) {
			problems = append(problems, fmt.Errorf("there is no fault %q: choose from %s", name, strings.Join(Faults(), ", ")))
		}
	}
	if given := s.simulatedSettings(); realAccount && len(given) > 0 {
		problems = append(problems, fmt.Errorf("--aws can't go with %s: commands run on real instances, with the account's own secrets, permissions and network", strings.Join(given, ", ")))
	}
	return errors.Join(problems...)
}

// spell names a setting as the user wrote it: by its flag, or by its key in a file.
func (s *Scenario) spell(flag, key string) string {
	if s.File == "" {
		return flag
	}
	return key
}

func (s *Scenario) simulatedSettings() (given []string) {
	machines := s.Sandbox
	for name, set := range map[string]bool{
		s.spell("--secret", "secrets"): len(s.Secrets) > 0, s.spell("--env", "env"): len(machines.Env) > 0,
		s.spell("--deny", "deny"): len(s.Deny) > 0, s.spell("--fault", "faults"): len(s.Faults) > 0,
		s.spell("--stub", "stubs"): len(machines.Stubs) > 0, s.spell("--mount", "mounts"): len(machines.Mounts) > 0,
		s.spell("--network", "network"): machines.Network, s.spell("--allow-port", "ports"): len(machines.Ports) > 0,
	} {
		if set {
			given = append(given, name)
		}
	}
	slices.Sort(given)
	return given
}

func (s *Scenario) checkParameters() error {
	var declared []string
	given := map[string]string{}
	for _, step := range s.Steps {
		declared = append(declared, step.Template.ParameterNames()...)
		maps.Copy(given, step.Parameters)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(declared, name) {
			return fmt.Errorf("no template has a parameter %s.%s", name, spelling.DidYouMean(name, declared))
		}
	}
	return nil
}

// Play rehearses a scenario that has passed Check. Its results are those of rehearsal.Rehearsal.Run.
func (s *Scenario) Play(ctx context.Context, host Host) (rehearsal.Report, error) {
	machines := s.Sandbox
	machines.NoSandbox, machines.Trace = host.NoSandbox, host.Trace
	options := rehearsal.Options{
		Provider: host.Provider, AWS: host.AWS, Bucket: host.Bucket, OnEvent: host.OnEvent, TypeConfiguration: s.Configuration, Assumed: map[string]string{},
		Cloud: cloud.Options{Deny: s.Deny}, Sandbox: &machines, Secrets: s.Secrets, Lenient: true, NoRole: slices.Contains(s.Faults, noRole),
	}
	options.Cloud.Faults, _ = cloud.ParseFaults(slices.DeleteFunc(slices.Clone(s.Faults), func(name string) bool { return name == noRole }))
	var deployments []rehearsal.Deployment
	for _, step := range s.Steps {
		if deployments = append(deployments, step.Deployment); host.AWS == nil {
			maps.Copy(options.Assumed, step.Template.Environment)
		}
	}
	maps.Copy(options.Assumed, s.Assume)
	options.Locate = s.path
	if s.File != "" {
		options.Style = setting.Scenario
	}
	if host.OnEvent != nil {
		for _, note := range s.notes(host) {
			host.OnEvent(rehearsal.Event{Kind: rehearsal.Note, Text: note})
		}
	}
	r := rehearsal.New(options)
	defer r.Close()
	return r.Run(ctx, deployments...)
}

func (s *Scenario) notes(host Host) (notes []string) {
	idle, _ := s.idleDenials()
	for _, action := range idle {
		notes = append(notes, fmt.Sprintf("%s %s changes nothing: the execution role has no such permission.", s.spell("--deny", "deny"), action))
	}
	if host.AWS != nil && s.expectsLog() {
		notes = append(notes, s.File+": no log is checked, because in a real account it goes to the log group.")
	}
	return notes
}
