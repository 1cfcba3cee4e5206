//go:build linux

package agent_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
)

// Nothing that is sent to an existing instance can shut it down, restart it, or run at a later boot. One test reads the
// stub, and the other watches the agent run. In every test of an order, the server also fails on a request for either, and on an
// exit code above 1, since the SSM Agent reboots on 194.

var (
	endsOrHooks = regexp.MustCompile(`(?i)shutdown|poweroff|reboot|halt|kexec|telinit|systemctl|systemd|initctl|sysrq|ctypes|per-boot|/lib/cloud|agent boot|/etc/|cron|rc\.local`)
	comments    = regexp.MustCompile(`(?m)^\s*#.*`)
	exits       = regexp.MustCompile(`\bexit\b[^\n;]*`)
)

// withEveryPart is a job that uses all that a job can.
func withEveryPart(command string) job.Job {
	j := logged(command)
	j.Secrets = map[string]string{"S": "/app/db"}
	j.Source, j.SecretOutputs = object, map[string]string{"KEY": secretARN}
	return j
}

func TestNoOrderHoldsCodeThatEndsAMachine(t *testing.T) {
	s := &server{bucket: &jobtest.Bucket{}, t: t}
	for _, o := range []order{toRun("a", withEveryPart("true")), about(job.Join, "a"), about(job.Stop, "a"), about(job.Forget, "a")} {
		stub := comments.ReplaceAllString(s.script(o), "")
		equal(t, endsOrHooks.FindAllString(stub, -1), nil)
		for _, exit := range exits.FindAllString(stub, -1) {
			if exit = strings.TrimSpace(exit); exit != "exit 0" && exit != "exit 1" {
				t.Errorf("the script has %q", exit)
			}
		}
		if !strings.HasSuffix(stub, "\nexit 1\n") {
			t.Errorf("the script can end with another program's code:\n%s", stub)
		}
	}

	// The search does find the code in a new instance's stub.
	userData, err := s.bucket.UserData(newJob("true")).Script()
	if found := strings.Join(endsOrHooks.FindAllString(userData, -1), " "); err != nil || !strings.Contains(found, "shutdown") || !strings.Contains(found, "agent boot") {
		t.Errorf("got %q and %v", found, err)
	}
}

func TestOrdersLeaveNothingOutsideTheirFolder(t *testing.T) {
	account := holding("x")
	account.Secret, account.PutSecret = secretsAre(map[string]string{"/app/db": "tulip"}).Secret, (&vault{values: map[string]string{}}).put
	s := newServer(t, account)
	const files = `find / /run -xdev \( -path /opt/rehearsal -o -path /var/lib/commandrunner -o -path /tmp/order \) -prune -o -printf '%p %m\n' | sort`
	before := s.shell(files)
	const writes = "echo a" + toOutput + "; echo walnut >$" + job.SecretsVariable + "/KEY; "
	for want, command := range map[job.AnswerKind]string{job.HasResult: "true", job.HasFailure: "exit 194", job.Lost: "kill -KILL $PPID; sleep 601"} {
		token := string(want)
		d := s.deliver(token, s.after(asOnAWS, toRun(token, withEveryPart(writes+command))))
		if d.wait(); d.exit.Code > 1 {
			t.Errorf("got %+v", d.exit)
		}
		s.until(agentIsGone + " && " + jobIsGone)
		equal(t, s.shell(files), before)
		s.deliver(token, s.after(asOnAWS, about(job.Join, token))).is(want)
		s.deliver(token, s.after(asOnAWS, about(job.Stop, token))).is(want)
	}
	s.deliver("", s.after(asOnAWS, about(job.Forget, ""))).is(job.Forgotten)
	equal(t, s.shell(files), before)
}
