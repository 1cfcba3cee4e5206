package job

import (
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"sync"
	"time"
)

// OrderKind says what an existing instance is asked to do.
type OrderKind string

// The kinds of Order. The instance is the authority on what a token has done: each
// kind but Run claims a token that nobody has, so that it can never start afterwards.
const (
	// Run runs the job, unless its token is claimed. Then it waits for that run, and repeats its answer.
	Run OrderKind = "run"
	// Join waits for the token's run to end, and repeats its answer.
	Join OrderKind = "join"
	// Stop is Join that first ends the run, if it is still going.
	Stop OrderKind = "stop"
	// Forget ends every run of the resource, and removes their results. Their tokens stay claimed. Its own token may be empty.
	Forget OrderKind = "forget"
)

const (
	// TurnLimit is how long a run may wait for its turn on an instance, counted from when it was decided on.
	TurnLimit = time.Hour
	// SlotWait is how long an order that is not patient waits before it answers Busy, and so gives its slot in the SSM Agent back.
	SlotWait = 5 * time.Second
	// OrderPatience is how long an existing instance tries to download the agent, and then the job.
	OrderPatience = 20 * time.Second
	// LastResult is the name of the file, among a resource's claims, that holds the answer of its last run.
	LastResult = "last.result"
)

//go:embed stub/order.sh
var orderStub string

// Order is one script for an existing instance. Nothing in it is the user's, and nothing can shut the instance down or restart it.
type Order struct {
	Links
	Kind            OrderKind
	Resource, Token string
	// Label is a line of plain words, for those who read Run Command's history.
	Label string
	// Deadline is the time after which a Run no longer starts.
	Deadline time.Time
	// Patient never answers Busy: a Run waits for its turn until Deadline, and a Join for the run's end.
	Patient bool
	// Patience is how long a download is tried.
	Patience time.Duration
}

func (o *Order) fields() []field {
	return append([]field{
		{"kind", (*string)(&o.Kind)}, {"resource", &o.Resource}, {"token", &o.Token},
		{"deadline", &o.Deadline}, {"patient", &o.Patient}, {"patience", &o.Patience},
	}, o.Links.fields()...)
}

// ResultsOf is the folder in which an existing instance keeps a resource's claims and its last result, for root alone.
func ResultsOf(resource string) string { return Folder + resource }

var (
	// fileName is what a resource's id and a token may hold, since each names a file on someone's server.
	fileName   = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z0-9_-]{0,200}$`) })
	plainWords = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[ -z]*$`) }) // one line, without braces
)

// Script gives the order as a script for AWS-RunShellScript. It is ASCII, and holds no "{{".
func (o Order) Script() (string, error) {
	switch {
	case !slices.Contains([]OrderKind{Run, Join, Stop, Forget}, o.Kind):
		return "", fmt.Errorf("%q is no kind of order", o.Kind)
	case !fileName().MatchString(o.Resource) || !fileName().MatchString(o.Token) || !plainWords().MatchString(o.Label):
		return "", fmt.Errorf("the id %q, token %q or label %q holds a character that an instance can't be sent", o.Resource, o.Token, o.Label)
	case o.Resource == "" || o.Token == "" && o.Kind != Forget:
		return "", fmt.Errorf("an order to %s lacks its resource or its token", o.Kind)
	}
	return writeScript("#!/bin/sh\n# "+o.Label+"\n", o.fields(), orderStub)
}

// ParseOrder reads what Script wrote, less the label.
func ParseOrder(script string) (o Order, err error) {
	err = readScript(script, o.fields())
	return o, err
}
