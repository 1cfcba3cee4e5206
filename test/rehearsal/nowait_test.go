package rehearsal_test

import (
	"slices"
	"testing"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
)

func TestANoWaitRunIsRehearsedToItsEndAfterEachStep(t *testing.T) {
	command := func(text string) rehearsal.Deployment {
		return parsed(t, runner("R", "WaitMode: NoWait, DeleteCommand: bye, ReplaceOn: ["+text+"], Command: "+text))
	}
	got := script(t, rehearsal.Options{}, command("one"), command("fail"))
	if got.err != nil || got.OK() || len(got.Leftovers) > 0 || !slices.Equal(slices.Sorted(slices.Values(got.ran)), []string{"bye", "fail", "one"}) {
		t.Fatalf("got %+v", got)
	}
	if create := got.Steps[0]; !create.OK() || create.Seconds > 20 || create.Instances != 1 || create.Resources["R"].Runs != 1 {
		t.Errorf("got %+v", create)
	}
	update := got.Steps[1]
	if r := update.Resources["R"]; update.Status != "UPDATE_COMPLETE" || r.Status != "UPDATE_COMPLETE" || r.ExitCode == nil || *r.ExitCode != 3 || !got.Steps[2].OK() {
		t.Errorf("got %+v", got.Steps)
	}
}

func TestEveryWayInWhichANoWaitRunFailsHasItsCause(t *testing.T) {
	for want, faults := range map[string]cloud.Faults{"capacity": {NoCapacity: true}, "route to S3": {NoRoute: true}, "was terminated": {InstanceDies: true}} {
		got := script(t, rehearsal.Options{Cloud: cloud.Options{Faults: faults}}, parsed(t, runner("R", "WaitMode: NoWait, Command: x")))
		if wantText(t, got.Steps[0].Resources["R"].Failure, want); got.OK() || len(got.Leftovers) > 0 {
			t.Errorf("got %+v", got)
		}
	}
}

func TestANoWaitRunThatARollbackEndsHasNotFailed(t *testing.T) {
	got := script(t, rehearsal.Options{}, parsed(t, runner("R", "WaitMode: NoWait, Command: x"), "Outputs: {O: {Value: !Select [1, !GetAtt R.OutputLines]}}"))
	if step := got.Steps[0]; step.Status != "ROLLBACK_COMPLETE" || step.Resources["R"].Failure != "" {
		t.Errorf("got %+v", got)
	}
}

func TestANoWaitRunWhoseOutputIsRefusedFailsTheStepThatStartedIt(t *testing.T) {
	for cause, output := range map[string]string{"not UTF-8": "caf\xe9", "0x00": "a\x00b"} {
		options := rehearsal.Options{Cloud: cloud.Options{Script: func(j job.Job) cloud.Outcome {
			if j.Command == "refused" {
				return cloud.Outcome{Result: job.Result{Wrote: true, Output: output}}
			}
			return echo(j)
		}}}
		for _, where := range []string{"", "InstanceId: i-0123456789abcdef0, "} {
			step := func(command string) rehearsal.Deployment {
				return parsed(t, runner("R", where+"WaitMode: NoWait, DeleteCommand: cat $COMMANDRUNNER_PREVIOUS_OUTPUT_FILE, Command: "+command))
			}
			for refused, steps := range [][]rehearsal.Deployment{{step("refused"), step("fine")}, {step("fine"), step("refused")}} {
				got := script(t, options, steps...)
				wantText(t, got.Steps[refused].Resources["R"].Failure, cause)
				if got.OK() || len(got.Steps[refused].Failures) != 1 || !got.Steps[1-refused].OK() || !got.Steps[2].OK() {
					t.Errorf("%s%s in step %d: got %+v", where, cause, refused, got.Steps)
				}
			}
		}
	}
}

func TestADeleteDoesNotBlameTheLastNoWaitRunForAnEarlierOne(t *testing.T) {
	step := func(command string) rehearsal.Deployment {
		return parsed(t, runner("R", "WaitMode: NoWait, Command: "+command))
	}
	got := script(t, rehearsal.Options{}, step("fail"), step("fine"))
	if reason := got.Steps[2].Resources["R"].Reason; !got.Steps[1].OK() || reason != "Deleted, with its record." {
		t.Errorf("got %+v", got.Steps)
	}
}

func TestANoWaitFailureThatIsNotTheCommandsSaysSo(t *testing.T) {
	for want, failure := range map[string]job.Failure{
		"Command succeeded":             {Kind: job.SecretNotStored, Attempts: 1, Secret: "KEY", Tail: job.SecretNotWritten},
		"could not be fetched in stack": {Kind: job.SourceUnavailable, Tail: "denied"},
	} {
		fails := func(job.Job) cloud.Outcome { return cloud.Outcome{Failure: &failure} }
		got := script(t, rehearsal.Options{Cloud: cloud.Options{Script: fails}}, parsed(t, runner("R", "WaitMode: NoWait, Command: x")))
		wantText(t, got.Steps[0].Resources["R"].Failure, want)
	}
}
