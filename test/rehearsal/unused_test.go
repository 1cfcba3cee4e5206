package rehearsal_test

import (
	"testing"

	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
)

func TestAnAssumedValueThatNothingUsesIsNoted(t *testing.T) {
	for name, want := range map[string]string{
		"AWS::Region": "", "AWS::StackName": "", "Db": "", "Db.Address": "", "net": "",
		"AWS::Regoin": "for AWS::Regoin. Did you mean AWS::Region?", "Db.Adress": "Did you mean Db.Address?", "R": "Nothing used", "R.Output": "Nothing used",
	} {
		got := script(t, rehearsal.Options{Assumed: map[string]string{name: "eu-west-1"}}, parsed(t, runner("R", "Command: x"), other("Db", "A::B::C", "Net: !ImportValue net"),
			"Outputs: {O: {Value: !Sub '${Db.Address} ${R} ${R.Output} ${AWS::StackName}'}}"))
		if wantNote(t, got.notes, want); got.err != nil {
			t.Error(got.err)
		}
	}
}

func TestAFaultOfExistingInstancesIsNotedWhereThereIsNone(t *testing.T) {
	options := rehearsal.Options{Cloud: cloud.Options{Faults: cloud.Faults{DeliverTwice: true}}}
	wantNote(t, script(t, options, parsed(t, runner("R", "Command: x"))).notes, "deliver-twice changes nothing")
	wantNote(t, script(t, options, parsed(t, runner("R", "Command: x, InstanceId: !Ref Server"), server(consent+", IamInstanceProfile: web"))).notes, "")
	options.Cloud.Faults = cloud.Faults{AgentOffline: true}
	wantNote(t, script(t, options, parsed(t, runner("R", "Command: x"))).notes, "agent-offline changes nothing")
}
