// Package resource is the provider's edge: it converts between the CloudFormation
// plugin's types and the life cycle's.
package resource

import (
	"context"
	"log"

	"github.com/aws-cloudformation/cloudformation-cli-go-plugin/cfn/handler"

	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/clock"
)

// TypeName is the name that the provider is registered under. Packaging under
// another name sets it with the linker's -X.
var TypeName = "Example::CloudFormation::CommandRunner"

var agents = bucket.AgentsBeside()

func inLambda() Provider {
	return Provider{TypeName: TypeName, Connect: connect, Clock: clock.Real{}, Bucket: bucket.Options{Agents: agents}, Logf: log.Printf}
}

// The generated main calls these five. None returns an error, because the plugin
// would drop the event's error code and model.

// Create handles a CREATE request.
func Create(req handler.Request, previous, desired *Model) (handler.ProgressEvent, error) {
	return inLambda().Create(context.Background(), req, previous, desired), nil
}

// Read handles a READ request.
func Read(req handler.Request, previous, desired *Model) (handler.ProgressEvent, error) {
	return inLambda().Read(context.Background(), req, previous, desired), nil
}

// Update handles an UPDATE request.
func Update(req handler.Request, previous, desired *Model) (handler.ProgressEvent, error) {
	return inLambda().Update(context.Background(), req, previous, desired), nil
}

// Delete handles a DELETE request.
func Delete(req handler.Request, previous, desired *Model) (handler.ProgressEvent, error) {
	return inLambda().Delete(context.Background(), req, previous, desired), nil
}

// List handles a LIST request.
func List(req handler.Request, previous, desired *Model) (handler.ProgressEvent, error) {
	return inLambda().List(context.Background(), req, previous, desired), nil
}
