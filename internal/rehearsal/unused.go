package rehearsal

import (
	"maps"
	"slices"

	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/spelling"
)

// A setting that has no effect would let a rehearsal pass without trying what the user meant it to.

func (r *Rehearsal) noteUnusedAssumptions() {
	asked := slices.Sorted(maps.Keys(r.asked))
	for _, name := range slices.Sorted(maps.Keys(r.options.Assumed)) {
		if !r.asked[name] {
			r.journal.Note("Nothing used the value that is assumed for %s.%s", name, spelling.DidYouMean(name, asked))
		}
	}
}

func (r *Rehearsal) noteIdleFaults(plans []plan) {
	if slices.ContainsFunc(plans, func(p plan) bool { return p.partial || slices.ContainsFunc(p.resources, (*engine.Resource).UsesServer) }) {
		return
	}
	const idle = "The fault %s changes nothing: it affects only existing instances, and no command has an InstanceId or InstanceTags."
	if r.options.Cloud.Faults.AgentOffline {
		r.journal.Note(idle, "agent-offline")
	}
	if r.options.Cloud.Faults.DeliverTwice {
		r.journal.Note(idle, "deliver-twice")
	}
}
