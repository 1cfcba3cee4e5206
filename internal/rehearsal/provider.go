package rehearsal

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"sync"

	"github.com/example/commandrunner"
	"github.com/example/commandrunner/internal/rehearsal/account"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/template"
)

// Schema returns the schema of the provider's type.
func Schema() *engine.Schema { return schema() }

var schema = sync.OnceValue(func() *engine.Schema {
	parsed, err := engine.ParseSchema(commandrunner.Schema)
	if err != nil {
		panic(err) // it is part of the binary
	}
	return parsed
})

// attributesOf is template.Inputs.Attributes.
func attributesOf(resourceType string) map[string]template.Kind {
	if template.OwnType.MatchString(resourceType) {
		return schema().Attributes
	}
	return nil
}

// Provider is one invocation of a resource provider: the JSON event that
// CloudFormation sends it in, and its JSON response out.
type Provider func(ctx context.Context, host Host, event []byte) (response []byte)

// Host is what an invocation runs on.
type Host struct {
	account.Access
	Logf  func(format string, args ...any) // nil means silent
	OnRun func(runner.News)
}

// Invoke makes one invocation of a handler. The request's type, account, region and type configuration
// default to the rehearsal's. The error is engine.ErrLost if a hook killed it, or says that it took too long.
func (r *Rehearsal) Invoke(request engine.Request) (engine.Response, error) {
	base := r.handlers.Base
	request.ResourceType = cmp.Or(request.ResourceType, base.ResourceType)
	request.AccountID, request.Region = cmp.Or(request.AccountID, base.AccountID), cmp.Or(request.Region, base.Region)
	if request.TypeConfiguration == nil {
		request.TypeConfiguration = base.TypeConfiguration
	}
	if request.Properties == nil {
		request.Properties = engine.Model{}
	}
	if r.Around != nil {
		return r.Around(request, func() (engine.Response, error) { return r.invoke(request) })
	}
	return r.invoke(request)
}

func (r *Rehearsal) invoke(request engine.Request) (response engine.Response, err error) {
	var heard []runner.News // a real account's handler runs on another goroutine
	resource := r.pathOf(request)
	calls, err := r.account.Use(resource, request, func(ctx context.Context, access account.Access) error {
		request.AccountID = cmp.Or(access.Bucket.Account, request.AccountID)
		event, err := json.Marshal(request)
		if err != nil {
			return fmt.Errorf("write the request: %w", err)
		}
		host := Host{access, r.options.Logf, func(news runner.News) { heard = append(heard, news) }}
		return json.Unmarshal(r.options.Provider(ctx, host, event), &response)
	})
	r.journal.calls += calls
	if err != nil {
		return engine.Response{}, err
	}
	for _, news := range heard {
		r.hear(resource, request, news)
	}
	return response, nil
}

// pathOf returns the name in the report of the resource that a request is for.
func (r *Rehearsal) pathOf(request engine.Request) string {
	return r.paths[request.StackID] + request.LogicalID
}

// Drive is Invoke with callbacks, until the handler succeeds or fails.
func (r *Rehearsal) Drive(request engine.Request) (engine.Response, error) {
	return r.handlers.Drive(context.Background(), request, nil)
}
