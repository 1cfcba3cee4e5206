package sandbox_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

var noSandbox = sandbox.Options{NoSandbox: true}

// insideSandbox reports whether the test runs in a sandbox. If not, it runs it
// there: without one, a machine must never be started on a real host.
func insideSandbox(t *testing.T) bool {
	t.Helper()
	if name, _ := os.Hostname(); name == "rehearsal" && os.Getenv("SANDBOX_TEST_INSIDE") != "" {
		return true
	}
	binary := testBinary(t)
	options := sandbox.Options{ReadOnly: []string{binary}, Env: []string{"SANDBOX_TEST_INSIDE=1"}}
	seen := run(t, options, binary+" -test.v -test.run='^"+t.Name()+"$'")
	if !strings.Contains(seen.console, "--- PASS: "+t.Name()) {
		t.Error(seen.console)
	}
	if len(seen.shutdowns) > 0 {
		t.Errorf("the host's own shutdown was reached: %v", seen.shutdowns)
	}
	return false
}

func TestErrorSaysWhatToDoWithoutNamespaces(t *testing.T) {
	if !insideSandbox(t) { // which, like a container, allows no second one
		return
	}
	if err := sandbox.Check(t.Context(), sandbox.Options{}); !errors.Is(err, sandbox.ErrUnavailable) || !strings.Contains(err.Error(), "--no-sandbox") {
		t.Errorf("got %v", err)
	}
}

func TestNoSandboxRunsOneCommandAtATimeAndCleansUp(t *testing.T) {
	if !insideSandbox(t) {
		return
	}
	j := job.Job{Command: `ls /command-output.txt 2>/dev/null || echo a >/command-output.txt
echo start >>/tmp/order; sleep .2; echo end >>/tmp/order; echo ran`}
	var machines sync.WaitGroup
	for range 3 {
		machines.Go(func() {
			var seen outcome
			m := withJob(t, machine(noSandbox, "", &seen), j)
			m.Output = func(text string) { seen.console += text }
			err := sandbox.Run(t.Context(), m)
			if err != nil || !strings.Contains(seen.console, "ran\n") || strings.Contains(seen.console, job.OutputFile) || len(seen.shutdowns) != 2 {
				t.Errorf("got %+v, %v", seen, err)
			}
		})
	}
	machines.Wait()
	if order, _ := os.ReadFile("/tmp/order"); string(order) != strings.Repeat("start\nend\n", 3) {
		t.Errorf("the commands ran as %q", order)
	}
	for _, pattern := range []string{"/command-output.txt", "/run/*", job.Folder, "/.rehearsal*", "/var/lib/cloud/scripts/per-boot/*"} {
		if left, _ := filepath.Glob(pattern); left != nil {
			t.Errorf("left behind: %v", left)
		}
	}
}

func TestNoSandboxShutdownNeverFallsThrough(t *testing.T) {
	if !insideSandbox(t) {
		return
	}
	seen := run(t, noSandbox, fmt.Sprintf(`shutdown -h +7; sudo shutdown -h +8; PATH=%s; shutdown -h +9
rm -r /.rehearsal-*/bin; shutdown -h +10 2>/dev/null || echo refused`, os.Getenv("PATH")))
	if !slices.Equal(seen.shutdowns, []time.Duration{7 * time.Minute, 8 * time.Minute, 9 * time.Minute}) || seen.console != "refused\n" {
		t.Errorf("got %+v", seen)
	}
}

func TestNoSandboxLeavesSuToTheContainer(t *testing.T) {
	if !insideSandbox(t) {
		return
	}
	if _, err := os.Stat("/usr/bin/su"); err != nil {
		t.Skip("this computer has no su")
	}
	if seen := run(t, noSandbox, "type -P su sudo"); strings.Count(seen.console, "/.rehearsal-") != 1 || strings.HasPrefix(seen.console, "/.rehearsal-") {
		t.Errorf("got %+v", seen)
	}
}

// insideSandbox fails if the host's own shutdown is reached.
func TestNoSandboxAgentNeverReachesTheRealShutdown(t *testing.T) {
	if !insideSandbox(t) {
		return
	}
	options := sandbox.Options{NoSandbox: true, Env: []string{"PATH=" + os.Getenv("PATH")}}
	if got := runJob(t, options, job.Job{Command: "rm -r /.rehearsal-*/bin; echo removed"}); got != "removed\n" {
		t.Errorf("got %q", got)
	}
}

func TestNoSandboxCancelLeavesNothing(t *testing.T) {
	if insideSandbox(t) {
		cancelLeavesNothing(t, noSandbox)
	}
}

func TestNoSandboxServersKeepTheirOwnClaimsAndCleanUp(t *testing.T) {
	if !insideSandbox(t) {
		return
	}
	order := job.Order{Kind: job.Run, Resource: "r", Token: "t", Deadline: time.Now().Add(time.Minute)}
	var script string
	var servers []*sandbox.Server
	for range 2 {
		bucket := &jobtest.Bucket{Origin: sandbox.Origin}
		order.Links = bucket.Links(order.Token, job.Job{Timeout: time.Minute, Command: "echo x >>/tmp/starts"})
		script, _ = order.Script()
		s, err := sandbox.StartServer(sandbox.Options{NoSandbox: true, Agent: jobtest.Installed}, func(sandbox.PowerRequest) {}, bucket)
		if err != nil {
			t.Fatal(err)
		}
		servers = append(servers, s)
	}
	for _, s := range slices.Concat(servers, servers) {
		if exit, err := s.Run(t.Context(), sandbox.Script{Text: script}); err != nil || exit.Code != 0 {
			t.Errorf("got %+v, %v", exit, err)
		}
		run(t, noSandbox, "true") // a new instance in between takes nothing away
	}
	for _, s := range servers {
		s.Close()
	}
	if starts, _ := os.ReadFile("/tmp/starts"); string(starts) != "x\nx\n" {
		t.Errorf("the commands ran as %q", starts)
	}
	for _, pattern := range []string{"/command-output.txt", filepath.Clean(job.Folder) + "*", "/.rehearsal*"} {
		if left, _ := filepath.Glob(pattern); left != nil {
			t.Errorf("left behind: %v", left)
		}
	}
}
