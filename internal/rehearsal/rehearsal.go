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
	"strings"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/rehearsal/account"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/lint"
	"github.com/example/commandrunner/internal/rehearsal/placeholder"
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

	journal  *journal
	options  Options
	account  account.Account
	linter   lint.Linter
	inputs   template.Inputs
	handlers *engine.Handlers
	sources  *sources
	paths    map[string]string // what comes before the names of a nested stack's resources, by its id
	asked    map[string]bool   // the names for which an assumed value was looked up
	declared Names
	unwaited []unwaitedRun   // the NoWait runs of this step
	halted   context.Context // ends when the rehearsal is interrupted
	halt     context.CancelFunc
	broken   error // why a machine could not run

	// plannedGaps are those of the latest template, and settledGaps those of the last that was deployed.
	plannedGaps, settledGaps lint.Gaps
}

// New returns a rehearsal whose stack is not yet created. Close it when done.
func New(options Options) *Rehearsal {
	r := &Rehearsal{Clock: sim.New(), options: options, paths: map[string]string{}, asked: map[string]bool{}}
	r.declared = Names{map[string]bool{}, map[string]bool{}}
	r.halted, r.halt = context.WithCancel(context.Background())
	r.Engine = engine.New(engine.Config{Name: stackName, Clock: r.Clock})
	r.journal = newJournal(r.Engine, options.OnEvent)
	r.Engine.OnEvent, r.sources = r.journal.stackEvent, newSources(r)
	r.inputs = template.Inputs{
		StackName: stackName, Assumed: options.Assumed, Attributes: attributesOf,
		HowToGive: options.Style.Value, OnAsk: func(name string) { r.asked[name] = true },
	}
	r.linter = lint.Linter{Notes: r.journal, Inputs: &r.inputs, RealAccount: options.AWS != nil}
	r.handlers = &engine.Handlers{
		Schema: schema(), Clock: r.Clock, Invoke: r.Invoke,
		OnProgress: func(request engine.Request, message string) { r.journal.progress(r.pathOf(request), message) },
		Base:       engine.Request{ResourceType: schema().TypeName, RequestData: engine.RequestData{TypeConfiguration: options.TypeConfiguration}},
	}
	placeholders := placeholder.NewSet(&r.inputs, options.AWS != nil)
	placeholders.OnPut = append(placeholders.OnPut, r.journal.placeholderPut)
	r.openAccount(placeholders)
	r.Engine.Types = (&types{Rehearsal: r, commands: *r.handlers.Type(), placeholders: placeholders}).of
	return r
}

func (r *Rehearsal) openAccount(placeholders *placeholder.Set) {
	o := r.options
	stack := account.Stack{
		Journal: r.journal, Clock: r.Clock, Engine: r.Engine, Inputs: &r.inputs, Placeholders: placeholders,
		Halted: r.halted, Gaps: r.gapsNow, Locate: r.locate,
		Break: func(err error) { r.broken = cmp.Or(r.broken, err); r.interrupt() },
	}
	if o.AWS != nil {
		r.account = account.NewReal(stack, o.AWS)
		return
	}
	if o.Cloud.Permissions == nil {
		o.Cloud.Permissions = schema().Permissions
	}
	embedded := account.NewEmbedded(stack, account.Options{
		Cloud: o.Cloud, Sandbox: o.Sandbox, Secrets: o.Secrets, TypeConfiguration: o.TypeConfiguration, NoRole: o.NoRole, Style: o.Style,
	})
	r.account, r.Cloud = embedded, embedded.Cloud
	r.Engine.Overhead, r.handlers.Latency = r.Cloud.StackOverhead, r.Cloud.CallbackLatency
	if o.Lenient {
		r.handlers.Prepare = embedded.Assume
	}
}

// gapsNow follows the template that the stack is going to, which in a rollback is the last that it reached.
func (r *Rehearsal) gapsNow() lint.Gaps {
	if strings.HasPrefix(r.Engine.Status, "UPDATE_ROLLBACK") {
		return r.settledGaps
	}
	return r.plannedGaps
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
	id, _ := placeholder.Identify("AWS::CloudFormation::Stack", &in, in.StackName)
	return id
}

// Close ends the simulation, and every machine in it.
func (r *Rehearsal) Close() {
	r.halt()
	r.Clock.Close()
	r.account.Close()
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
	if r.journal.steps[0].Status == "CREATE_COMPLETE" || r.halted.Err() != nil {
		r.Delete()
	}
	if ctx.Err() == nil {
		r.noteUnusedAssumptions()
	}
	report.Steps, report.Leftovers = r.journal.steps, r.account.Leftovers()
	return report, cmp.Or(r.broken, ctx.Err())
}

// prepare finds every mistake that can be found before anything is created.
func (r *Rehearsal) prepare(ctx context.Context, deployments []Deployment) (plans []plan, err error) {
	var unusable error
	if r.Cloud == nil {
		// Templates are bound to the account, and their mistakes should show without credentials too.
		unusable = r.account.Ready(ctx, true)
	}
	for _, d := range deployments {
		p, err := r.preview(d)
		if err != nil {
			return nil, errors.Join(err, unusable)
		}
		plans = append(plans, p)
	}
	if r.Cloud != nil {
		unusable = r.account.Ready(ctx, slices.ContainsFunc(plans, plan.hasCommands))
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
				r.journal.Note("%s changes its type, which is rehearsed as a replacement. CloudFormation also wants a new logical name for it.", old.Path())
			}
		}
		r.Engine.Update(p.stack)
	})
}

// step starts a stack operation, and waits for its end and then for that of the runs that it leaves going.
func (r *Rehearsal) step(action string, p plan, start func()) Step {
	r.journal.begin(action, p)
	clear(r.sources.read)
	began, before := r.Clock.Elapsed(), lint.Contents(r.Engine)
	start()
	status := r.Engine.Wait()
	took := r.Clock.Elapsed() - began
	if p.partial && status == action+"_COMPLETE" {
		r.linter.Wiring(r.Engine)
	}
	r.plannedGaps = r.gapsNow()
	if status == "UPDATE_COMPLETE" {
		r.linter.KeptValues(r.Engine, before)
	}
	r.finishUnwaited()
	return r.journal.end(action, status, took)
}

// interrupt stops a create or an update where it is. A rollback or a delete goes on.
func (r *Rehearsal) interrupt() {
	r.halt()
	r.Engine.Abort()
}
