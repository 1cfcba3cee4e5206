//go:build linux

package agent_test

import (
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
)

// These are things that commands do to the machine under the agent. test/vm does them to a real init system.

// inGroup is a job that says every tenth of a second that it is alive, from a process group of its own.
const inGroup = `timeout 600 sh -c 'while sleep .1; do echo alive >>/tmp/alive; done' >/dev/null 2>&1`

// survivors has the console say, after the agent has exited, whether that job is still alive.
const survivors = `[[ $CHILD ]] || { CHILD=1 $0; echo "exit $?"; : >/tmp/alive; sleep .5; echo "survivors: $(head -n1 /tmp/alive)"; exit; }`

func TestWholeSessionEnds(t *testing.T) {
	slow(t)
	for name, c := range map[string]struct {
		command, survives string
		timeout           time.Duration
	}{
		"at the time limit": {inGroup + "; true", "", time.Second},
		"at the end":        {inGroup + " & sleep .3", "", time.Minute},
		"under job control": {"set -m; while sleep .1; do echo alive >>/tmp/alive; done >/dev/null 2>&1 & sleep .3", "", time.Minute},
		"but not setsid's":  {"setsid " + inGroup + " & until [[ -s /tmp/alive ]]; do sleep .1; done", "alive", time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			j := newJob(c.command)
			j.Timeout = c.timeout
			in := (&instance{prelude: survivors}).run(t, j)
			// Whatever became of the command, cloud-init is to see no error.
			if want := "exit 0\nsurvivors: " + c.survives + "\n"; !strings.HasSuffix(in.console.String(), want) {
				t.Errorf("the console says %q", &in.console)
			}
		})
	}
}

func TestRetryEndsTheEarlierSession(t *testing.T) {
	slow(t)
	j := newJob("[[ -e /tmp/tried ]] || { touch /tmp/tried; " + inGroup + " & exit 1; }\nsleep .2; : >/tmp/alive; sleep .5; wc -c </tmp/alive >/command-output.txt")
	j.Retries = 1
	equal(t, run(t, j).result(t).Output, "0")
}

// tidyUp kills by name and by pattern, as killall -9 and pkill -9 -f do, and empties the scratch folders.
const tidyUp = `for p in /proc/[0-9]*; do
	[[ $p != /proc/$$ && $(cat $p/comm $p/cmdline | tr '\0' ' ') =~ sleep|python ]] && kill -9 ${p#/proc/}
done 2>/dev/null
rm -rf /run/* /tmp/* /var/lib/cloud/* "$0" "$COMMANDRUNNER_PREVIOUS_OUTPUT_FILE" 2>/dev/null
`

func TestTidyCommandDisturbsNothing(t *testing.T) {
	slow(t)
	j := newJob(`cat "$COMMANDRUNNER_PREVIOUS_OUTPUT_FILE"` + "\n" + tidyUp + "[[ -e /tried ]] && sleep 600; touch /tried; exit 3")
	j.Timeout, j.Retries, j.Previous = 15*time.Second, 1, new("before\n")
	equal(t, run(t, j).failure(t), job.Failure{Kind: job.TimedOut, ExitCode: 143, Attempts: 2, Tail: "before\nbefore"})
}

func TestProcessListShowsNoURL(t *testing.T) {
	in := run(t, newJob(`cat /proc/$PPID/comm; cat /proc/[0-9]*/cmdline /proc/$PPID/environ 2>/dev/null; true`))
	if !strings.HasPrefix(in.log.String(), "commandrunner\n") { // run itself looks for the URLs
		t.Errorf("got %.100q", &in.log)
	}
}

// before puts a script before the stand-in of that name.
func before(name, script string) string {
	return "mkdir -p /first; PATH=/first:$PATH; cat >/first/" + name + " <<'END'\n#!/bin/bash\n" + script + "\nEND\nchmod +x /first/*\n"
}

func TestRebootThatTheReportWouldOutrunFailsTheRun(t *testing.T) {
	in := &instance{prelude: before("systemctl", "[[ $1 == list-jobs ]] && echo '812 reboot.target start waiting'")}
	if failure := in.run(t, newJob("echo a >/command-output.txt")).failure(t); !failure.Restarted() || failure.Effect() != job.Unknown || failure.Effect() == job.Applied {
		t.Errorf("got %+v", failure)
	}
}

const runHook = "/var/lib/cloud/scripts/per-boot/commandrunner"

func TestLiveAgentIsNoReboot(t *testing.T) {
	in := run(t, newJob(runHook+"; echo hook: $? >/command-output.txt"))
	equal(t, in.result(t).Output, "hook: 0")
	equal(t, []int{len(in.started), len(in.results)}, []int{1, job.Signals})
	equal(t, in.shutdowns[len(in.shutdowns)-1], job.Linger)
}

func TestBootAfterTheReportOnlyArmsTheShutdown(t *testing.T) {
	in := (&instance{prelude: "[[ $CHILD ]] || { export CHILD=1; $0; exec " + runHook + "; }"}).run(t, newJob("echo ran"))
	equal(t, in.log.String(), "ran\n")
	equal(t, []int{len(in.started), len(in.results)}, []int{1, job.Signals})
	equal(t, in.shutdowns, []time.Duration{26 * time.Minute, job.Linger, 26 * time.Minute, job.Linger})
}

func TestHookIsIdleOnAnInstanceMadeFromAnImage(t *testing.T) {
	// cloud-init's "instance" is a link to a folder named for the instance.
	const twoInstances = `[[ $CHILD ]] || {
cd /var/lib/cloud; mv instance i-1; ln -s i-1 instance; CHILD=1 $0
mkdir -p i-2/scripts; ln -sfn i-2 instance; printf '#!/bin/sh\necho theirs' >$0; chmod +x $0
` + runHook + `; echo "hook: $?"; exit; }`
	in := (&instance{prelude: twoInstances}).run(t, newJob("true"))
	equal(t, in.console.String(), job.CommandStarts+"\nhook: 0\n")
	equal(t, len(in.shutdowns), 2)
}

func TestConsoleThatIsGoneDisturbsNothing(t *testing.T) {
	equal(t, (&instance{prelude: "exec > >(:) 2>&1; sleep .1"}).run(t, newJob("echo a; exit 3")).failure(t).Tail, "a")
}
