package rehearsal

import (
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/endpoint"
)

// gaps are what a template's network keeps its instances from: by a command's path, or by a declared server's id.
type gaps map[string]cloud.Gaps

// gapsNow follows the template that the stack is going to, which in a rollback is the last that it reached.
func (r *Rehearsal) gapsNow() gaps {
	if strings.HasPrefix(r.Engine.Status, "UPDATE_ROLLBACK") {
		return r.settledGaps
	}
	return r.plannedGaps
}

// cutOffServers gives each declared server its gaps.
func (e *embedded) cutOffServers() {
	for id, found := range e.gapsNow() {
		if server := e.Cloud.Server(id); server != nil {
			server.Gaps = found
		}
	}
}

// unreachable refuses a call for a secret, if the instance has no route to the service that keeps it.
// The code is one that the agent takes as final. After any other it would try again for a minute of real time.
func (e *embedded) unreachable(i *cloud.Instance, ref job.SecretRef) (refused *endpoint.Error) {
	e.inSimulation(func() {
		if service := serviceOfSecret(ref); slices.Contains(i.Gaps.NoRoute, service) {
			message := "the template gives the instance no route to " + service
			refused = &endpoint.Error{Code: "InvalidRequestException", Message: message}
		}
	})
	return refused
}
