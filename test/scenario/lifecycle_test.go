package scenario

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
)

func TestCreateGivesItsIdBeforeItCallsAWS(t *testing.T) {
	w := newWorld(t)
	first, err := w.Invoke(w.request("CREATE", props{"Command": "say:x"}, nil))
	if err != nil || first.Status != engine.InProgress || idOf(first.Model) == "" || w.Cloud.CallCount() != 0 {
		t.Errorf("%+v after %d calls: %v", first, w.Cloud.CallCount(), err)
	}
}

func TestTheUsualCreate(t *testing.T) {
	w := newWorld(t)
	id := w.succeeds(w.create(props{"Command": "say:x"}), "aws cloudformation wait stack-delete-complete --stack-name commandrunner-")
	machine := w.Cloud.Instances[0]
	if !machine.IMDSv2 || !machine.Encrypted || !machine.TerminatesOnShutdown || machine.Profile != "" || machine.Type != "t3.medium" {
		t.Errorf("%+v", machine)
	}
	if j := w.Cloud.Runs[0].Job; j.ID != id || j.StackID != parentID || j.Action != "Create" || j.Previous != nil || j.Timeout != 10*time.Minute {
		t.Errorf("%+v", j)
	}
	w.deletesCleanly(id)
	w.fails(w.read(id), "NotFound")
	w.fails(w.delete(id), "NotFound")
	w.fails(w.update(id, props{"Command": "a"}, props{"Command": "b"}), "NotFound")
}

func TestOutputLines(t *testing.T) {
	for output, want := range map[string][]any{"": {}, "a": {"a"}, "\na\n\nb": {"", "a", "", "b"}, "a\r\nb\r\r\nc\r": {"a", "b\r", "c"}} {
		w := newWorld(t)
		w.Cloud.Script = func(job.Job) cloud.Outcome { return cloud.Outcome{Result: job.Result{Output: output, Wrote: true}} }
		got := w.read(w.succeeds(w.create(props{"Command": "x"}))).Model
		if diff := cmp.Diff(want, got["OutputLines"]); diff != "" || got["Output"] != output {
			t.Errorf("%q: %q %s", output, got["Output"], diff)
		}
	}
}

func TestUpdateCommandSeesAndKeepsTheOutput(t *testing.T) {
	w := newWorld(t)
	one := props{"Command": "say:hook-1", "UpdateCommand": "patch", "DeleteCommand": "remove"}
	two := with(one, "Triggers", []any{"2"})
	three := with(two, "UpdateCommand", "say:")
	id := w.succeeds(w.create(one))
	w.succeeds(w.update(id, one, two), "UpdateCommand exited with code 0")
	w.outputIs(id, "hook-1")
	w.succeeds(w.update(id, two, three))
	w.outputIs(id, "")
	w.deletesCleanly(id)
	w.hasRun("say:hook-1", "patch", "say:", "remove")
	for i, want := range []string{"hook-1", "hook-1", ""} {
		if j := w.Cloud.Runs[i+1].Job; j.Previous == nil || *j.Previous != want || j.StackID != parentID {
			t.Errorf("%s: %+v", j.Command, j)
		}
	}
}

func TestCommandThatWritesNothingOnUpdateEmptiesTheOutput(t *testing.T) {
	w := newWorld(t)
	id := w.succeeds(w.create(props{"Command": "say:one"}))
	w.succeeds(w.update(id, props{"Command": "say:one"}, props{"Command": "quiet"}))
	w.outputIs(id, "")
}

func TestOtherChangesOnlyRewriteTheRecord(t *testing.T) {
	w := newWorld(t)
	one := props{"Command": "say:one"}
	two := with(one, "DeleteCommand", "remove", "InstanceType", "t4g.small", "Timeout", "5")
	id := w.succeeds(w.create(one))
	w.succeeds(w.update(id, one, two), "No command needed to run")
	w.succeeds(w.update(id, two, two))
	w.fails(w.update(id, two, with(two, "SubnetId", "subnet-0bad")), "InvalidRequest", "subnet-0bad")
	w.fails(w.update(id, two, with(two, "ReplaceOn", []any{"x"})), "NotUpdatable")
	w.outputIs(id, "one")
	w.deletesCleanly(id)
	w.hasRun("say:one", "remove")
	if got := w.Cloud.Runs[1].Instance; got.Image.ID != cloud.ImageArm {
		t.Errorf("DeleteCommand ran on %s, %s", got.Type, got.Image.ID)
	}
}

func TestRollbackOfAnUpdate(t *testing.T) {
	old := props{"Command": "say:old"}
	t.Run("that failed runs nothing", func(t *testing.T) {
		w, changed := newWorld(t), props{"Command": "say:new exit:4"}
		id := w.succeeds(w.create(old))
		w.fails(w.update(id, old, changed), "NotStabilized", "code 4")
		w.outputIs(id, "old")
		w.succeeds(w.update(id, changed, old))
		w.hasRun("say:old", "say:new exit:4")
	})
	t.Run("that succeeded runs the old command", func(t *testing.T) {
		w, changed := newWorld(t), props{"Command": "say:new"}
		id := w.succeeds(w.create(old))
		w.succeeds(w.update(id, old, changed))
		w.succeeds(w.update(id, changed, old))
		w.hasRun("say:old", "say:new", "say:old")
	})
	t.Run("that was interrupted runs the old command, even after a failed try", func(t *testing.T) {
		w, changed := newWorld(t), props{"Command": "say:new sleep:500"}
		id := w.succeeds(w.create(old))
		w.until(w.request("UPDATE", with(changed, "Id", id), old), w.ran(2))
		w.fails(w.update(id, changed, props{"Command": "exit:1"}), "NotStabilized")
		w.succeeds(w.update(id, changed, old))
		w.hasRun("say:old", "say:new sleep:500", "exit:1", "say:old")
		w.outputIs(id, "old")
	})
}

func TestAFailedDeleteCanBeTriedAgain(t *testing.T) {
	w := newWorld(t)
	id := w.succeeds(w.create(props{"DeleteCommand": "exit:9"}))
	failure := w.delete(id)
	w.fails(failure, "NotStabilized", "DeleteCommand exited with code 9", "If the whole stack is being deleted", "--retain-resources R",
		"aws cloudcontrol delete-resource --type-name Example::CloudFormation::CommandRunner --identifier "+id, "aws s3 rm s3://"+bucketName+"/"+records+id)
	if strings.Contains(failure.Message, "delete-stack") { // in the clean-up of an update, that would delete the user's live stack
		t.Error(failure.Message)
	}
	if left := w.Cloud.Leftovers(); len(left) != 1 {
		t.Errorf("the record alone should be left: %q", left)
	}
	w.Cloud.Script = nil
	w.deletesCleanly(id)
	w.hasRun("exit:9", "exit:9")
}

func TestTheOutputOfDeleteCommandIsIgnored(t *testing.T) {
	for _, outcome := range []cloud.Outcome{
		{Result: job.Result{Output: "\xff", Wrote: true}},
		{Failure: &job.Failure{Kind: job.OutputTooLong, Size: 20000}},
		{Failure: &job.Failure{Kind: job.OutputNotFile}},
	} {
		w := newWorld(t)
		ends(outcome)(w.Cloud)
		w.deletesCleanly(w.succeeds(w.create(props{"DeleteCommand": "remove"})))
		w.hasRun("remove")
	}
}

func TestDeleteAfterAnInterruptedCreate(t *testing.T) {
	for name, c := range map[string]struct {
		command  string
		stopWhen func(*world) bool
		pause    time.Duration
		previous *string // nil if DeleteCommand must not run
	}{
		"before the launch":      {"say:x", func(w *world) bool { return w.Clock.Elapsed() > 0 }, 0, nil},
		"while the command runs": {"say:x sleep:300", func(w *world) bool { return w.ran(1)() }, 0, new("")},
		"after it has succeeded": {"say:x sleep:20", func(w *world) bool { return w.ran(1)() }, time.Minute, new("x")},
		"after it has failed":    {"exit:1 sleep:20", func(w *world) bool { return w.ran(1)() }, time.Minute, nil},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			id := idOf(w.until(w.request("CREATE", props{"Command": c.command, "DeleteCommand": "remove"}, nil), func() bool { return c.stopWhen(w) }).Properties)
			w.wait(c.pause)
			w.deletesCleanly(id)
			var previous *string
			for _, run := range w.Cloud.Runs {
				if run.Job.Action == "Delete" {
					previous = run.Job.Previous
				}
			}
			if diff := cmp.Diff(c.previous, previous); diff != "" {
				t.Error(diff)
			}
		})
	}
	t.Run("before there is an instance", func(t *testing.T) {
		w := newWorld(t)
		request := w.until(w.request("CREATE", props{"Command": "say:x", "DeleteCommand": "remove"}, nil), func() bool { return w.Clock.Elapsed() > 0 })
		if _, err := w.Invoke(request); err != nil || len(w.Cloud.Stacks) != 1 {
			t.Fatal("no stack was launched", err)
		}
		w.deletesCleanly(idOf(request.Properties))
		w.hasRun()
	})
}

func TestNoWait(t *testing.T) {
	one := props{"Command": "say:one sleep:100", "DeleteCommand": "remove", "WaitMode": "NoWait"}
	t.Run("hides the result, which later commands still get", func(t *testing.T) {
		w := newWorld(t)
		created := w.create(one)
		id := w.succeeds(created, "aws cloudformation wait stack-create-complete --stack-name "+created.Model["StackName"].(string))
		w.hasRun()
		w.succeeds(w.update(id, one, with(one, "Timeout", "900")))
		if got := w.read(id).Model; got["Output"] != "" || got["ExitCode"] != "" || !w.Cloud.Runs[0].Succeeded {
			t.Errorf("%v after %+v", got, w.Cloud.Runs[0])
		}
		w.deletesCleanly(id)
		w.hasRun("say:one sleep:100", "remove")
		if got := *w.Cloud.Runs[1].Job.Previous; got != "one" {
			t.Errorf("DeleteCommand got %q", got)
		}
	})
	t.Run("shows the result once the mode changes", func(t *testing.T) {
		w := newWorld(t)
		id := w.succeeds(w.create(one))
		w.succeeds(w.update(id, one, with(one, "WaitMode", "Default")))
		w.outputIs(id, "one")
		w.hasRun("say:one sleep:100")
	})
	t.Run("runs a failed create again, and not its UpdateCommand", func(t *testing.T) {
		w, failing := newWorld(t), with(one, "Command", "exit:1", "UpdateCommand", "patch")
		id := w.succeeds(w.create(failing))
		w.succeeds(w.update(id, failing, with(failing, "Timeout", "900")))
		w.wait(5 * time.Minute)
		w.deletesCleanly(id)
		w.hasRun("exit:1", "exit:1")
	})
	t.Run("is ended by DELETE", func(t *testing.T) {
		w := newWorld(t)
		id := w.succeeds(w.create(one))
		w.wait(time.Minute)
		w.deletesCleanly(id)
		w.hasRun("say:one sleep:100", "remove")
		if w.Cloud.Runs[0].Finished {
			t.Error("DELETE waited for the command")
		}
	})
	t.Run("leaves an instance that ends itself", func(t *testing.T) {
		w := newWorld(t)
		w.succeeds(w.create(one))
		w.wait(15 * time.Minute)
		if state := w.Cloud.Instances[0].State; state != "terminated" {
			t.Error(state)
		}
	})
}

func TestFullWait(t *testing.T) {
	p := props{"Command": "say:x", "WaitMode": "FullWait"}
	t.Run("leaves only the record", func(t *testing.T) {
		w := newWorld(t)
		id := w.succeeds(w.create(p))
		if left := w.Cloud.Leftovers(); len(left) != 1 || !strings.Contains(left[0], records+id) {
			t.Error(left)
		}
	})
	t.Run("warns of a slow teardown", func(t *testing.T) {
		w := newWorld(t)
		request := w.until(w.request("CREATE", p, nil), func() bool { return w.Cloud.Calls["cloudformation:DeleteStack"] > 0 })
		w.Cloud.Stacks[0].SetStatus("DELETE_IN_PROGRESS", "")
		w.succeeds(w.drive(request), "Warning", "aws cloudformation wait stack-delete-complete")
	})
	t.Run("fails on a broken one", func(t *testing.T) {
		w := newWorldIn(t, cloud.Options{Faults: cloud.Faults{StuckDelete: true}})
		w.fails(w.create(p), "NotStabilized", "The command succeeded", "DELETE_FAILED")
	})
}

func TestKeepOnFailure(t *testing.T) {
	w := newWorld(t)
	failure := w.create(props{"Command": "exit:3", "KeepOnFailure": "true"})
	machine := w.Cloud.Instances[0]
	id := w.fails(failure, "NotStabilized", "aws ssm start-session --target "+machine.ID, "aws cloudformation delete-stack --stack-name "+machine.Stack.ID)
	if w.wait(55 * time.Minute); machine.State != "running" {
		t.Errorf("after 55 minutes the instance is %s", machine.State)
	}
	w.deletesCleanly(id)
}

func TestTheNextOperationRemovesAKeptStack(t *testing.T) {
	w, good := newWorld(t), props{"Command": "say:x", "KeepOnFailure": "true"}
	id := w.succeeds(w.create(good))
	w.fails(w.update(id, good, with(good, "Command", "exit:3")), "NotStabilized")
	w.succeeds(w.update(id, with(good, "Command", "exit:3"), good))
	if w.wait(2 * time.Minute); len(w.Cloud.Leftovers()) != 1 {
		t.Error(w.Cloud.Leftovers())
	}
}

func TestTopicsHearOfTheRun(t *testing.T) {
	w := newWorld(t)
	topic := w.Cloud.ARN("sns", "runs")
	w.Cloud.AddTopic(topic)
	w.succeeds(w.create(props{"Command": "say:x", "NotificationARNs": []any{topic}}))
	if heard := w.Cloud.Notifications; len(heard) == 0 || heard[0].Topic != topic {
		t.Errorf("%+v", heard)
	}
}
