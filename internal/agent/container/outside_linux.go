package container

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/example/commandrunner/internal/agent/command"
	"github.com/example/commandrunner/internal/agent/secrets"
	"github.com/example/commandrunner/internal/agent/supervisor"
	"github.com/example/commandrunner/internal/job"
)

// slack is how long a container may take to start, and how long after the command's Timeout to end.
const slack = 90 * time.Second

// Run runs the request's command in a new container, and returns when that has ended.
// If beforeStart fails, the command doesn't start.
func Run(engine Engine, request Request, printed io.Writer, beforeStart func() error) supervisor.Outcome {
	if image := request.Image; !image.RunsOn(runtime.GOARCH) {
		words := fmt.Sprintf("it is for %s/%s, and the machine's architecture is %s", image.OS, image.Architecture,
			runtime.GOARCH)
		return supervisor.Outcome{Broken: &job.Failure{Kind: job.ImageUnusable, Cause: job.WrongPlatform, Tail: words}}
	}
	process, err := engine.Command(request.Image, request.Job.Source != "")
	if err != nil {
		return supervisor.Outcome{Broken: notStarted(err.Error())}
	}
	t := &talk{process: process, request: request, beforeStart: beforeStart}
	process.Stderr, process.WaitDelay = io.MultiWriter(printed, &t.firstWords), time.Second
	outcome, err := t.run()
	switch {
	case outcome != nil:
		return *outcome
	case !t.started:
		return supervisor.Outcome{Broken: notStarted(cmp.Or(t.firstWords.String(), fmt.Sprint(err)))}
	}
	return supervisor.Outcome{
		Ending: command.Ending{Attempts: 1},
		Broken: &job.Failure{
			Kind: job.AgentBroken, Tail: fmt.Sprint("the container ended before its command did: ", err),
		},
		Secrets: secrets.Written{Missed: len(request.Job.SecretOutputs) > 0},
	}
}

func notStarted(words string) *job.Failure {
	failure := &job.Failure{Kind: job.ImageUnusable, Cause: job.Unrunnable, Tail: strings.TrimSpace(words)}
	if causeOf(words) == job.DiskFull {
		failure.Cause = job.DiskFull
	}
	return failure
}

// talk is the outer end of a container's stdin and stdout.
type talk struct {
	process     *exec.Cmd
	request     Request
	beforeStart func() error

	// firstWords are the engine's own, unless the command has started.
	firstWords head
	started    bool
}

// run gives an outcome, or else how the engine's process ended.
func (t *talk) run() (*supervisor.Outcome, error) {
	stdin, inErr := t.process.StdinPipe()
	stdout, outErr := t.process.StdoutPipe()
	err := cmp.Or(inErr, outErr, t.process.Start())
	if err != nil {
		return nil, err
	}
	limit := time.AfterFunc(slack, func() {
		_ = t.process.Process.Kill() // it may have ended just now
		_ = stdin.Close()
		_ = stdout.Close()
	})
	defer limit.Stop()
	outcome := t.converse(json.NewEncoder(stdin), json.NewDecoder(stdout), limit)
	_ = stdin.Close()
	limit.Reset(slack)
	err = t.process.Wait()
	return outcome, err
}

func (t *talk) converse(in *json.Encoder, out *json.Decoder, limit *time.Timer) *supervisor.Outcome {
	_ = in.Encode(t.request) // a container that has failed says nothing back
	for {
		var m message
		if out.Decode(&m) != nil || !m.Ready {
			return m.Outcome
		}
		limit.Reset(t.request.Job.Timeout + slack)
		err := t.beforeStart()
		if err != nil {
			return &supervisor.Outcome{Broken: job.FailureOf(err)}
		}
		t.started = true
		_ = in.Encode(true) // likewise
	}
}

// head keeps the start of what is written to it.
type head struct{ strings.Builder }

func (h *head) Write(data []byte) (int, error) {
	const most = 2000
	h.Builder.Write(data[:min(len(data), most-h.Len())])
	return len(data), nil
}
