package scenario

import (
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/example/commandrunner/cmd/resource/inprocess"
	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Init()
	debug.SetGCPercent(800) // histories make much garbage and keep little
	os.Exit(m.Run())
}

const (
	records  = "records/Example-CloudFormation-CommandRunner/"
	parentID = "arn:aws:cloudformation:us-east-1:123456789012:stack/parent/11111111-2222-3333-4444-555555555555"
)

type props = engine.Model

// with returns a copy that has these names and values too.
func with(p props, pairs ...any) props {
	p = maps.Clone(p)
	for i := 0; i < len(pairs); i += 2 {
		p[pairs[i].(string)] = pairs[i+1]
	}
	return p
}

// noise is text that compresses no better than base64 must.
func noise(n int) string {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return base64.StdEncoding.EncodeToString(data)[:n]
}

// interpret stands in for bash. A command is words such as "say:hello sleep:60 exit:3".
func interpret(j job.Job) cloud.Outcome {
	outcome := cloud.Outcome{Takes: time.Second}
	for word := range strings.FieldsSeq(j.Command) {
		verb, text, _ := strings.Cut(word, ":")
		number, _ := strconv.Atoi(text)
		switch verb {
		case "say":
			outcome.Result.Output, outcome.Result.Wrote = text, true
		case "noise":
			outcome.Result.Output, outcome.Result.Wrote = noise(number), true
		case "json":
			outcome.Result.Output, outcome.Result.Wrote = `{"Key":"`+noise(number)+`"}`, true
		case "binary":
			outcome.Result.Output, outcome.Result.Wrote = "caf\xe9", true
		case "huge":
			outcome.Failure = &job.Failure{Kind: job.OutputTooLong, Size: 20000, Attempts: 1}
		case "exit":
			outcome.Result.ExitCode = number
		case "sleep":
			outcome.Takes = time.Duration(number) * time.Second
		case "die":
			outcome.Dies = true
		case "silent":
			outcome.Silent = true
		}
	}
	return outcome
}

func newSimulator(options rehearsal.Options) *rehearsal.Rehearsal {
	options.Provider = inprocess.Invoke
	if options.Cloud.Script == nil {
		options.Cloud.Script = interpret
	}
	return rehearsal.New(options)
}

const serverID = "i-0123456789abcdef0"

// addServer adds an existing instance that consents.
func addServer(c *cloud.Cloud) *cloud.Server {
	return c.AddServer(cloud.ServerOptions{ID: serverID, Profile: "server", Tags: map[string]string{"commandrunner:allow": "true"}})
}

// world is an account in which a test drives the handlers as CloudFormation would.
type world struct {
	*rehearsal.Rehearsal
	t testing.TB
	// base has what every request shares.
	base engine.Request
	log  strings.Builder
}

func newWorld(t testing.TB) *world { return newWorldIn(t, cloud.Options{}) }

func newWorldIn(t testing.TB, account cloud.Options) *world {
	w := &world{t: t, base: engine.Request{StackID: parentID, RequestData: engine.RequestData{LogicalID: "R"}}}
	w.Rehearsal = newSimulator(rehearsal.Options{Cloud: account, Logf: func(format string, args ...any) { fmt.Fprintf(&w.log, format+"\n", args...) }})
	t.Cleanup(w.Close)
	return w
}

func (w *world) request(action string, desired, previous props) engine.Request {
	request := w.base
	request.Action, request.Properties, request.Previous = action, desired, previous
	return request
}

func (w *world) drive(request engine.Request) engine.Response {
	w.t.Helper()
	response, err := w.Drive(request)
	if err != nil {
		w.t.Fatal(err)
	}
	return response
}

func (w *world) create(p props) engine.Response { return w.drive(w.request("CREATE", p, nil)) }

func (w *world) update(id string, from, to props) engine.Response {
	return w.drive(w.request("UPDATE", with(to, "Id", id), with(from, "Id", id)))
}

func (w *world) read(id string) engine.Response {
	return w.drive(w.request("READ", props{"Id": id}, nil))
}
func (w *world) delete(id string) engine.Response {
	return w.drive(w.request("DELETE", props{"Id": id}, nil))
}

// until drives an operation up to the first callback at which the condition holds, and returns that callback.
func (w *world) until(request engine.Request, condition func() bool) engine.Request {
	w.t.Helper()
	for !condition() {
		response, err := w.Invoke(request)
		if err != nil || response.Status != engine.InProgress {
			w.t.Fatalf("the operation ended first: %+v, %v", response, err)
		}
		request = request.Callback(response)
		w.wait(time.Duration(response.CallbackDelay+1) * time.Second)
	}
	return request
}

func (w *world) ran(n int) func() bool { return func() bool { return len(w.Cloud.Runs) >= n } }

func (w *world) wait(d time.Duration) { _ = w.Clock.Sleep(context.Background(), d) }

func idOf(model props) string {
	id, _ := model["Id"].(string)
	return id
}

// succeeds returns the resource's Id.
func (w *world) succeeds(response engine.Response, says ...string) string {
	w.t.Helper()
	if response.Status != engine.Success {
		w.t.Fatalf("%s %s: %s", response.Status, response.ErrorCode, response.Message)
	}
	contains(w.t, response.Message, says...)
	return idOf(response.Model)
}

// fails returns the resource's Id, if the failure gave one.
func (w *world) fails(response engine.Response, code string, says ...string) string {
	w.t.Helper()
	if response.Status != engine.Failed || response.ErrorCode != code {
		w.t.Fatalf("got %s %s, want FAILED %s: %s", response.Status, response.ErrorCode, code, response.Message)
	}
	contains(w.t, response.Message, says...)
	return idOf(response.Model)
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in: %s", part, text)
		}
	}
}

// hasRun checks all the commands that have started so far.
func (w *world) hasRun(commands ...string) {
	w.t.Helper()
	var got []string
	for _, run := range w.Cloud.Runs {
		got = append(got, run.Job.Command)
	}
	if strings.Join(got, "\n") != strings.Join(commands, "\n") {
		w.t.Errorf("ran %.200q, want %.200q", got, commands)
	}
}

// previousOutputsAre checks what each command that has a previous output was given.
func (w *world) previousOutputsAre(outputs ...string) {
	w.t.Helper()
	var got []string
	for _, run := range w.Cloud.Runs {
		if run.Job.Previous != nil {
			got = append(got, *run.Job.Previous)
		}
	}
	if !slices.Equal(got, outputs) {
		w.t.Errorf("the previous outputs were %.40q, want %.40q", got, outputs)
	}
}

func (w *world) outputIs(id, want string) {
	w.t.Helper()
	if got := w.read(id); got.Model["Output"] != want {
		w.t.Errorf("Output is %.80q, want %.80q. %s", got.Model["Output"], want, got.Message)
	}
}

// deletesCleanly deletes the resource, or rolls its create back, and wants nothing left.
func (w *world) deletesCleanly(id string) {
	w.t.Helper()
	if response := w.delete(id); response.Status != engine.Success && response.ErrorCode != "NotFound" {
		w.t.Errorf("DELETE failed: %s", response.Message)
	}
	if left := w.Cloud.Leftovers(); len(left) > 0 {
		w.t.Errorf("left behind: %q", left)
	}
}

// The calls on a record go by names of their own, apart from those on a job or an agent.
const getRecord, putRecord = "get the record", "put the record"

func actionOf(call *cloud.Call) string {
	if in, isPut := call.Input.(*s3.PutObjectInput); isPut && strings.HasPrefix(*in.Key, bucket.RecordsPrefix) {
		return putRecord
	}
	if in, isGet := call.Input.(*s3.GetObjectInput); isGet && strings.HasPrefix(*in.Key, bucket.RecordsPrefix) {
		return getRecord
	}
	return call.Action
}

// refuse makes every call of an action fail, until the hook is replaced.
func (w *world) refuse(action string, err error) {
	w.Cloud.Hook = func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
		if actionOf(call) == action {
			return nil, err
		}
		return next()
	}
}
