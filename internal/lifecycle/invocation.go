package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/record"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

// invocation is one call of the handler, for one operation.
type invocation struct {
	Service
	action  spec.Action
	verb    verb
	request Request
	state   *State
	runner  runner.Runner
	arrived time.Time

	// The verb sets these. spec is the desired resource or, on DELETE, the recorded one.
	spec   spec.Spec
	policy policy
	// undone is the version whose RollbackCommand runs, if one does.
	undone *spec.Spec
	// rec is the record, once this invocation has read or written it.
	rec *record.Record
}

// next is what a stage wants to happen.
type next struct {
	stage    stage
	callBack bool // go on in another invocation, which has this state even if it is repeated
	delay    time.Duration
	message  string
	end      *Progress
}

func goTo(s stage) next { return next{stage: s} }

func callBack(s stage, delay time.Duration, format string, args ...any) next {
	return next{stage: s, callBack: true, delay: max(delay, minDelay), message: fmt.Sprintf(format, args...)}
}

func failNow(verdict *failure.Error) next { return next{end: &Progress{Failure: verdict}} }

// step is what a stage does. Those that work on the operation's own run need its spec.
type step struct {
	run       func(*invocation, context.Context) (next, error)
	needsSpec bool
}

var steps = map[stage]step{
	planning:   {run: func(inv *invocation, ctx context.Context) (next, error) { return inv.verb.plan(ctx) }},
	recovering: {run: (*invocation).recoverOpenRun},
	clearing:   {run: (*invocation).clear},
	checking:   {run: (*invocation).check, needsSpec: true},
	starting:   {run: (*invocation).start, needsSpec: true},
	awaiting:   {run: (*invocation).await, needsSpec: true},
	storing:    {run: (*invocation).store, needsSpec: true},
	confirming: {run: (*invocation).confirmNotStarted, needsSpec: true},
	abandoning: {run: (*invocation).abandon},
	releasing:  {run: (*invocation).release},
	draining:   {run: (*invocation).drain},
	finishing:  {run: func(inv *invocation, ctx context.Context) (next, error) { return inv.verb.finish(ctx) }},
}

func (s Service) resume(action spec.Action, request Request) (*invocation, error) {
	inv := &invocation{Service: s, action: action, request: request, state: request.State, arrived: s.api.Clock.Now()}
	if inv.state == nil {
		id, err := s.idFor(action, request.ID)
		if err != nil {
			return nil, err
		}
		inv.state = &State{Version: stateVersion, Stage: planning, ID: id, Operation: s.mint(), Began: inv.arrived, Entered: inv.arrived}
		inv.state.Instance, inv.state.ByTags = request.Desired.Instance(), request.Desired.ByTags()
	}
	if err := inv.aimAt(inv.state.Instance, inv.state.Cursor); err != nil {
		return nil, unreadableState(err)
	}
	inv.verb = inv.verbOf(action)
	inv.verb.begin()
	return inv, nil
}

func (s Service) idFor(action spec.Action, given string) (string, error) {
	switch {
	case action != spec.Create:
		return given, checkID(given)
	case given != "":
		return "", failure.Invalid("Id is an attribute, which the provider sets.").WithAdvice("Remove it from the properties.")
	}
	return s.mint(), nil
}

// drive runs stages until one ends the invocation.
func (inv *invocation) drive(ctx context.Context) Progress {
	state := inv.state
	for {
		n, err := inv.runStage(ctx)
		switch late, _ := errors.AsType[overtaken](err); {
		case errors.Is(err, bucket.ErrChanged): // the stage reads the record again, and so finds out who has written
			inv.rec = nil
			continue
		case late.isGone && inv.action == spec.Delete: // a lost invocation has got to the end, or someone has given the resource up
			n = goTo(planning)
			state.Token, state.Verdict, state.Effect, state.Keep = "", nil, "", false
		case err != nil:
			n = inv.retryOrFail(err)
		default:
			state.Errors = errorSeries{}
		}
		if n.end != nil {
			return inv.conclude(*n.end)
		}
		if n.stage != state.Stage {
			state.Stage, state.Entered, state.Errors = n.stage, inv.now(), errorSeries{}
		}
		if n.callBack {
			state.Cursor = inv.cursor()
			inv.dropLargeResult()
			return Progress{ID: state.ID, State: state, Delay: n.delay, Message: failure.Shorten(n.message)}
		}
	}
}

func (inv *invocation) runStage(ctx context.Context) (next, error) {
	step := steps[inv.state.Stage]
	if step.needsSpec {
		if err := inv.verb.loadSpec(ctx); err != nil {
			return next{}, err
		}
	}
	return step.run(inv, ctx)
}

func (inv *invocation) conclude(end Progress) Progress {
	// A create that is refused outright gives out no Id, so there is nothing to roll back.
	if inv.action != spec.Create || inv.state.Stage != planning {
		end.ID = inv.state.ID
	}
	// CloudFormation may start such an operation over, and with it the command.
	if end.Failure != nil && end.Failure.Code.Transient() && (inv.state.Started || inv.state.Effect == job.Unknown) {
		end.Failure.Code = failure.GeneralServiceException
	}
	return end
}

// maxCarried keeps callback contexts small, since AWS states no limit for them.
const maxCarried = 2048

// dropLargeResult leaves a long result with the runner, to be read again.
func (inv *invocation) dropLargeResult() {
	if inv.state.Result != nil && len(inv.state.Result.Output) > maxCarried {
		inv.state.Result = nil
	}
}

func (inv *invocation) now() time.Time { return inv.api.Clock.Now() }

// inStage is how long the operation has been in its stage.
func (inv *invocation) inStage() time.Duration { return inv.now().Sub(inv.state.Entered) }
