package cloud

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/example/commandrunner/internal/agent/claim"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/sim"
)

// scriptedDisk is what the agent keeps on a server whose commands are scripted.
type scriptedDisk struct {
	claims  map[string]map[string]*claimFile // by resource and token
	results map[string]string                // by resource
	turn    *turns
}

type claimFile struct {
	word string
	lock *turns
	kill context.CancelFunc // ends the order that is running the job
}

func newScriptedDisk(clock *sim.Clock) scriptedDisk {
	return scriptedDisk{claims: map[string]map[string]*claimFile{}, results: map[string]string{}, turn: newTurns(clock, 1)}
}

// ForgetClaims does to a scripted server's disk what removing the agent's folder does.
func (s *Server) ForgetClaims() {
	s.disk.claims, s.disk.results = map[string]map[string]*claimFile{}, map[string]string{}
}

// PlayOrder is the Shell that does what the stub does, and then runs the agent's own rules, with the Script in place of the command.
func PlayOrder(ctx context.Context, m *Command) Exit {
	order, err := job.ParseOrder(m.Script)
	if err != nil {
		return Exit{Stderr: err.Error(), Code: 1}
	}
	failure := m.Server.InstallAgent(ctx, order.Links)
	switch {
	case failure == nil:
		return m.Obey(ctx, order, func(ctx context.Context) (job.Job, *job.Failure) { return m.Server.cloud.fetchJob(ctx, order.Links) })
	case order.Kind != job.Run:
		return exitWith(order, job.Answer{Kind: job.Broken, Text: failure.Reason()})
	case m.Server.disk.claims[order.Resource][order.Token] != nil || ctx.Err() != nil:
		return Exit{Stderr: failure.Reason(), Code: 1}
	}
	return m.Obey(ctx, order, func(context.Context) (job.Job, *job.Failure) { return job.Job{}, failure })
}

// Obey carries out an order whose job comes from fetch.
func (m *Command) Obey(ctx context.Context, order job.Order, fetch func(context.Context) (job.Job, *job.Failure)) Exit {
	o := &scriptedOrder{Command: m, scriptedDisk: &m.Server.disk, clock: m.Server.cloud.Clock, fetch: fetch}
	o.ctx, o.kill = o.clock.WithCancel(ctx)
	defer o.kill()
	answer := claim.Obey(o, order)
	if o.ctx.Err() != nil || o.silent {
		return Exit{Code: 1}
	}
	return exitWith(order, answer)
}

func exitWith(order job.Order, answer job.Answer) Exit {
	if answer.Kind == job.HasResult || answer.Kind == job.Forgotten {
		return Exit{Stdout: answer.Line(order.Token)}
	}
	return Exit{Stdout: answer.Line(order.Token), Code: 1}
}

// scriptedOrder is a claim.Server. Once its context has ended its process is dead, and changes nothing more.
type scriptedOrder struct {
	*Command
	*scriptedDisk
	clock  *sim.Clock
	ctx    context.Context
	kill   context.CancelFunc
	fetch  func(context.Context) (job.Job, *job.Failure)
	silent bool
}

func (o *scriptedOrder) Now() time.Time { return o.clock.Now() }

func (o *scriptedOrder) take(lock *turns, limit time.Duration) error {
	waiting, stop := o.clock.WithTimeout(o.ctx, limit)
	defer stop()
	if !lock.take(waiting) {
		return claim.ErrBusy
	}
	return nil
}

func (o *scriptedOrder) Own(resource, token string, limit time.Duration, endRun bool) (claim.Claim, error) {
	if o.claims[resource] == nil {
		o.claims[resource] = map[string]*claimFile{}
	}
	if o.claims[resource][token] == nil {
		o.claims[resource][token] = &claimFile{lock: newTurns(o.clock, 1), kill: func() {}}
	}
	file := o.claims[resource][token]
	if endRun {
		file.kill()
	}
	return ownedClaim{file, o}, o.take(file.lock, limit)
}

func (o *scriptedOrder) Tokens(resource string) []string {
	return slices.Sorted(maps.Keys(o.claims[resource]))
}

func (o *scriptedOrder) LastResult(resource string) string { return o.results[resource] }

func (o *scriptedOrder) KeepResult(resource, content string) error {
	if o.ctx.Err() == nil {
		o.results[resource] = content
	}
	return o.ctx.Err()
}

func (o *scriptedOrder) DropResult(resource string) error {
	delete(o.results, resource)
	return nil
}

func (o *scriptedOrder) Fetch(job.Order) (job.Job, *job.Failure) { return o.fetch(o.ctx) }

func (o *scriptedOrder) DeleteJob(order job.Order) { _ = o.Server.cloud.deleteJob(o.ctx, order.Links) }

func (o *scriptedOrder) TakeTurn(limit time.Duration) (func(), error) {
	return o.turn.release, o.take(o.turn, limit)
}

func (o *scriptedOrder) Execute(j job.Job, claimToken func() error, keep func(job.Report)) error {
	if err := cmp.Or(claimToken(), o.ctx.Err()); err != nil {
		return err
	}
	report := o.StartRun(j).play(o.ctx)
	if o.silent = report == nil; !o.silent {
		keep(*report)
	}
	return nil
}

type ownedClaim struct {
	file  *claimFile
	owner *scriptedOrder
}

func (c ownedClaim) Word() string  { return c.file.word }
func (c ownedClaim) BecomeRunner() { c.file.kill = c.owner.kill }
func (c ownedClaim) Release()      { c.file.lock.release() }

func (c ownedClaim) Mark(word string) error {
	if c.owner.ctx.Err() == nil {
		c.file.word = word
	}
	return c.owner.ctx.Err()
}

// StartRun records that a command has started on a server.
func (m *Command) StartRun(j job.Job) *Run {
	return m.Server.cloud.startRun(&Run{Instance: m.Server.Instance, Command: m, Owner: m.Owner, Job: j})
}
