package account

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/example/commandrunner/internal/agent/container"
	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/setting"
)

// Options are for the embedded cloud.
type Options struct {
	Cloud             cloud.Options
	Sandbox           *sandbox.Options
	Secrets           map[string]string
	TypeConfiguration engine.Model
	NoRole            bool
	Images            Images
	Style             setting.Style
}

// Images are the container images that a rehearsal has fetched. Any goroutine may ask.
type Images interface {
	// Folder holds their files. It is empty if none is unpacked.
	Folder() string
	Find(name string) (container.Image, bool)
}

// Embedded is the account of a rehearsal in the embedded cloud.
type Embedded struct {
	Stack
	Cloud *cloud.Cloud

	options   Options
	random    rand.Source
	accounts  map[string]string // by resource, where its Role names another account
	machines  sync.WaitGroup
	turns     chan struct{} // holds one for each machine, or script on an existing instance, that runs
	boxes     map[*cloud.Server]serverBox
	choosing  sync.Once
	unusable  error // why no sandbox was chosen
	stubState sandbox.StubState
	dropState func()
	closed    <-chan struct{}
	setClosed func()
}

// NewEmbedded moves to an assumed AWS::Region and AWS::AccountId.
func NewEmbedded(stack Stack, options Options) *Embedded {
	options.Cloud.Region = cmp.Or(stack.Inputs.Assumed["AWS::Region"], options.Cloud.Region)
	c := cloud.New(stack.Clock, options.Cloud)
	e := &Embedded{
		Stack: stack, Cloud: c, options: options, random: rand.NewPCG(options.Cloud.Seed, 1),
		accounts: map[string]string{}, boxes: map[*cloud.Server]serverBox{},
	}
	open, setClosed := context.WithCancel(context.Background())
	e.closed, e.setClosed = open.Done(), setClosed
	e.Locate(c.Partition, c.Region, cmp.Or(e.Inputs.Assumed["AWS::AccountId"], cloud.AccountID))
	e.Inputs.Zones, e.Inputs.SSM = c.Zones(), e.plainParameter

	tell := e.Engine.OnEvent
	e.Engine.OnEvent = func(event engine.Event) { e.witness(event); tell(event) }
	e.Placeholders.OnPut = append(e.Placeholders.OnPut, e.declare, e.overwriteSecret)
	e.Placeholders.OnDelete = e.withdraw
	c.OnLaunch = func(i *cloud.Instance) {
		e.Launched()
		i.Gaps = e.Gaps()[i.Stack.Owner]
	}
	c.OnRun = func(run *cloud.Run) { e.Ran(run.Owner) }
	if options.Sandbox != nil {
		c.Machine, c.Shell, c.Origin = e.runMachine, e.runScript, sandbox.Origin
		e.turns = make(chan struct{}, maxMachines)
		if options.Sandbox.NoSandbox {
			e.turns = make(chan struct{}, 1)
		}
	}
	return e
}

// Ready implements Account.
func (e *Embedded) Ready(ctx context.Context, hasCommands bool) error {
	if !hasCommands || e.options.Sandbox == nil {
		return nil
	}
	_, err := e.Sandbox(ctx)
	return err
}

// Sandbox gives the options that machines run with. The first call chooses them. There must be a sandbox.
func (e *Embedded) Sandbox(ctx context.Context) (sandbox.Options, error) {
	e.choosing.Do(func() {
		chosen, err := sandbox.Choose(ctx, *e.options.Sandbox, func(text string) { e.Note("%s", text) })
		if err == nil && len(chosen.Stubs) > 0 {
			e.stubState, e.dropState, err = sandbox.NewStubState(ctx, chosen)
		}
		e.options.Sandbox, e.unusable = &chosen, err
	})
	return *e.options.Sandbox, e.unusable
}

// Close implements Account.
func (e *Embedded) Close() {
	e.setClosed()
	e.closeBoxes()
	e.machines.Wait()
	if e.dropState != nil {
		e.dropState()
	}
}

func (e *Embedded) plainParameter(name string) (string, bool) {
	if p := e.Cloud.Parameter(name); p != nil && p.KeyID == "" {
		return p.Value, true
	}
	return "", false
}

// Use implements Account. Its error is engine.ErrLost if a hook killed the invocation.
func (e *Embedded) Use(resource string, request engine.Request, use func(context.Context, Access) error) (int, error) {
	e.cutOffServers()
	limit := engine.InvocationLimit(request.Action)
	ctx, session := e.Cloud.Begin(request.Action, resource, limit)
	defer session.End()
	session.Account = cmp.Or(e.accounts[resource], request.AccountID)
	err := use(ctx, Access{session.Config(), e.Clock, bucket.Options{Account: session.Account, Agents: standInAgents}, e.random})
	switch {
	case session.Killed():
		err = engine.ErrLost
	case ctx.Err() != nil:
		err = fmt.Errorf("the %s handler gave no answer in %.0f seconds", request.Action, limit.Seconds())
	}
	return session.Calls, err
}

// Hear implements Account. The cloud sees for itself what runs.
func (*Embedded) Hear(string, runner.News) {}

// Leftovers implements Account.
func (e *Embedded) Leftovers() []string {
	if len(e.Engine.Remaining()) > 0 {
		// No DELETE has waited for the teardown of a retained resource's last run, which needs nobody.
		_ = e.Clock.Sleep(context.Background(), time.Minute) // fails only once the clock is closed
	}
	return append(e.Cloud.Leftovers(), e.resultsLeft()...)
}
