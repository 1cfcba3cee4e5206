package vm

import (
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/job"
)

// TestExistingInstance is one scenario on one machine, since a boot takes longer than most of its steps.
func TestExistingInstance(t *testing.T) {
	in := startExisting(t)
	in.step("Surroundings", surroundings)
	in.step("SecretAndLog", secretAndLog)
	in.step("ExitCodeThatWouldReboot", exitCodeThatWouldReboot)
	in.step("Duplicate", duplicate)
	in.step("RestartOfTheSSMAgent", restartOfTheSSMAgent)
	in.step("NoShutdownAndNoHook", noShutdownAndNoHook)
	in.step("Cancel", cancel)
	in.step("Reboot", func(t *testing.T, in existing) { goesDown(t, in, "reboot", "reboot") })
	in.step("Crash", func(t *testing.T, in existing) { goesDown(t, in, "crash", "echo b >/proc/sysrq-trigger") })
	in.step("Forget", forget)
}

// untilReleased holds a command until the test lets it go.
const untilReleased, release = "until rm /run/go 2>/dev/null; do sleep .2; done\n", "touch /run/go"

// sleepers lists the commands' own sleeps that are alive.
const sleepers = "pgrep -ax sleep | grep -o '90[0-9]$' | sort | xargs"

func surroundings(t *testing.T, in existing) {
	o := order("surroundings", `{ echo $(id -u) $PWD $HOME $USER $(umask) ${SSM_COMMAND_ID-none} $(grep SigIgn /proc/self/status | cut -f2) $(ls /proc/self/fd)
cut -d/ -f3 /proc/self/cgroup; sudo -u ec2-user whoami; sudo -u ec2-user ls /var/lib/commandrunner 2>/dev/null || echo private; }`+out)
	equal(t, in.send(o).output(), "0 / /root root 0022 none 0000000000000000 0 1 2 3\nssm.service\nec2-user\nprivate")
}

func secretAndLog(t *testing.T, in existing) {
	o := order("secret", `echo "it is $S"; printf 'Malmö {{ssm:a}} $$ %s' "${#S}"`+out)
	o.Job.Secrets, o.Job.LogGroup, o.Job.LogStream = map[string]string{"S": "/s"}, "group", "k3x9/create"
	equal(t, in.send(o).output(), "Malmö {{ssm:a}} $$ 20")
	in.awaitExit()
	equal(t, in.soFar().log, []string{"it is ***"})
	equal(t, in.sh("grep -rl Kettle /var/lib/ssm /var/lib/commandrunner /var/log"), "")
}

func exitCodeThatWouldReboot(t *testing.T, in existing) {
	failure, _ := job.ParseFailure(in.send(order("code", "echo reboot me; exit 194")).answer().Text)
	equal(t, failure, job.Failure{Kind: job.Exited, ExitCode: 194, Attempts: 1, Tail: "reboot me"})
}

func duplicate(t *testing.T, in existing) {
	o := order("duplicate", untilReleased+"cat /proc/sys/kernel/random/uuid"+out)
	first, second := in.send(o), in.send(o)
	in.awaitLine("start of duplicate")
	// By the time that another run has given up on its turn, both copies are waiting.
	equal(t, in.send(order("other", "true")).answer().Kind, job.Busy)
	in.sh(release)
	want := first.output()
	equal(t, len(want), 36)
	equal(t, second.output(), want)
	equal(t, in.send(o).output(), want)
	equal(t, in.starts(o), 1)
}

func restartOfTheSSMAgent(t *testing.T, in existing) {
	equal(t, in.send(order("restart", "systemctl restart ssm; systemctl is-active ssm"+out)).output(), "active")
}

// noShutdownAndNoHook looks while a command runs too, since a new instance's agent has both in place by then.
func noShutdownAndNoHook(t *testing.T, in existing) {
	running := in.send(order("watched", untilReleased+"echo a"+out))
	in.awaitLine("start of watched")
	equal(t, in.changes(), job.OutputFile)
	in.sh(release)
	equal(t, running.output(), "a")
	equal(t, in.changes(), "")

	equal(t, in.sh("shutdown --no-wall -h +600 2>/dev/null"), "")
	equal(t, in.send(order("owners", "echo a"+out)).output(), "a")
	equal(t, in.changes(), "/run/systemd/shutdown/scheduled") // the owner's own is left alone
	equal(t, in.sh("shutdown --no-wall -c"), "")
}

func cancel(t *testing.T, in existing) {
	o := order("cancel", `echo half`+out+`; trap '' TERM HUP
systemd-run --quiet --unit=daemon sleep 901; setsid sleep 902 &
timeout 999 sleep 903 & (sleep 904 &); set -m; sleep 905 & sleep 906`)
	running := in.send(o)
	in.must(in.await("all of it runs", func() bool { return in.sh(sleepers) == "901 902 903 904 905 906" }))
	running.cancel()
	equal(t, running.exit(), exit{Code: 137})
	in.awaitExit() // with no further order to clean up
	equal(t, in.sh(sleepers), "901 902")
	equal(t, in.changes(), "/run/systemd/transient/daemon.service")

	equal(t, in.send(as(job.Join, o)).answer().Kind, job.Lost)
	equal(t, in.send(o).answer().Kind, job.Lost)
	equal(t, in.starts(o), 1)
	in.sh("pkill -9 -fx 'sleep 90[12]'") // or the reboot would wait for the one that ignores TERM
}

// goesDown has a command take the machine down, just after another has finished.
func goesDown(t *testing.T, in existing, name, command string) {
	finished := order("before-"+name, "cat /proc/sys/kernel/random/uuid"+out)
	want := in.send(finished).output()

	cut, boots := order(name, "echo half"+out+"; sleep 2; "+command+"; sleep 900"), in.boots()
	in.send(cut)
	in.awaitBoot(boots + 1)
	equal(t, in.sh("pgrep -a commandrunner; ls /run/systemd/shutdown"), "")

	equal(t, in.send(cut).answer().Kind, job.Lost) // as an SSM Agent that has lost its worker may
	equal(t, in.send(as(job.Join, cut)).answer().Kind, job.Lost)
	equal(t, in.send(finished).output(), want)
	equal(t, in.send(as(job.Join, finished)).output(), want)
	equal(t, []int{in.starts(finished), in.starts(cut)}, []int{1, 1})
	equal(t, in.sh("ls "+job.OutputFile+" 2>/dev/null"), "")
	equal(t, in.send(order("after-"+name, "echo a"+out)).output(), "a")
}

func forget(t *testing.T, in existing) {
	o := order("forgotten", "echo a"+out)
	equal(t, in.send(o).output(), "a")
	equal(t, in.send(as(job.Forget, o)).answer().Kind, job.Forgotten)
	equal(t, in.send(o).answer().Kind, job.Forgotten)
	equal(t, in.starts(o), 1)
	equal(t, strings.Fields(in.sh("ls "+job.ResultsOf(o.Resource))), []string{o.Token})
	equal(t, in.changes(), "")
	equal(t, in.boots(), 3)
}
