package vm

import (
	"crypto/rand"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
)

//go:embed testdata/ssm_agent.py
var ssmAgent string

// installSSMAgent is an existing instance's user data. The folder and KillMode are those of AWS's own unit.
var installSSMAgent = `#!/bin/bash
cat >/usr/local/lib/ssm_agent.py <<'END'
` + ssmAgent + `END
cat >/etc/systemd/system/ssm.service <<'END'
[Service]
ExecStart=/usr/bin/python3 -IS /usr/local/lib/ssm_agent.py
WorkingDirectory=/usr/bin
KillMode=process
[Install]
WantedBy=multi-user.target
END
mkdir /var/lib/ssm
systemctl --quiet enable --now ssm.service
sync
`

// existing is a machine that is up before any job, and takes orders through a stand-in for the SSM Agent.
type existing struct{ *instance }

// invocation is one delivery of an order.
type invocation struct {
	in     existing
	order  delivery
	folder string
}

// exit is how an order's script ended.
type exit struct {
	Stdout, Stderr string
	Code           int
}

func startExisting(t *testing.T) existing {
	t.Helper()
	in := existing{launch{}.boot(t, func(*jobtest.Bucket) string { return installSSMAgent })}
	in.awaitBoot(1)
	return in
}

// step runs a part of a scenario as a subtest. The later ones need the machine as it leaves it, so a failure ends them all.
func (in existing) step(name string, part func(*testing.T, existing)) {
	in.t.Helper()
	if !in.t.Run(name, func(t *testing.T) { part(t, existing{&instance{qemu: in.qemu, server: in.server, t: t}}) }) {
		in.t.FailNow()
	}
}

func (in existing) boots() int { return strings.Count(in.console(), "finished at") }

// awaitBoot waits for the end of that boot, and notes the time for changes.
func (in existing) awaitBoot(number int) {
	in.t.Helper()
	in.must(in.await("it has booted", func() bool { return in.boots() >= number }))
	equal(in.t, in.sh("systemctl is-system-running --wait >/dev/null; until [[ -p /run/ssm ]]; do sleep .2; done"), "")
	equal(in.t, in.sh("mkdir -p /run/systemd/{shutdown,system,transient}; touch /run/booted"), "")
}

// changes lists the files that have been written since the boot, other than logs, the agent's and the SSM Agent's.
// A scheduled shutdown would be among them, and so would a unit, a timer, a crontab or a hook of cloud-init's.
func (in existing) changes() string {
	in.t.Helper()
	return in.sh(`find / /run/systemd/{shutdown,system,transient} -xdev \( -path /var/log -o -path /var/lib/ssm -o -path ` +
		strings.TrimSuffix(job.Folder, "/") + ` \) -prune -o ! -type d -cnewer /run/booted -print 2>&1 | sort`)
}

// delivery is an order with its job.
type delivery struct {
	job.Order
	Job job.Job
}

// order gives a job for a resource of its own. Each start of its command shows on the console, which outlasts a crash.
func order(name, command string) delivery {
	j := newJob("echo 'start of " + name + ".' >/dev/console\n" + command)
	return delivery{job.Order{Kind: job.Run, Resource: name, Token: name + "-1", Deadline: time.Now().Add(24 * time.Hour)}, j}
}

func as(kind job.OrderKind, o delivery) delivery {
	return delivery{Order: job.Order{Kind: kind, Resource: o.Resource, Token: o.Token, Patient: true}}
}

func (in existing) starts(o delivery) int {
	return strings.Count(in.console(), "start of "+o.Resource+".")
}

// awaitLine waits until a command has written that to the console.
func (in existing) awaitLine(words string) {
	in.t.Helper()
	in.must(in.await("it says "+words, func() bool { return strings.Contains(in.console(), words) }))
}

func (in existing) send(o delivery) invocation {
	in.t.Helper()
	if o.Links, o.Patience = in.bucket.AgentLinks(), job.OrderPatience; o.Kind == job.Run {
		o.Links = in.bucket.Links(o.Token, o.Job)
	}
	script, err := o.Script()
	in.must(err)
	folder := "/var/lib/ssm/" + rand.Text()
	equal(in.t, in.sh(fmt.Sprintf("mkdir %[1]s; cd %[1]s; cat >_script.sh <<'END-OF-ORDER'\n%[2]s\nEND-OF-ORDER\nchmod 700 _script.sh; pwd >/run/ssm", folder, script)), "")
	return invocation{in, o, folder}
}

func (i invocation) read(name string) string {
	i.in.t.Helper()
	return i.in.sh(fmt.Sprintf("cd %s; until [[ -e %[2]s ]]; do sleep .2; done; cat %[2]s", i.folder, name))
}

func (i invocation) cancel() {
	i.in.t.Helper()
	i.in.sh("kill -USR1 " + i.read("worker"))
}

func (i invocation) exit() (e exit) {
	i.in.t.Helper()
	i.in.must(json.Unmarshal([]byte(i.read("exit.json")), &e))
	return e
}

// answer also checks the script's exit code, since the SSM Agent acts on any but 0 and 1.
func (i invocation) answer() job.Answer {
	i.in.t.Helper()
	e := i.exit()
	answer, ok := job.ParseAnswer(e.Stdout, i.order.Token)
	code := 1
	if answer.Kind == job.HasResult || answer.Kind == job.Forgotten {
		code = 0
	}
	if !ok || e.Code != code || e.Stderr != "" {
		i.in.t.Fatalf("the order to %s %s ended with %+v", i.order.Kind, i.order.Token, e)
	}
	return answer
}

func (i invocation) output() string {
	i.in.t.Helper()
	answer := i.answer()
	result, err := answer.Result()
	if answer.Kind != job.HasResult || err != nil {
		i.in.t.Fatalf("%v: %+v", err, answer)
	}
	return result.Output
}
