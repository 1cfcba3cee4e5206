package scenario

import "testing"

// Each of these needs a coincidence of faults that a short random run would miss.
func TestCoincidences(t *testing.T) {
	const (
		invocation  = ""
		createStack = "cloudformation:CreateStack"
		lookAtStack = "cloudformation:DescribeStacks"
	)
	plain := props{"Command": "say:one"}
	cleaned := with(plain, "DeleteCommand", "say:bye")
	noWait := with(cleaned, "WaitMode", "NoWait")
	at := func(places map[site]fault) faults { return faults{at: places} }
	for name, h := range map[string]history{
		"the stack is deleted by hand, and the replayed launch is refused before it finds that": {
			versions: []props{cleaned},
			faults:   at(map[site]fault{{0, invocation, 2}: deletedByHand, {0, "ec2:DescribeSubnets", 2}: refused, {0, lookAtStack, 1}: refused}),
		},
		"a delete overtakes a create's first write, and its tombstone is refused once": {
			versions: []props{plain},
			faults:   at(map[site]fault{{0, putRecord, 1}: overtaken, {1, putRecord, 1}: refused}),
		},
		"the rollback of an overtaken update is itself overtaken": {
			versions: []props{plain, with(plain, "Timeout", "9")},
			faults:   at(map[site]fault{{1, lookAtStack, 1}: overtaken, {2, getRecord, 2}: overtaken}),
		},
		"an update is overtaken just before it opens its attempt": {
			versions: []props{cleaned, with(cleaned, "Command", "say:two")},
			faults:   at(map[site]fault{{1, putRecord, 1}: overtaken, {2, lookAtStack, 1}: refused}),
		},
		"a delete overtakes the last write of a NoWait create": {
			versions: []props{with(plain, "WaitMode", "NoWait")},
			faults:   at(map[site]fault{{0, createStack, 1}: failed, {0, putRecord, 2}: overtaken}),
		},
		"a NoWait run's stack is deleted by hand, and the update after it fails": {
			versions: []props{noWait, with(noWait, "Command", "exit:37")},
			faults:   at(map[site]fault{{1, invocation, 1}: deletedByHand}),
		},
		"a delete that could not launch is followed by two that overtake each other": {
			versions: []props{cleaned},
			faults:   at(map[site]fault{{1, createStack, 1}: refused, {2, createStack, 1}: overtaken, {3, lookAtStack, 1}: overtaken}),
		},
		"a delete overtakes one that is cleaning up after a failed DeleteCommand": {
			versions: []props{cleaned}, failedDeletes: 1,
			faults: at(map[site]fault{{1, putRecord, 1}: overtaken}),
		},
		"one refusal follows a long outage while DeleteCommand runs": {
			versions: []props{with(cleaned, "DeleteCommand", "sleep:120")},
			faults: at(map[site]fault{
				{1, getRecord, 10}: hangs, {1, getRecord, 13}: hangs, {1, getRecord, 16}: hangs, {1, getRecord, 19}: refused,
			}),
		},
		"the repeat of a whole create on an existing instance is overtaken by its delete": {
			versions: []props{with(plain, "InstanceId", serverID)},
			faults:   at(map[site]fault{{0, invocation, 2}: repeated, {0, sendCommand, 2}: overtaken}),
		},
		"the repeat of a whole update on an existing instance reads the record after its rollback": {
			versions: []props{with(cleaned, "InstanceId", serverID), with(cleaned, "InstanceId", serverID, "Command", "say:two")},
			faults:   at(map[site]fault{{1, invocation, 2}: repeated, {1, getRecord, 3}: overtaken}),
		},
		"a job is shown as timed out before it has arrived": {
			versions: []props{with(cleaned, "InstanceId", serverID)},
			faults:   at(map[site]fault{{0, sendCommand, 1}: neverDelivered}),
		},
		"a create's second try at delivery succeeds, and is repeated": {
			versions: []props{with(plain, "InstanceId", serverID), with(plain, "InstanceId", serverID, "Timeout", "9")},
			faults:   at(map[site]fault{{0, sendCommand, 1}: neverDelivered, {0, invocation, 3}: repeated}),
		},
		"DeleteCommand never arrives, and its new token can't be recorded for a while": {
			versions: []props{with(cleaned, "InstanceId", serverID)},
			faults: at(map[site]fault{
				{1, sendCommand, 1}: neverDelivered, {1, putRecord, 3}: failed, {1, putRecord, 6}: refused,
			}),
		},
		"a NoWait run never arrives, and nor does the first DeleteCommand": {
			versions: []props{with(noWait, "InstanceId", serverID), with(noWait, "InstanceId", serverID, "Command", "say:two")},
			faults:   at(map[site]fault{{1, sendCommand, 2}: neverDelivered, {2, sendCommand, 2}: neverDelivered}),
		},
		"a NoWait run finds no capacity, and nor do the first three launches of the update after it": {
			versions: []props{noWait, with(cleaned, "Command", "say:two")}, noCapacity: 4,
		},
		"the order to remove a result is lost, and the next is cancelled much later": {
			versions: []props{with(plain, "InstanceId", serverID)},
			faults: at(map[site]fault{
				{1, sendCommand, 1}: neverDelivered, {1, sendCommand, 2}: deliveredLate, {1, invocation, 4}: deletedByHand,
			}),
		},
		"a delete that could not send DeleteCommand is overtaken before it has recorded that": {
			versions: []props{with(cleaned, "InstanceId", serverID)},
			faults:   at(map[site]fault{{1, sendCommand, 1}: refused, {1, getRecord, 3}: overtaken}),
		},
		"the repeat of a whole delete is refused a call": {
			versions: []props{with(cleaned, "InstanceId", serverID)},
			faults:   at(map[site]fault{{1, invocation, 2}: repeated, {1, "ssm:GetParametersByPath", 1}: refused}),
		},
		"an order to forget is refused once, just after a reboot": {
			versions: []props{{"Command": "die", "WaitMode": "NoWait", "InstanceId": serverID}},
			faults:   at(map[site]fault{{1, sendCommand, 1}: refused}),
		},
		"a version with Queries and no output is rolled back to by a command that writes none": {
			versions: []props{
				{"Command": "binary", "WaitMode": "NoWait"},
				{"Command": "binary", "UpdateCommand": "quiet:1", "Queries": props{"Value1": "ID"}, "RerunOn": "Triggers"},
				{"Command": "binary", "UpdateCommand": "quiet:1", "Queries": props{"Value1": "ID"}, "RerunOn": "Triggers", "Triggers": []any{"2"}},
			},
			faults: at(map[site]fault{{2, invocation, 3}: cancelled}),
		},
		"an update dies after CreateStack, and is cancelled": {
			versions: []props{cleaned, with(cleaned, "Command", "say:two")},
			faults:   at(map[site]fault{{1, createStack, 1}: killedAfter, {1, "cloudformation:ListStacks", 1}: overtaken}),
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := h.play()
			for place := range h.faults.at {
				if p.fired[place] == "" {
					p.broke("the history never got to %v, so it tests nothing", place)
				}
			}
			if len(p.broken) > 0 {
				t.Error(p.report())
			}
		})
	}
}
