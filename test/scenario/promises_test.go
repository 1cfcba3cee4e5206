package scenario

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
)

// The promises that every history is held to: exact, honest, once, no leaks, in time.

func (p *player) checkInvocation(request engine.Request, took time.Duration, err error) {
	limit := 45 * time.Second
	if request.Action == "READ" || request.Action == "LIST" {
		limit = 20 * time.Second
	}
	if took > limit || err != nil && !errors.Is(err, engine.ErrLost) {
		p.broke("in time: a %s invocation took %v: %v", request.Action, took, err)
	}
}

func (p *player) checkAnswer(op *operation) {
	switch {
	case op.response.Status == engine.Failed:
		p.checkFailure(op)
	case op.action != "DELETE":
		p.checkSuccess(op)
	}
}

func (p *player) checkFailure(op *operation) {
	runs := p.runsOf(op)
	if op.action == "DELETE" { // it may report the run of a DELETE that it took over from
		runs = p.deletesOf(op.id)
	}
	if op.undoes != nil { // likewise
		runs = append(runs, p.undosOf(op.undoes)...)
	}
	switch {
	case op.action == "DELETE" && op.response.ErrorCode == "NotFound":
	case p.meddled && op.failedWith("Someone deleted", "was deleted before", "Someone cancelled", "gave no result", "did not start on"):
	case op.refused && op.failedWith("refused by the test") && len(p.runsOf(op)) == 0:
	case op.failedWith("exited with code 37") && slices.ContainsFunc(runs, plainlyFailed):
	case op.failedWith("was terminated") && slices.ContainsFunc(runs, died):
	case op.failedWith("Another operation has changed") && op.undercut && len(p.runsOf(op)) == 0:
	case op.failedWith("is offline, so nothing was sent") && len(p.runsWhere(rebooted)) > 1 && len(p.runsOf(op)) == 0: // one reboot is waited out
	case op.reportedRefusal() && slices.ContainsFunc(runs, outputRefused):
	case op.reportedMiss() && op.cause == nil && slices.ContainsFunc(p.deploysOf(op.id), missesQuery):
	case op.failedWith("Timeout must be") && op.desired["Timeout"] == "0" && len(runs) == 0:
	default:
		p.broke("honest: operation %s failed without that cause: %s", op.name, op.response.Message)
	}
}

func (p *player) checkSuccess(op *operation) {
	output, _ := op.response.Model["Output"].(string)
	switch {
	case op.undoes != nil && p.checkRolledBack(op):
	case op.detached() && len(p.runsOf(op)) == 0 && strings.Contains(op.response.Message, "is running"):
		p.checkDetached(op, output)
	case op.desired["Command"] != nil:
		p.checkDeployed(op, output)
	}
	read, answered := p.invoke(op, engine.Request{Action: "READ", RequestData: engine.RequestData{LogicalID: op.name, Properties: props{"Id": op.id}}})
	if answered && (read.ErrorCode == "NotFound" || read.Status == engine.Success && (read.Model["Output"] != output || read.Model["Command"] != op.desired["Command"])) {
		p.broke("honest: after operation %s, READ gave %.100v %s", op.name, read.Model["Output"], read.Message)
	}
}

func (p *player) checkDetached(op *operation, output string) {
	if !slices.ContainsFunc(p.Cloud.Stacks, func(s *cloud.Stack) bool { return s.Owner == op.name }) &&
		!slices.ContainsFunc(p.Cloud.Commands, func(m *cloud.Command) bool { return m.Owner == op.name }) {
		p.broke("honest: operation %s succeeded without starting anything", op.name)
	}
	if output != "" {
		p.broke("honest: operation %s did not wait, and returned the output %.40q", op.name, output)
	}
}

// checkDeployed wants the world to be as the operation's properties say.
func (p *player) checkDeployed(op *operation, output string) {
	ran := len(p.runsOf(op)) > 0
	if op.detached() && ran {
		p.checkDetached(op, output)
		return
	}
	var last *cloud.Run
	if effective := slices.DeleteFunc(p.deploysOf(op.id), plainlyFailed); len(effective) > 0 {
		last = effective[len(effective)-1]
	}
	before := p.lastSuccess(op)
	// Nothing needs to run if the inputs are those of the last success, and nothing has happened since or gone wrong in it.
	unchanged := before != nil && sameInputs(op.desired, before.desired) && (last == nil || p.ownerOf(last).index <= before.index) &&
		(op.cause != nil || !slices.ContainsFunc(p.runsOf(before), func(run *cloud.Run) bool { return !applied(run) }))
	upToDate := last != nil && (acceptable(last) || applied(last) && p.ownerOf(last).detached()) && sameInputs(op.desired, p.ownerOf(last).desired)
	switch {
	case !upToDate && (ran || !unchanged):
		p.broke("honest: operation %s succeeded, but its command is not the last that took effect", op.name)
	case unchanged && last != nil && p.ownerOf(last).response.Status != engine.Success: // that result was never the resource's
	case upToDate && outputRefused(last) && output == "": // NoWait has no output to show
	case upToDate && !slices.Contains(p.outputsAfter(last), output) && (output != "" || !op.detached()):
		p.broke("exact: operation %s returned the output %.40q", op.name, output)
	}
}

// checkNeeded wants no run that the provider could have known to be needless.
func (p *player) checkNeeded(op *operation) {
	before := p.lastSuccess(op)
	if len(p.runsOf(op)) == 0 || op.action != "UPDATE" || slices.ContainsFunc(p.runsOf(op), isUndo) || before == nil || !p.undisturbed(op.id) || !sameInputs(op.desired, before.desired) {
		return
	}
	// A run is owed for one that has done something since, unless its failure is known. Only
	// an update that is no rollback owes one for a NoWait run that failed, or that never started.
	isOwedFor := func(run *cloud.Run) bool {
		if owner := p.ownerOf(run); owner.index > before.index {
			return owner != op && !plainlyFailed(run)
		}
		return op.cause == nil && p.ownerOf(run).detached() && !applied(run)
	}
	neverStarted := func(earlier *operation) bool {
		return op.cause == nil && earlier.id == op.id && strings.Contains(earlier.response.Message, "is running") && len(p.runsOf(earlier)) == 0
	}
	if !slices.ContainsFunc(p.operations, neverStarted) && !slices.ContainsFunc(p.deploysAt(op.id, op.began), isOwedFor) {
		p.broke("once: operation %s ran a command though nothing had changed", op.name)
	}
}

// checkRun looks at what a run was given, and at which command it was.
func (p *player) checkRun(run *cloud.Run) {
	owner := p.ownerOf(run)
	if run.Job.Rollback != owner.isRollback() && !owner.cancelled && !owner.refused {
		p.broke("honest: operation %s told its command that Rollback is %v", owner.name, run.Job.Rollback)
	}
	if run.Job.Action == "Create" {
		return
	}
	if previous := run.Job.Previous; previous == nil || !slices.Contains(p.rightPrevious(run), *previous) {
		p.broke("exact: operation %s was given the previous output %.20q, and not one of %.20q", owner.name, *cmp.Or(previous, new("(none)")), p.rightPrevious(run))
	}
	if run.Job.Action == "Delete" || isUndo(run) || owner.desired["UpdateCommand"] == nil {
		return
	}
	var made, mayHaveMade bool
	for _, earlier := range p.deploysAt(run.Job.ID, run.Started) {
		if earlier.Started.Before(run.Started) && !p.isUpdateCommand(earlier) {
			made = made || applied(earlier) && p.knowable(earlier)
			mayHaveMade = mayHaveMade || !plainlyFailed(earlier)
		}
	}
	switch patches := p.isUpdateCommand(run); {
	case patches && !mayHaveMade && p.undisturbed(run.Job.ID):
		p.broke("honest: operation %s ran UpdateCommand before Command", owner.name)
	case !patches && made:
		p.broke("once: operation %s ran Command again in place of UpdateCommand", owner.name)
	}
}

// leftovers leaves out a job that an invocation has stored after its operation was cancelled. Nothing links
// to that. The invocation deletes it again, but if it dies first, only the bucket's own rule does.
// It also leaves out a result that a delete has warned of, after as many faults as it has tries to remove one.
func (p *player) leftovers() []string {
	return slices.DeleteFunc(p.Cloud.Leftovers(), func(left string) bool {
		return slices.Contains(p.lateJobs, left) && len(p.fired) > 1 || p.warnedOf(left) && len(p.fired) >= 3
	})
}

func (p *player) warnedOf(left string) bool {
	return slices.ContainsFunc(p.operations, func(op *operation) bool {
		server, isResult := strings.CutPrefix(left, "result of "+op.id+" on ")
		return isResult && strings.Contains(op.response.Message, server+", which could not be removed")
	})
}

func (p *player) checkDeleted(op *operation) {
	for _, left := range p.leftovers() {
		if strings.Contains(left, op.id) {
			p.broke("no leaks: operation %s left %s", op.name, left)
		}
	}
	deploys, deletes := p.deploysOf(op.id), p.deletesOf(op.id)
	undone, afterFailure := slices.ContainsFunc(deletes, applied), p.versions[0]["DeleteAfterFailure"] == "true"
	switch {
	case p.versions[0]["DeleteCommand"] == nil:
	case !undone && slices.ContainsFunc(deploys, applied):
		p.broke("no leaks: operation %s never undid a command that succeeded", op.name)
	case !undone && afterFailure && len(deploys) > 0:
		p.broke("no leaks: operation %s never undid a command that started", op.name)
	case len(deletes) > 0 && len(deploys) == 0 && p.versions[0]["Command"] != nil && p.undisturbed(op.id):
		p.broke("honest: operation %s ran DeleteCommand, though no command had started", op.name)
	case len(deletes) > 0 && op.cause.reportedFailure() && !afterFailure:
		p.broke("honest: operation %s ran DeleteCommand after a failed create", op.name)
	case !p.meddled && slices.ContainsFunc(deletes[:max(len(deletes)-1, 0)], func(run *cloud.Run) bool { return !plainlyFailed(run) }):
		p.broke("once: DeleteCommand ran again though it had not failed")
	}
}

func (p *player) checkTheEnd() {
	p.wait(5 * time.Minute) // for whatever an overtaken invocation may yet start
	if left := p.leftovers(); len(left) > 0 {
		p.broke("no leaks: %q", left)
	}
	for _, op := range p.operations {
		if n := len(p.runsOf(op)); n > 1 {
			p.broke("once: operation %s started its command %d times", op.name, n)
		}
		p.checkNeeded(op)
	}
	for _, run := range p.Cloud.Runs {
		p.checkRun(run)
	}
}
