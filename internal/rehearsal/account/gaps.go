package account

import (
	"slices"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/endpoint"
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
