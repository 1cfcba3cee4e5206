package scenario

import (
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
)

// isUndo is a run of RollbackCommand.
func isUndo(run *cloud.Run) bool { return strings.HasPrefix(run.Job.Command, "undo:") }

// undosOf lists the runs of RollbackCommand in the rollbacks of an update.
func (p *player) undosOf(update *operation) []*cloud.Run {
	return p.runsWhere(func(run *cloud.Run) bool { return isUndo(run) && p.ownerOf(run).undoes == update })
}

// checkRolledBack wants only what was applied to be undone, once. From then on, it is as if the update had never been.
func (p *player) checkRolledBack(rollback *operation) (isUndone bool) {
	update := rollback.undoes
	undos, runs := p.undosOf(update), p.runsOf(update)
	if len(undos) == 0 {
		if update.desired["RollbackCommand"] != nil && slices.ContainsFunc(runs, applied) {
			p.broke("no leaks: operation %s never undid operation %s", rollback.name, update.name)
		}
		return false
	}
	last := undos[len(undos)-1]
	switch {
	case last.Job.Command != update.desired["RollbackCommand"]:
		p.broke("exact: operation %s ran another version's RollbackCommand", rollback.name)
	case !applied(last) || slices.ContainsFunc(p.runsOf(rollback), func(run *cloud.Run) bool { return !isUndo(run) }):
		p.broke("honest: operation %s succeeded, but not by RollbackCommand", rollback.name)
	case p.undisturbed(update.id) && !slices.ContainsFunc(runs, func(run *cloud.Run) bool { return !plainlyFailed(run) }):
		p.broke("honest: operation %s undid what was never applied", rollback.name)
	case update.reportedFailure() && slices.ContainsFunc(runs, plainlyFailed):
		p.broke("honest: operation %s undid a command that had failed", rollback.name)
	case !p.meddled && slices.ContainsFunc(undos[:len(undos)-1], func(run *cloud.Run) bool { return !plainlyFailed(run) }):
		p.broke("once: RollbackCommand ran again though it had not failed")
	}
	before := p.lastSuccess(update)
	if got, want := rollback.response.Model["Output"], before.response.Model["Output"]; got != want {
		p.broke("exact: operation %s left the output %.40q, which had been %.40q", rollback.name, got, want)
	}
	update.undone, rollback.undone = p.Clock.Now(), p.Clock.Now()
	return true
}
