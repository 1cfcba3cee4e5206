package scenario

import (
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/runner"
)

var onServer = props{"InstanceId": serverID, "Command": "say:one", "DeleteCommand": "remove"}

func serverWorld(t *testing.T) (*world, *cloud.Server) {
	w := newWorld(t)
	return w, addServer(w.Cloud)
}

// whenItRuns does something once, a second into the next command.
func (w *world) whenItRuns(act func(*cloud.Run)) {
	w.Cloud.OnRun = func(run *cloud.Run) {
		w.Cloud.OnRun = nil
		w.Clock.After(time.Second, func() { act(run) })
	}
}

func TestAWholeLifeOnAnExistingInstance(t *testing.T) {
	w, _ := serverWorld(t)
	w.base.TypeConfiguration = props{"SubnetId": "subnet-0bad", "InstanceType": "z9.huge"} // defaults of a launch, which don't apply
	one := with(onServer, "Command", "noise:16384", "UpdateCommand", "say:two", "Secrets", map[string]any{"A": "/a"})
	id := w.succeeds(w.create(one))
	if got := w.read(id).Model; got["Output"] != noise(16384) || got["StackName"] != "" || got["InstanceId"] != serverID {
		t.Errorf("%.200v", got)
	}
	w.succeeds(w.update(id, one, with(one, "Triggers", []any{"2"})))
	w.outputIs(id, "two")
	w.fails(w.update(id, one, with(one, "InstanceId", "i-00000001")), "NotUpdatable", "InstanceId")
	w.deletesCleanly(id)
	w.hasRun("noise:16384", "say:two", "remove")
	if j := w.Cloud.Runs[0].Job; j.LogStream != id+"/create" || len(w.Cloud.Stacks) > 0 {
		t.Errorf("%+v, with %d stacks", j, len(w.Cloud.Stacks))
	}
	first := w.Cloud.Commands[0]
	if label, _ := runner.ParseLabel(first.Script); label != (runner.Label{ID: id, Action: "Create", StackID: parentID, LogicalID: "R", LogGroup: "cloudformation-commandrunner-log-group"}) || !strings.HasSuffix(first.Comment, " Create R in parent") {
		t.Errorf("%+v, %q", label, first.Comment)
	}
}

func TestNothingIsSentToAnInstanceThatIsNotFit(t *testing.T) {
	const invalid, unstable = "InvalidRequest", "NotStabilized"
	for name, c := range map[string]struct {
		props props
		setUp func(*world, *cloud.Server)
		code  string
		says  []string
	}{
		"with a launch":  {props{"Role": "r", "VolumeSize": "9", "KeepOnFailure": "true"}, nil, invalid, []string{"KeepOnFailure, Role, VolumeSize"}},
		"not an id":      {props{"InstanceId": "server"}, nil, invalid, []string{"InstanceId must be"}},
		"unknown":        {props{"InstanceId": "i-00000001"}, nil, invalid, []string{"does not exist in us-east-1"}},
		"no consent":     {nil, func(_ *world, s *cloud.Server) { s.Tags = nil }, invalid, []string{"commandrunner:allow=true", "aws ec2 create-tags --resources " + serverID}},
		"consent denied": {nil, func(_ *world, s *cloud.Server) { s.Tags["commandrunner:allow"] = "false" }, invalid, []string{"commandrunner:allow=true"}},
		"terminated":     {nil, func(_ *world, s *cloud.Server) { s.Terminate() }, invalid, []string{"is terminated"}},
		"stopped":        {nil, func(_ *world, s *cloud.Server) { s.Stop() }, unstable, []string{"is stopped", "aws ec2 start-instances"}},
		"offline":        {nil, func(_ *world, s *cloud.Server) { s.AgentStopped = true }, unstable, []string{"is offline", "ssm:UpdateInstanceInformation"}},
		"role not allowed": {nil, func(w *world, _ *cloud.Server) { w.base.TypeConfiguration = props{"AllowedRoles": []any{"other"}} }, invalid,
			[]string{"instance profile server", "AllowedRoles"}},
		"Windows": {nil, func(w *world, s *cloud.Server) {
			w.Cloud.AddServer(cloud.ServerOptions{ID: serverID, Tags: s.Tags, Windows: true})
		}, invalid, []string{"need Linux"}},
		"denied":                        {nil, func(w *world, _ *cloud.Server) { w.Cloud.Deny = []string{"ssm:SendCommand"} }, "AccessDenied", []string{"not allowed ssm:SendCommand"}},
		"stopped, and the check denied": {nil, func(w *world, s *cloud.Server) { w.Cloud.Deny = []string{"ssm:GetConnectionStatus"}; s.Stop() }, unstable, []string{"is stopped"}},
	} {
		t.Run(name, func(t *testing.T) {
			w, server := serverWorld(t)
			if c.setUp != nil {
				c.setUp(w, server)
			}
			p := with(onServer)
			for key, value := range c.props {
				p[key] = value
			}
			w.deletesCleanly(w.fails(w.create(p), c.code, c.says...))
			if len(w.Cloud.Commands) > 0 || w.Clock.Elapsed() > 3*time.Minute {
				t.Errorf("%d commands were sent, in %v", len(w.Cloud.Commands), w.Clock.Elapsed())
			}
		})
	}
}

func TestANewInstanceIsWaitedFor(t *testing.T) {
	for _, deny := range [][]string{nil, {"ssm:GetConnectionStatus"}} {
		w := newWorldIn(t, cloud.Options{Deny: deny})
		w.Cloud.AddServer(cloud.ServerOptions{ID: serverID, Tags: map[string]string{"commandrunner:allow": "true"}, New: true})
		w.deletesCleanly(w.succeeds(w.create(onServer)))
	}
	w := newWorldIn(t, cloud.Options{Faults: cloud.Faults{AgentOffline: true}})
	w.Cloud.AddServer(cloud.ServerOptions{ID: serverID, Tags: map[string]string{"commandrunner:allow": "true"}, New: true})
	w.fails(w.create(onServer), "NotStabilized", "no instance profile")
	if waited := w.Clock.Elapsed(); waited < 10*time.Minute || waited > 11*time.Minute {
		t.Errorf("it waited %v", waited)
	}
}

func TestADeleteAfterTheInstanceHasChanged(t *testing.T) {
	plain := props{"InstanceId": serverID, "Command": "say:one"}
	t.Run("skips DeleteCommand on one that is terminated, or long gone", func(t *testing.T) {
		for _, after := range []time.Duration{0, 3 * time.Hour} {
			w, server := serverWorld(t)
			id := w.succeeds(w.create(with(onServer, "WaitMode", "NoWait")))
			server.Terminate()
			w.wait(after)
			w.succeeds(w.delete(id), "DeleteCommand was skipped")
			w.deletesCleanly(id)
		}
	})
	for name, change := range map[string]func(*cloud.Server){
		"lacks the tag": func(s *cloud.Server) { s.Tags = nil },
		"is stopped":    (*cloud.Server).Stop,
		"is offline":    func(s *cloud.Server) { s.AgentStopped = true },
	} {
		t.Run("fails with a way out on one that "+name, func(t *testing.T) {
			for _, mode := range []string{"Default", "NoWait"} {
				w, server := serverWorld(t)
				id := w.succeeds(w.create(with(onServer, "WaitMode", mode)))
				w.wait(time.Minute)
				change(server)
				if response := w.delete(id); response.Status != engine.Failed {
					t.Fatalf("%+v", response)
				} else {
					contains(t, response.Message, name, "--retain-resources R", "aws s3 rm s3://"+bucketName+"/"+records+id)
				}
				server.Tags, server.AgentStopped = map[string]string{"commandrunner:allow": "true"}, false
				server.Start()
				w.deletesCleanly(id)
				w.hasRun("say:one", "remove")
			}
		})
		t.Run("with nothing to run, only warns of one that "+name, func(t *testing.T) {
			w, server := serverWorld(t)
			id := w.succeeds(w.create(plain))
			change(server)
			w.succeeds(w.delete(id), "Warning", job.ResultsOf(id), name)
		})
	}
}

func TestWhatCutsARunShortOnAnExistingInstance(t *testing.T) {
	for name, c := range map[string]struct {
		act  func(*cloud.Run)
		says string
	}{
		"a cancel":      {func(r *cloud.Run) { r.Command.Cancel() }, "Someone cancelled"},
		"a reboot":      {func(r *cloud.Run) { r.Command.Server.Reboot() }, "as by a reboot"},
		"a stop":        {func(r *cloud.Run) { r.Command.Server.Stop() }, "was stopped"},
		"a termination": {func(r *cloud.Run) { r.Instance.Terminate() }, "was terminated"},
		"a dead agent":  {func(r *cloud.Run) { r.Command.Server.AgentStopped = true }, "went offline"},
	} {
		t.Run(name, func(t *testing.T) {
			w, server := serverWorld(t)
			w.whenItRuns(c.act)
			id := w.fails(w.create(with(onServer, "Command", "sleep:30")), "NotStabilized", "gave no result on instance "+serverID, c.says, "Check what the command did")
			if server.AgentStopped = false; server.State == cloud.Stopped {
				server.Start()
			}
			w.deletesCleanly(id)
			if server.State == cloud.Running {
				w.hasRun("sleep:30", "remove")
			}
		})
	}
}

// No status proves anything: the instance is asked, and still has the result.
func TestEveryStatusOfRunCommand(t *testing.T) {
	details := strings.Split("Delivery Timed Out,DeliveryTimedOut,Execution Timed Out,Undeliverable,Terminated,Something New", ",")
	for _, status := range types.CommandInvocationStatus("").Values() {
		details = append(details, string(status))
	}
	for _, detail := range details {
		t.Run(detail, func(t *testing.T) {
			w, _ := serverWorld(t)
			w.whenItRuns(func(r *cloud.Run) { r.Command.End("Failed", detail) })
			w.outputIs(w.succeeds(w.create(with(onServer, "Command", "say:one sleep:5"))), "one")
			if took := w.Clock.Elapsed(); took > 15*time.Minute {
				t.Errorf("the instance was asked only after %v", took)
			}
			if w.Cloud.Runs[0].Job.Action != "Create" || len(w.Cloud.Runs) > 1 && w.Cloud.Runs[1].Job.Action == "Create" {
				t.Error("it ran twice")
			}
		})
	}
	for _, detail := range []string{"AccessDenied", "InvalidPlatform"} {
		t.Run(detail, func(t *testing.T) {
			w, _ := serverWorld(t)
			w.Cloud.OnCommand = func(m *cloud.Command) { m.End("Failed", detail); m.Cancel(); w.Cloud.OnCommand = nil }
			w.deletesCleanly(w.fails(w.create(onServer), "NotStabilized", "did not start", "aws ssm get-command-invocation"))
			w.hasRun()
		})
	}
}

func TestRunsOnOneInstanceTakeTurns(t *testing.T) {
	long := props{"InstanceId": serverID, "Command": "sleep:3000", "Timeout": "9000", "WaitMode": "NoWait"}
	t.Run("and the wait is not part of Timeout", func(t *testing.T) {
		w, _ := serverWorld(t)
		created := w.create(long)
		w.succeeds(created, "do sleep 5; done; aws ssm wait command-executed --command-id "+w.Cloud.Commands[0].ID)
		w.succeeds(w.create(with(onServer, "Timeout", "5")))
		w.hasRun("sleep:3000", "say:one")
		if !w.Cloud.Runs[0].Finished {
			t.Error("the runs overlapped")
		}
	})
	t.Run("and one that is sent again still has the previous output", func(t *testing.T) {
		w, _ := serverWorld(t)
		id := w.succeeds(w.create(onServer))
		w.succeeds(w.create(long))
		w.succeeds(w.delete(id))
		w.previousOutputsAre("one")
	})
	t.Run("for an hour at most", func(t *testing.T) {
		w, _ := serverWorld(t)
		w.succeeds(w.create(with(long, "Command", "sleep:5000")))
		id := w.fails(w.create(onServer), "NotStabilized", "waited an hour for its turn")
		w.succeeds(w.delete(id))
		w.wait(time.Hour)
		w.hasRun("sleep:5000")
	})
	t.Run("also when nobody waits for them", func(t *testing.T) {
		w, _ := serverWorld(t)
		for range 7 {
			w.succeeds(w.create(with(long, "Command", "sleep:60")))
		}
		if w.wait(10 * time.Minute); len(w.Cloud.Runs) != 7 {
			t.Errorf("%d ran", len(w.Cloud.Runs))
		}
	})
}

func TestTheInstanceRemembersWhenTheHistoryHasGone(t *testing.T) {
	w, _ := serverWorld(t)
	p := with(onServer, "WaitMode", "NoWait")
	id := w.succeeds(w.create(p))
	w.wait(45 * 24 * time.Hour)
	w.succeeds(w.update(id, p, with(p, "WaitMode", "Default")), "No command needed to run")
	w.outputIs(id, "one")
}

func TestADeleteEndsANoWaitRunOnAnExistingInstance(t *testing.T) {
	for _, deleteCommand := range []string{"", "remove"} {
		w, _ := serverWorld(t)
		id := w.succeeds(w.create(with(onServer, "Command", "sleep:500", "WaitMode", "NoWait", "DeleteCommand", deleteCommand)))
		w.deletesCleanly(id)
		if w.wait(time.Hour); w.Cloud.Runs[0].Finished {
			t.Error("the run went on")
		}
	}
}

func TestAJobThatArrivesAfterItsDeleteStartsNothing(t *testing.T) {
	w, _ := serverWorld(t)
	w.Cloud.OnCommand = func(m *cloud.Command) { m.Late, w.Cloud.OnCommand = 10*time.Minute, nil }
	w.deletesCleanly(w.succeeds(w.create(with(onServer, "WaitMode", "NoWait"))))
	w.wait(time.Hour)
	w.hasRun()
}
