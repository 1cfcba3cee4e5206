package sandbox_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	sandbox.ActAsEngineIfAsked()
	os.Exit(m.Run())
}

// outcome is what a machine showed.
type outcome struct {
	console   string
	shutdowns []time.Duration
	notes     []string
}

func machine(options sandbox.Options, commands string, seen *outcome) sandbox.Machine {
	return sandbox.Machine{Options: options, UserData: "#!/bin/bash\n" + commands, Events: sandbox.Events{
		Console:  func(text string) { seen.console += text },
		Note:     func(text string) { seen.notes = append(seen.notes, text) },
		Shutdown: func(after time.Duration) { seen.shutdowns = append(seen.shutdowns, after) },
	}}
}

func mustRun(t *testing.T, m sandbox.Machine) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	if err := sandbox.Run(ctx, m); err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, options sandbox.Options, commands string) (seen outcome) {
	t.Helper()
	mustRun(t, machine(options, commands, &seen))
	return seen
}

func expect(t *testing.T, options sandbox.Options, commands, want string) {
	t.Helper()
	if got := run(t, options, commands).console; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// openFolder is a folder that any user may change, with a file "data" in it.
func openFolder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	file := filepath.Join(dir, "data")
	for _, err := range []error{os.WriteFile(file, []byte("host\n"), 0o600), os.Chmod(file, 0o666), os.Chmod(dir, 0o777)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestMachineHasItsOwnFiles(t *testing.T) {
	const commands = `ls /a /{root,tmp,etc,var/tmp,dev/shm}/a 2>/dev/null; touch /a /root/a /tmp/a /etc/a /var/tmp/a /dev/shm/a; echo $(whoami) $PWD ${HOME-no home}`
	for range 2 {
		expect(t, sandbox.Options{}, commands, "root / no home\n")
	}
}

func TestSudo(t *testing.T) {
	expect(t, sandbox.Options{}, `sudo id -u; sudo -E -u root -- echo a; sudo -n A=b printenv A; echo 'echo c' | sudo -i; sudo -v; sudo sh -c 'exit 3'; echo $?`, "0\na\nb\nc\n3\n")
}

func TestShutdownIsOnlyARequest(t *testing.T) {
	seen := run(t, sandbox.Options{}, "shutdown -h +26; sudo shutdown -P 5 a message; shutdown -c; poweroff; echo still up")
	if want := []time.Duration{26 * time.Minute, 5 * time.Minute, 0}; !slices.Equal(seen.shutdowns, want) || seen.console != "" {
		t.Errorf("got %+v, want %v", seen, want)
	}
}

func TestRealPowerProgramsAreCovered(t *testing.T) {
	expect(t, sandbox.Options{}, `for path in $(type -aP shutdown poweroff halt reboot systemctl sudo useradd); do
	grep -q 'Stands in for' "$path" || echo "$path is real"
done; ls -A /run`, "")
}

func TestAWSSaysThatThereIsNoAccount(t *testing.T) {
	got := run(t, sandbox.Options{}, "HOME=/root aws ssm get-parameter --name=/a; echo $?").console
	if !strings.Contains(got, "a rehearsal has no AWS account") || !strings.Contains(got, "--stub aws=FILE") || !strings.HasSuffix(got, "\n253\n") {
		t.Errorf("got %q", got)
	}
}

func TestAWSPassesOnOnlyWithTheNetwork(t *testing.T) {
	dir := openFolder(t)
	cli := filepath.Join(dir, "aws")
	for _, err := range []error{os.WriteFile(cli, []byte("#!/bin/sh\necho real $1"), 0o600), os.Chmod(cli, 0o755)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	options := sandbox.Options{ReadOnly: []string{dir}, Path: []string{dir}}
	const commands = "aws s3 2>/dev/null"
	expect(t, options, commands, "")
	options.Network = true
	expect(t, options, commands, "real s3\n")
	options.Network, options.RealAWS = false, true
	expect(t, options, commands, "real s3\n")
}

func TestSignalsReachTheHandler(t *testing.T) {
	for _, options := range []sandbox.Options{{}, {Network: true}, {Env: []string{"http_proxy=http://127.0.0.1:1"}}} {
		var seen outcome
		m := machine(options, "curl -sS "+sandbox.Origin+"/handle", &seen)
		m.AWS = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.URL.Path) })
		if mustRun(t, m); seen.console != "/handle" {
			t.Errorf("with %+v, got %q", options, seen.console)
		}
	}
}

func TestMissingFolderIsNamed(t *testing.T) {
	err := sandbox.Check(t.Context(), sandbox.Options{ReadOnly: []string{"/no/such/folder"}})
	if err == nil || !strings.Contains(err.Error(), "/no/such/folder") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkEmptyMachine(b *testing.B) {
	for b.Loop() {
		if err := sandbox.Check(b.Context(), sandbox.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestSystemctlTakesChangesAndAnswersNoQuestions(t *testing.T) {
	seen := run(t, sandbox.Options{}, "systemctl daemon-reload && systemctl enable --now app && systemctl try-restart app && systemctl is-active app || echo $?")
	if len(seen.notes) != 1 || !strings.HasSuffix(seen.console, "--stub systemctl=FILE, or stubs in a scenario.\n1\n") || strings.Count(seen.console, "\n") != 2 || seen.shutdowns != nil {
		t.Errorf("got %+v", seen)
	}
}
