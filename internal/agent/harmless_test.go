//go:build linux

package agent_test

import (
	"compress/flate"
	"encoding/base64"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/agent/packed"
	"github.com/example/commandrunner/internal/job"
)

// Nothing that is sent to an existing instance can shut it down, restart it, or run at a later boot. One test reads all that
// is sent, and the other watches it run. In every test of an order, the server also fails on a request for either, and on an
// exit code above 1, since the SSM Agent reboots on 194.

var (
	endsOrHooks = regexp.MustCompile(`(?i)shutdown|poweroff|reboot|halt|kexec|telinit|systemctl|systemd|initctl|sysrq|ctypes|per-boot|/lib/cloud|/etc/|cron|rc\.local`)
	encodedWord = regexp.MustCompile(`(?m)^(order|agent)=.*`)
	exits       = regexp.MustCompile(`\bexit\b[^\n;]*`)
)

// withEveryPart is a job that carries all of the agent that a job can.
func withEveryPart(command string) job.Job {
	j := logged(command)
	j.Secrets, j.KeepOnFailure = map[string]string{"S": "/app/db"}, true
	j.Source, j.SecretOutputs = object, map[string]string{"KEY": secretARN}
	return j
}

// codeOf is all of the agent that an order's script carries.
func codeOf(script string) (string, error) {
	_, rest, _ := strings.Cut(script, "\nagent=")
	word, _, _ := strings.Cut(rest, "\n")
	code, err := io.ReadAll(flate.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(word))))
	return string(code), err
}

func TestNoOrderHoldsCodeThatEndsAMachine(t *testing.T) {
	for _, order := range []job.Order{
		toRun("a", newJob("true")), toRun("a", withEveryPart("true")), about(job.Join, "a"), about(job.Stop, "a"), about(job.Forget, "a"),
	} {
		script := scriptOf(t, order)
		code, err := codeOf(script)
		if err != nil || !strings.Contains(code, "commandrunner-answer") {
			t.Fatalf("got %v and %.100q", err, code)
		}
		stub := encodedWord.ReplaceAllString(script, "")
		equal(t, endsOrHooks.FindAllString(stub+code, -1), nil)
		for _, exit := range exits.FindAllString(stub, -1) {
			if exit = strings.TrimSpace(exit); exit != "exit 0" && exit != "exit 1" {
				t.Errorf("the script has %q", exit)
			}
		}
		if !strings.HasSuffix(stub, "\nexit 1\n") {
			t.Errorf("the script can end with another program's code:\n%s", stub)
		}
	}

	// The search does find the code in a new instance's agent.
	unpacked, err := packed.Unpack(packed.Program{Host: packed.UserDataHost, Share: packed.Fields{{Input: packed.Script}}}.Line())
	if found := strings.Join(endsOrHooks.FindAllString(unpacked.Code, -1), " "); err != nil || !strings.Contains(found, "shutdown") || !strings.Contains(found, "per-boot") {
		t.Errorf("got %q and %v", found, err)
	}
}

func TestOrdersLeaveNothingOutsideTheirFolder(t *testing.T) {
	s := newServer(t, withOwnCLI(t, `[[ $1 != s3api ]] || echo x >"${!#}"; echo tulip`))
	const files = `find / /run -xdev \( -path /opt/rehearsal -o -path /var/lib/commandrunner -o -path /tmp/order \) -prune -o -printf '%p %m\n' | sort`
	before := s.shell(files)
	const writes = "echo a" + toOutput + "; echo walnut >$" + job.SecretsVariable + "/KEY; "
	for want, command := range map[job.AnswerKind]string{job.Succeeded: "true", job.Failed: "exit 194", job.Lost: "kill -KILL $PPID; sleep 601"} {
		token := string(want)
		d := s.deliver(token, asSent(t, "", toRun(token, withEveryPart(writes+command))))
		if d.wait(); d.exit.Code > 1 {
			t.Errorf("got %+v", d.exit)
		}
		s.until(agentIsGone + " && " + jobIsGone)
		equal(t, s.shell(files), before)
		s.deliver(token, asSent(t, "", about(job.Join, token))).is(want)
		s.deliver(token, asSent(t, "", about(job.Stop, token))).is(want)
	}
	s.deliver("", asSent(t, "", about(job.Forget, ""))).is(job.Forgotten)
	equal(t, s.shell(files), before)
}
