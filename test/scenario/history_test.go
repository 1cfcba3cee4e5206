package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/sim"
)

// history is one resource's life, with faults along the way. Its versions are
// deployed in turn, a change of ReplaceOn being a replacement, and then it is deleted.
type history struct {
	seed     uint64
	versions []props
	// failedDeletes is how many runs of DeleteCommand fail before one succeeds.
	failedDeletes int
	// failedUndos is the same for RollbackCommand.
	failedUndos int
	// siblingFails holds the indexes of the versions whose update is rolled back even if it succeeds.
	siblingFails map[int]bool
	// noCapacity is how many launches EC2 refuses.
	noCapacity int
	faults     faults
	// sabotage, if set, undoes one of the provider's safeguards from outside.
	sabotage cloud.Hook
}

// operation is one CREATE, UPDATE or DELETE in a history.
type operation struct {
	index            int
	name, action, id string
	desired          props
	response         engine.Response
	cancelled        bool
	refused          bool // one of its calls got an error that is no passing one
	undercut         bool // an earlier operation wrote to the record after this one had begun
	// interrupted is set when its invocation ends, or is overtaken.
	interrupted *sim.Flag
	// cause is the failed operation that this one rolls back.
	cause *operation
	// undoes is the update that this one rolls back, whether that failed or not.
	undoes *operation
	// began is when it did, and undone when a RollbackCommand had taken it back.
	began, undone time.Time
}

// player plays CloudFormation's part in a history.
type player struct {
	history
	*rehearsal.Rehearsal
	operations                 []*operation
	calls, writes, invocations int
	reached                    map[site]int // with no nth
	fired                      map[site]fault
	ongoing                    map[*cloud.Session]ongoingFault
	lateJobs                   []string
	answersLost                int
	habit                      fault // of the command that is being sent
	deletesFailed, undosFailed int
	fleet                      []*cloud.Server
	meddled                    bool // something outside the provider has removed the evidence of a run
	broken                     []string
	trace                      []string
}

// play returns the promises that the provider broke.
func (h history) play() *player {
	p := &player{history: h, ongoing: map[*cloud.Session]ongoingFault{}, reached: map[site]int{}, fired: map[site]fault{}}
	p.Rehearsal = newSimulator(rehearsal.Options{Cloud: cloud.Options{Seed: h.seed, Vary: true, CapacityFailures: h.noCapacity, Hook: p.hook, OnCommand: p.onCommand, Script: p.script}})
	defer p.Close()
	addServer(p.Cloud)

	current := h.versions[0]
	id := p.create(current)
	for i, next := range h.versions[1:] {
		switch {
		case id == "":
		case fmt.Sprint(next["ReplaceOn"]) == fmt.Sprint(current["ReplaceOn"]):
			current = p.update(id, current, next, h.siblingFails[i+1])
		default:
			if replacement := p.create(next); replacement != "" {
				p.delete(id, nil)
				id, current = replacement, next
			}
		}
	}
	if id != "" {
		p.delete(id, nil)
	}
	p.checkTheEnd()
	return p
}

func (p *player) script(j job.Job) cloud.Outcome {
	if now := p.operations[len(p.operations)-1]; now.undoes != nil {
		j.Command, _, _ = strings.Cut(j.Command, " ") // a rollback whose command always failed could never end
	}
	outcome := interpret(j)
	p.meddled = p.meddled || outcome.Dies && (p.versions[0]["InstanceId"] != nil || p.fleet != nil) // a reboot leaves any run there unknown
	if j.Action == "Delete" && p.deletesFailed < p.failedDeletes {
		p.deletesFailed++
		outcome.Result.ExitCode = 37
	}
	if strings.HasPrefix(j.Command, "undo:") && p.undosFailed < p.failedUndos {
		p.undosFailed++
		outcome.Result.ExitCode = 37
	}
	return outcome
}

// create returns the Id, or "" after a rollback.
func (p *player) create(desired props) string {
	op := p.operate(&operation{action: "CREATE", desired: desired}, nil)
	if op.response.Status == engine.Success {
		return op.id
	}
	if op.id != "" {
		p.delete(op.id, op)
	}
	return ""
}

const maxTries = 8

// update returns the properties that the resource ends up with.
func (p *player) update(id string, from, to props, siblingFails bool) props {
	update := p.operate(&operation{action: "UPDATE", id: id, desired: with(to, "Id", id)}, from)
	if update.response.Status == engine.Success && !siblingFails {
		return to
	}
	op := update
	for range maxTries {
		rollback := &operation{action: "UPDATE", id: id, desired: with(from, "Id", id), undoes: update}
		if update.response.Status != engine.Success {
			rollback.cause = op
		}
		if op = p.operate(rollback, to); op.response.Status == engine.Success {
			return from
		}
	}
	p.broke("the rollback never succeeded: %s", op.response.Message)
	return from
}

func (p *player) delete(id string, cause *operation) {
	for range maxTries {
		op := p.operate(&operation{action: "DELETE", id: id, desired: props{"Id": id}, cause: cause}, nil)
		if op.response.Status == engine.Success || op.response.ErrorCode == "NotFound" {
			p.checkDeleted(op)
			return
		}
	}
	p.broke("the resource can't be deleted")
}

func (p *player) operate(op *operation, previous props) *operation {
	op.index, op.name = len(p.operations), strconv.Itoa(len(p.operations))
	p.operations, op.began = append(p.operations, op), p.Clock.Now()
	p.Cloud.Witness(stackNamed("parent", ""), cloud.StackEvent{Status: op.stackStatus()})
	request := engine.Request{Action: op.action, StackID: parentID, RequestData: engine.RequestData{LogicalID: op.name, Properties: op.desired, Previous: previous}}
	for began := p.Clock.Now(); p.Clock.Now().Sub(began) < 6*time.Hour; {
		hit := p.reach(op.index, "", p.faults.invocations[p.invocations])
		p.invocations++
		p.changeFleet()
		response, answered := p.invoke(op, request)
		if hit == deletedByHand {
			p.deleteByHand()
		}
		var delay time.Duration
		switch {
		case op.cancelled:
			return op
		case !answered || hit == repeated || hit == deletedByHand:
		case response.Status != engine.InProgress:
			op.id, op.response = cmp.Or(op.id, idOf(response.Model)), response
			p.checkAnswer(op)
			return op
		default:
			op.id, request = cmp.Or(op.id, idOf(response.Model)), request.Callback(response)
			if op.cancelled = hit == cancelled; op.cancelled {
				return op
			}
			delay = time.Duration(response.CallbackDelay) * time.Second
		}
		p.wait(delay + p.Cloud.CallbackLatency())
	}
	p.broke("operation %s never ended", op.name)
	return op
}

func (op *operation) isRollback() bool { return op.undoes != nil || op.cause != nil }

func (op *operation) stackStatus() string {
	switch {
	case op.undoes != nil:
		return "UPDATE_ROLLBACK_IN_PROGRESS"
	case op.cause != nil:
		return "ROLLBACK_IN_PROGRESS"
	}
	return op.action + "_IN_PROGRESS"
}

// changeFleet has InstanceTags find another instance in each invocation, so a run that is chosen twice also starts twice.
func (p *player) changeFleet() {
	if p.versions[0]["InstanceTags"] == nil {
		return
	}
	if n := len(p.fleet); n > 0 {
		delete(p.fleet[n-1].Tags, "app")
	}
	p.fleet = append(p.fleet, addToFleet(p.Cloud, len(p.fleet), nil))
}

// invoke runs the invocation as a task, so that it can go on after its operation is cancelled.
func (p *player) invoke(op *operation, request engine.Request) (engine.Response, bool) {
	var response engine.Response
	var err error
	ended := p.Clock.NewFlag()
	op.interrupted = ended
	p.Clock.Go(func() {
		defer ended.Set()
		began := p.Clock.Now()
		response, err = p.Invoke(request)
		p.checkInvocation(request, p.Clock.Now().Sub(began), err)
		p.note(fmt.Sprintf("op %s %s: %s %s %.110q %v", op.name, request.Action, response.Status, response.ErrorCode, response.Message, err))
	})
	_ = ended.Wait(context.Background())
	return response, !errors.Is(err, engine.ErrLost)
}

// deleteByHand lets a lost invocation's command run, and then removes its stack before the step is replayed.
// On an existing instance, it cancels whatever is under way.
func (p *player) deleteByHand() {
	for _, command := range p.Cloud.Commands {
		if !command.Ended() {
			p.meddled = true
			command.Cancel()
		}
	}
	p.wait(time.Minute)
	for _, stack := range p.Cloud.Stacks {
		if !strings.HasPrefix(stack.Status(), "DELETE_") {
			p.meddled = true
			stack.Delete()
		}
	}
	p.wait(2 * time.Minute)
}

func (p *player) wait(d time.Duration) { _ = p.Clock.Sleep(context.Background(), d) }

// note adds to the trace, in which polls that bring no news are one line.
func (p *player) note(line string) {
	if n := len(p.trace); n == 0 || !strings.HasSuffix(p.trace[n-1], line) {
		p.trace = append(p.trace, fmt.Sprintf("%6.1fs %s", p.Clock.Elapsed().Seconds(), line))
	}
}

func (p *player) broke(format string, args ...any) {
	p.broken = append(p.broken, fmt.Sprintf(format, args...))
}

// report lists the faults by their sites, as a regression would.
func (p *player) report() string {
	return fmt.Sprintf("%s\nseed %d, failed deletes %d, failed undos %d, siblings %v, no capacity %d, faults %v\nversions %v\n%s",
		strings.Join(p.broken, "\n"), p.seed, p.failedDeletes, p.failedUndos, p.siblingFails, p.noCapacity, p.fired, p.versions, strings.Join(p.trace, "\n"))
}
