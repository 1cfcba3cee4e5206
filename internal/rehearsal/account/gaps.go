package account

import (
	"slices"

	"github.com/example/commandrunner/internal/agent/container"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/endpoint"
	"github.com/example/commandrunner/internal/rehearsal/lint"
)

// cutOffServers gives each declared server its gaps.
func (e *Embedded) cutOffServers() {
	for id, found := range e.Gaps() {
		if server := e.Cloud.Server(id); server != nil {
			server.Gaps = found
		}
	}
}

// unreachable refuses a call for a secret, if the instance has no route to the service that keeps it.
// The code is one that the agent takes as final. After any other it would try again for a minute of real time.
func (e *Embedded) unreachable(i *cloud.Instance, ref job.SecretRef) (refused *endpoint.Error) {
	e.inSimulation(func() {
		if service := ref.Service(); slices.Contains(i.Gaps.NoRoute, service) {
			message := "the template gives the instance no route to " + service
			refused = &endpoint.Error{Code: "InvalidRequestException", Message: message}
		}
	})
	return refused
}

// pull gives an image, if the instance has a route to its registry.
func (e *Embedded) pull(i *cloud.Instance, name string) (_ container.Image, failure *job.Failure) {
	e.inSimulation(func() {
		for _, service := range lint.PullServices(name, e.Inputs.Region) {
			if slices.Contains(i.Gaps.NoRoute, service) {
				words := "the template gives the instance no route to " + service
				failure = &job.Failure{Kind: job.ImageUnavailable, Cause: job.Unreachable, Tail: words}
			}
		}
	})
	image, found := e.options.Images.Find(name)
	if !found {
		failure = &job.Failure{Kind: job.ImageUnavailable, Cause: job.Missing, Tail: "the rehearsal has no such image"}
	}
	return image, failure
}
