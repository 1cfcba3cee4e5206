package scenario

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
)

// The oracle knows what the commands really did, from the embedded cloud's side. It shares no code with the provider's record.

func (p *player) runsWhere(keep func(*cloud.Run) bool) []*cloud.Run {
	return slices.DeleteFunc(slices.Clone(p.Cloud.Runs), func(run *cloud.Run) bool { return !keep(run) })
}

func (p *player) ownerOf(run *cloud.Run) *operation {
	index, _ := strconv.Atoi(run.Owner)
	return p.operations[index]
}

func (p *player) runsOf(op *operation) []*cloud.Run {
	return p.runsWhere(func(run *cloud.Run) bool { return p.ownerOf(run) == op })
}

// deploysOf lists a resource's runs of Command and UpdateCommand, and deletesOf those of DeleteCommand.
func (p *player) deploysOf(id string) []*cloud.Run { return p.deploysAt(id, p.Clock.Now()) }

// deploysAt leaves out the runs that had been undone by then.
func (p *player) deploysAt(id string, then time.Time) []*cloud.Run {
	return p.runsWhere(func(run *cloud.Run) bool {
		return run.Job.ID == id && run.Job.Action != "Delete" && !isUndo(run) && p.ownerOf(run).standsAt(then)
	})
}

func (op *operation) standsAt(then time.Time) bool {
	return op.undone.IsZero() || op.undone.After(then)
}

func (p *player) deletesOf(id string) []*cloud.Run {
	return p.runsWhere(func(run *cloud.Run) bool { return run.Job.ID == id && run.Job.Action == "Delete" })
}

// applied is a command that succeeded, so that what it makes exists.
func applied(run *cloud.Run) bool { return run.Succeeded }

// plainlyFailed is a run that an operation may leave behind without running anything after it.
func plainlyFailed(run *cloud.Run) bool { return run.Finished && !run.Succeeded }

// died is a run that lost its instance, and so may have done anything.
func died(run *cloud.Run) bool { return run.Outcome.Dies }

// rebooted is a run that took its existing instance down with it.
func rebooted(run *cloud.Run) bool { return run.Command != nil && run.Outcome.Dies }

// outputRefused is an applied run whose output is not text, or is too long.
func outputRefused(run *cloud.Run) bool {
	output := run.Outcome.Result.Output
	return applied(run) && (run.Outcome.Failure != nil || !utf8.ValidString(output))
}

func acceptable(run *cloud.Run) bool { return applied(run) && !outputRefused(run) }

func (p *player) isUpdateCommand(run *cloud.Run) bool {
	return run.Job.Command == p.ownerOf(run).desired["UpdateCommand"]
}

// isQuiet is a run that wrote no output, and so leaves Output as it was.
func isQuiet(run *cloud.Run) bool { return !run.Outcome.Result.Wrote }

// missesQuery is an output in which the histories' one query finds nothing.
func missesQuery(run *cloud.Run) bool { return !strings.HasPrefix(run.Outcome.Result.Output, "ID=") }

// mayStand lists what Output may be while a run that wrote none is the last: no output of an operation that failed.
func (p *player) mayStand(quiet *cloud.Run) []string {
	right := []string{""}
	for _, run := range p.deploysAt(quiet.Job.ID, quiet.Started) {
		if owner := p.ownerOf(run); run.Started.Before(quiet.Started) && acceptable(run) && owner.response.Status != engine.Failed {
			if right = append(right, run.Outcome.Result.Output); !isQuiet(run) && owner.response.Status == engine.Success && !owner.detached() && owner.desired["Queries"] == nil {
				right = right[len(right)-1:]
			}
		}
	}
	return right
}

// outputsAfter lists what a run that succeeded may leave as the output.
func (p *player) outputsAfter(run *cloud.Run) []string {
	if isQuiet(run) {
		return p.mayStand(run)
	}
	return []string{run.Outcome.Result.Output}
}

// knowable reports whether the provider had the means to learn an applied run's result.
// It hasn't if the run was removed before its report got through.
func (p *player) knowable(run *cloud.Run) bool {
	if p.ownerOf(run).reportedRefusal() {
		return true
	}
	if run.Command != nil { // an existing instance keeps the result, for whoever gets through to it
		return p.answersLost < asksOfAnInstance
	}
	return slices.ContainsFunc(run.Instance.Stack.Events, func(e cloud.StackEvent) bool { return e.LogicalID == "" && e.Status == "CREATE_COMPLETE" })
}

// rightPrevious lists the previous outputs that a run may be given: that of the last run whose output could be taken, or of an earlier one where that can't be known.
func (p *player) rightPrevious(run *cloud.Run) []string {
	var right []string
	for _, earlier := range slices.Backward(p.deploysAt(run.Job.ID, run.Started)) {
		if !earlier.Started.Before(run.Started) || !acceptable(earlier) {
			continue
		}
		if isUndo(run) && p.ownerOf(earlier) != p.ownerOf(run).undoes { // it gets its own update's output, or none
			continue
		}
		if p.wasRolledBackForItsQuery(earlier, run.Started) {
			right = append(right, p.mayStand(earlier)...)
		}
		if right = append(right, p.outputsAfter(earlier)...); p.knowable(earlier) {
			return right
		}
	}
	return append(right, "")
}

// wasRolledBackForItsQuery is a NoWait run whose output the rollback's query can't use, so that it took the one before.
func (p *player) wasRolledBackForItsQuery(run *cloud.Run, by time.Time) bool {
	owner := p.ownerOf(run)
	return owner.detached() && missesQuery(run) && slices.ContainsFunc(p.operations, func(op *operation) bool {
		return op.undoes == owner && op.began.Before(by) && op.desired["Queries"] != nil &&
			op.response.Status == engine.Success
	})
}

// undisturbed reports whether the provider has seen every operation on the resource through, so that it has no excuse for doubt.
func (p *player) undisturbed(id string) bool {
	return !p.meddled && !slices.ContainsFunc(p.operations, func(op *operation) bool { return op.id == id && (op.cancelled || op.refused) })
}

// lastSuccess is the latest operation on the resource before this one that succeeded, or nil.
func (p *player) lastSuccess(before *operation) *operation {
	for _, op := range slices.Backward(p.operations[:before.index]) {
		if op.id == before.id && op.response.Status == engine.Success && op.standsAt(before.began) {
			return op
		}
	}
	return nil
}

// sameInputs reports whether two versions agree in all that the desired one's RerunOn looks at.
func sameInputs(desired, other props) bool {
	names := []string{"Triggers", "Command", "UpdateCommand"}
	if desired["RerunOn"] == "Triggers" {
		names = names[:1]
	}
	return !slices.ContainsFunc(names, func(name string) bool { return fmt.Sprint(desired[name]) != fmt.Sprint(other[name]) })
}

func (op *operation) failedWith(words ...string) bool {
	return op != nil && op.response.Status == engine.Failed &&
		slices.ContainsFunc(words, func(word string) bool { return strings.Contains(op.response.Message, word) })
}

// reportedFailure reports whether the operation failed with its command's exit code.
func (op *operation) reportedFailure() bool {
	if !op.failedWith("exited with code 37") {
		return false
	}
	own, _, _ := strings.Cut(op.response.Message, "The NoWait run before this")
	return strings.Contains(own, "exited with code 37")
}

// reportedRefusal reports whether it failed for its command's output.
func (op *operation) reportedRefusal() bool {
	return op.failedWith("other than UTF-8", "That is too long")
}

func (op *operation) reportedMiss() bool {
	return op.failedWith("found nothing in Output", "Queries can't read Output", "Queries has nothing to read")
}

func (op *operation) detached() bool { return op.desired["WaitMode"] == "NoWait" }
