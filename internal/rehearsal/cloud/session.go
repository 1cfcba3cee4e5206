package cloud

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/middleware"

	"github.com/example/commandrunner/internal/bucket"
)

// Session is the credentials of one invocation of a handler.
type Session struct {
	// Handler is CREATE, READ, UPDATE, DELETE or LIST, and decides the permissions.
	Handler string
	// Resource is the logical id that the invocation is for, if any.
	Resource string
	// Calls counts the calls made so far.
	Calls int
	// Account is the caller's, and Tags are those of its role. A test may change them, and have it call without TLS.
	Account   string
	Tags      map[string]string
	PlainHTTP bool

	cloud  *Cloud
	ctx    context.Context
	cancel context.CancelFunc
	killed bool
}

// ErrKilled is what the calls of a killed invocation return.
var ErrKilled = errors.New("the invocation was killed")

// Begin opens the session of an invocation. Its context ends after limit, or with Kill or End.
func (c *Cloud) Begin(handler, resource string, limit time.Duration) (context.Context, *Session) {
	s := c.session(handler, resource)
	s.ctx, s.cancel = c.Clock.WithTimeout(context.Background(), limit)
	return s.ctx, s
}

func (c *Cloud) session(handler, resource string) *Session {
	s := &Session{Handler: handler, Resource: resource, Account: AccountID, cloud: c}
	if !c.Untagged {
		s.Tags = map[string]string{bucket.ProviderTag: "true"}
	}
	return s
}

// A session's access key ends in its handler's name, so that a URL which it has signed says whose permissions it has.
const accessKeyStart = "ASIAEMBEDDED"

// sessionToken is as long as one of AWS's.
var sessionToken = strings.Repeat("IQoJb3JpZ2luX2VjE+/x", 60) + "=="

// End closes the session.
func (s *Session) End() { s.cancel() }

// Kill ends the invocation as a crash would: none of its calls has any more effect,
// and its response is lost. It returns ErrKilled, for a Hook to return.
func (s *Session) Kill() error {
	s.killed = true
	s.cancel()
	return ErrKilled
}

// Killed reports whether Kill was called.
func (s *Session) Killed() bool { return s.killed }

// Config returns what SDK clients need to call the cloud in this session.
func (s *Session) Config() aws.Config {
	// At the end of the Initialize step the SDK has validated the input, and has not yet built a request.
	serve := middleware.InitializeMiddlewareFunc("EmbeddedCloud", func(
		ctx context.Context, in middleware.InitializeInput, _ middleware.InitializeHandler,
	) (middleware.InitializeOutput, middleware.Metadata, error) {
		result, err := s.call(ctx, in.Parameters)
		return middleware.InitializeOutput{Result: result}, middleware.Metadata{}, err
	})
	credentials := func(context.Context) (aws.Credentials, error) {
		return aws.Credentials{AccessKeyID: accessKeyStart + s.Handler, SecretAccessKey: "none", SessionToken: sessionToken}, nil
	}
	return aws.Config{
		Region:       s.cloud.Region,
		BaseEndpoint: optional(s.cloud.Origin),
		Credentials:  aws.CredentialsProviderFunc(credentials),
		HTTPClient:   noNetwork{},
		APIOptions:   []func(*middleware.Stack) error{func(stack *middleware.Stack) error { return stack.Initialize.Add(serve, middleware.After) }},
	}
}

type noNetwork struct{}

func (noNetwork) Do(r *http.Request) (*http.Response, error) {
	return nil, fmt.Errorf("a request to %s got past the embedded cloud", r.URL.Host)
}

// Call is one call of a handler to AWS.
type Call struct {
	*Session
	// Action is the call's name in IAM, such as ssm:GetParameter.
	Action string
	// Input is the SDK's, such as *ssm.GetParameterInput.
	Input any
	// Stale, if a Hook sets it before next, has a read see the previous state
	// of any parameter or stack that changed within that time.
	Stale time.Duration
}

// Hook surrounds a call: next takes the call's time and makes it. A hook may return an
// error in its place (see Throttled and Unavailable), Hang, Kill, sleep, or act afterwards.
type Hook func(ctx context.Context, call *Call, next func() (any, error)) (any, error)

// Hang waits until the caller gives up, and returns the error that it would then see.
func (c *Call) Hang(ctx context.Context) error { return c.wait(ctx, 24*time.Hour) }

func (c *Call) wait(ctx context.Context, d time.Duration) error {
	if err := c.cloud.Clock.Sleep(ctx, d); err != nil {
		return &smithy.CanceledError{Err: err}
	}
	if c.ctx.Err() != nil {
		return ErrKilled
	}
	return nil
}

// seesBefore reports whether the call misses a change made at that time.
func (c *Call) seesBefore(change time.Time) bool {
	return c.cloud.Clock.Now().Sub(change) < c.Stale
}

func (s *Session) call(ctx context.Context, input any) (any, error) {
	op, known := operations[reflect.TypeOf(input)]
	switch {
	case !known:
		return nil, unsupported("%T", input)
	case s.ctx.Err() != nil:
		return nil, ErrKilled
	case ctx.Err() != nil:
		return nil, &smithy.CanceledError{Err: ctx.Err()}
	}
	c, call := s.cloud, &Call{Session: s, Action: op.action, Input: input}
	c.Calls[op.action]++
	s.Calls++
	next := func() (any, error) { return c.serve(ctx, call, op) }
	if c.Hook != nil {
		return c.Hook(ctx, call, next)
	}
	return next()
}

func (c *Cloud) serve(ctx context.Context, call *Call, op operation) (any, error) {
	if err := call.wait(ctx, c.vary(callTime)); err != nil {
		return nil, err
	}
	if c.throttledByFault(call) || !c.admit(op.quota) {
		return nil, Throttled(call.Action)
	}
	if call.Action != "sts:GetCallerIdentity" {
		if err := call.need(call.Action); err != nil {
			return nil, err
		}
	}
	for field, value := range reflect.ValueOf(call.Input).Elem().Fields() {
		if field.IsExported() && !value.IsZero() && !slices.Contains(op.fields, field.Name) {
			return nil, unsupported("%s with %s", call.Action, field.Name)
		}
	}
	return op.serve(c, call)
}
