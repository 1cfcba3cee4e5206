package sandbox_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

func TestHostCannotBeWritten(t *testing.T) {
	shown, hidden := openFolder(t), openFolder(t)
	expect(t, sandbox.Options{ReadOnly: []string{shown}, Env: []string{"shown=" + shown, "hidden=" + hidden}}, `exec 2>/dev/null
cat $shown/data $hidden/data
mkdir -p $hidden; echo machine >$hidden/data
echo machine >$shown/data
mount -o remount,bind,rw $shown; echo machine >$shown/data
unshare -Urm sh -c "mount -o remount,bind,rw $shown; echo machine >$shown/data"
for path in /etc/ld.so.cache /proc/sys/kernel/core_pattern /proc/sysrq-trigger; do
	[[ -w $path ]] && echo "$path is writable"
done`, "host\n")
	for _, dir := range []string{shown, hidden} {
		if data, err := os.ReadFile(filepath.Join(dir, "data")); string(data) != "host\n" {
			t.Errorf("%s now holds %q (%v)", dir, data, err)
		}
	}
}

func TestHostCannotBeSeen(t *testing.T) {
	t.Setenv("HOST_ONLY", "private")
	here, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	// Of the home folders, only the bin and lib of a Python that is installed there may show.
	options := sandbox.Options{Env: []string{"PASSED=given", "here=" + here}}
	expect(t, options, `echo ${HOST_ONLY-unset} $PASSED $PPID
find /root /home -mindepth 1 -type d \( -name bin -o -name 'lib*' \) -prune -o ! -type d -print
ls -d "$here/sandbox.go" /etc/shadow /etc/ssh /etc/ssl/private /etc/machine-id /sys/* /.host 2>/dev/null`, "unset given 1\n")
}

func TestHostNetworkIsOnlyThereOnRequest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "host ") }))
	defer server.Close()
	commands := "curl -s " + server.URL + "; echo $?"
	expect(t, sandbox.Options{}, commands+"; grep -v ^Iface /proc/net/route", "7\n")
	expect(t, sandbox.Options{Network: true}, commands, "host 0\n")
}

// lingering starts processes that try to outlast their machine, with mark in their arguments.
func lingering(mark string) string {
	return fmt.Sprintf(`trap '' TERM HUP; stay() { exec -a %s sleep 600; }; export -f stay
setsid bash -c stay & (stay &); sleep .2; echo up; stay`, mark)
}

func running(mark string) (count int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if arguments, _ := os.ReadFile(path); bytes.HasPrefix(arguments, []byte(mark)) {
			count++
		}
	}
	return count
}

// eventually waits for a condition that must come true.
func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("still waiting until %s", what)
		}
	}
}

func cancelLeavesNothing(t *testing.T, options sandbox.Options) {
	t.Helper()
	mark := rand.Text()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- sandbox.Run(ctx, machine(options, lingering(mark), new(outcome))) }()
	eventually(t, "three processes run", func() bool { return running(mark) == 3 })
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) || running(mark) > 0 {
		t.Errorf("got %v, and %d processes are left", err, running(mark))
	}
}

func TestCancelLeavesNothing(t *testing.T) { cancelLeavesNothing(t, sandbox.Options{}) }

// lingerAsParent is the life of the process that startParent starts.
func lingerAsParent(t *testing.T, options sandbox.Options, mark string) {
	t.Helper()
	m := machine(options, lingering(mark), new(outcome))
	m.Console = func(text string) { fmt.Print(text) }
	mustRun(t, m)
}

// startParent runs this test again in a process of its own, and returns once that one's machine is up.
func startParent(t *testing.T, mark string) *exec.Cmd {
	t.Helper()
	parent := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
	parent.Env = []string{"SANDBOX_TEST_MARK=" + mark, "PATH=" + os.Getenv("PATH")}
	console, err := parent.StdoutPipe()
	if err := errors.Join(err, parent.Start()); err != nil {
		t.Fatal(err)
	}
	if line, err := bufio.NewReader(console).ReadString('\n'); line != "up\n" {
		t.Fatalf("got %q, %v", line, err)
	}
	return parent
}

func TestKilledParentLeavesNothing(t *testing.T) {
	if mark := os.Getenv("SANDBOX_TEST_MARK"); mark != "" {
		lingerAsParent(t, sandbox.Options{}, mark)
		return
	}
	mark := rand.Text()
	parent := startParent(t, mark)
	eventually(t, "three processes run", func() bool { return running(mark) == 3 })
	_, _ = parent.Process.Kill(), parent.Wait()
	eventually(t, "none is left", func() bool { return running(mark) == 0 })
}

// testBinary copies this binary to where any user may run it.
func testBinary(t *testing.T) string {
	t.Helper()
	dir := openFolder(t)
	path := filepath.Join(dir, "sandbox.test")
	code, err := os.ReadFile("/proc/self/exe")
	if err := errors.Join(err, os.WriteFile(path, code, 0o600), os.Chmod(path, 0o755), os.Chmod(filepath.Dir(dir), 0o755)); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAsAnOrdinaryUser(t *testing.T) {
	ids, _ := os.ReadFile("/proc/self/uid_map")
	if os.Geteuid() != 0 || strings.HasSuffix(string(ids), " 1\n") {
		t.Skip("there is no other user to become")
	}
	if _, err := os.Stat("/usr/bin/python3"); err != nil {
		t.Skip("there is no Python that any user may run")
	}
	tests := exec.CommandContext(t.Context(), testBinary(t))
	tests.Dir, tests.Env = filepath.Dir(tests.Path), []string{"PATH=/usr/local/bin:/usr/bin:/bin"}
	tests.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 4321, Gid: 4321}}
	if output, err := tests.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
