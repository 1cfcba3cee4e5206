package rehearsal_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

// onServer is a resource that runs on an instance which the template doesn't declare.
func onServer(name, properties string) string {
	return runner(name, "InstanceId: "+serverID+", "+properties)
}

func TestAnInstanceKeepsItsOwnDiskThroughARehearsal(t *testing.T) {
	with := func(image, text string) rehearsal.Deployment {
		return parsed(t, server("ImageId: "+image+", "+consent), runner("R",
			"InstanceId: !Ref Server, Command: 'echo "+text+" >>/srv/notes; xargs </srv/notes >/command-output.txt', DeleteCommand: 'echo removing $(</srv/notes)'"))
	}
	report, lines, err := try(t.Context(), rehearsal.Options{}, rehearsal.Output, with("ami-11111111", "a"), with("ami-11111111", "b"), with("ami-22222222", "c"))
	if err != nil || !report.OK() || !slices.Equal(lines, []string{"removing a b", "removing c"}) {
		t.Fatalf("got %+v and %v, with the lines %q", report, err, lines)
	}
	for i, want := range []string{"a", "a b", "c"} {
		if step := report.Steps[i]; step.Resources["R"].Attributes["Output"] != want || step.Instances != 0 {
			t.Errorf("want %q, got %+v", want, step)
		}
	}
}

func TestCommandsOnOneInstanceTakeTurnsAndKeepTheirOwnLogs(t *testing.T) {
	var resources []string
	for _, name := range []string{"A", "B", "C"} {
		resources = append(resources, onServer(name, "Command: 'mkdir /turn && echo "+name+" | tee /command-output.txt && sleep .3 && dnf install -y "+name+" && rmdir /turn'"))
	}
	options := rehearsal.Options{Cloud: cloud.Options{Faults: cloud.Faults{DeliverTwice: true}}}
	report, notes, err := try(t.Context(), options, rehearsal.Note, parsed(t, resources...))
	if err != nil || !report.OK() {
		t.Fatalf("got %+v and %v", report, err)
	}
	for name, r := range report.Steps[0].Resources {
		if r.Runs != 1 || r.Log != name+"\n" || r.Attributes["Output"] != name {
			t.Errorf("%s: got %+v", name, r)
		}
		wantText(t, strings.Join(notes, "\n"), name+": dnf install "+name)
	}
}

func TestTheSandboxsSettingsApplyOnAnExistingInstance(t *testing.T) {
	d := onDisk(t, "t.yaml", "Resources:\n"+other("Token", "AWS::SSM::Parameter", "Value: tulip-token")+
		onServer("R", `Secrets: {T: !Ref Token}, Source: files, Command: 'cloud-init status --wait && systemctl enable --now app && sudo -u nobody cat v && echo $(psql) $(</data/v) $(<v) $GIVEN ${#T} >/command-output.txt'`),
		"psql", "#!/bin/sh\necho stubbed", "data/v", "mounted", "files/v", "fetched")
	folder := strings.TrimSuffix(d.Template.Name, "t.yaml")
	report, notes, err := try(t.Context(), rehearsal.Options{Sandbox: &sandbox.Options{
		Stubs: map[string]string{"psql": folder + "psql"}, Mounts: []sandbox.Mount{{Source: folder + "data", Target: "/data"}}, Env: []string{"GIVEN=given"}, Trace: true,
	}}, rehearsal.Note, d)
	if err != nil || !report.OK() || report.Steps[0].Resources["R"].Attributes["Output"] != "stubbed mounted fetched given 11" {
		t.Fatalf("got %+v and %v", report, err)
	}
	wantText(t, report.Steps[0].Resources["R"].Log, "+ cloud-init status --wait\nstatus: done")
	wantText(t, strings.Join(notes, "\n"), "R: systemctl did nothing", "R: sudo -u nobody may fail on AWS")
}

func TestWhatGoesWrongOnAnExistingInstance(t *testing.T) {
	for name, c := range map[string]struct {
		faults          cloud.Faults
		command, reason string
		runs            int
	}{
		"an exit code":  {command: "exit 194", reason: "exited with code 194", runs: 1},
		"a reboot":      {command: "reboot", reason: "all, part or none", runs: 1},
		"a shutdown":    {command: "poweroff", reason: "was stopped", runs: 1},
		"agent-offline": {faults: cloud.Faults{AgentOffline: true}, command: "x", reason: "is offline"},
		"instance-dies": {faults: cloud.Faults{InstanceDies: true}, command: "sleep 500", reason: "was terminated", runs: 1},
	} {
		t.Run(name, func(t *testing.T) {
			report, _, err := try(t.Context(), rehearsal.Options{Cloud: cloud.Options{Faults: c.faults}}, 0, parsed(t, onServer("R", "Command: "+c.command)))
			r := report.Steps[0].Resources["R"]
			if wantText(t, r.Reason, c.reason); err != nil || report.Steps[0].Status != "ROLLBACK_COMPLETE" || r.Runs != c.runs || len(report.Leftovers) > 0 {
				t.Errorf("got %+v and %v", report, err)
			}
		})
	}
}

func TestAShutdownThatIsPutOffOrCalledOff(t *testing.T) {
	for command, want := range map[string]string{"shutdown -h +1; shutdown -c": "", "shutdown -h +1": "is stopped"} {
		r := newSimulator(t, rehearsal.Options{Sandbox: &sandbox.Options{}, Lenient: true})
		wantStatus(t, "CREATE_COMPLETE")(r.Deploy(parsed(t, onServer("R", "Command: "+command))))
		if err := r.Clock.Sleep(t.Context(), 2*time.Minute); err != nil {
			t.Fatal(err)
		}
		step, _ := r.Deploy(parsed(t, onServer("R", "Command: x=1")))
		if wantText(t, step.Resources["R"].Reason, want); step.OK() != (want == "") {
			t.Errorf("%s: got %+v", command, step)
		}
	}
}

func TestWhatACommandLeavesForLaterIsNoted(t *testing.T) {
	report, notes, err := try(t.Context(), rehearsal.Options{}, rehearsal.Note, parsed(t,
		onServer("Job", "Command: 'nohup sleep 500 &>/dev/null &'"), onServer("Daemon", "Command: 'setsid sleep 500 &>/dev/null & shutdown -r +9'")))
	text := strings.Join(notes, "\n")
	if wantText(t, text, "Job: a background job was killed", serverID+" to shut down or reboot"); err != nil || !report.OK() || strings.Contains(text, "Daemon: ") {
		t.Errorf("got %+v and %v, with the notes %q", report, err, notes)
	}
}

func TestANoWaitRunOnAnExistingInstanceIsFollowed(t *testing.T) {
	report, _, err := try(t.Context(), rehearsal.Options{}, 0, parsed(t,
		onServer("Good", "WaitMode: NoWait, Command: echo good"), onServer("Bad", "WaitMode: NoWait, Command: echo bad; exit 3")))
	good, bad := report.Steps[0].Resources["Good"], report.Steps[0].Resources["Bad"]
	if err != nil || report.Steps[0].Status != "CREATE_COMPLETE" || good.Failure != "" || good.Log != "good\n" || bad.ExitCode == nil || *bad.ExitCode != 3 {
		t.Errorf("got %+v and %v", report, err)
	}
}

func TestAResultThatStaysOnTheDiskIsLeftBehind(t *testing.T) {
	retained := strings.Replace(onServer("R", "Command: x=1"), "{Type", "{DeletionPolicy: Retain, Type", 1)
	report, _, err := try(t.Context(), rehearsal.Options{}, 0, parsed(t, retained, onServer("S", "Command: x=1")))
	id, _ := report.Steps[0].Resources["R"].Attributes["Id"].(string)
	if err != nil || len(report.Leftovers) != 2 || report.Leftovers[1] != "result of "+id+" on "+serverID {
		t.Errorf("got %q and %v", report.Leftovers, err)
	}
}

func TestAnInterruptionCancelsTheCommandOnAnExistingInstance(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	report, lines, err := try(ctx, rehearsal.Options{OnEvent: func(e rehearsal.Event) {
		if e.Kind == rehearsal.Output {
			cancel()
		}
	}}, rehearsal.Output, parsed(t, onServer("R", "Command: echo started; sleep 500, DeleteCommand: echo deleted")))
	if !errors.Is(err, context.Canceled) || len(report.Leftovers) > 0 || !slices.Equal(lines, []string{"started", "deleted"}) {
		t.Errorf("got %+v and %v, with the lines %q", report, err, lines)
	}
}
