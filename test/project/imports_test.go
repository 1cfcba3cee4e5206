package project_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/example/commandrunner/"

// A package may import only those before it. The handler's come
// first, so none of them can reach the rehearsal.
var layers = []string{
	"internal/clock", "internal/failure", "internal/awsapi", "internal/job", "internal/bucket", "internal/parent", "internal/script", "internal/spelling", "internal/output", "internal/spec", "internal/runner",
	"internal/record", "internal/runner/runcommand", "internal/runner/childstack/preflight", "internal/runner/childstack", "internal/lifecycle", "cmd/resource", "cmd",
	"internal/agent", "cmd/agent", "internal/text", "internal/localsource", "internal/setting", "internal/template",
	"internal/rehearsal/sim", "internal/rehearsal/engine", "internal/rehearsal/endpoint", "internal/rehearsal/cloud", "internal/rehearsal/sandbox",
	"internal/rehearsal/placeholder", "internal/rehearsal/lint", "internal/rehearsal/account", "internal/rehearsal", "internal/rehearsal/scenario",
	"internal/packaging", "internal/plan", "internal/history", "internal/schemas", "cmd/resource/inprocess", "cmd/commandrunner",
}

func layerOf(path string) int {
	for strings.Contains(path, "/") && !slices.Contains(layers, path) {
		path = path[:strings.LastIndex(path, "/")]
	}
	return slices.Index(layers, path)
}

func TestImportsPointOneWay(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"cmd/...", module+"internal/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		from := strings.TrimPrefix(paths[0], module)
		if layerOf(from) < 0 {
			t.Errorf("%s is in no layer", from)
		}
		for _, path := range paths[1:] {
			to, ours := strings.CutPrefix(path, module)
			if ours && (layerOf(to) > layerOf(from) || strings.HasPrefix(from, "internal/") && strings.HasPrefix(to, "cmd")) {
				t.Errorf("%s imports %s", from, to)
			}
		}
	}
}

// Every instance downloads the agent, and these clients are large.
func TestTheAgentHasNothingOfTheHandlers(t *testing.T) {
	out, err := exec.Command("env", "GOOS=linux", "go", "list", "-deps", module+"cmd/agent").Output()
	for _, unwanted := range []string{"service/ec2\n", "service/cloudformation\n", "service/iam\n", module + "internal/awsapi"} {
		if err != nil || strings.Contains(string(out), unwanted) {
			t.Errorf("the agent imports %s (%v)", unwanted, err)
		}
	}
}
