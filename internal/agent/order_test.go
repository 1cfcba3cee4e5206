//go:build linux

package agent_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

func TestOrderGivesExactOutput(t *testing.T) {
	s, largest := newServer(t, sandbox.Options{}), noise(job.MaxOutput)
	s.shell("printf %s " + largest + " >/largest")
	equal(t, s.send(toRun("a", newJob("cat /largest"+toOutput))).result(), job.Result{Output: largest, Wrote: true})
	equal(t, s.send(toRun("b", newJob("true"))).result(), job.Result{})
	equal(t, s.send(toRun("c", newJob(":"+toOutput))).result(), job.Result{Wrote: true})
	equal(t, s.send(toRun("d", newJob("{ cat /largest; echo x; }"+toOutput))).failure(), job.Failure{Kind: job.OutputTooLong, Size: job.MaxOutput + 1, Attempts: 1})
	equal(t, s.send(toRun("e", newJob("rm /command-output.txt; mkdir -p /command-output.txt/in"))).failure().Kind, job.OutputNotFile)

	// Bytes that don't compress at all make the longest answer, and wait checks that Run Command would not cut it.
	s.send(toRun("f", newJob("{ head -c 16383 /dev/urandom; printf x; }"+toOutput))).is(job.Succeeded)
}

func TestOrderCarriesItsTextUnchanged(t *testing.T) {
	const text = "it's \"é\" {{ssm:/a}} {{ name }} $$ `b` \\ %s\r\n\tend"
	j := newJob(`printf '%s|' "$TEXT" "$(cat "$COMMANDRUNNER_PREVIOUS_OUTPUT_FILE")" '{{x}}'` + toOutput)
	j.Environment, j.Previous = map[string]string{"TEXT": text, "PYTHONHOME": "/none"}, new(text)
	if script := scriptOf(t, toRun("a", j)); strings.Contains(script, "{{") || strings.Contains(script, "$$") {
		t.Errorf("the SSM Agent would expand %s", script)
	}
	equal(t, newServer(t, sandbox.Options{}).send(toRun("a", j)).result().Output, text+"|"+text+"|{{x}}|")
}

func TestCommandInheritsNothingFromTheSSMAgent(t *testing.T) {
	// Signals 32 and 33 are libc's own, and make starts its recipes with them ignored.
	const ignoredSignals = `echo $((0x$(grep SigIgn /proc/self/status | cut -f2) & ~0x180000000))`
	j := newJob(`{ pwd; umask; ls /proc/self/fd | xargs; ` + ignoredSignals + `; env | cut -d= -f1 | LC_ALL=C sort | xargs; }` + toOutput)
	script := asSent(t, "export SSM_COMMAND_ID=1 https_proxy=http://127.0.0.1:1 token=theirs PYTHONHOME=/none; umask 0; exec 7</", toRun("a", j))
	equal(t, strings.Split(newServer(t, sandbox.Options{}).deliver("a", script).result().Output, "\n"), []string{
		"/", "0022", "0 1 2 3", "0",
		"AWS_DEFAULT_REGION AWS_REGION COMMANDRUNNER_ACTION COMMANDRUNNER_ID COMMANDRUNNER_STACK_ID HOME LANG LOGNAME PATH PWD PYTHONUNBUFFERED SHLVL USER _",
	})
}

func TestTheAgentsOwnCallsTakeTheSSMAgentsProxy(t *testing.T) {
	j := newJob(`echo "$S" | tr a-z A-Z` + toOutput)
	j.Secrets = map[string]string{"S": "s"}
	script := asSent(t, "export https_proxy=proxy AWS_PROFILE=theirs", toRun("a", j))
	equal(t, newServer(t, withOwnCLI(t, `echo "$https_proxy,$AWS_PROFILE"`)).deliver("a", script).result().Output, "PROXY,")
}

func TestExitCodesNeverReachTheSSMAgent(t *testing.T) {
	s := newServer(t, sandbox.Options{})
	for _, code := range []int{37, 137, 168, 194} {
		j := newJob(fmt.Sprint("echo words; exit ", code))
		equal(t, s.send(toRun(fmt.Sprint("failed", code), j)).failure(), job.Failure{Kind: job.Exited, ExitCode: code, Attempts: 1, Tail: "words"})
		j.SuccessCodes = []string{strconv.Itoa(code)}
		equal(t, s.send(toRun(fmt.Sprint("accepted", code), j)).result().ExitCode, code)
	}
	equal(t, s.send(toRun("killed", newJob("kill -KILL 0"))).failure().ExitCode, 137)
}

func TestOrderRetriesAndTimesOut(t *testing.T) {
	slow(t)
	s := newServer(t, sandbox.Options{})
	j := newJob(`echo x >>/attempts; echo attempt >>/command-output.txt; [[ $(wc -l </attempts) == 2 ]]`)
	j.Retries = 3
	equal(t, s.send(toRun("a", j)).result().Output, "attempt")

	j = newJob("echo waiting; timeout 600 sleep 601")
	j.Timeout = time.Second
	if failure := s.send(toRun("b", j)).failure(); failure.Kind != job.TimedOut || !strings.HasPrefix(failure.Tail, "waiting") {
		t.Errorf("got %+v", failure)
	}
	s.shell(jobIsGone)
}

func TestOrderKeepsSecretsOffTheDisk(t *testing.T) {
	s := newServer(t, sandbox.Options{Secrets: map[string]string{"/app/db": "tulip-Kettle"}})
	j := newJob(`echo "<$S> ${#S}"; exit 1`)
	j.Secrets = map[string]string{"S": "/app/db"}
	d := s.send(toRun("a", j))
	equal(t, []string{d.failure().Tail, d.log.String()}, []string{"<***> 12", "<***> 12\n"})
	s.shell("! grep -rs 'tulip-Kettl[e]' /var /tmp /run /dev/shm")

	j.Command, j.Secrets["S"] = "touch /ran", "/app/none"
	failure := s.send(toRun("b", j)).failure()
	if failure.Kind != job.SecretUnavailable || failure.Started() {
		t.Errorf("got %+v", failure)
	}
	equal(t, s.send(about(job.Join, "b")).failure(), failure)
	s.shell("[[ ! -e /ran ]]")
}

func TestAnswerWaitsOnlyForALogThatWorks(t *testing.T) {
	slow(t)
	s := newServer(t, withProgram(t, "aws", `[[ $2 == put-* ]] && sleep .5 && cat >>/events; touch /called; mkdir -p ~/.aws/cli`))
	s.send(toRun("a", logged("until [[ -e /called ]]; do sleep .02; done; sleep .5; echo last"))).result()
	s.shell(`grep -q '"message": "last"' /events`)
	s.until(agentIsGone)
	s.shell("[[ ! -e " + job.Folder + ".aws ]]")

	// This one has not answered by the command's end. The log still comes, after the answer.
	s = newServer(t, withProgram(t, "aws", `until [[ -e /go ]]; do sleep .02; done; cat >>/events`))
	s.send(toRun("a", logged("echo late"))).result()
	s.shell("touch /go")
	s.until(`grep -qs late /events`)
}

func TestOnlyADaemonOutlivesItsOrder(t *testing.T) {
	s := newServer(t, sandbox.Options{})
	s.send(toRun("a", newJob(`nohup sleep 601 &>/dev/null & setsid bash -c 'touch /up; exec sleep 602' &>/dev/null & until [[ -e /up ]]; do sleep .02; done`))).result()
	s.until(jobIsGone + ` && grep -aqs '^sleep.602' /proc/[0-9]*/cmdline`)
	s.send(toRun("b", newJob("true"))).result() // so the daemon doesn't hold the turn
}

func TestDaemonOfTheLastLineHasTimeToLeaveTheSession(t *testing.T) {
	s := newServer(t, sandbox.Options{})
	s.send(toRun("a", newJob(`{ sleep .3; exec setsid sleep 602; } &>/dev/null &`))).result()
	s.until(agentIsGone)
	s.shell(`grep -aqs '^sleep.602' /proc/[0-9]*/cmdline`)
}

func TestTidyCommandOnAServer(t *testing.T) {
	s := newServer(t, sandbox.Options{})
	const killPythons = `for p in /proc/[0-9]*; do grep -qs 'pytho[n]' $p/comm $p/cmdline && kill -KILL ${p#/proc/}; done`
	const command = killPythons + "; rm -rf /tmp/* /run/* " + job.Folder + "; echo tidy" + toOutput
	equal(t, s.send(toRun("a", newJob(command))).result().Output, "tidy")
	equal(t, s.send(toRun("a", newJob("touch /again"))).result().Output, "tidy")
	equal(t, s.shell("stat -c %a "+job.Folder+"; [[ ! -e /again ]]"), "700")
}

func TestOrderOnAFullDisk(t *testing.T) {
	s := newServer(t, sandbox.Options{DiskSize: 2 << 20})
	const output = "head -c 12000 /dev/urandom | base64 -w0" + toOutput
	first := s.send(toRun("a", newJob(output+"; cat /dev/zero >/full; true"))).result()
	s.shell("rm /full")
	equal(t, s.send(about(job.Join, "a")).result(), first)

	// With no room for the claim, nothing starts, and the token stays free.
	order := toRun("b", newJob("touch /run/ran"))
	order.Resource = "other"
	if answer := s.deliver("b", asSent(t, "cat /dev/zero >/full 2>&-", order)).is(job.Broken); !strings.Contains(answer.Text, "No space left") {
		t.Errorf("got %+v", answer)
	}
}

func TestServerWithoutPythonSaysSo(t *testing.T) {
	s := newServer(t, sandbox.Options{})
	hide := before("python3", "exit 1") + before("platform-python", "exit 1")
	equal(t, s.deliver("a", asSent(t, hide, toRun("a", newJob("true")))).is(job.Broken).Text, "it has no Python 3.6 or later")

	// "broken" would say that nothing started, so a copy of a job that has run gives no answer.
	s.send(toRun("a", newJob("true"))).result()
	equal(t, s.deliver("a", asSent(t, hide, toRun("a", newJob("true")))).wait(), job.Answer{})
}
