//go:build linux

package agent_test

import (
	"context"
	"encoding/base64"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

// server runs real orders in a sandbox that keeps its disk. Its test fails if a program there
// asks for a shutdown or a reboot, or if an order exits with a code that the SSM Agent would act on.
type server struct {
	*sandbox.Server
	bucket *jobtest.Bucket
	t      testing.TB
}

func newServer(t testing.TB, s setting) *server {
	t.Helper()
	options, bucket := s.open()
	power := func(request sandbox.PowerRequest) { t.Errorf("the instance was asked to %s", request.Action) }
	box, err := sandbox.StartServer(options, power, s.handler(bucket, http.NotFound))
	must(t, err)
	t.Cleanup(box.Close)
	return &server{box, bucket, t}
}

const (
	resource = "k3x9"
	results  = job.Folder + resource
)

// order is one that has yet to get its links.
type order struct {
	job.Order
	job job.Job
}

func toRun(token string, j job.Job) order {
	return order{job.Order{Kind: job.Run, Resource: resource, Token: token, Label: "a test", Deadline: time.Now().Add(time.Minute)}, j}
}

func about(kind job.OrderKind, token string) order {
	return order{Order: job.Order{Kind: kind, Resource: resource, Token: token, Patient: true}}
}

// script puts the order's job into the bucket, as a start does each time that it is repeated.
func (s *server) script(o order) string {
	s.t.Helper()
	if o.Links = s.bucket.AgentLinks(); o.Kind == job.Run {
		o.Links = s.bucket.Links(o.Token, o.job)
	}
	script, err := o.Script()
	must(s.t, err)
	return script
}

// after runs an order after some shell code.
func (s *server) after(prelude string, o order) string {
	s.t.Helper()
	return "#!/bin/bash\necho " + base64.StdEncoding.EncodeToString([]byte(s.script(o))) + " | base64 -d >/tmp/order\n" + prelude + "\nexec /bin/sh /tmp/order\n"
}

// asOnAWS is a prelude that keeps from the agent that it is in a rehearsal.
var asOnAWS = "unset COMMANDRUNNER_REHEARSAL; export " + strings.Join(realCredentials, " ") + "\n"

// A delivery is an order on its way. Its exit and its log are there once wait has returned.
type delivery struct {
	t      testing.TB
	token  string
	cancel context.CancelFunc
	ended  sync.WaitGroup
	exit   sandbox.Exit
	log    strings.Builder
}

func (s *server) send(o order) *delivery {
	s.t.Helper()
	return s.deliver(o.Token, s.script(o))
}

func (s *server) deliver(token, script string) *delivery {
	ctx, cancel := context.WithTimeout(s.t.Context(), 40*time.Second)
	d := &delivery{t: s.t, token: token, cancel: cancel}
	events := sandbox.Events{Output: func(text string) { d.log.WriteString(text) }}
	d.ended.Go(func() {
		defer cancel()
		var err error
		if d.exit, err = s.Run(ctx, sandbox.Script{Text: script, Events: events}); err != nil {
			s.t.Error(err)
		}
	})
	s.t.Cleanup(d.ended.Wait)
	return d
}

// maxAnswer is how much of a script's stdout Run Command returns.
const maxAnswer = 24000

// wait returns the answer, whose Kind is empty if there is none.
func (d *delivery) wait() job.Answer {
	d.t.Helper()
	d.ended.Wait()
	answer, found := job.ParseAnswer(d.exit.Stdout, d.token)
	if found && (d.exit.Code > 1 || d.exit.Stderr != "" || strings.Count(d.exit.Stdout, "\n") != 1 || len(d.exit.Stdout) > maxAnswer) {
		d.t.Errorf("want one line and a code of 0 or 1, got %d, %.300q and %q", d.exit.Code, d.exit.Stdout, d.exit.Stderr)
	}
	return answer
}

func (d *delivery) is(kind job.AnswerKind) job.Answer {
	d.t.Helper()
	answer := d.wait()
	if answer.Kind != kind {
		d.t.Fatalf("want the answer %q, got %+v", kind, d.exit)
	}
	return answer
}

func (d *delivery) result() job.Result {
	d.t.Helper()
	result, err := d.is(job.HasResult).Result()
	if err != nil || d.exit.Code != 0 {
		d.t.Fatalf("got %v, and the code %d", err, d.exit.Code)
	}
	return result
}

func (d *delivery) failure() job.Failure {
	d.t.Helper()
	failure, ok := job.ParseFailure(d.is(job.HasFailure).Text)
	if !ok || d.exit.Code != 1 {
		d.t.Fatalf("got %+v", d.exit)
	}
	return failure
}

// shell runs bash on the server, and returns what it printed.
func (s *server) shell(commands string) string {
	s.t.Helper()
	d := s.deliver("", "#!/bin/bash\n"+commands)
	if d.ended.Wait(); d.exit.Code != 0 {
		s.t.Fatalf("%s: %+v", commands, d.exit)
	}
	return strings.TrimSpace(d.exit.Stdout + d.exit.Stderr)
}

// until waits for a condition, in bash.
func (s *server) until(condition string) {
	s.t.Helper()
	s.shell("until " + condition + "; do sleep .02; done")
}

// blocked counts its starts in /starts, and then waits for /go, with a job in another process group.
const blocked = `echo x >>/starts; echo kept` + toOutput + `; timeout 600 sleep 601 & until [[ -e /go ]]; do sleep .02; done; kill $!`

const toOutput = " >/command-output.txt"

// block returns once the order's command, which is blocked, is running.
func (s *server) block(token string) *delivery {
	s.t.Helper()
	d := s.send(toRun(token, newJob(blocked)))
	s.until(jobIsThere)
	return d
}

const (
	// jobIsThere finds the job that blocked starts.
	jobIsThere = `grep -aqs '^sleep.601' /proc/[0-9]*/cmdline`
	jobIsGone  = "! " + jobIsThere
	// agentIsGone holds once no agent or watcher is left.
	agentIsGone = `! grep -qsx commandrunner /proc/[0-9]*/comm`
	// ownFiles lists what the agent has on the disk.
	ownFiles = `cd ` + job.Folder + `; find . -type f ! -name commandrunner | sort | xargs; [[ ! -e /command-output.txt ]] || echo output`
)
