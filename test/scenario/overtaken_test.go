package scenario

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
)

// A write that is repeated late could undo the next operation's, or bring back a record that it has removed.
func TestARepeatedInvocationLeavesTheRecordAlone(t *testing.T) {
	cleaned := props{"Command": "say:one", "DeleteCommand": "say:bye"}
	for name, first := range map[string]props{"on new instances": cleaned, "on an existing instance": with(cleaned, "InstanceId", serverID)} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			addServer(w.Cloud)
			id := w.succeeds(w.driveRepeating(w.request("CREATE", first, nil)))
			second := with(first, "Command", "say:two", "Id", id)
			w.succeeds(w.driveRepeating(w.request("UPDATE", second, with(first, "Id", id))))
			w.driveRepeating(w.request("DELETE", props{"Id": id}, nil))
			w.hasRun("say:one", "say:two", "say:bye")
		})
	}
}

// driveRepeating makes every invocation twice, and wants only one of the two to write. The repeat of a first one is an operation of its own.
func (w *world) driveRepeating(request engine.Request) engine.Response {
	w.t.Helper()
	writes := 0
	w.Cloud.Hook = func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
		if actionOf(call) == putRecord {
			writes++
		}
		return next()
	}
	for {
		before := writes
		response, err := w.Invoke(request)
		between := writes
		repeat, again := w.Invoke(request)
		if err != nil || again != nil {
			w.t.Fatal(err, again)
		}
		if request.CallbackContext == nil {
			response = repeat
		}
		if request.CallbackContext != nil && before < between && between < writes && !strings.HasPrefix(response.Message, "Running") { // a run may end between the two
			w.t.Errorf("the repeat of the %s invocation that said %q wrote the record again", request.Action, response.Message)
		}
		if response.Status != engine.InProgress {
			return response
		}
		request = request.Callback(response)
		w.wait(time.Duration(response.CallbackDelay+1) * time.Second)
	}
}

func TestAnOvertakenUpdateDoesNotStopItsSuccessorsRun(t *testing.T) {
	w := newWorld(t)
	addServer(w.Cloud)
	id := w.succeeds(w.create(onServer))
	recorded := with(onServer, "Id", id)
	earlier := w.request("UPDATE", with(recorded, "Command", "say:overtaken"), recorded)
	waiting, err := w.Invoke(earlier)
	if err != nil {
		t.Fatal(err)
	}
	w.wait(30 * time.Second)
	successor := w.until(w.request("UPDATE", with(recorded, "Command", "say:two sleep:60"), recorded), w.ran(2))

	w.fails(w.drive(earlier.Callback(waiting)), "GeneralServiceException", "Another operation has changed")
	w.succeeds(w.drive(successor))
	w.outputIs(id, "two")
	w.hasRun("say:one", "say:two sleep:60")
}

func TestASlowUpdateLeavesItsSuccessorsRecord(t *testing.T) {
	for name, c := range map[string]struct{ slowCall, output string }{
		"it is slow to learn of the last run": {"cloudformation:DescribeStacks", "say:one"},
		"its write is slow":                   {putRecord, "say:one"},
		"its read is slow":                    {getRecord, "say:one"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			first := props{"Command": c.output, "WaitMode": "NoWait"}
			id := w.succeeds(w.create(first))
			first["Id"] = id
			w.wait(2 * time.Minute)
			w.Cloud.Hook = func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
				if actionOf(call) == c.slowCall {
					w.Cloud.Hook = nil
					if response, err := w.Drive(w.request("UPDATE", with(first, "Timeout", "9"), first)); err != nil || response.Status != engine.Success {
						t.Errorf("the successor failed: %v %s", err, response.Message)
					}
				}
				return next()
			}
			if _, err := w.Invoke(w.request("UPDATE", with(first, "Command", "say:two"), first)); err != nil {
				t.Fatal(err)
			}
			if read := w.read(id); read.Model["Timeout"] != "9" {
				t.Errorf("Timeout is %v, and the successor set 9. %s", read.Model["Timeout"], read.Message)
			}
			w.deletesCleanly(id)
		})
	}
}
