package scenario

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
)

type fault string

// Faults of one AWS call. Throttling, errors and hangs last for the rest of the
// invocation, so that the retries inside it can't hide them.
const (
	killedBefore fault = "killed before"
	killedAfter  fault = "killed after"
	throttled    fault = "throttled"
	failed       fault = "failed"
	failedAfter  fault = "failed after taking effect"
	refused      fault = "refused once"
	hangs        fault = "hangs"
	stale        fault = "stale"
	overtaken    fault = "overtaken" // the call is slow, and the next operation starts meanwhile
)

// Faults of a write of the record.
const (
	conflict   fault = "answered with 409"
	answerGone fault = "written, and its answer lost" // so that its repeat gets 412
	landsLate  fault = "written long after the next operation has begun"
)

// Bad habits of Run Command, which hit a call of SendCommand.
const (
	deliveredLate  fault = "delivered late"
	deliveredTwice fault = "delivered twice"
	deliveredAgain fault = "delivered again much later"
	unseen         fault = "not visible for a while"
	neverDelivered fault = "never delivered"
	answerLost     fault = "shown as timed out while it runs"
)

// Faults of one invocation.
const (
	repeated      fault = "repeated"
	cancelled     fault = "cancelled"
	deletedByHand fault = "repeated after its stack was deleted by hand"
)

var (
	callFaults       = []fault{killedBefore, killedAfter, throttled, failed, failedAfter, refused, hangs, stale, overtaken}
	writeFaults      = []fault{conflict, answerGone, landsLate}
	commandFaults    = []fault{deliveredLate, deliveredTwice, deliveredAgain, unseen, neverDelivered, answerLost}
	invocationFaults = []fault{repeated, cancelled, deletedByHand}
)

// A site is where a fault can hit: the nth call of an AWS action in an operation or, with
// no action, its nth invocation. Unlike a call's number, it stays put when other calls are added.
type site struct {
	operation int
	action    string
	nth       int
}

// faults says what goes wrong in a history. Sweeps and random histories go by the number of
// the call, or of the invocation, in the whole history. Regressions name their sites.
type faults struct {
	calls, invocations map[int]fault
	commands           map[int]fault // by the number of the call of SendCommand
	writes             map[int]fault // by the number of the write of a record
	at                 map[site]fault
}

// reach counts the arrival at a site, and returns the fault that is planned there or for that number.
func (p *player) reach(operation int, action string, numbered fault) fault {
	place := site{operation: operation, action: action}
	p.reached[place]++
	place.nth = p.reached[place]
	hit := cmp.Or(p.faults.at[place], numbered)
	if hit != "" {
		p.fired[place] = hit
	}
	return hit
}

type ongoingFault struct {
	fault
	action string
}

func (p *player) hook(ctx context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
	if p.sabotage != nil {
		serve := next
		next = func() (any, error) { return p.sabotage(ctx, call, serve) }
	}
	write := next
	next = func() (any, error) {
		if latest := p.operations[len(p.operations)-1]; latest.name != call.Resource && actionOf(call) == putRecord {
			latest.undercut = true
		}
		return write()
	}
	if call.Resource == lateWriter {
		return next()
	}
	index, _ := strconv.Atoi(call.Resource)
	hit := p.faultOf(index, call)
	op := p.operations[index]
	if call.Action == sendCommand {
		p.habit = hit
	}
	if in, isPut := call.Input.(*s3.PutObjectInput); isPut && (op.cancelled || hit == overtaken) {
		p.lateJobs = append(p.lateJobs, "job "+*in.Key)
	}
	switch hit {
	case killedBefore:
		return nil, call.Kill()
	case killedAfter:
		_, _ = next()
		return nil, call.Kill()
	case throttled:
		return nil, cloud.Throttled(call.Action)
	case failedAfter:
		_, _ = next()
		return nil, cloud.Unavailable(call.Action)
	case failed:
		return nil, cloud.Unavailable(call.Action)
	case refused:
		op.refused = true
		return nil, cloud.Error(http.StatusBadRequest, "InvalidParameter", "refused by the test")
	case hangs:
		return nil, call.Hang(ctx)
	case stale:
		// CloudFormation has set the calling stack's status before it calls.
		if in, isRead := call.Input.(*cloudformation.DescribeStacksInput); !isRead || *in.StackName != parentID {
			call.Stale = 2 * time.Minute
		}
	case conflict:
		return nil, cloud.Error(http.StatusConflict, "ConditionalRequestConflict", "A conflicting operation occurred.")
	case answerGone:
		_, _ = next()
		return nil, cloud.Unavailable(call.Action)
	case landsLate:
		op.cancelled = true
		op.interrupted.Set()
		p.writeLater(*call.Input.(*s3.PutObjectInput))
		return nil, call.Kill()
	case overtaken:
		if call.Handler != "READ" {
			op.cancelled = true
			op.interrupted.Set()
			_ = p.Clock.Sleep(ctx, 5*time.Second)
		}
	}
	return next()
}

// writeLater makes a write after any wait of the provider's would be over.
func (p *player) writeLater(in s3.PutObjectInput) {
	content, _ := io.ReadAll(in.Body) // it is in memory
	in.Body = bytes.NewReader(content)
	p.Clock.Go(func() {
		p.wait(pick(dice{rand.New(rand.NewPCG(p.seed, uint64(p.calls)))}, 2*time.Second, 30*time.Second, 2*time.Minute))
		ctx, session := p.Cloud.Begin("DELETE", lateWriter, time.Minute)
		defer session.End()
		_, _ = s3.NewFromConfig(session.Config()).PutObject(ctx, &in) // it is meant to fail
	})
}

const (
	sendCommand = "ssm:SendCommand"
	lateWriter  = "a late writer"
)

// asksOfAnInstance is how often the provider asks an existing instance for a result before it gives up.
const asksOfAnInstance = 3

func (p *player) onCommand(m *cloud.Command) {
	switch p.habit {
	case deliveredLate:
		m.Late = 50 * time.Second
	case deliveredTwice:
		m.Again = 300 * time.Millisecond
	case deliveredAgain:
		m.Again = 90 * time.Second
	case unseen:
		m.Unseen = 25 * time.Second
	case neverDelivered:
		m.Late = 24 * time.Hour
		fallthrough
	case answerLost:
		p.answersLost++
		p.meddled = p.meddled || p.answersLost >= asksOfAnInstance
		p.Clock.After(time.Second, func() { m.End("TimedOut", "DeliveryTimedOut") })
	}
}

func (p *player) faultOf(operation int, call *cloud.Call) fault {
	numbered := p.faults.calls[p.calls]
	if call.Action == sendCommand {
		numbered = cmp.Or(numbered, p.faults.commands[len(p.Cloud.Commands)])
	}
	action := actionOf(call)
	if action == putRecord {
		numbered = cmp.Or(numbered, p.faults.writes[p.writes])
		p.writes++
	}
	hit := p.reach(operation, action, numbered)
	p.calls++
	earlier := p.ongoing[call.Session]
	switch {
	case hit == stale && earlier.fault == stale:
		return "" // reading again is the defence, so an invocation gets one stale read
	case hit != "":
		p.ongoing[call.Session] = ongoingFault{hit, action}
		p.note(fmt.Sprintf("  %s: %s", action, hit))
		return hit
	case earlier.action != action || call.Handler == "READ":
		return ""
	}
	switch earlier.fault {
	case throttled, failed, failedAfter, hangs:
		return earlier.fault
	}
	return ""
}
