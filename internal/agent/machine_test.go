//go:build linux

package agent_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/job/jobtest"
	"github.com/example/commandrunner/internal/rehearsal/endpoint"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

// These tests drive the agent from outside: the real stub starts it in a sandbox, and this very binary is the agent.
func TestMain(m *testing.M) {
	sandbox.Init()
	os.Exit(m.Run())
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// slow runs a test beside the others, and not at all with -short.
func slow(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("it takes seconds")
	}
	t.Parallel()
}

func newJob(command string) job.Job {
	return job.Job{
		ID: "k3x9", StackID: "arn:aws:cloudformation:eu-west-1:123456789012:stack/app/1", Action: "Create",
		Account: "123456789012", Region: "eu-west-1", Command: command, Timeout: time.Minute,
	}
}

// noise is text that hardly compresses.
func noise(size int) string {
	raw := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(raw) // it never fails
	return base64.StdEncoding.EncodeToString(raw)[:size]
}

const secretARN = "arn:aws:secretsmanager:us-east-2:123456789012:secret:db-AbCdEf"

// setting is a sandbox, and the account that its agent sees.
type setting struct {
	sandbox.Options
	endpoint.Account
	// downloads has the stub fetch the agent. That one is then as on AWS: it tells the sandbox nothing.
	downloads bool
	// s3, if set, may answer a request for a link in the bucket's place.
	s3 func(http.ResponseWriter, *http.Request) (answered bool)
}

// downloadedAgent hands over to this binary, which is too large to be downloaded in every test.
var downloadedAgent = jobtest.Gzip("#!/bin/sh\nexec /dev/rehearsal \"$@\"\n")

// realCredentials are what an agent that is as on AWS finds in place of the instance's metadata.
var realCredentials = []string{"AWS_ENDPOINT_URL=" + sandbox.Origin, "AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test"}

func (s setting) open() (sandbox.Options, *jobtest.Bucket) {
	bucket := &jobtest.Bucket{Origin: sandbox.Origin}
	if s.downloads {
		bucket.Agent, s.Env = downloadedAgent, append(s.Env, realCredentials...)
	} else {
		s.Agent = jobtest.Installed
	}
	return s.Options, bucket
}

// handler gives signals every PUT.
func (s setting) handler(bucket *jobtest.Bucket, signals http.HandlerFunc) http.Handler {
	s.Presigned = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			signals(w, r)
		} else if s.s3 == nil || !s.s3(w, r) {
			bucket.ServeHTTP(w, r)
		}
	})
	return s.Account
}

// instance runs a job's real user data in the sandbox, and plays the two handles.
type instance struct {
	setting
	uptime        time.Duration
	keepOnFailure bool
	patience      time.Duration // with the download
	// prelude is bash to run before the user data.
	prelude string
	// refuse, if set, may answer the nth signal, from 1, with an error.
	refuse func(n int) bool

	bucket        *jobtest.Bucket
	mutex         sync.Mutex
	requests      int
	started       []job.Signal
	results       []job.Signal
	reported      time.Time // when the last signal came
	logCalls      []endpoint.LogCall
	callsAtReport int // how many of them had come by then
	runs          int
	log           strings.Builder
	console       strings.Builder
	shutdowns     []time.Duration
}

func run(t testing.TB, j job.Job) *instance {
	t.Helper()
	return new(instance).run(t, j)
}

func (in *instance) run(t testing.TB, j job.Job) *instance {
	t.Helper()
	machine := sandbox.Machine{Uptime: in.uptime, Events: sandbox.Events{
		CommandStarted: func() { in.runs++ },
		Output:         func(text string) { in.log.WriteString(text) },
		Console:        func(text string) { in.console.WriteString(text) },
		Shutdown:       func(after time.Duration) { in.shutdowns = append(in.shutdowns, after) },
	}}
	machine.Options, in.bucket = in.open()
	data := in.bucket.UserData(j)
	data.Patience = in.patience
	if in.keepOnFailure {
		data.AfterFailure = job.KeepFor
	}
	script, err := data.Script()
	must(t, err)
	if in.downloads {
		in.prelude = jobtest.FreshBoot + in.prelude
	}
	machine.UserData, machine.AWS = "#!/bin/bash\n"+in.prelude+"\n"+script, in.recordingLogs().handler(in.bucket, in.handles(t))

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	err = sandbox.Run(ctx, machine)
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if err != nil {
		t.Fatalf("%v\nconsole: %s", err, &in.console)
	}
	if seen := in.console.String() + in.log.String() + fmt.Sprint(in.results); strings.Contains(seen, jobtest.Signature) {
		t.Errorf("a URL was shown:\n%.3000s", seen)
	}
	return in
}

// recordingLogs keeps each call of CloudWatch Logs that succeeds.
func (in *instance) recordingLogs() setting {
	s := in.setting
	s.Log = func(call endpoint.LogCall) *endpoint.Error {
		if in.Log != nil {
			if refused := in.Log(call); refused != nil {
				return refused
			}
		}
		in.mutex.Lock()
		defer in.mutex.Unlock()
		in.logCalls = append(in.logCalls, call)
		return nil
	}
	return s
}

func (in *instance) handles(t testing.TB) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		in.mutex.Lock()
		defer in.mutex.Unlock()
		if in.requests++; in.refuse != nil && in.refuse(in.requests) {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		body, _ := io.ReadAll(r.Body)
		var signal job.Signal
		err := json.Unmarshal(body, &signal)
		if err != nil || len(body) > 4096 || len(signal.Reason) > 900 || r.Header.Get("Content-Type") != "" {
			t.Errorf("AWS would refuse %v of %d bytes (%v): %s", r.Header, len(body), err, body)
		}
		if in.callsAtReport, in.reported = len(in.logCalls), time.Now(); r.URL.Path == "/started" {
			in.started = append(in.started, signal)
		} else {
			in.results = append(in.results, signal)
		}
	}
}

func (in *instance) hasReported() bool {
	in.mutex.Lock()
	defer in.mutex.Unlock()
	return len(in.results) > 0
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
	must(t, err)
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

var denied = &endpoint.Error{Code: "AccessDeniedException", Message: "not authorized"}

// secretsAre is an account with those parameters and secrets.
func secretsAre(values map[string]string) setting {
	return setting{Account: endpoint.Account{Secret: func(ref job.SecretRef) (string, *endpoint.Error) {
		if value, found := values[ref.ID]; found {
			return value, nil
		}
		return "", endpoint.NoSuchSecret(ref, "")
	}}}
}
