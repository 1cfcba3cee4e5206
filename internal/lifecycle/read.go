package lifecycle

import (
	"context"

	"github.com/example/commandrunner/internal/output"
	"github.com/example/commandrunner/internal/record"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

// Resource is a resource as its users see it.
type Resource struct {
	ID          string
	Properties  spec.Properties
	Output      string
	OutputLines []string
	Values      map[string]string // by the attribute's name
	ExitCode    string
	StackName   string
}

func resourceOf(id string, rec *record.Record, status runner.Status) *Resource {
	resource := &Resource{ID: id, Properties: rec.Properties, Values: rec.Values, StackName: status.StackName}
	resource.Output, resource.ExitCode = rec.Attributes()
	resource.OutputLines = output.Lines(resource.Output)
	return resource
}

// Read returns the recorded resource. It finds none until the create has succeeded: CloudFormation
// may ask early, and would then start what depends on the resource with an empty Output.
func (s Service) Read(ctx context.Context, request Request) (*Resource, error) {
	if err := checkID(request.ID); err != nil {
		return nil, err
	}
	ctx, cancel := s.api.Clock.WithTimeout(ctx, invocationLimit)
	defer cancel()
	rec, err := s.records.Load(ctx, request.ID)
	if err != nil {
		return nil, err
	}
	if !rec.Created {
		return nil, notFound(request.ID)
	}
	if rec.LacksProperties() {
		rec.Properties = request.Desired // the Java provider kept none, and silence would read as drift
	}
	commands, err := s.openRunner(s.api, s.bucket, runner.Target{ID: request.ID, InstanceID: rec.Properties.Instance(), ByTags: rec.Properties.ByTags()}, nil)
	if err != nil {
		return nil, err
	}
	return resourceOf(request.ID, rec, commands.Status()), nil
}

// List returns one page of ids, and the token of the next if there is one.
func (s Service) List(ctx context.Context, token string) (ids []string, next string, err error) {
	ctx, cancel := s.api.Clock.WithTimeout(ctx, invocationLimit)
	defer cancel()
	return s.records.List(ctx, token)
}
