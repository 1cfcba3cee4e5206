package resource

import (
	"context"
	"math/rand/v2"

	"github.com/aws-cloudformation/cloudformation-cli-go-plugin/cfn/handler"
	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/clock"
	"github.com/example/commandrunner/internal/lifecycle"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/runner/childstack"
	"github.com/example/commandrunner/internal/runner/runcommand"
	"github.com/example/commandrunner/internal/spec"
)

// READ and LIST must answer in one invocation.
const (
	withCallbacks    = true
	withoutCallbacks = false
)

// Provider is the five handlers, with all that they need from outside.
type Provider struct {
	TypeName string
	// Connect is called once an invocation.
	Connect func(ctx context.Context, req handler.Request) (aws.Config, error)
	Clock   clock.Clock
	// Bucket is without its Account, which each request gives.
	Bucket bucket.Options
	// Random gives ids and jitter. Nil means the process's own source.
	Random rand.Source
	// Logf gets every message. Nil means silence.
	Logf func(format string, args ...any)
	// OnRun is the life cycle's.
	OnRun func(runner.News)
}

// Create starts or continues a create.
func (p Provider) Create(ctx context.Context, req handler.Request, previous, desired *Model) handler.ProgressEvent {
	return p.advance(ctx, spec.Create, req, previous, desired)
}

// Update starts or continues an update.
func (p Provider) Update(ctx context.Context, req handler.Request, previous, desired *Model) handler.ProgressEvent {
	return p.advance(ctx, spec.Update, req, previous, desired)
}

// Delete starts or continues a delete.
func (p Provider) Delete(ctx context.Context, req handler.Request, previous, desired *Model) handler.ProgressEvent {
	return p.advance(ctx, spec.Delete, req, previous, desired)
}

// Read returns one resource.
func (p Provider) Read(ctx context.Context, req handler.Request, _, desired *Model) handler.ProgressEvent {
	request := lifecycle.Request{ID: aws.ToString(desired.Id), Desired: propertiesOf(desired)}
	service, err := p.service(ctx, req, withoutCallbacks)
	var found *lifecycle.Resource
	if err == nil {
		found, err = service.Read(ctx, request)
	}
	if err != nil {
		return p.logged("Read", request.ID, failedEvent(err))
	}
	return handler.ProgressEvent{OperationStatus: handler.Success, ResourceModel: modelOf(found)}
}

// List returns a page of identifiers.
func (p Provider) List(ctx context.Context, req handler.Request, _, _ *Model) handler.ProgressEvent {
	service, err := p.service(ctx, req, withoutCallbacks)
	var ids []string
	var next string
	if err == nil {
		ids, next, err = service.List(ctx, req.RequestContext.NextToken)
	}
	if err != nil {
		return p.logged("List", "", failedEvent(err))
	}
	return listEvent(ids, next)
}

func (p Provider) advance(ctx context.Context, action spec.Action, req handler.Request, previous, desired *Model) handler.ProgressEvent {
	request, err := requestOf(action, req, previous, desired)
	var service lifecycle.Service
	if err == nil {
		service, err = p.service(ctx, req, withCallbacks)
	}
	if err != nil {
		return p.logged(string(action), request.ID, failedEvent(err))
	}
	progress := service.Advance(ctx, action, request)
	return p.logged(string(action), progress.ID, eventOf(progress, request.Desired))
}

func (p Provider) service(ctx context.Context, req handler.Request, canCallBack bool) (lifecycle.Service, error) {
	config, err := p.Connect(ctx, req)
	if err != nil {
		return lifecycle.Service{}, err
	}
	api := awsapi.New(config, p.Clock, p.Random, canCallBack)
	p.Bucket.Account = req.RequestContext.AccountID
	service := lifecycle.New(api, p.TypeName, req.RequestContext.StackID, bucket.New(api, p.Bucket), openRunner)
	service.OnRun = p.OnRun
	return service, nil
}

// openRunner chooses how a resource's commands are run.
func openRunner(api *awsapi.API, handover *bucket.Bucket, target runner.Target, cursor []byte) (runner.Runner, error) {
	if target.InstanceID != "" || target.ByTags {
		return runcommand.Open(api, handover, target, cursor)
	}
	return childstack.Open(api, handover, target.ID, cursor)
}

// logged copies the message to the handler's log: CloudFormation may show users only those of failures.
func (p Provider) logged(action, id string, event handler.ProgressEvent) handler.ProgressEvent {
	if p.Logf != nil {
		p.Logf("%s %q: %s %s %s", action, id, event.OperationStatus, event.HandlerErrorCode, event.Message)
	}
	return event
}
