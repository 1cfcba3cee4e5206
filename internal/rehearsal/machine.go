package rehearsal

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
	"github.com/example/commandrunner/internal/rehearsal/sim"
)

const (
	// maxMachines bounds the memory that a rehearsal takes, at about 13 MB a machine.
	maxMachines = 30
	// maxUnread is how many pieces of output may wait for the simulation before a machine has to.
	maxUnread = 64
)

// takeTurn waits, in no simulated time, until another machine may run. Once the
// stack is interrupted there is no waiting, or time could not go on to end the others.
func (e *embedded) takeTurn() (release func()) {
	taken := false
	if e.Clock.Hold(func() {
		select {
		case e.turns <- struct{}{}:
			taken = true
		case <-e.halted.Done():
		}
	}) != nil || !taken {
		return func() {}
	}
	return func() { <-e.turns }
}

// runMachine runs an instance's user data in the sandbox, until it ends or the instance does.
func (e *embedded) runMachine(powered context.Context, i *cloud.Instance) {
	// The download takes its time here, where that is free, and the machine has the agent already.
	data, err := job.ParseUserData(i.UserData)
	if err != nil || !i.Boot(powered, data) {
		return
	}
	j := e.Cloud.PeekJob(data.Links)
	release := e.takeTurn()
	ctx, kill := context.WithCancel(context.Background())
	defer kill()
	if e.halted.Err() == nil { // one that starts later is part of the clean-up
		defer context.AfterFunc(e.halted, func() { e.Clock.Post(i.Terminate) })()
	}
	work, ended, output := e.Clock.StartWork(), e.Clock.NewFlag(), &lines{journal: e.journal, resource: i.Stack.Owner}
	machine := sandbox.Machine{Options: e.machineOptions(i), Events: e.relay(ctx, work, output), UserData: i.UserData, Uptime: i.Uptime()}
	machine.CommandStarted = func() { work.Post(func() { i.StartRun(j) }) }
	machine.Console = func(text string) { work.Post(func() { i.WriteConsole(text) }) }
	machine.Shutdown = func(after time.Duration) { work.Post(func() { i.ShutDownIn(after) }) }
	machine.AWS = e.awsFor(i, i.S3(work))
	e.machines.Go(func() {
		defer work.End()
		err := sandbox.Run(ctx, machine)
		release()
		if ctx.Err() != nil {
			err = nil
		}
		work.Post(func() {
			output.flush()
			ended.Set()
			e.breakDown(err, i)
		})
	})
	_ = ended.Wait(powered) // either way, the machine is to end
}

// breakDown ends the rehearsal, if an instance's sandbox has given an error.
func (e *embedded) breakDown(err error, i *cloud.Instance) {
	if err != nil {
		e.broken = cmp.Or(e.broken, err)
		e.interrupt()
		i.Die()
	}
}

func (e *embedded) machineOptions(i *cloud.Instance) sandbox.Options {
	options := *e.options.Sandbox
	agents, _ := standInAgents() // they are in memory
	options.Agent, options.AgentKey = agents.AMD64.SHA256, agentKey
	options.HasRole, options.StubState = i.Profile != "", e.stubState
	return options
}

// relay brings a command's notes and output into the simulation.
func (e *embedded) relay(ctx context.Context, work *sim.Work, output *lines) sandbox.Events {
	unread := make(chan struct{}, maxUnread)
	return sandbox.Events{
		Note: func(text string) { work.Post(func() { e.note("%s: %s", output.resource, text) }) },
		Output: func(text string) {
			select {
			case unread <- struct{}{}:
				e.Clock.Post(func() { <-unread; output.write(text) }) // at once, even while time is held
			case <-ctx.Done():
			}
		},
	}
}

// lines passes one command's output to the journal, and cuts it into lines for events.
type lines struct {
	*journal
	resource string
	partial  string
}

func (l *lines) write(text string) {
	l.printed(l.resource, text)
	if l.onEvent == nil {
		return
	}
	for line := range strings.Lines(text) {
		l.partial += line
		if strings.HasSuffix(line, "\n") || len(l.partial) > maxLog {
			l.flush()
		}
	}
}

func (l *lines) flush() {
	if l.partial != "" {
		l.emit(Event{Kind: Output, Resource: l.resource, Text: strings.TrimSuffix(l.partial, "\n")})
		l.partial = ""
	}
}
