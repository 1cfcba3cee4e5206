package account

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
	"github.com/example/commandrunner/internal/rehearsal/sim"
)

// A serverBox starts an existing instance's sandbox, and from then on returns the same one.
type serverBox func() (*sandbox.Server, error)

// boxOf waits, in no simulated time, for the sandbox of an existing instance. The first script to arrive starts it.
func (e *Embedded) boxOf(s *cloud.Server) (box *sandbox.Server, err error) {
	if e.boxes[s] == nil {
		options, power := e.machineOptions(s.Instance), e.power(s)
		// A server that passes AllowedRoles has a profile, even if the rehearsal has no name for it.
		options.HasRole = options.HasRole || e.options.TypeConfiguration["AllowedRoles"] != nil
		aws := e.awsFor(s.Instance, nil)
		e.boxes[s] = sync.OnceValues(func() (*sandbox.Server, error) { return sandbox.StartServer(options, power, aws) })
	}
	start := e.boxes[s]
	if closed := e.Clock.Hold(func() { _, _ = start() }); closed != nil {
		return nil, closed
	}
	if box, err = start(); err == nil {
		s.OnDown = box.Reboot
	}
	return box, err
}

// power does to the simulated instance what its own programs ask for.
func (e *Embedded) power(s *cloud.Server) func(sandbox.PowerRequest) {
	var pending *sim.Timer
	return func(request sandbox.PowerRequest) {
		e.Clock.Post(func() {
			pending.Stop()
			switch request.Action {
			case sandbox.Reboot:
				pending = e.Clock.After(request.After, s.Reboot)
			case sandbox.PowerOff:
				pending = e.Clock.After(request.After, s.Stop)
			case sandbox.Cancel:
				return
			}
			e.Note("A command has asked the instance %s to shut down or reboot. On AWS, a command that then runs there is cut short, and one that comes later may be refused.", s.ID)
		})
	}
}

// runScript is the cloud.Shell that runs an order in its instance's sandbox.
func (e *Embedded) runScript(wanted context.Context, m *cloud.Command) (exit cloud.Exit) {
	// As for a new instance, the download is simulated. If it fails, so is the stub's answer.
	order, err := job.ParseOrder(m.Script)
	if err != nil || m.Server.InstallAgent(wanted, order.Links) != nil {
		return cloud.PlayOrder(wanted, m)
	}
	release := e.takeTurn()
	box, err := e.boxOf(m.Server)
	if err != nil || wanted.Err() != nil {
		release()
		e.breakDown(err, m.Server.Instance)
		return exit
	}
	ctx, kill := context.WithCancel(context.Background())
	defer kill()
	if e.Halted.Err() == nil { // one that starts later is part of the clean-up
		defer context.AfterFunc(e.Halted, func() { e.Clock.Post(m.Cancel) })()
	}
	j := e.Cloud.PeekJob(order.Links)
	work, ended := e.Clock.StartWork(), e.Clock.NewFlag()
	events, endOutput := e.relay(ctx, work, m.Owner)
	script := sandbox.Script{Text: m.Script, Now: e.Clock.Now(), Events: events}
	script.CommandStarted = func() { work.Post(func() { m.StartRun(j) }) }
	e.machines.Go(func() {
		defer work.End()
		result, err := box.Run(ctx, script)
		release()
		work.Post(func() {
			endOutput()
			exit = cloud.Exit(result)
			ended.Set()
			e.breakDown(err, m.Server.Instance)
		})
	})
	if ended.Wait(wanted) != nil {
		kill()
		_ = ended.Wait(context.Background()) // fails only once the clock is closed
	}
	return exit
}

// resultsLeft describes the results that are still on the disks of instances that run.
func (e *Embedded) resultsLeft() (left []string) {
	for s, start := range e.boxes {
		box, err := start()
		if err != nil || s.State != cloud.Running {
			continue
		}
		var listing sandbox.Exit // stays empty if the sandbox or the clock has ended
		_ = e.Clock.Hold(func() {
			listing, _ = box.Run(context.Background(), sandbox.Script{Text: "#!/bin/sh\nls -d " + job.ResultsOf("*/"+job.LastResult)})
		})
		for file := range strings.FieldsSeq(listing.Stdout) {
			left = append(left, fmt.Sprintf("result of %s on %s", path.Base(path.Dir(file)), s.ID))
		}
	}
	slices.Sort(left)
	return left
}

func (e *Embedded) closeBoxes() {
	for _, start := range e.boxes {
		if box, err := start(); err == nil {
			box.Close()
		}
	}
}
