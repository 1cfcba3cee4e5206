package rehearsal_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/example/commandrunner/cmd/resource/inprocess"
	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
	"github.com/example/commandrunner/internal/template"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	os.Exit(m.Run())
}

// runner is a resource's line in a template; properties is the inside of a YAML flow map.
func runner(name, properties string) string {
	return other(name, "Example::CloudFormation::CommandRunner", properties)
}

func other(name, resourceType, properties string) string {
	return fmt.Sprintf("  %s: {Type: %q, Properties: {%s}}\n", name, resourceType, properties)
}

func parsed(t testing.TB, resources ...string) rehearsal.Deployment {
	t.Helper()
	result, err := template.Parse("t.yaml", []byte("Resources:\n"+strings.Join(resources, "")))
	if err != nil {
		t.Fatal(err)
	}
	return rehearsal.Deployment{Template: result}
}

func newSimulator(t testing.TB, options rehearsal.Options) *rehearsal.Rehearsal {
	options.Provider = inprocess.Invoke
	simulator := rehearsal.New(options)
	t.Cleanup(simulator.Close)
	return simulator
}

// wantStatus returns a function that takes the results of a step, and wants the status.
func wantStatus(t testing.TB, status string) func(rehearsal.Step, error) rehearsal.Step {
	return func(step rehearsal.Step, err error) rehearsal.Step {
		t.Helper()
		if err != nil || step.Status != status {
			t.Fatalf("got %+v and %v, want %s", step, err, status)
		}
		return step
	}
}

// try runs a rehearsal with real machines, and also returns the texts of one kind of event.
func try(ctx context.Context, options rehearsal.Options, kind rehearsal.EventKind, deployments ...rehearsal.Deployment) (report rehearsal.Report, texts []string, err error) {
	also := options.OnEvent
	options.Provider, options.OnEvent = inprocess.Invoke, func(e rehearsal.Event) {
		if e.Kind == kind {
			texts = append(texts, e.Text)
		}
		if also != nil {
			also(e)
		}
	}
	options.Sandbox, options.Lenient = cmp.Or(options.Sandbox, &sandbox.Options{}), true
	r := rehearsal.New(options)
	defer r.Close()
	report, err = r.Run(ctx, deployments...)
	return report, texts, err
}

// onDisk writes pairs of a path and a text into a new folder, and loads the first. RUNNER stands for the provider's type.
func onDisk(t testing.TB, files ...string) rehearsal.Deployment {
	t.Helper()
	folder := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(folder, file[0])
		text := strings.ReplaceAll(file[1], "RUNNER", "Example::CloudFormation::CommandRunner")
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	loaded, err := template.Load(filepath.Join(folder, files[0]))
	if err != nil {
		t.Fatal(err)
	}
	return rehearsal.Deployment{Template: loaded}
}

// scripted is a whole rehearsal with echo for its commands.
type scripted struct {
	rehearsal.Report
	err   error
	notes string
	// consents are the notes about a role's consent, which every role from outside the template gets.
	consents string
	ran      []string
}

func script(t testing.TB, options rehearsal.Options, deployments ...rehearsal.Deployment) (s scripted) {
	options.Lenient, options.OnEvent = true, func(e rehearsal.Event) {
		if e.Kind == rehearsal.Note {
			if strings.Contains(e.Text, "role consents") {
				s.consents += e.Text + "\n"
			} else {
				s.notes += e.Text + "\n"
			}
		}
	}
	if options.Cloud.Script == nil {
		options.Cloud.Script = echo
	}
	r := newSimulator(t, options)
	s.Report, s.err = r.Run(t.Context(), deployments...)
	for _, run := range r.Cloud.Runs {
		s.ran = append(s.ran, run.Job.Command)
	}
	return s
}

// wantText wants every part in the text or, with no parts, no text.
func wantText(t testing.TB, text string, parts ...string) {
	t.Helper()
	if len(parts) == 0 && text != "" {
		t.Errorf("got %s", text)
	}
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from: %s", part, text)
		}
	}
}

// wantNote wants one note that holds the part or, if that is "", none.
func wantNote(t testing.TB, notes, part string) {
	t.Helper()
	if !strings.Contains(notes, part) || strings.Count(notes, "\n") != min(len(part), 1) {
		t.Errorf("got the notes %q, want %q", notes, part)
	}
}
