package vm

import (
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
)

// restartsOnce checks that a command which takes its machine down fails, runs once, and leaves no machine behind.
func restartsOnce(t *testing.T, command string) {
	t.Helper()
	in := run(t, newJob(command))
	if failure := in.failure(); !failure.Restarted() || failure.Effect() != job.Unknown {
		t.Errorf("got %+v", failure)
	}
	in.must(in.await("the next boot has ended", func() bool {
		_, nextBoot, _ := strings.Cut(in.console(), "running 'init-local'")
		return strings.Contains(nextBoot, "finished at")
	}))
	equal(t, strings.Count(in.console(), job.CommandStarts), 1)
	in.endsItself(job.Linger)
}

func TestRebootInTheMiddle(t *testing.T) { restartsOnce(t, "reboot; sleep 300") }

func TestRebootAtTheEnd(t *testing.T) { restartsOnce(t, "echo a"+out+"; reboot") }

func TestShutdownRebootAtTheEnd(t *testing.T) { restartsOnce(t, "echo a"+out+"; shutdown -r now") }

func TestCrashJustAfterTheStart(t *testing.T) { restartsOnce(t, "echo b >/proc/sysrq-trigger") }

func TestRebootAfterCloudInitForgets(t *testing.T) {
	restartsOnce(t, "rm -rf /var/lib/cloud/*; reboot; sleep 300")
}

func TestRestartOfCloudFinalIsNoReboot(t *testing.T) {
	in := run(t, newJob("systemctl restart cloud-final; systemctl is-active cloud-final"+out))
	equal(t, in.output(), "active")
	in.endsItself(job.Linger)
	equal(t, len(in.soFar().results), job.Signals)
}

func TestKillingByName(t *testing.T) {
	j := newJob("pkill -9 -f python; killall -9 python3 sleep tee 2>/dev/null; rm -rf /tmp/* /var/lib/cloud/*; echo tidy; tail -f /dev/null")
	j.Timeout = 10 * time.Second
	in := run(t, j)
	equal(t, in.failure(), job.Failure{Kind: job.TimedOut, ExitCode: 143, Attempts: 1, Tail: "tidy"})
	in.endsItself(job.Linger)
}

// In these two the agent keeps the time itself, by a clock that can't be moved, so they take five minutes.

func TestFullRun(t *testing.T) {
	in := run(t, newJob("cat /dev/zero >/run/fill; echo a"+out))
	equal(t, in.output(), "a")
	in.awaitPowerOff()
}

func TestEmptiedRun(t *testing.T) {
	in := run(t, newJob("rm -rf /run/*; echo a"+out))
	equal(t, in.output(), "a")
	in.awaitPowerOff()
}
