// Package inprocess invokes the provider without Lambda. It does to an event
// what the plugin and the generated main do, with the plugin's own encoding.
package inprocess

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/aws-cloudformation/cloudformation-cli-go-plugin/cfn/encoding"
	"github.com/aws-cloudformation/cloudformation-cli-go-plugin/cfn/handler"
	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/example/commandrunner/cmd/resource"
	"github.com/example/commandrunner/internal/rehearsal"
)

// event is the part of the plugin's own, which it doesn't export, that reaches a handler.
type event struct {
	Action, ResourceType, AWSAccountID, Region, StackID, NextToken string

	CallbackContext map[string]any
	RequestData     struct {
		LogicalResourceID                                                 string
		ResourceProperties, PreviousResourceProperties, TypeConfiguration json.RawMessage
		StackTags, SystemTags                                             map[string]string
	}
}

// Invoke is a rehearsal.Provider. The provider takes the name of the event's resource type.
func Invoke(ctx context.Context, host rehearsal.Host, data []byte) []byte {
	progress, err := handle(ctx, host, data)
	if err == nil {
		data, err = encode(progress)
	}
	if err != nil {
		data, _ = json.Marshal(handler.ProgressEvent{OperationStatus: handler.Failed, HandlerErrorCode: "InternalFailure", Message: err.Error()}) // only strings
	}
	return data
}

type handlerFunc func(resource.Provider, context.Context, handler.Request, *resource.Model, *resource.Model) handler.ProgressEvent

var handlers = map[string]handlerFunc{
	"CREATE": resource.Provider.Create, "READ": resource.Provider.Read, "UPDATE": resource.Provider.Update,
	"DELETE": resource.Provider.Delete, "LIST": resource.Provider.List,
}

// handle is the plugin's part.
func handle(ctx context.Context, host rehearsal.Host, data []byte) (handler.ProgressEvent, error) {
	var e event
	if err := json.Unmarshal(data, &e); err != nil {
		return handler.ProgressEvent{}, fmt.Errorf("read the event: %w", err)
	}
	if handlers[e.Action] == nil {
		return handler.ProgressEvent{}, fmt.Errorf("there is no action %q", e.Action)
	}
	provider := resource.Provider{
		TypeName: e.ResourceType, Clock: host.Clock, Bucket: host.Bucket, Random: host.Random, Logf: host.Logf, OnRun: host.OnRun,
		Connect: func(context.Context, handler.Request) (aws.Config, error) { return host.AWS, nil },
	}
	progress := wrap(ctx, provider, e.request(), handlers[e.Action])
	if progress.OperationStatus == handler.InProgress && (e.Action == "READ" || e.Action == "LIST") {
		return progress, errors.New("READ and LIST handlers must return synchronously")
	}
	return progress, nil
}

func (e event) request() handler.Request {
	data := e.RequestData
	return handler.NewRequest(data.LogicalResourceID, e.CallbackContext, handler.RequestContext{
		StackID: e.StackID, Region: e.Region, AccountID: e.AWSAccountID, NextToken: e.NextToken, StackTags: data.StackTags, SystemTags: data.SystemTags,
	}, nil, data.PreviousResourceProperties, data.ResourceProperties, data.TypeConfiguration)
}

// wrap is the generated main's part.
func wrap(ctx context.Context, provider resource.Provider, request handler.Request, f handlerFunc) (progress handler.ProgressEvent) {
	defer func() {
		if cause := recover(); cause != nil {
			progress = handler.NewFailedEvent(fmt.Errorf("%v", cause))
		}
	}()
	var previous, desired resource.Model
	if err := request.UnmarshalPrevious(&previous); err != nil {
		return handler.NewFailedEvent(err)
	}
	if err := request.Unmarshal(&desired); err != nil {
		return handler.NewFailedEvent(err)
	}
	return f(provider, ctx, request, &previous, &desired)
}

// encode turns every scalar of a model into a string.
func encode(progress handler.ProgressEvent) (data []byte, err error) {
	if progress.ResourceModel, err = encoding.Stringify(progress.ResourceModel); err != nil {
		return nil, err
	}
	for i, model := range progress.ResourceModels {
		if progress.ResourceModels[i], err = encoding.Stringify(model); err != nil {
			return nil, err
		}
	}
	return json.Marshal(progress)
}
