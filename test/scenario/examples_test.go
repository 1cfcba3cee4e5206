package scenario

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/example/commandrunner/cmd/resource/inprocess"
	"github.com/example/commandrunner/internal/rehearsal"
	scenarios "github.com/example/commandrunner/internal/rehearsal/scenario"
)

const root = "../.."

// assumption matches the notes that a right template may get: those about what is outside it, and how a key is stored.
var assumption = regexp.MustCompile(`assumes that|install|keeps its last line end`)

// playInSandbox plays a scenario with real commands, and wants it to pass.
func playInSandbox(t *testing.T, s *scenarios.Scenario) rehearsal.Report {
	t.Helper()
	if err := s.Check(false); err != nil {
		t.Fatal(err)
	}
	report, err := s.Play(t.Context(), scenarios.Host{Provider: inprocess.Invoke, OnEvent: func(e rehearsal.Event) {
		if e.Kind == rehearsal.Note && !assumption.MatchString(e.Text) {
			t.Errorf("note: %s", e.Text)
		}
	}})
	if err != nil {
		t.Fatal(err)
	}
	for _, difference := range s.Compare(report, false) {
		t.Error(difference)
	}
	return report
}

func loadScenario(t *testing.T, path string) *scenarios.Scenario {
	t.Helper()
	s, err := scenarios.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestEveryExampleHasAScenarioThatPasses(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs every example's commands")
	}
	files, _ := filepath.Glob(filepath.Join(root, "examples", "*.yaml"))
	if len(files) == 0 {
		t.Fatal("there are no examples")
	}
	for _, file := range files {
		if strings.HasSuffix(file, ".test.yaml") {
			t.Run(filepath.Base(file), func(t *testing.T) { playInSandbox(t, loadScenario(t, file)) })
		} else if own := strings.TrimSuffix(file, ".yaml") + ".test.yaml"; !slices.Contains(files, own) {
			t.Errorf("%s has no %s", file, filepath.Base(own))
		}
	}
}

// The scenario's stub can't tell whether curl would take the example's arguments.
func TestTheWebhookExampleWithRealCurl(t *testing.T) {
	var lock sync.Mutex
	var heard []string
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lock.Lock()
		defer lock.Unlock()
		body, _ := io.ReadAll(r.Body)
		heard = append(heard, strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Method, r.URL.Path, body)))
		if r.Header.Get("Authorization") != "Bearer tulip-token" {
			w.WriteHeader(http.StatusUnauthorized)
		} else if r.Method == http.MethodPost {
			_, _ = fmt.Fprintf(w, "hook-%d", len(heard))
		}
	}))
	defer service.Close()
	s := loadScenario(t, filepath.Join(root, "examples", "webhook.test.yaml"))
	calls := &scenarios.Scenario{}
	calls.Sandbox.Network, calls.Secrets = true, map[string]string{"/webhook/token": "tulip-token"}
	for _, given := range [][2]string{{"/old", "one"}, {"/old", "two"}, {"/new", "two"}} {
		calls.Steps = append(calls.Steps, scenarios.Step{Deployment: rehearsal.Deployment{
			Template: s.Steps[0].Template, Parameters: map[string]string{"Api": service.URL + given[0], "Target": given[1]},
		}})
	}
	playInSandbox(t, calls)

	lock.Lock()
	defer lock.Unlock()
	want := []string{"POST /old/hooks url=one", "PATCH /old/hooks/hook-1 url=two", "POST /new/hooks url=two", "DELETE /old/hooks/hook-1", "DELETE /new/hooks/hook-3"}
	if !slices.Equal(heard, want) {
		t.Errorf("the service heard %q", heard)
	}
}

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

// scenarioOf takes a block that is a template, which it saves as app.yaml, or a scenario, which may name that. A fragment gives nil.
func scenarioOf(t *testing.T, folder string, block []byte) *scenarios.Scenario {
	save := func(name string, text []byte) string {
		if err := os.WriteFile(filepath.Join(folder, name), text, 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(folder, name)
	}
	switch {
	case regexp.MustCompile(`(?m)^Resources:`).Match(block):
		save("app.yaml", block)
		return loadScenario(t, save("app.test.yaml", []byte("steps: [{template: app.yaml}]")))
	case regexp.MustCompile(`(?m)^steps:`).Match(block):
		return loadScenario(t, save("app.test.yaml", block))
	}
	return nil
}

func TestEveryTemplateInTheManual(t *testing.T) {
	// What each page's templates put out, in order.
	want := map[string][]string{
		"README.md":            {"map[Iops:200]"},
		"migration.md":         {"map[Remainder:0]"},
		"existing-instance.md": {"map[Note:deployed]"},
		"networking.md":        {"map[Result:reached]"},
		"recipes.md":           {"map[Action:Create]"},
		"resource.md":          {`map[Name:it's "anyone" & $anything]`, "map[Address:db.internal:5432]"},
		"testing.md":           {"map[Action:Create]", "map[Action:Create]"},
		"tutorial.md":          {"map[End:2030-01-31]", "map[End:2030-01-31]"},
	}
	pages, _ := filepath.Glob(filepath.Join(root, "manual", "*.md"))
	for _, page := range append(pages, filepath.Join(root, "README.md")) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			text, _, _ = bytes.Cut(text, []byte("## A mock of AWS")) // test_manual.py plays that against moto
			var got []string
			folder := t.TempDir()
			for _, block := range yamlBlock.FindAllSubmatch(text, -1) {
				if s := scenarioOf(t, folder, block[1]); s != nil {
					got = append(got, fmt.Sprint(playInSandbox(t, s).Steps[0].Outputs))
				}
			}
			if !slices.Equal(got, want[filepath.Base(page)]) {
				t.Errorf("its templates put out %q", got)
			}
		})
	}
}
