// Package claim is how an existing instance obeys an order, so that each token's command starts at most once.
// The agent runs it on a real disk, and a rehearsal's scripted instances on one in memory.
//
// A resource has a folder. In it each token has a claim: a file that holds one word, or nothing while the token
// is free. Beside the claims is the answer of the resource's last run. Later releases must go on reading these files.
package claim

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/example/commandrunner/internal/job"
)

// The words of a claim.
const (
	// Started is also what a damaged claim counts as.
	Started   = "started"
	unstarted = "unstarted"
	forgotten = "forgotten"
)

// maxAnswer is how much of a script's stdout Run Command returns.
const maxAnswer = 24000

// Forever is a wait that has no limit.
const Forever = 1000 * time.Hour

// ErrBusy says that a wait has reached its limit.
var ErrBusy = errors.New("busy")

// Server is an existing instance, as one order sees it. Several orders may be at work on it.
type Server interface {
	Now() time.Time

	// Own waits for a token's earlier owner, having first ended its run if asked to.
	Own(resource, token string, limit time.Duration, endRun bool) (Claim, error)
	// Tokens lists those of a resource that have a file.
	Tokens(resource string) []string
	// LastResult is the file of that name, or "".
	LastResult(resource string) string
	// KeepResult writes it so that it outlasts a crash. It overwrites in place, which takes no room on a full disk.
	KeepResult(resource, content string) error
	// DropResult removes it.
	DropResult(resource string) error

	// Fetch gets the order's job from the bucket.
	Fetch(job.Order) (job.Job, *job.Failure)
	// TakeTurn waits until no other command runs.
	TakeTurn(limit time.Duration) (release func(), err error)
	// Execute runs the job. It calls claim before the first attempt, and starts none if that fails. It calls
	// keep with the report while it still has the run to itself. After an error there is no report.
	Execute(j job.Job, claim func() error, keep func(job.Report)) error
	// DeleteJob takes the order's job out of the bucket, if it can.
	DeleteJob(job.Order)
}

// Claim is a token's file, of which this order is the only owner.
type Claim interface {
	Word() string
	// Mark writes a word so that it outlasts a crash, even if the command has removed the file.
	Mark(word string) error
	// BecomeRunner lets a later owner end this order.
	BecomeRunner()
	Release()
}

// Obey carries an order out.
func Obey(server Server, order job.Order) job.Answer {
	o := &obeying{Server: server, Order: order}
	answer, err := o.obey()
	switch {
	case err == nil:
		return answer
	case errors.Is(err, ErrBusy):
		return job.Answer{Kind: job.Busy}
	case o.started:
		return job.Answer{Kind: job.Lost}
	}
	return job.Answer{Kind: job.Broken, Text: (&job.Failure{Kind: job.AgentBroken, Tail: err.Error()}).Reason()}
}

type obeying struct {
	Server
	job.Order
	claim Claim
	// started says that this very order has claimed the token for its command.
	started bool
}

func (o *obeying) obey() (answer job.Answer, err error) {
	if o.Kind == job.Forget {
		return job.Answer{Kind: job.Forgotten}, o.forget()
	}
	limit := Forever
	if o.Kind == job.Join && !o.Patient {
		limit = job.SlotWait
	}
	o.claim, err = o.Own(o.Resource, o.Token, limit, o.Kind == job.Stop)
	if err != nil {
		return answer, err
	}
	defer o.claim.Release()
	switch known := o.known(); {
	case known.Kind != "":
		return known, nil
	case o.Kind == job.Run && o.Now().Before(o.Deadline):
		return o.run()
	}
	return o.callOff("")
}

// known is what the disk says of the token. Its Kind is empty if the token is free.
func (o *obeying) known() job.Answer {
	word := o.claim.Word()
	last, _ := job.ParseAnswer(o.LastResult(o.Resource), o.Token)
	switch isWhole := !strings.ContainsRune(last.Text, 0); {
	case word == forgotten:
		return job.Answer{Kind: job.Forgotten}
	case isWhole && (last.Kind == job.HasResult || last.Kind == job.HasFailure):
		return last
	case word == unstarted:
		return job.Answer{Kind: job.Unstarted}
	case word != "":
		return job.Answer{Kind: job.Lost}
	}
	return job.Answer{}
}

func (o *obeying) callOff(why string) (job.Answer, error) {
	return job.Answer{Kind: job.Unstarted, Text: why}, o.claim.Mark(unstarted)
}

func (o *obeying) run() (answer job.Answer, err error) {
	o.claim.BecomeRunner()
	j, failure := o.Fetch(o.Order)
	switch {
	case failure != nil && failure.Effect() == job.Unknown:
		// An agent deletes the job when it starts the command, which may since have removed the claim.
		return job.Answer{Kind: job.Lost, Text: failure.Reason()}, o.claim.Mark(Started)
	case failure != nil:
		return o.callOff(failure.Reason())
	}
	limit := o.Deadline.Sub(o.Now())
	if !o.Patient {
		limit = min(limit, job.SlotWait)
	}
	release, err := o.TakeTurn(limit)
	if err == nil {
		defer release()
	}
	switch {
	case (err == nil || errors.Is(err, ErrBusy)) && !o.Now().Before(o.Deadline):
		return o.callOff("")
	case err != nil:
		return answer, err
	}
	err = o.Execute(j, o.start, func(report job.Report) {
		answer = report.Answer()
		o.finish(answer)
	})
	return answer, err
}

// start claims the token for its command, and drops the resource's earlier result.
// The stand-in for the result takes all the room that the real one can need, in case the command fills the disk.
func (o *obeying) start() error {
	standIn := job.Answer{Kind: job.Lost}.Line(o.Token)
	if err := o.KeepResult(o.Resource, standIn+strings.Repeat("\n", maxAnswer-len(standIn))); err != nil {
		return err
	}
	if err := o.claim.Mark(Started); err != nil {
		return err
	}
	o.started = true
	o.DeleteJob(o.Order)
	return nil
}

// finish keeps the run's answer, unless the command has left the disk read-only.
func (o *obeying) finish(answer job.Answer) {
	word := unstarted
	if o.started {
		word = Started
	}
	if o.KeepResult(o.Resource, answer.Line(o.Token)) == nil {
		_ = o.claim.Mark(word)
	}
}

func (o *obeying) forget() error {
	tokens := o.Tokens(o.Resource)
	if o.Token != "" && !slices.Contains(tokens, o.Token) {
		tokens = append(tokens, o.Token)
	}
	for _, token := range tokens {
		claim, err := o.Own(o.Resource, token, Forever, true)
		if err != nil {
			return err
		}
		err = claim.Mark(forgotten)
		claim.Release()
		if err != nil {
			return err
		}
	}
	return o.DropResult(o.Resource)
}
