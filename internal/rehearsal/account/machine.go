package account

import (
	"context"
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
func (e *Embedded) takeTurn() (release func()) {
	taken := false
	if e.Clock.Hold(func() {
		select {
		case e.turns <- struct{}{}:
			taken = true
		case <-e.Halted.Done():
		}
	}) != nil || !taken {
		return func() {}
	}
	return func() { <-e.turns }
}

// runMachine runs an instance's user data in the sandbox, until it ends or the instance does.
func (e *Embedded) runMachine(powered context.Context, i *cloud.Instance) {
	// The download takes its time here, where that is free, and the machine has the agent already.
	data, err := job.ParseUserData(i.UserData)
	if err != nil || !i.Boot(powered, data) {
		return
	}
	j := e.Cloud.PeekJob(data.Links)
	release := e.takeTurn()
	ctx, kill := context.WithCancel(context.Background())
	defer kill()
	if e.Halted.Err() == nil { // one that starts later is part of the clean-up
		defer context.AfterFunc(e.Halted, func() { e.Clock.Post(i.Terminate) })()
	}
	work, ended := e.Clock.StartWork(), e.Clock.NewFlag()
	events, endOutput := e.relay(ctx, work, i.Stack.Owner)
	machine := sandbox.Machine{Options: e.machineOptions(i), Events: events, UserData: i.UserData, Uptime: i.Uptime()}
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
			endOutput()
			ended.Set()
			e.breakDown(err, i)
		})
	})
	_ = ended.Wait(powered) // either way, the machine is to end
}

// breakDown ends the rehearsal, if an instance's sandbox has given an error.
func (e *Embedded) breakDown(err error, i *cloud.Instance) {
	if err != nil {
		e.Break(err)
		i.Die()
	}
}

func (e *Embedded) machineOptions(i *cloud.Instance) sandbox.Options {
	options := *e.options.Sandbox
	agents, _ := standInAgents() // they are in memory
	options.Agent, options.AgentKey = agents.AMD64.SHA256, agentKey
	options.HasRole, options.StubState = i.Profile != "", e.stubState
	return options
}

// relay brings a command's notes and output into the simulation.
func (e *Embedded) relay(ctx context.Context, work *sim.Work, resource string) (_ sandbox.Events, endOutput func()) {
	write, endOutput := e.Output(resource)
	unread := make(chan struct{}, maxUnread)
	return sandbox.Events{
		Note: func(text string) { work.Post(func() { e.Note("%s: %s", resource, text) }) },
		Output: func(text string) {
			select {
			case unread <- struct{}{}:
				e.Clock.Post(func() { <-unread; write(text) }) // at once, even while time is held
			case <-ctx.Done():
			}
		},
	}, endOutput
}
