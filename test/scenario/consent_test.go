package scenario

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/spec"
)

const (
	roleType    = "AWS::IAM::Role"
	profileType = "AWS::IAM::InstanceProfile"
)

func stackNamed(name, root string) cloud.UserStack {
	id := func(name string) string { return strings.Replace(parentID, "/parent/", "/"+name+"/", 1) }
	if root == "" {
		return cloud.UserStack{Name: name, ID: id(name)}
	}
	return cloud.UserStack{Name: name, ID: id(name), RootID: id(root)}
}

// consentWorld has a profile and a role with this consent. The calling stack is nested in the stack shop.
func consentWorld(t *testing.T, consent string) *world {
	w := newWorld(t)
	w.Cloud.AddRole("admin", map[string]string{spec.ConsentTag: consent})
	w.Cloud.AddProfile(cloud.Profile{Name: "admins", Role: "admin"})
	for _, stack := range []cloud.UserStack{stackNamed("parent", "shop"), stackNamed("shop", ""), stackNamed("iam", "shop"), stackNamed("other", "")} {
		w.Cloud.Witness(stack, cloud.StackEvent{Status: "UPDATE_IN_PROGRESS"})
	}
	return w
}

// has gives a stack the events of the role or the profile.
func (w *world) has(stack, kind string, statuses ...string) {
	name := map[string]string{roleType: "admin", profileType: "admins"}[kind]
	for _, status := range statuses {
		w.Cloud.Witness(stackNamed(stack, ""), cloud.StackEvent{LogicalID: "Z" + name, PhysicalID: name, Type: kind, Status: status})
	}
}

func (w *world) crowd(stack string, events int) {
	for i := range events {
		w.Cloud.Witness(stackNamed(stack, ""), cloud.StackEvent{LogicalID: fmt.Sprint("Q", i%300), Type: "AWS::SQS::Queue", Status: "UPDATE_COMPLETE"})
	}
}

var asAdmin = props{"Command": "say:x", "DeleteCommand": "remove", "Role": "admins"}

func TestARoleThatTheStackMadeConsents(t *testing.T) {
	const created, updated, imported = "CREATE_COMPLETE", "UPDATE_COMPLETE", "IMPORT_COMPLETE"
	both := func(stack string, statuses ...string) func(*world) {
		return func(w *world) { w.has(stack, roleType, statuses...); w.has(stack, profileType, statuses...) }
	}
	for name, c := range map[string]struct {
		history  func(*world)
		consents bool
	}{
		"created":                   {both("parent", created), true},
		"created by the root":       {both("shop", created), true},
		"created by a sibling":      {both("iam", created), true},
		"updated since":             {both("parent", created, updated), true},
		"made as a replacement":     {both("parent", "UPDATE_IN_PROGRESS", updated), true},
		"after 300 other resources": {func(w *world) { both("iam", created)(w); w.crowd("iam", 300) }, true},
		"40,000 events ago":         {func(w *world) { both("parent", created, updated)(w); w.crowd("parent", 40000) }, true},
		"complete in two minutes": {func(w *world) {
			both("parent", "CREATE_IN_PROGRESS")(w)
			w.Clock.After(2*time.Minute, func() { both("parent", created)(w) })
		}, true},

		"in no stack":               {func(*world) {}, false},
		"created by another stack":  {both("other", created), false},
		"imported":                  {both("parent", imported), false},
		"imported, and then tagged": {both("parent", imported, updated), false},
		"imported long ago":         {func(w *world) { both("parent", imported, updated)(w); w.crowd("parent", 40000) }, false},
		"retained, and imported":    {both("parent", created, "DELETE_SKIPPED", imported, updated), false},
		"only the profile":          {func(w *world) { w.has("parent", profileType, created) }, false},
		"only the role":             {func(w *world) { w.has("parent", roleType, created) }, false},
		"a name that was taken":     {both("parent", "CREATE_IN_PROGRESS", "CREATE_FAILED"), false},
		"renamed to one":            {both("parent", "UPDATE_IN_PROGRESS", "UPDATE_FAILED"), false},
		"a name that turns out to be taken": {func(w *world) {
			both("parent", "CREATE_IN_PROGRESS")(w)
			w.Clock.After(time.Minute, func() { both("parent", "CREATE_FAILED")(w) })
		}, false},
	} {
		t.Run(name, func(t *testing.T) {
			w := consentWorld(t, "")
			c.history(w)
			if response := w.create(asAdmin); c.consents {
				w.succeeds(response)
			} else {
				w.fails(response, "InvalidRequest", "aws iam tag-role --role-name admin --tags Key=commandrunner:allow,Value=shop ", "AllowedRoles")
				w.hasRun()
			}
		})
	}
}

func TestATagNamesTheStacksThatMayUseARoleOrAnInstance(t *testing.T) {
	for consent, covers := range map[string]bool{"true": true, "shop": true, "billing  shop": true, "billing": false, "sho": false, "false": false, "billing true": false} {
		for _, p := range []props{asAdmin, {"Command": "say:x", "InstanceId": serverID}} {
			w := consentWorld(t, consent)
			addServer(w.Cloud).Tags[spec.ConsentTag] = consent
			switch response := w.create(p); {
			case covers:
				w.succeeds(response)
			case consent == "billing":
				w.fails(response, "InvalidRequest", "'Key=commandrunner:allow,Value=billing shop'")
			default:
				w.fails(response, "InvalidRequest", spec.ConsentTag)
			}
		}
	}
}

func TestCloudControlCannotBorrowAStacksRole(t *testing.T) {
	w := consentWorld(t, "shop")
	id := w.succeeds(w.create(asAdmin))
	w.base.StackID = ""
	w.fails(w.update(id, asAdmin, with(asAdmin, "Command", "say:y")), "InvalidRequest", "Value=true")
	w.deletesCleanly(id)
	w.hasRun("say:x", "remove")
}

func TestAllowedRolesAloneDecides(t *testing.T) {
	w := consentWorld(t, "")
	w.base.TypeConfiguration = props{"AllowedRoles": []any{"admins"}}
	w.succeeds(w.create(asAdmin))

	w = consentWorld(t, "true")
	w.base.TypeConfiguration = props{"AllowedRoles": []any{"others"}}
	w.fails(w.create(asAdmin), "InvalidRequest", "not in the AllowedRoles")
}

func TestConsentThatIsWithdrawnStopsNeitherARollbackNorADelete(t *testing.T) {
	w := consentWorld(t, "true")
	next := with(asAdmin, "Command", "say:y")
	id := w.succeeds(w.create(asAdmin))
	w.succeeds(w.update(id, asAdmin, next))
	w.Cloud.AddRole("admin", nil)
	w.fails(w.update(id, next, asAdmin), "InvalidRequest", "has not consented") // going back by hand is no rollback

	w.witness("", "", "UPDATE_ROLLBACK_IN_PROGRESS")
	w.fails(w.update(id, next, with(asAdmin, "Command", "say:z")), "InvalidRequest", "has not consented") // a sibling has just failed
	w.succeeds(w.update(id, next, asAdmin))
	w.deletesCleanly(id)
	w.hasRun("say:x", "say:y", "say:x", "remove")
}

func TestConsentThatCannotBeReadIsNotTakenForGranted(t *testing.T) {
	for _, action := range []string{"iam:GetInstanceProfile", "iam:ListRoleTags"} {
		w := consentWorld(t, "true")
		w.Cloud.Deny = []string{action}
		w.fails(w.create(asAdmin), "AccessDenied", action)
		w.hasRun()
	}
}
