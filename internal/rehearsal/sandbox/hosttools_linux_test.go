package sandbox_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

// hostPython runs the host's python3, and gives what it prints.
func hostPython(t *testing.T, arguments ...string) string {
	t.Helper()
	printed, err := exec.CommandContext(t.Context(), "python3", arguments...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(printed))
}

// Where the system's own folders have a Python, commands get that one.
func TestPythonIsTakenFromThePath(t *testing.T) {
	version, python := hostPython(t, "-V"), hostPython(t, "-c", "import sys; print(sys.executable)")
	if system, err := exec.CommandContext(t.Context(), "env", "-i", "PATH=/usr/local/bin:/usr/bin:/bin", "python3", "-V").Output(); err == nil {
		version = strings.TrimSpace(string(system))
	}
	venv := filepath.Join(privateFolder(t, map[string]string{"a": ""}), "venv")
	hostPython(t, "-m", "venv", "--without-pip", venv)
	shims := privateFolder(t, map[string]string{"broken/python3": "#!/bin/sh\nexit 127", "shims/python3": "#!/bin/sh\nexec " + python + ` "$@"`})
	for _, path := range []string{venv + "/bin", shims + "/broken:" + shims + "/shims"} {
		t.Setenv("PATH", path)
		if got := runJob(t, sandbox.Options{}, job.Job{Command: "python3 -V"}); got != version+"\n" {
			t.Errorf("with %s, got %q", path, got)
		}
	}
}

func TestAJobNeedsNoPython(t *testing.T) {
	broken := privateFolder(t, map[string]string{"python3": "#!/bin/sh\nexit 127"})
	t.Setenv("PATH", broken)
	options := sandbox.Options{Mounts: []sandbox.Mount{{Source: broken, Target: "/opt/broken"}}, Path: []string{"/opt/broken"}}
	if got := runJob(t, options, job.Job{Command: "python3 || echo $?"}); got != "127\n" {
		t.Errorf("got %q", got)
	}
}

// Each CLI here is a look-alike that only prints a word from its own installation.
func TestAWSIsFoundWhereverItLives(t *testing.T) {
	python := hostPython(t, "-c", "import os, sys; print(os.path.realpath(sys.executable))")
	packages := hostPython(t, "-c", "import sys; print('lib/python%d.%d/site-packages' % sys.version_info[:2])")
	const cli, library = "\nimport lookalike; print(lookalike.WORD)", "/lookalike.py"

	venvs := privateFolder(t, map[string]string{"a": ""})
	hostPython(t, "-m", "venv", "--without-pip", venvs+"/venv")
	home := privateFolder(t, map[string]string{
		"secret":                       "",
		".local/bin/aws":               "#!" + python + cli,
		".local/" + packages + library: "WORD = 'user site'",
		"long/aws":                     "#!/bin/sh\n'''exec' \"" + venvs + "/venv/bin/python\" \"$0\" \"$@\"\n' '''" + cli,
		".pyenv/shims/aws":             "#!/bin/sh\nexit 1",
		".pyenv/bin/pyenv":             "#!/bin/sh\necho " + venvs + "/venv/bin/aws",
		"v2/dist/aws":                  "#!/bin/sh\ncat ${0%/*}/word",
		"v2/dist/word":                 "installer\n",
		"v2/bin/other":                 "",
	})
	if err := errors.Join(
		os.WriteFile(venvs+"/venv/bin/aws", []byte("#!"+venvs+"/venv/bin/python"+cli), 0o755),
		os.WriteFile(venvs+"/venv/"+packages+library, []byte("WORD = 'venv'"), 0o644),
		os.Symlink("../dist/aws", home+"/v2/bin/aws"),
	); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PYTHONUSERBASE", home+"/.local")
	for folder, want := range map[string]string{
		venvs + "/venv/bin": "venv", home + "/long": "venv", home + "/.pyenv/shims": "venv", home + "/.local/bin": "user site", home + "/v2/bin": "installer",
	} {
		t.Setenv("PATH", folder+":"+filepath.Dir(python))
		expect(t, sandbox.Options{Network: true}, "HOME=/root aws; ls "+home+"/secret 2>/dev/null", want+"\n")
	}
}
