package scenario

import (
	"testing"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
)

func (w *world) stackIs(status string) {
	w.Cloud.Witness(stackNamed("parent", ""), cloud.StackEvent{Status: status})
}

func onBothRunners(t *testing.T, test func(w *world, base props)) {
	for name, base := range map[string]props{"new": {}, "existing": {"InstanceId": serverID}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			addServer(w.Cloud)
			w.stackIs("UPDATE_IN_PROGRESS")
			test(w, base)
		})
	}
}

func TestTheVersionThatIsUndoneUndoesItself(t *testing.T) {
	onBothRunners(t, func(w *world, base props) {
		one := with(base, "Command", "say:ID=one", "Environment", map[string]any{"TO": "r1"}, "Queries", map[string]any{"Value1": "ID"})
		two := with(one, "Command", "say:ID=two", "Environment", map[string]any{"TO": "r2"}, "RollbackCommand", "undo: say:ignored", "Timeout", "77")
		id := w.succeeds(w.create(one))
		w.succeeds(w.update(id, one, two))
		w.stackIs("UPDATE_ROLLBACK_IN_PROGRESS")
		w.succeeds(w.update(id, two, one), "RollbackCommand has undone the update")
		if j := w.Cloud.Runs[2].Job; j.Environment["TO"] != "r2" || j.Timeout.Seconds() != 77 || !j.Rollback || w.Cloud.Runs[1].Job.Rollback {
			w.t.Errorf("the job of the rollback is %+v", j)
		}
		w.valueIs(id, "Value1", "one")

		w.succeeds(w.update(id, two, one), "No command needed to run")
		w.stackIs("UPDATE_IN_PROGRESS")
		w.succeeds(w.update(id, one, two))
		w.hasRun("say:ID=one", "say:ID=two", "undo: say:ignored", "say:ID=two")
		w.previousOutputsAre("ID=one", "ID=two", "ID=one")
		w.deletesCleanly(id)
	})
}

func TestARollbackThatIsContinuedRunsItsCommandAgain(t *testing.T) {
	onBothRunners(t, func(w *world, base props) {
		one := with(base, "Command", "say:one", "WaitMode", "NoWait")
		two := with(base, "Command", "say:two", "RollbackCommand", "undo: exit:37")
		id := w.succeeds(w.create(one))
		w.succeeds(w.update(id, one, two))
		w.stackIs("UPDATE_ROLLBACK_IN_PROGRESS")
		for range 2 {
			w.fails(w.update(id, two, one), "NotStabilized", "RollbackCommand exited with code 37")
			w.outputIs(id, "two")
		}
		w.hasRun("say:one", "say:two", "undo: exit:37", "undo: exit:37")
		w.deletesCleanly(id)
	})
}

func TestRollbackCommandNeverGetsAnEarlierUpdatesOutput(t *testing.T) {
	for _, command := range []string{"die", "binary"} {
		w, one := newWorld(t), props{"Command": "say:one"}
		two := props{"Command": command, "RollbackCommand": "undo:"}
		id := w.succeeds(w.create(one))
		w.fails(w.update(id, one, two), "NotStabilized")
		w.stackIs("UPDATE_ROLLBACK_IN_PROGRESS")
		w.succeeds(w.update(id, two, one))
		w.hasRun("say:one", command, "undo:")
		w.previousOutputsAre("one", "")
		w.outputIs(id, "one")
	}
}

func TestOnlyARollbackRunsRollbackCommand(t *testing.T) {
	onBothRunners(t, func(w *world, base props) {
		one := with(base, "Command", "say:one")
		two := with(base, "Command", "say:two", "RollbackCommand", "undo:")
		id := w.succeeds(w.create(one))
		w.succeeds(w.update(id, one, two))
		w.succeeds(w.update(id, two, one)) // a deploy of the old version

		w.stackIs("UPDATE_ROLLBACK_IN_PROGRESS") // a sibling has failed, just after this update was sent
		three := with(two, "Command", "say:three")
		w.succeeds(w.update(id, one, three))
		w.succeeds(w.update(id, three, one))
		w.hasRun("say:one", "say:two", "say:one", "say:three", "undo:")
		for i, run := range w.Cloud.Runs {
			if run.Job.Rollback != (i == 4) {
				w.t.Errorf("run %d is told that Rollback is %v", i, run.Job.Rollback)
			}
		}
	})
}

func TestADeleteCommandIsToldOfARollback(t *testing.T) {
	for status, want := range map[string]bool{
		"ROLLBACK_IN_PROGRESS": true, "UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS": true,
		"DELETE_IN_PROGRESS": false, "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS": false, "UPDATE_ROLLBACK_COMPLETE": false,
	} {
		w := newWorld(t)
		id := w.succeeds(w.create(props{"DeleteCommand": "remove"}))
		w.Cloud.Witness(stackNamed("shop", ""), cloud.StackEvent{Status: status})
		w.Cloud.Witness(stackNamed("parent", "shop"), cloud.StackEvent{Status: "DELETE_IN_PROGRESS"})
		w.deletesCleanly(id)
		if got := w.Cloud.Runs[0].Job.Rollback; got != want {
			t.Errorf("under a root that is %s, Rollback is %v", status, got)
		}
	}
}
