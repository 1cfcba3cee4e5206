package plan_test

import (
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/plan"
)

const (
	later     = "{{changeSet:KNOWN_AFTER_APPLY}}"
	truncated = "(Truncated-Signature):"
	stackType = "AWS::CloudFormation::Stack"
)

func available(changes ...change) *changeSet {
	return &changeSet{Status: "CREATE_COMPLETE", ExecutionStatus: "AVAILABLE", Changes: changes}
}

// changed makes a change of the resource R from the members of its Properties, in which <OLD|NEW> is an edit.
func changed(action, properties string, details ...detail) change {
	c := change{Action: action, LogicalResourceId: "R", ResourceType: ownType, Details: details}
	if action != "Add" && properties != "" {
		c.BeforeContext = `{"Properties":{` + edit.ReplaceAllString(properties, "$1") + `}}`
	}
	if action != "Remove" && properties != "" {
		c.AfterContext = `{"Properties":{` + edit.ReplaceAllString(properties, "$2") + `}}`
	}
	if action == "Modify" {
		c.Replacement = "False"
	}
	return c
}

func (c change) with(edit func(*change)) change {
	edit(&c)
	return c
}

func (c change) replacing(replacement, policy string) change {
	c.Replacement, c.PolicyAction = replacement, policy
	return c
}

func direct(name string) detail {
	return detail{"Properties", name, "Static", "DirectModification", ""}
}

func dynamic(name, cause string) detail {
	return detail{"Properties", name, "Dynamic", "ResourceAttribute", cause}
}

// byParameter is the pair of details that AWS's samples show for a parameter with a new value.
func byParameter(name string) []detail {
	return []detail{{"Properties", name, "Dynamic", "DirectModification", ""}, {"Properties", name, "Static", "ParameterReference", "P"}}
}

func mustRead(t *testing.T, aws *fakeAWS) *plan.Plan {
	t.Helper()
	planned, err := aws.plan(t)
	if err != nil {
		t.Fatal(err)
	}
	if text := encode(t, planned); strings.Contains(text, "hunter") {
		t.Errorf("the plan shows a value of Environment: %s", text)
	}
	return planned
}

func TestAChange(t *testing.T) {
	const both = `"Command":"a","DeleteCommand":"d"`
	const replaced = both + `,"ReplaceOn":["<1|2>"]`
	stackTags := detail{Attribute: "Tags", Evaluation: "Static"}
	for name, c := range map[string]struct {
		change
		want string
	}{
		"add":                  {changed("Add", both+`,"Role":"`+later+`","Retries":2`), "create [Command]"},
		"add with no Command":  {changed("Add", `"DeleteCommand":"d"`), "create []"},
		"add with no values":   {changed("Add", ""), "create [Command] if"},
		"add what is refused":  {changed("Add", both+`,"Environment":"A=hunter2"`), "create [] refused"},
		"import":               {changed("Import", both), "none []"},
		"sync":                 {changed("SyncWithActual", both), "none []"},
		"dynamic action":       {changed("Dynamic", both), "replace [Command DeleteCommand] if"},
		"an action of no name": {changed("Invented", both), "replace [Command DeleteCommand] if"},

		"remove":                    {changed("Remove", both).replacing("", "Delete"), "delete [DeleteCommand]"},
		"remove with nothing to do": {changed("Remove", `"Command":"a"`), "delete []"},
		"remove and retain":         {changed("Remove", both).replacing("", "Retain"), "delete [] retained"},
		"remove with no values":     {changed("Remove", ""), "delete [DeleteCommand] if"},
		"retain with no values":     {changed("Remove", "").replacing("", "Retain"), "delete [] retained"},
		"a policy in the context": {changed("Remove", "").with(func(c *change) {
			c.BeforeContext = `{"Properties":{` + both + `},"DeletionPolicy":"Retain"}`
		}), "delete [] retained"},

		"an input": {changed("Modify", both+`,"UpdateCommand":"u","Environment":{"A":"hunter<1|2>"}`, direct("Environment")),
			"update [UpdateCommand] because [Environment]"},
		"a parameter":           {changed("Modify", `"Command":"<a|b>"`, byParameter("Command")...), "update [Command] because [Command]"},
		"no input":              {changed("Modify", both+`,"Timeout":"<1|2>"`, direct("Timeout")), "update []"},
		"the stack's tags":      {changed("Modify", both, stackTags), "update []"},
		"those, under NoWait":   {changed("Modify", both+`,"WaitMode":"NoWait"`, stackTags), "update [Command] if"},
		"RerunOn":               {changed("Modify", `"Command":"<a|b>","RerunOn":"Triggers"`, direct("Command")), "update []"},
		"a refused update":      {changed("Modify", both+`<|,"InstanceTags":{"A":"b"}>`, direct("InstanceTags")), "update [] refused"},
		"a dynamic reference":   {changed("Modify", both+`,"Triggers":["{{resolve:ssm:a}}"]`, stackTags), "update [Command] because [Triggers] if"},
		"an unresolved call":    {changed("Modify", both+`,"Triggers":[{"Ref":"A"}]`, stackTags), "update [Command] because [Triggers] if"},
		"unknown, but no input": {changed("Modify", both+`,"Role":"<r|`+later+`>"`, dynamic("Role", "A.Arn")), "update []"},
		"unknown": {changed("Modify", both+`,"Triggers":["<1|`+later+`>"]`, dynamic("Triggers", "A.Output")),
			"update [Command] because [Triggers] if [A.Output]"},
		"unknown, beside an edit": {changed("Modify", both+`,"Triggers":["<1|`+later+`>","<1|2>"]`, dynamic("Triggers", "A.Output")),
			"update [Command] because [Triggers]"},
		"dynamic, with the old value shown": {changed("Modify", both+`,"Triggers":["1"]`, dynamic("Triggers", "A.Output")),
			"update [Command] because [Triggers] if [A.Output]"},
		"left out where values are asked for": {changed("Modify", both, dynamic("Triggers", "A.Output")).with(func(c *change) {
			c.plainOnly = true
		}), "update [Command] because [Triggers] if"},

		"masked": {changed("Modify", both+`,"Environment":{"A":"****"}`, byParameter("Environment")...),
			"update [Command] because [Environment] if"},
		"masked, with no detail": {changed("Modify", both+`,"Environment":{"A":"x****"}`, stackTags), "update [Command] because [Environment] if"},
		"a masked RerunOn":       {changed("Modify", `"Command":"<a|b>","RerunOn":"****"`, direct("Command")), "update [Command] because [Command] if"},
		"truncated and edited":   {changed("Modify", `"Command":"`+truncated+`<aa|bb>"`, direct("Command")), "update [Command] because [Command]"},
		"truncated and the same": {changed("Modify", `"Command":"a","Environment":"`+truncated+`aa"`, stackTags), "update []"},
		"truncated and dynamic": {changed("Modify", `"Command":"`+truncated+`<aa|bb>"`, dynamic("Command", "A.Output")),
			"update [Command] because [Command] if"},
		"an unknown RerunOn": {changed("Modify", `"Command":"<a|b>","RerunOn":"`+later+`"`, direct("Command")), "update [Command] because [Command] if"},
		"a context that is cut": {changed("Modify", both, direct("Timeout")).with(func(c *change) {
			c.AfterContext = `{"Properties":{"Environment":{"A":"hunter2`
		}), "update [Command] because [Timeout] if"},

		"replace": {changed("Modify", replaced, direct("ReplaceOn")).replacing("True", "ReplaceAndDelete"),
			"replace [Command DeleteCommand] because [ReplaceOn]"},
		"replace and retain": {changed("Modify", replaced, direct("ReplaceOn")).replacing("True", "ReplaceAndRetain"),
			"replace [Command] because [ReplaceOn] retained"},
		"conditional": {changed("Modify", both+`,"InstanceId":"<i-00000001|`+later+`>"`, dynamic("InstanceId", "Server")).replacing("Conditional", ""),
			"replace [Command DeleteCommand] because [InstanceId] if [Server]"},
		"a replacement that nothing explains": {changed("Modify", both).replacing("True", ""), "replace [Command DeleteCommand] if"},
	} {
		t.Run(name, func(t *testing.T) {
			wantPlan(t, mustRead(t, &fakeAWS{sets: map[string]*changeSet{"next": available(c.change)}}), "R: "+c.want)
		})
	}
}

func TestPagesAndNestedChangeSets(t *testing.T) {
	added := func(name string) change {
		return changed("Add", `"Command":"a"`).with(func(c *change) { c.LogicalResourceId = name })
	}
	stack := func(action, name, set string) change {
		c := change{Action: action, LogicalResourceId: name, ResourceType: stackType, Replacement: "False"}
		if set != "" {
			c.ChangeSetId = arnOf(set)
		}
		return c
	}
	nested := func(changes ...change) *changeSet {
		return &changeSet{Status: "CREATE_COMPLETE", ExecutionStatus: "UNAVAILABLE", Changes: changes}
	}
	planned := mustRead(t, &fakeAWS{throttles: 6, sets: map[string]*changeSet{
		"next": available(
			change{Action: "Add", LogicalResourceId: "Bucket", ResourceType: "AWS::S3::Bucket"},
			added("A"), added("B"), stack("Modify", "Inner", "inner"), stack("Modify", "Calm", "calm"), stack("Modify", "Blind", ""),
			stack("Remove", "Gone", "gone"), stack("Remove", "Kept", "gone").replacing("", "Retain"), added("C"),
		),
		"inner": nested(added("A"), added("B"), stack("Add", "Deep", "deep")),
		"deep":  nested(added("A")),
		"gone":  nested(changed("Remove", `"DeleteCommand":"d"`)),
		"calm":  {Status: "FAILED", StatusReason: "No updates are to be performed."},
	}})
	if got := strings.Join(planned.Names(), " "); got != "A B Blind C Gone/R Inner/A Inner/B Inner/Deep/A" || len(planned.Notes) > 0 {
		t.Errorf("the plan has %s, and the notes %q", got, planned.Notes)
	}
	wantPlan(t, planned, "C: create [Command]", "Inner/Deep/A: create [Command]", "Gone/R: delete [DeleteCommand]", "Blind: update [Command] if")
}

func TestAChangeSetsStatus(t *testing.T) {
	const empty = "The submitted information didn't contain changes. Submit different information to create a change set."
	add := []change{changed("Add", `"Command":"a"`)}
	for name, c := range map[string]struct {
		set              *changeSet
		resources, notes int
		err              string
	}{
		"being made": {set: &changeSet{Status: "CREATE_COMPLETE", ExecutionStatus: "AVAILABLE", Changes: add, pending: 5}, resources: 1},
		"never made": {set: &changeSet{pending: 1000}, err: "still being made"},
		"empty":      {set: &changeSet{Status: "FAILED", StatusReason: empty}},
		"failed":     {set: &changeSet{Status: "FAILED", StatusReason: "hunter2 is not valid"}, err: "is FAILED"},
		"deleted":    {set: &changeSet{Status: "DELETE_COMPLETE"}, err: "is DELETE_COMPLETE"},
		"obsolete":   {set: &changeSet{Status: "CREATE_COMPLETE", ExecutionStatus: "OBSOLETE", Changes: add}, resources: 1, notes: 1},
		"a nested one is missing": {
			set: available(change{Action: "Modify", LogicalResourceId: "Inner", ResourceType: stackType, ChangeSetId: arnOf("other")}),
			err: "ChangeSetNotFound",
		},
	} {
		planned, err := (&fakeAWS{sets: map[string]*changeSet{"next": c.set}}).plan(t)
		switch {
		case c.err != "":
			if err == nil || !strings.Contains(err.Error(), c.err) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s: the error is %v", name, err)
			}
		case err != nil || len(planned.Resources) != c.resources || len(planned.Notes) != c.notes:
			t.Errorf("%s: got %+v, %v", name, planned, err)
		}
	}
}
