//go:build linux

package agent_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/endpoint"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

func TestOrderGivesExactOutput(t *testing.T) {
	s, largest := newServer(t, setting{}), noise(job.MaxOutput)
	s.shell("printf %s " + largest + " >/largest")
	equal(t, s.send(toRun("a", newJob("cat /largest"+toOutput))).result(), job.Result{Output: largest, Wrote: true})
	equal(t, s.send(toRun("b", newJob("true"))).result(), job.Result{})
	equal(t, s.send(toRun("c", newJob(":"+toOutput))).result(), job.Result{Wrote: true})
	equal(t, s.send(toRun("d", newJob("{ cat /largest; echo x; }"+toOutput))).failure(), job.Failure{Kind: job.OutputTooLong, Size: job.MaxOutput + 1, Attempts: 1})
	equal(t, s.send(toRun("e", newJob("rm /command-output.txt; mkdir -p /command-output.txt/in"))).failure().Kind, job.OutputNotFile)

	// Bytes that don't compress at all make the longest answer, and wait checks that Run Command would not cut it.
	s.send(toRun("f", newJob("{ head -c 16383 /dev/urandom; printf x; }"+toOutput))).is(job.HasResult)
}

func TestOrderCarriesItsTextUnchanged(t *testing.T) {
	const text = "it's \"é\" {{ssm:/a}} {{ name }} $$ `b` \\ %s\r\n\tend"
	j := newJob(`printf '%s|' "$TEXT" "$(cat "$COMMANDRUNNER_PREVIOUS_OUTPUT_FILE")" '{{x}}'` + toOutput)
	j.Environment, j.Previous = map[string]string{"TEXT": text, "PYTHONHOME": "/none"}, new(text)
	s := newServer(t, setting{})
	if script := s.script(toRun("a", j)); strings.Contains(script, "{{") || strings.Contains(script, "$$") {
		t.Errorf("the SSM Agent would expand %s", script)
	}
	equal(t, s.send(toRun("a", j)).result().Output, text+"|"+text+"|{{x}}|")
}

func TestCommandInheritsNothingFromTheSSMAgent(t *testing.T) {
	// Signals 32 and 33 are libc's own, and make starts its recipes with them ignored.
	const ignoredSignals = `echo $((0x$(grep SigIgn /proc/self/status | cut -f2) & ~0x180000000))`
	j := newJob(`{ pwd; umask; ls /proc/self/fd | xargs; ` + ignoredSignals + `; env | cut -d= -f1 | LC_ALL=C sort | xargs; }` + toOutput)
	s := newServer(t, setting{})
	script := s.after(asOnAWS+"export SSM_COMMAND_ID=1 https_proxy=http://127.0.0.1:1 token=theirs PYTHONHOME=/none; umask 0; exec 7</", toRun("a", j))
	equal(t, strings.Split(s.deliver("a", script).result().Output, "\n"), []string{
		"/", "0022", "0 1 2 3", "0",
		"AWS_DEFAULT_REGION AWS_REGION COMMANDRUNNER_ACTION COMMANDRUNNER_ID COMMANDRUNNER_STACK_ID HOME LANG LOGNAME PATH PWD PYTHONUNBUFFERED SHLVL USER _",
	})
}

func TestTheAgentsOwnCallsTakeTheSSMAgentsProxyAndCredentials(t *testing.T) {
	account := secretsAre(map[string]string{"s": "tulip"})
	account.Key = "shared"
	j := newJob(`echo "$S" | tr a-z A-Z` + toOutput)
	j.Secrets = map[string]string{"S": "s"}
	s := newServer(t, account)
	// No host of that name exists, so only the proxy can answer for it. Root's own file is not the instance's role.
	const prelude = `unset COMMANDRUNNER_REHEARSAL; mkdir -p /root/.aws
printf '[%s]\naws_access_key_id=%s\naws_secret_access_key=a\n' default own managed own >/root/.aws/credentials
printf '[managed]\naws_access_key_id=shared\naws_secret_access_key=a\n' >/run/shared
export AWS_ENDPOINT_URL=http://ssm.invalid http_proxy=` + sandbox.Origin + ` AWS_SHARED_CREDENTIALS_FILE=/run/shared AWS_PROFILE=managed`
	equal(t, s.deliver("a", s.after(prelude, toRun("a", j))).result().Output, "TULIP")

	result := s.deliver("b", s.after("unset COMMANDRUNNER_REHEARSAL; export AWS_PROFILE=managed", toRun("b", logged("echo a")))).result()
	equal(t, result.LogProblem, job.LogNoCredentials)
}

func TestExitCodesNeverReachTheSSMAgent(t *testing.T) {
	s := newServer(t, setting{})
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
	s := newServer(t, setting{})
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
	s := newServer(t, secretsAre(map[string]string{"/app/db": "tulip-Kettle"}))
	j := newJob(`echo "<$S> ${#S}"; exit 1`)
	j.Secrets = map[string]string{"S": "/app/db"}
	d := s.send(toRun("a", j))
	equal(t, []string{d.failure().Tail, d.log.String()}, []string{"<***> 12", "<***> 12\n"})
	s.shell("! grep -rs 'tulip-Kettl[e]' /var /tmp /run /dev/shm")

	j.Command, j.Secrets["S"] = "touch /ran", "/app/none"
	failure := s.send(toRun("b", j)).failure()
	if failure.Kind != job.SecretUnavailable || failure.Effect() != job.NotStarted {
		t.Errorf("got %+v", failure)
	}
	equal(t, s.send(about(job.Join, "b")).failure(), failure)
	s.shell("[[ ! -e /ran ]]")
}

func TestAnswerWaitsOnlyForALogThatWorks(t *testing.T) {
	slow(t)
	events, goOn := make(chan endpoint.LogCall, 1), make(chan struct{})
	s := newServer(t, logging(func(call endpoint.LogCall) *endpoint.Error {
		if call.Action == "PutLogEvents" {
			time.Sleep(2 * time.Second)
			events <- call
		}
		return nil
	}).setting)
	equal(t, s.send(toRun("a", logged("sleep .5; echo last"))).result(), job.Result{})
	equal(t, len(events), 1)
	equal(t, (<-events).LogEvents[0].Message, "last")

	// This one has not answered by the command's end. The log still comes, after the answer, and is dated before it.
	s = newServer(t, logging(func(call endpoint.LogCall) *endpoint.Error {
		if <-goOn; call.Action == "PutLogEvents" {
			events <- call
		}
		return nil
	}).setting)
	equal(t, s.send(toRun("a", logged("echo late"))).result().LogProblem, job.LogLate)
	answered := time.Now().UnixMilli()
	time.Sleep(10 * time.Millisecond)
	close(goOn)
	if event := (<-events).LogEvents[0]; event.Message != "late" || event.Timestamp > answered {
		t.Errorf("got %+v, after an answer at %d", event, answered)
	}
}

func TestOnlyADaemonOutlivesItsOrder(t *testing.T) {
	s := newServer(t, setting{})
	s.send(toRun("a", newJob(`nohup sleep 601 &>/dev/null & setsid bash -c 'touch /up; exec sleep 602' &>/dev/null & until [[ -e /up ]]; do sleep .02; done`))).result()
	s.until(jobIsGone + ` && grep -aqs '^sleep.602' /proc/[0-9]*/cmdline`)
	s.send(toRun("b", newJob("true"))).result() // so the daemon doesn't hold the turn
}

func TestDaemonOfTheLastLineHasTimeToLeaveTheSession(t *testing.T) {
	s := newServer(t, setting{})
	s.send(toRun("a", newJob(`{ sleep .3; exec setsid sleep 602; } &>/dev/null &`))).result()
	s.until(agentIsGone)
	s.shell(`grep -aqs '^sleep.602' /proc/[0-9]*/cmdline`)
}

func TestTidyCommandOnAServer(t *testing.T) {
	s := newServer(t, setting{})
	const killPythons = `for p in /proc/[0-9]*; do grep -qs 'pytho[n]' $p/comm $p/cmdline && kill -KILL ${p#/proc/}; done`
	const command = killPythons + "; rm -rf /tmp/* /run/* " + job.Folder + "; echo tidy" + toOutput
	equal(t, s.send(toRun("a", newJob(command))).result().Output, "tidy")
	equal(t, s.send(toRun("a", newJob("touch /again"))).result().Output, "tidy")
	equal(t, s.shell("stat -c %a "+job.Folder+"; [[ ! -e /again ]]"), "700")
}

func TestOrderOnAFullDisk(t *testing.T) {
	s := newServer(t, setting{Options: sandbox.Options{DiskSize: 2 << 20}})
	const output = "head -c 12000 /dev/urandom | base64 -w0" + toOutput
	first := s.send(toRun("a", newJob(output+"; cat /dev/zero >/full || true"))).result()
	s.shell("rm /full")
	equal(t, s.send(about(job.Join, "a")).result(), first)

	// With no room for the claim, nothing starts, and the token stays free.
	order := toRun("b", newJob("touch /run/ran"))
	order.Resource = "other"
	if answer := s.deliver("b", s.after("cat /dev/zero >/full 2>&-", order)).is(job.Broken); !strings.Contains(answer.Text, "no space left") {
		t.Errorf("got %+v", answer)
	}
}
