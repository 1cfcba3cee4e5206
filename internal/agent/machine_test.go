//go:build linux

package agent_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	os.Exit(m.Run())
}

// signature stands for the part of a handle's URL that must stay private.
const signature = "X-Amz-Signature=private"

// instance runs a job's real user data in the sandbox, and plays the two handles.
type instance struct {
	sandbox.Options
	uptime time.Duration
	// prelude is bash to run before the user data.
	prelude string
	// refuse, if set, may answer the nth request, from 1, with an error.
	refuse func(n int) bool

	mutex         sync.Mutex
	requests      int
	started       []job.Signal
	results       []job.Signal
	reported      time.Time // when the last signal came
	awsCalls      []awsCall
	callsAtReport int // how many of them had come by then
	runs          int
	log           strings.Builder
	console       strings.Builder
	shutdowns     []time.Duration
}

// awsCall is what a test's own aws program reports of a call.
type awsCall struct {
	arguments string
	file      []byte
}

func run(t testing.TB, j job.Job) *instance {
	t.Helper()
	return new(instance).run(t, j)
}

func (in *instance) run(t testing.TB, j job.Job) *instance {
	t.Helper()
	data, err := j.UserData()
	if err != nil {
		t.Fatal(err)
	}
	return in.boot(t, data.Join(sandbox.Origin+"/started?a=%2F&"+signature, sandbox.Origin+"/result?a=%2F&"+signature))
}

func (in *instance) boot(t testing.TB, userData string) *instance {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	err := sandbox.Run(ctx, sandbox.Machine{
		Options: in.Options, Uptime: in.uptime, Signals: in.handles(t),
		UserData: "#!/bin/bash\n" + in.prelude + "\n" + userData,
		Events: sandbox.Events{
			CommandStarted: func() { in.runs++ },
			Output:         func(text string) { in.log.WriteString(text) },
			Console:        func(text string) { in.console.WriteString(text) },
			Shutdown:       func(after time.Duration) { in.shutdowns = append(in.shutdowns, after) },
		},
	})
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if err != nil {
		t.Fatalf("%v\nconsole: %s", err, &in.console)
	}
	if strings.Contains(in.console.String()+in.log.String(), signature) {
		t.Errorf("a handle's URL was printed:\n%s\n%s", &in.console, &in.log)
	}
	return in
}

func (in *instance) handles(t testing.TB) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		in.mutex.Lock()
		defer in.mutex.Unlock()
		if r.URL.Path == "/aws" {
			body, _ := io.ReadAll(r.Body)
			in.awsCalls = append(in.awsCalls, awsCall{r.Header.Get("Arguments"), body})
			return
		}
		if in.requests++; in.refuse != nil && in.refuse(in.requests) {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(r.Body)
		var signal job.Signal
		err := json.Unmarshal(body, &signal)
		if err != nil || len(body) > 4096 || len(signal.Reason) > 900 || r.Method != http.MethodPut || r.Header.Get("Content-Type") != "" {
			t.Errorf("AWS would refuse %s %v of %d bytes (%v): %s", r.Method, r.Header, len(body), err, body)
		}
		if in.callsAtReport, in.reported = len(in.awsCalls), time.Now(); r.URL.Path == "/started" {
			in.started = append(in.started, signal)
		} else {
			in.results = append(in.results, signal)
		}
	}
}

func (in *instance) decode(t testing.TB) (job.Result, error) {
	t.Helper()
	if len(in.results) < job.Signals {
		t.Fatalf("no result, but %+v\nconsole: %s", in.results, &in.console)
	}
	return job.DecodeResult(jobtest.Data(in.results))
}

func (in *instance) result(t testing.TB) job.Result {
	t.Helper()
	result, err := in.decode(t)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func (in *instance) failure(t testing.TB) job.Failure {
	t.Helper()
	if len(in.results) != 1 || in.results[0].Status != "FAILURE" {
		t.Fatalf("want one FAILURE, got %+v\nconsole: %s", in.results, &in.console)
	}
	failure, ok := job.ParseFailure("WaitCondition received failed message: '" + in.results[0].Reason + "' for uniqueId: 0")
	if !ok {
		t.Fatalf("can't parse %q", in.results[0].Reason)
	}
	return failure
}
