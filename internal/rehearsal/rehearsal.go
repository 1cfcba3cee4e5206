// Package rehearsal takes templates through a stack's whole life, against an
// embedded cloud or a real account. New is the one way in. The command line
// then calls Run, and tests may go a step or an invocation at a time.
package rehearsal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/sim"
	"github.com/example/commandrunner/internal/template"
)

const stackName = "rehearsal"

// Rehearsal is the provider in an account, with a stack to put resources in.
// In the embedded cloud, time passes only during a step, an invocation, or a wait
// on Clock, and with scripted instances the same seed gives the same history.
type Rehearsal struct {
	Clock *sim.Clock
	// Cloud is nil in a real account.
	Cloud *cloud.Cloud
	// Engine is the user's stack. It can abort a step from a hook or a timer.
	Engine *engine.Stack
	// Around, if set, surrounds every invocation. It may call invoke more than once, and return engine.ErrLost.
	Around func(request engine.Request, invoke func() (engine.Response, error)) (engine.Response, error)

	*journal
	options  Options
	account  account
	inputs   template.Inputs
	handlers *engine.Handlers
	types    *types
	sources  *sources
	paths    map[string]string // what comes before the names of a nested stack's resources, by its id
	asked    map[string]bool   // the names for which an assumed value was looked up
	declared Names
	launched int                    // how many of the account's launches have been counted
	unwaited []unwaitedRun          // the NoWait runs of this step
	unjudged map[string]unwaitedRun // those of earlier steps whose output the provider has yet to read, by Id
	halted   context.Context        // ends when the rehearsal is interrupted
	halt     context.CancelFunc
	broken   error // why a machine could not run

	// plannedGaps are those of the latest template, and settledGaps those of the last that was deployed.
	plannedGaps, settledGaps gaps
}

// An account is where the handlers make things: the embedded cloud, or a real one.
type account interface {
	// ready checks that commands can run there.
	ready(ctx context.Context, hasCommands bool) error
	// invoke makes one invocation of a handler, for the resource of that name in the report. It completes the host.
	invoke(resource string, host Host, request engine.Request) (engine.Response, error)
	// launches lists the runs that handlers have set going, from the one of that index on.
	launches(from int) []cloud.Launch
	// leftovers describes what the handlers made that still exists.
	leftovers() []string
	// close is called once the clock is closed.
	close()
}

// New returns a rehearsal whose stack is not yet created. Close it when done.
func New(options Options) *Rehearsal {
	r := &Rehearsal{Clock: sim.New(), options: options, paths: map[string]string{}, asked: map[string]bool{}, unjudged: map[string]unwaitedRun{}}
	r.declared = Names{map[string]bool{}, map[string]bool{}}
	r.halted, r.halt = context.WithCancel(context.Background())
	r.Engine = engine.New(engine.Config{Name: stackName, Clock: r.Clock})
	r.journal = newJournal(r.Engine, options.OnEvent)
	r.Engine.OnEvent, r.sources = r.stackEvent, newSources(r)
	r.inputs = template.Inputs{StackName: stackName, Assumed: options.Assumed, Attributes: attributesOf, OnAsk: func(name string) { r.asked[name] = true }}
	r.handlers = &engine.Handlers{
		Schema: schema(), Clock: r.Clock, Invoke: r.Invoke,
		OnProgress: func(request engine.Request, message string) { r.progress(r.pathOf(request), message) },
		Base:       engine.Request{ResourceType: schema().TypeName, RequestData: engine.RequestData{TypeConfiguration: options.TypeConfiguration}},
	}
	r.types = &types{Rehearsal: r, commands: *r.handlers.Type(), placeholders: r.newPlaceholders()}
	r.Engine.Types, r.types.placeholders.onEvent = r.types.of, r.emit
	if options.AWS != nil {
		r.account = newRealAccount(r)
	} else {
		r.account = newEmbedded(r)
	}
	return r
}

// locate tells the handlers and the templates where the stack is. Templates see a region or an account that the user assumes.
func (r *Rehearsal) locate(partition, region, accountID string) {
	r.handlers.Base.Region, r.handlers.Base.AccountID = region, accountID
	in := &r.inputs
	if assumed := in.AssumedText("AWS::Region"); assumed != "" {
		region, partition = assumed, awsapi.Partition(assumed)
	}
	in.Partition, in.Region, in.AccountID = cmp.Or(in.AssumedText("AWS::Partition"), partition), region, cmp.Or(in.AssumedText("AWS::AccountId"), accountID)
	in.StackID = stackID(*in)
	r.Engine.ID = in.StackID
}

func stackID(in template.Inputs) string {
	id, _ := formOf("AWS::CloudFormation::Stack").fill(&in, in.StackName, "", in.StackName)
	return id
}

// Close ends the simulation, and every machine in it.
func (r *Rehearsal) Close() {
	r.halt()
	r.Clock.Close()
	r.account.close()
	r.sources.close()
}

// Run creates the stack from the first deployment, updates it to each of the next,
// deletes it, and reports anything left. A step that fails is not an error: see
// Report.OK. An error means a template that can't be resolved, or an account or
// a sandbox that can't be used; the report then holds the steps so far.
//
// When ctx ends, the step under way is stopped and what it made is deleted, and
// Run returns the report with ctx's error.
func (r *Rehearsal) Run(ctx context.Context, deployments ...Deployment) (Report, error) {
	report := Report{Steps: []Step{}, Leftovers: []string{}, Declared: r.declared}
	if len(deployments) == 0 {
		return report, errors.New("there is no template to rehearse")
	}
	defer context.AfterFunc(ctx, r.sources.stop)()
	plans, err := r.prepare(ctx, deployments)
	if err != nil {
		return report, cmp.Or(ctx.Err(), err)
	}
	r.noteIdleFaults(plans)
	defer context.AfterFunc(ctx, func() { r.Clock.Post(r.interrupt) })()
	for _, p := range plans {
		r.deploy(p)
		if r.halted.Err() != nil || !r.Engine.CanUpdate() {
			break
		}
	}
	// A create that failed has been rolled back, unless it was interrupted.
	if r.steps[0].Status == "CREATE_COMPLETE" || r.halted.Err() != nil {
		r.Delete()
	}
	if ctx.Err() == nil {
		r.noteUnusedAssumptions()
	}
	report.Steps, report.Leftovers = r.steps, r.account.leftovers()
	return report, cmp.Or(r.broken, ctx.Err())
}

// prepare finds every mistake that can be found before anything is created.
func (r *Rehearsal) prepare(ctx context.Context, deployments []Deployment) (plans []plan, err error) {
	var unusable error
	if r.Cloud == nil {
		// Templates are bound to the account, and their mistakes should show without credentials too.
		unusable = r.account.ready(ctx, true)
	}
	for _, d := range deployments {
		p, err := r.preview(d)
		if err != nil {
			return nil, errors.Join(err, unusable)
		}
		plans = append(plans, p)
	}
	if r.Cloud != nil {
		unusable = r.account.ready(ctx, slices.ContainsFunc(plans, plan.hasCommands))
	}
	return plans, cmp.Or(ctx.Err(), unusable)
}

// Deploy is one step of Run: it creates the stack or else updates it, and rolls that back if it fails.
// Its error is a mistake in the template, a status that allows no update, or why a machine could not run.
func (r *Rehearsal) Deploy(d Deployment) (Step, error) {
	if r.Engine.Status != "" && !r.Engine.CanUpdate() {
		return Step{}, fmt.Errorf("the stack is in %s state and can not be updated", r.Engine.Status)
	}
	p, err := r.preview(d)
	if err != nil {
		return Step{}, err
	}
	step := r.deploy(p)
	return step, r.broken
}

// Delete is the last step of Run. It deletes the stack, all but the resources named. After DELETE_FAILED it can be tried again.
func (r *Rehearsal) Delete(retain ...string) Step {
	return r.step("DELETE", plan{}, func() { r.Engine.Delete(retain...) })
}

func (r *Rehearsal) deploy(p plan) Step {
	r.settledGaps, r.plannedGaps = r.gapsNow(), p.gaps
	if r.Engine.Status == "" {
		return r.step("CREATE", p, func() { r.Engine.Create(p.stack) })
	}
	return r.step("UPDATE", p, func() {
		for _, next := range p.resources {
			if old := r.Engine.Resource(next.Path()); old != nil && old.Type != next.Type {
				r.note("%s changes its type, which is rehearsed as a replacement. CloudFormation also wants a new logical name for it.", old.Path())
			}
		}
		r.Engine.Update(p.stack)
	})
}

// step starts a stack operation, and waits for its end and then for that of the runs that it leaves going.
func (r *Rehearsal) step(action string, p plan, start func()) Step {
	r.begin(action, p)
	clear(r.sources.read)
	began, before := r.Clock.Elapsed(), contentsOf(r.Engine)
	start()
	status := r.Engine.Wait()
	took := r.Clock.Elapsed() - began
	if p.partial && status == action+"_COMPLETE" {
		r.reviewWiring(r.Engine)
	}
	r.plannedGaps = r.gapsNow()
	if status == "UPDATE_COMPLETE" {
		r.noteKeptValues(before)
	}
	r.finishUnwaited()
	return r.end(action, status, took)
}

// interrupt stops a create or an update where it is. A rollback or a delete goes on.
func (r *Rehearsal) interrupt() {
	r.halt()
	r.Engine.Abort()
}
