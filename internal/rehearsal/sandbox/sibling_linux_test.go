package sandbox_test

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/agent/container"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

var toolID = strings.Repeat("ab", 32)

// toolImage is what every ContainerImage is. A name that starts with a dash becomes its ID.
func toolImage(name string) (image container.Image, _ *job.Failure) {
	image.ID, image.Config.User, image.Config.Env = toolID, "1001", []string{"TOOL=theirs", "PATH=/usr/bin:/bin"}
	if strings.HasPrefix(name, "-") {
		image.ID = name
	}
	return image, nil
}

func withSiblings(t *testing.T) (sandbox.Options, sandbox.StandInEngine) {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("only root's stand-in for the engine has a second user")
	}
	options, engine := inContainers(t)
	options.Container.Config.Env = []string{"MACHINE=its own"}
	return options, engine
}

func TestAnImageRunsInASibling(t *testing.T) {
	options, engine := withSiblings(t)
	stubs := privateFolder(t, map[string]string{"aws": "#!/bin/sh\n: >$COMMANDRUNNER_STUB_STATE/called && echo stubbed"})
	options.Env, options.Stubs = []string{"GIVEN=given"}, map[string]string{"aws": stubs + "/aws"}
	state, remove, err := sandbox.NewStubState(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	defer remove()
	options.StubState = state

	var log, notes string
	events := sandbox.Events{Output: func(text string) { log += text }, Note: func(text string) { notes += text }}
	mustRun(t, withJob(t, sandbox.Machine{Options: options, Events: events}, job.Job{
		ContainerImage: "tool", Secrets: map[string]string{"S": "/s"},
		Command: `echo $(id -u) $TOOL $GIVEN "$S" $(aws s3 ls) $MACHINE $COMMANDRUNNER_REHEARSAL`,
	}))
	if log != "1001 theirs given *** stubbed\n" || !strings.Contains(notes, "has no Role") {
		t.Errorf("got the log %q, and the notes %q", log, notes)
	}
	calls := strings.Split(strings.TrimSpace(engine.Read(sandbox.EngineCalls)), "\n")
	machine := strings.Fields(calls[1])
	for _, want := range []string{"--network=container:", "--volumes-from="} {
		if !strings.Contains(calls[2], want+machine[len(machine)-1]) || strings.Contains(calls[2], "given") {
			t.Errorf("the sibling was started with: %s", calls[2])
		}
	}
}

func TestASiblingGoesWithItsMachine(t *testing.T) {
	options, _ := withSiblings(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	mark := rand.Text()
	m := sandbox.Machine{Options: options, Events: sandbox.Events{Output: func(string) { cancel() }}}
	j := job.Job{ContainerImage: "tool", Command: "echo up; exec -a " + mark + " sleep 600"}
	if err := sandbox.Run(ctx, withJob(t, m, j)); !errors.Is(err, context.Canceled) || running(mark) != 0 {
		t.Errorf("got %v, with %d processes left", err, running(mark))
	}
}

func TestOnlyAnImagesIDReachesTheEngine(t *testing.T) {
	options, engine := inContainers(t)
	log := runJob(t, options, job.Job{ContainerImage: "--privileged", Command: "echo started"})
	if calls := engine.Read(sandbox.EngineCalls); strings.Contains(calls+log, "--privileged") ||
		strings.Contains(log, "started") {
		t.Errorf("got the log %q, after: %s", log, calls)
	}
}
