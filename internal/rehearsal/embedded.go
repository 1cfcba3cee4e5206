package rehearsal

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

// embedded is the account of a rehearsal in the embedded cloud.
type embedded struct {
	*Rehearsal
	random    rand.Source
	accounts  map[string]string // by resource, where its Role names another account
	machines  sync.WaitGroup
	turns     chan struct{} // holds one for each machine, or script on an existing instance, that runs
	boxes     map[*cloud.Server]serverBox
	stubState sandbox.StubState
	closed    <-chan struct{}
	setClosed func()
}

func newEmbedded(r *Rehearsal) *embedded {
	options := r.options
	e := &embedded{Rehearsal: r, random: rand.NewPCG(options.Cloud.Seed, 1), accounts: map[string]string{}, boxes: map[*cloud.Server]serverBox{}}
	open, setClosed := context.WithCancel(context.Background())
	e.closed, e.setClosed = open.Done(), setClosed
	options.Cloud.Region = cmp.Or(options.Assumed["AWS::Region"], options.Cloud.Region)
	c := cloud.New(r.Clock, options.Cloud)
	r.Cloud, r.types.placeholders.cloud = c, c
	r.locate(c.Partition, c.Region, cmp.Or(options.Assumed["AWS::AccountId"], cloud.AccountID))
	r.inputs.Zones, r.inputs.SSM = c.Zones(), e.plainParameter
	r.Engine.Overhead, r.handlers.Latency = c.StackOverhead, c.CallbackLatency

	if c.Permissions == nil {
		c.Permissions = schema().Permissions
	}
	r.Engine.OnEvent = func(event engine.Event) { e.witness(event); r.stackEvent(event) }
	c.OnLaunch = func(i *cloud.Instance) {
		r.instances++
		i.Gaps = r.gapsNow()[i.Stack.Owner]
	}
	c.OnRun = func(run *cloud.Run) { r.entry(run.Owner).runs++ }
	if options.Sandbox != nil {
		c.Machine, c.Shell, c.Origin = e.runMachine, e.runScript, sandbox.Origin
		e.turns = make(chan struct{}, maxMachines)
		if options.Sandbox.NoSandbox {
			e.turns = make(chan struct{}, 1)
		}
	}
	if options.Lenient {
		r.handlers.Prepare = e.assume
	}
	return e
}

func (e *embedded) ready(ctx context.Context, hasCommands bool) error {
	if !hasCommands || e.options.Sandbox == nil {
		return nil
	}
	err := sandbox.Check(ctx, *e.options.Sandbox)
	if err == nil && len(e.options.Sandbox.Stubs) > 0 {
		e.stubState, err = sandbox.NewStubState(*e.options.Sandbox)
	}
	return err
}

func (e *embedded) close() {
	e.setClosed()
	e.closeBoxes()
	e.machines.Wait()
	e.stubState.Remove()
}

func (e *embedded) plainParameter(name string) (string, bool) {
	if p := e.Cloud.Parameter(name); p != nil && p.KeyID == "" {
		return p.Value, true
	}
	return "", false
}

func (e *embedded) invoke(resource string, host Host, request engine.Request) (engine.Response, error) {
	request.AccountID = cmp.Or(e.accounts[resource], request.AccountID)
	e.cutOffServers()
	limit := engine.InvocationLimit(request.Action)
	ctx, session := e.Cloud.Begin(request.Action, resource, limit)
	defer session.End()
	session.Account = request.AccountID
	host.AWS, host.Clock, host.Bucket, host.Random = session.Config(), e.Clock, bucket.Options{Agents: standInAgents}, e.random
	response, err := e.options.Provider.invoke(ctx, host, request)
	e.calls += session.Calls
	switch {
	case session.Killed():
		return engine.Response{}, engine.ErrLost
	case ctx.Err() != nil:
		return engine.Response{}, fmt.Errorf("the %s handler gave no answer in %.0f seconds", request.Action, limit.Seconds())
	}
	return response, err
}

func (e *embedded) launches(from int) []cloud.Launch { return e.Cloud.Launches(from) }

func (e *embedded) leftovers() []string {
	if len(e.Engine.Remaining()) > 0 {
		// No DELETE has waited for the teardown of a retained resource's last run, which needs nobody.
		_ = e.Clock.Sleep(context.Background(), time.Minute) // fails only once the clock is closed
	}
	return append(e.Cloud.Leftovers(), e.resultsLeft()...)
}
