package scenario

import (
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
)

var refusedOutputs = []string{"binary", "huge"}

func TestACommandWhoseOutputIsRefusedIsStillCleanedUp(t *testing.T) {
	for _, command := range refusedOutputs {
		for _, mode := range waitModes {
			t.Run(command+"/"+mode, func(t *testing.T) {
				w := newWorld(t)
				created := w.create(props{"Command": command, "DeleteCommand": readsPrevious, "WaitMode": mode})
				if failed := created.Status != "SUCCESS"; failed == (mode == "NoWait") {
					t.Fatalf("%+v", created)
				}
				w.wait(2 * time.Minute)
				w.deletesCleanly(idOf(created.Model))
				w.hasRun(command, readsPrevious)
				w.previousOutputsAre("")
			})
		}
	}
}

func TestTheRollbackOfAnUpdateWhoseOutputIsRefusedRuns(t *testing.T) {
	for _, command := range refusedOutputs {
		w, old := newWorld(t), props{"Command": "say:old", "DeleteCommand": readsPrevious}
		id := w.succeeds(w.create(old))
		if response := w.update(id, old, with(old, "Command", command)); response.Status != "FAILED" {
			t.Fatalf("%+v", response)
		}
		w.outputIs(id, "old")
		w.succeeds(w.update(id, with(old, "Command", command), old))
		w.deletesCleanly(id)
		w.hasRun("say:old", command, "say:old", readsPrevious)
		w.previousOutputsAre("old", "old", "old")
	}
}

func TestACommandThatARestartCutShortIsStillCleanedUp(t *testing.T) {
	w := newWorld(t)
	reports(job.Failure{Kind: job.AgentBroken, Tail: "the instance restarted"})(w.Cloud)
	id := w.fails(w.create(props{"Command": "make", "DeleteCommand": "remove"}), "NotStabilized", "restarted", "all, part or none")
	ends(cloud.Outcome{})(w.Cloud)
	w.deletesCleanly(id)
	w.hasRun("make", "remove")
}

func TestUpdateCommandNeverComesBeforeCommand(t *testing.T) {
	w, alone := newWorld(t), props{"DeleteCommand": "remove"}
	failing, both := with(alone, "Command", "exit:1", "UpdateCommand", "patch"), with(alone, "Command", "say:made", "UpdateCommand", "patch")
	id := w.succeeds(w.create(alone))
	w.fails(w.update(id, alone, failing), "NotStabilized")
	w.succeeds(w.update(id, failing, alone))
	w.succeeds(w.update(id, alone, both), "Command exited")
	w.succeeds(w.update(id, both, with(both, "Triggers", []any{"2"})), "UpdateCommand exited")
	w.hasRun("exit:1", "say:made", "patch")
}

func TestAnUpdateThatCouldNotBeRecordedStillHandsOnItsOutput(t *testing.T) {
	w, old := newWorld(t), props{"Command": "say:old", "DeleteCommand": "remove"}
	id := w.succeeds(w.create(old))
	request := w.until(w.request("UPDATE", with(old, "Command", "say:new", "Id", id), old), w.ran(2))
	w.refuse(putRecord, cloud.Unavailable("s3:PutObject"))
	w.fails(w.drive(request), "GeneralServiceException", "could not be recorded")
	w.Cloud.Hook = nil
	w.outputIs(id, "old")
	w.deletesCleanly(id)
	w.previousOutputsAre("old", "new")
}

func TestTheNextOperationSaysWhyANoWaitRunFailed(t *testing.T) {
	failing := props{"Command": "exit:7", "WaitMode": "NoWait", "DeleteCommand": "remove"}
	const cause = "Command exited with code 7"
	for name, next := range map[string]func(w *world, id string){
		"an update": func(w *world, id string) { w.succeeds(w.update(id, failing, props{"Command": "say:x"}), cause) },
		"another NoWait update": func(w *world, id string) {
			w.succeeds(w.update(id, failing, with(failing, "Command", "say:x")), cause, "stack-create-complete")
		},
		"an update that fails": func(w *world, id string) {
			w.fails(w.update(id, failing, props{"Command": "exit:8"}), "NotStabilized", "code 8", cause)
		},
		"a delete": func(w *world, id string) { w.succeeds(w.delete(id), cause) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			id := w.succeeds(w.create(failing))
			w.wait(2 * time.Minute)
			next(w, id)
		})
	}
}

func TestKeepOnFailureSaysHowLongTheInstanceStays(t *testing.T) {
	for command, says := range map[string]string{"exit:3": "for an hour", "huge": "for an hour", "binary": "for five minutes", "die": ""} {
		w := newWorld(t)
		failure := w.create(props{"Command": command, "KeepOnFailure": "true"})
		w.fails(failure, "NotStabilized", says, "To clean up")
		if strings.Contains(failure.Message, "stays up") != (says != "") {
			t.Errorf("%s: %s", command, failure.Message)
		}
	}
}

func TestRerunOnTriggers(t *testing.T) {
	w := newWorld(t)
	one := props{"RerunOn": "Triggers", "Triggers": []any{"a"}, "Command": "say:one", "DeleteCommand": "remove-one"}
	edited := with(one, "Command", "say:two", "DeleteCommand", "remove-two")
	id := w.succeeds(w.create(one))
	w.succeeds(w.update(id, one, edited), "No command needed to run")
	w.outputIs(id, "one")
	w.succeeds(w.update(id, edited, with(edited, "Triggers", []any{"b"})))
	w.outputIs(id, "two")
	w.deletesCleanly(id)
	w.hasRun("say:one", "say:two", "remove-two")
	w.fails(w.create(with(one, "RerunOn", "Always")), "InvalidRequest", "Changes or Triggers")
}

func TestDeleteAfterFailure(t *testing.T) {
	p := props{"DeleteCommand": "remove", "DeleteAfterFailure": "true", "Timeout": "60"}
	for _, command := range []string{"exit:1", "sleep:99", "die"} {
		w := newWorld(t)
		id := w.fails(w.create(with(p, "Command", command)), "NotStabilized")
		w.fails(w.read(id), "NotFound")
		w.deletesCleanly(id)
		w.hasRun(command, "remove")
	}
	for name, faults := range map[string]cloud.Faults{"no capacity": {NoCapacity: true}, "no route": {NoRoute: true}} {
		t.Run("not after "+name, func(t *testing.T) {
			w := newWorldIn(t, cloud.Options{Faults: faults})
			id := w.fails(w.create(with(p, "Command", "say:x")), "NotStabilized")
			w.Cloud.Faults = cloud.Faults{}
			w.deletesCleanly(id)
			w.hasRun()
		})
	}
}

func TestReadFindsNothingWhileACreateIsRunning(t *testing.T) {
	for _, p := range []props{{"Command": "say:x sleep:100"}, {"Command": "say:x sleep:100", "DeleteCommand": "remove"}} {
		w := newWorld(t)
		request := w.until(w.request("CREATE", p, nil), w.ran(1))
		w.fails(w.read(idOf(request.Properties)), "NotFound")
		w.outputIs(w.succeeds(w.drive(request)), "x")
	}
}

// No release has stored these properties. They stand for any that a later release refuses.
func TestStoredPropertiesAreNotJudgedAgain(t *testing.T) {
	w, p := newWorld(t), props{"Command": "say:x", "DeleteCommand": "remove"}
	request := w.until(w.request("CREATE", p, nil), w.ran(1))
	request.Properties["Retries"] = "11"
	id := w.succeeds(w.drive(request))
	stored := with(p, "Retries", "11")
	w.fails(w.update(id, stored, with(stored, "Timeout", "9")), "InvalidRequest", "Retries")
	w.succeeds(w.update(id, with(stored, "Timeout", "9"), stored))
	w.deletesCleanly(id)
	w.hasRun("say:x", "remove")
}
