// Package lifecycle is the resource's five operations. CREATE, UPDATE and DELETE
// are one state machine, drawn in manual/architecture.md. Any invocation may be
// lost or repeated, so a stage acts only on what an earlier answer already holds,
// or in a way that is safe to do twice.
package lifecycle

import (
	"context"
	"strings"
	"time"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/record"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

const (
	// invocationLimit is far inside CloudFormation's 30 and 60 seconds. It is short
	// because a later operation must be able to outwait a launch that is on its way.
	invocationLimit = 15 * time.Second
	// launchWindow is that wait: the limit, and time for a last call to land.
	launchWindow = invocationLimit + 5*time.Second

	idLength = 20
	alphabet = "abcdefghijklmnopqrstuvwxyz0123456789"
)

// Service serves one invocation.
type Service struct {
	api        *awsapi.API
	typeName   string
	bucket     *bucket.Bucket
	records    record.Store
	openRunner runner.Open

	// OnRun, if set, gets as data what CloudFormation gets only as a message.
	OnRun func(runner.News)
}

// New returns the service of the type with this name. stackID is the stack that is calling, if the request names one.
func New(api *awsapi.API, typeName, stackID string, b *bucket.Bucket, openRunner runner.Open) Service {
	return Service{api: api, typeName: typeName, bucket: b, records: record.NewStore(api, b, typeName, stackID), openRunner: openRunner}
}

// Request is what CloudFormation sent.
type Request struct {
	ID                string
	Desired, Previous spec.Properties
	Config            spec.Config
	StackTags         map[string]string
	Account           string
	StackID           string // the parent's; empty under Cloud Control, like LogicalID
	LogicalID         string
	State             *State // nil on an operation's first invocation
}

func (r Request) settingsOf(properties spec.Properties) spec.Settings {
	return spec.MergeSettings(properties, r.Config, r.StackTags)
}

// Progress is the answer to CREATE, UPDATE or DELETE: a failure, a state to be
// called back with, or else success.
type Progress struct {
	ID       string
	Message  string
	Failure  *failure.Error
	State    *State
	Delay    time.Duration
	Resource *Resource // after a successful CREATE or UPDATE
}

// Advance takes an operation as far as one invocation can.
func (s Service) Advance(ctx context.Context, action spec.Action, request Request) Progress {
	ctx, cancel := s.api.Clock.WithTimeout(ctx, invocationLimit)
	defer cancel()
	inv, err := s.resume(action, request)
	if err != nil {
		return Progress{ID: request.ID, Failure: failure.From(err)}
	}
	return inv.drive(ctx)
}

func (s Service) mint() string {
	text := make([]byte, idLength)
	for i := range text {
		text[i] = alphabet[s.api.Random.IntN(len(alphabet))]
	}
	return string(text)
}

// checkID keeps anything but a plain word out of the names that are made from an id.
func checkID(id string) error {
	if id == "" {
		return failure.New(failure.NotFound, "The request has no Id, so it names no resource.")
	}
	if len(id) > idLength || strings.Trim(id, alphabet) != "" {
		return notFound(id)
	}
	return nil
}

func notFound(id string) *failure.Error {
	return failure.New(failure.NotFound, "There is no resource with the Id %q.", id)
}
