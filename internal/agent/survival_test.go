//go:build linux

package agent_test

import (
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

var smallDisk = setting{Options: sandbox.Options{DiskSize: 4 << 20}}

func TestTimeout(t *testing.T) {
	slow(t)
	for name, c := range map[string]struct {
		command, tail string
		code          int
	}{
		"TERM comes first":    {"trap 'echo cleaned up; exit 0' TERM; sleep 600 & wait", "cleaned up", 0},
		"TERM is ignored":     {"trap '' TERM; echo waiting; sleep 600", "waiting", 137},
		"a child ignores it":  {"(trap '' TERM; sleep 600) & wait", "", 143},
		"the command stopped": {"kill -STOP $$", "", 137},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newJob(c.command)
			j.Timeout, j.Retries, j.SuccessCodes = 2*time.Second, 3, []string{"0", "143"}
			equal(t, run(t, j).failure(t), job.Failure{Kind: job.TimedOut, ExitCode: c.code, Attempts: 1, Tail: c.tail})
		})
	}
}

func TestRetriesStartAfreshAndBackOff(t *testing.T) {
	slow(t)
	j := newJob(`test -e /command-output.txt && echo stale
date +%s%3N >>/tmp/tries
mapfile -t at </tmp/tries
if ((${#at[@]} < 3)); then mkdir /command-output.txt; exit 1; fi
echo $((at[1] - at[0] >= 1000)) $((at[2] - at[1] >= 2000)) >/command-output.txt`)
	j.Retries = 10
	in := run(t, j)
	equal(t, in.result(t).Output, "1 1")
	equal(t, in.log.String(), "")
	equal(t, in.runs, 1)
}

func TestRetriesRunOut(t *testing.T) {
	slow(t)
	j := newJob("echo no; exit 4")
	j.Retries = 1
	in := (&instance{keepOnFailure: true}).run(t, j)
	equal(t, in.failure(t), job.Failure{Kind: job.Exited, ExitCode: 4, Attempts: 2, Tail: "no\nno"})
	equal(t, in.shutdowns[1], job.KeepFor)
}

func TestTimeoutCoversRetries(t *testing.T) {
	slow(t)
	j := newJob("test -e /tmp/tried && sleep 600; touch /tmp/tried; exit 1")
	j.Timeout, j.Retries = 5*time.Second, 10
	equal(t, run(t, j).failure(t), job.Failure{Kind: job.TimedOut, ExitCode: 143, Attempts: 2})
}

func TestSuccessIsNotKept(t *testing.T) {
	equal(t, (&instance{keepOnFailure: true}).run(t, newJob("true")).shutdowns[1], job.Linger)
}

func TestFullDisk(t *testing.T) {
	const fill = "echo kept >/command-output.txt; cat /dev/zero >/tmp/fill"
	equal(t, (&instance{setting: smallDisk}).run(t, newJob(fill+" || true")).result(t).Output, "kept")
	if tail := (&instance{setting: smallDisk}).run(t, newJob(fill)).failure(t).Tail; !strings.Contains(tail, "No space left") {
		t.Errorf("tail = %q", tail)
	}
}

func TestSignalsAreSentAgain(t *testing.T) {
	slow(t)
	in := &instance{refuse: func(n int) bool { return n == 1 || n == 5 }}
	equal(t, in.run(t, newJob("echo ran; echo a >/command-output.txt")).result(t).Output, "a")
	equal(t, in.log.String(), "ran\n")
}

func TestNothingRunsWithoutARoute(t *testing.T) {
	in := &instance{uptime: job.StartDeadline, refuse: func(int) bool { return true }}
	in.run(t, newJob("echo ran"))
	equal(t, in.runs, 0)
	equal(t, in.requests, 1)
	equal(t, in.shutdowns[1], job.Linger)
	if words := job.LastWords(in.console.String()); !strings.Contains(words, "S3") || !strings.Contains(words, "503") {
		t.Errorf("last words = %q", words)
	}
}

func TestNothingRunsAfterTheDeadline(t *testing.T) {
	in := (&instance{uptime: job.StartTimeout - time.Minute}).run(t, newJob("echo ran"))
	equal(t, in.runs, 0)
	equal(t, in.failure(t), job.Failure{Kind: job.AgentBroken, Tail: "the instance started too late"})
}

func TestRebootRunsNothingTwice(t *testing.T) {
	// Without its folder, cloud-init takes the next boot for the first, and runs the user data itself.
	const forget = `cp /var/lib/cloud/instance/scripts/part-001 /tmp; rm -r /var/lib/cloud/*/*
mkdir /var/lib/cloud/scripts/per-boot; mv /tmp/part-001 /var/lib/cloud/scripts/per-boot/commandrunner; `
	for _, command := range []string{"reboot", forget + "reboot"} {
		in := run(t, newJob(command))
		equal(t, strings.Count(in.console.String(), job.CommandStarts), 1)
		if failure := in.failure(t); !failure.Restarted() || failure.Effect() == job.NotStarted || failure.Effect() != job.Unknown {
			t.Errorf("got %+v", failure)
		}
		equal(t, in.shutdowns[len(in.shutdowns)-1], job.Linger)
	}
}

func TestDiskThatIsFullFromTheStart(t *testing.T) {
	in := &instance{setting: smallDisk, prelude: "cat /dev/zero >/tmp/fill 2>/dev/null"}
	if failure := in.run(t, newJob("echo ran")).failure(t); failure.Kind != job.AgentBroken || failure.Effect() != job.NotStarted || !strings.Contains(failure.Tail, "no space left") {
		t.Errorf("got %+v", failure)
	}
	equal(t, in.runs, 0)
}

func TestAgentThatBreaksAfterTheStartSaysSo(t *testing.T) {
	t.Parallel()
	j := newJob("rm -r " + job.Folder + "; touch " + strings.TrimSuffix(job.Folder, "/") + "; exit 1")
	j.Retries = 1
	if failure := run(t, j).failure(t); failure.Effect() != job.Unknown || failure.Effect() == job.NotStarted || failure.Effect() == job.Applied || !strings.Contains(failure.Tail, "file exists") {
		t.Errorf("got %+v", failure)
	}
}

// A power program that fails is not looked for anywhere else, so this can end nothing but the sandbox.
func TestAgentPowersOffIfShutdownFails(t *testing.T) {
	in := &instance{setting: setting{downloads: true}, prelude: before("shutdown", "exit 1") + before("poweroff", "echo poweroff $* >/powered") +
		`[[ $INNER ]] || { sed -i "s/^after_failure=.*/after_failure='1'/" $0; INNER=1 $0; cat /powered; exit; }`}
	if console := in.run(t, newJob("exit 1")).console.String(); !strings.HasSuffix(console, "poweroff -f\n") {
		t.Errorf("the console says %q", console)
	}
}

func TestRebootAfterTheFolderWasRemovedRunsNothingTwice(t *testing.T) {
	in := (&instance{setting: setting{downloads: true}}).run(t, newJob("rm -r "+job.Folder+"; reboot"))
	equal(t, strings.Count(in.console.String(), job.CommandStarts), 1)
	if failure := in.failure(t); failure.Kind != job.JobUnavailable || failure.Effect() != job.Unknown {
		t.Errorf("got %+v", failure)
	}
}
