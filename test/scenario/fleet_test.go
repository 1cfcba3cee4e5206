package scenario

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/spec"
)

var onOrders = props{"Command": "say:one", "DeleteCommand": "remove", "InstanceTags": map[string]any{"app": "orders"}}

// addToFleet adds an instance that is younger than those before it.
func addToFleet(c *cloud.Cloud, number int, tags map[string]string) *cloud.Server {
	all := map[string]string{"app": "orders", spec.ConsentTag: "true"}
	maps.Copy(all, tags)
	s := c.AddServer(cloud.ServerOptions{ID: fmt.Sprintf("i-%017x", number), Profile: "server", Tags: all})
	s.Launched = s.Launched.Add(time.Duration(number) * time.Minute)
	return s
}

func (w *world) ranOn(servers ...*cloud.Server) {
	w.t.Helper()
	if !slices.EqualFunc(w.Cloud.Runs, servers, func(run *cloud.Run, s *cloud.Server) bool { return run.Instance == s.Instance }) {
		w.t.Errorf("there were %d runs, or not on the right instances", len(w.Cloud.Runs))
	}
}

func unfitFleet(c *cloud.Cloud) {
	addToFleet(c, 1, map[string]string{spec.ConsentTag: ""})
	addToFleet(c, 2, map[string]string{spec.ConsentTag: "other"})
	addToFleet(c, 3, nil).Stop()
	addToFleet(c, 4, nil).AgentStopped = true
	addToFleet(c, 5, nil).Terminate()
	addToFleet(c, 6, map[string]string{"app": "orders-eu"})
}

func TestARunGoesToTheOldestInstanceThatFits(t *testing.T) {
	w := newWorld(t)
	unfitFleet(w.Cloud)
	fit := addToFleet(w.Cloud, 7, nil)
	addToFleet(w.Cloud, 8, nil)
	w.deletesCleanly(w.succeeds(w.create(onOrders)))
	w.ranOn(fit, fit)
}

func TestWhenNoInstanceFitsTheMessageSaysWhatEachLacked(t *testing.T) {
	w := newWorld(t)
	w.deletesCleanly(w.fails(w.create(onOrders), "InvalidRequest", "No instance in us-east-1 has all of InstanceTags (app=orders)"))
	unfitFleet(w.Cloud)
	w.deletesCleanly(w.fails(w.create(onOrders), "NotStabilized",
		"01 lacks the tag commandrunner:allow", "02 names only other stacks", "03 is stopped", "04 has no SSM Agent that is online."))
	addToFleet(w.Cloud, 7, nil)
	w.fails(w.create(with(onOrders, "InstanceTags", map[string]any{"app": "ord*"})), "InvalidRequest", "No instance")
	w.hasRun()
}

func TestAFleetMayChangeBetweenDeploys(t *testing.T) {
	w := newWorld(t)
	first, second, third := addToFleet(w.Cloud, 1, nil), addToFleet(w.Cloud, 2, nil), addToFleet(w.Cloud, 3, map[string]string{"app": "billing"})
	id := w.succeeds(w.create(onOrders))
	first.Terminate()
	w.wait(2 * time.Hour)
	changed := with(onOrders, "Command", "say:two")
	w.succeeds(w.update(id, onOrders, changed))
	moved := with(changed, "InstanceTags", map[string]any{"app": "billing"})
	w.succeeds(w.update(id, changed, moved), "No command needed to run")
	w.deletesCleanly(id)
	w.ranOn(first, second, third)
	w.previousOutputsAre("one", "two")
}

func TestAnEmptyFleetSkipsNoDeleteCommand(t *testing.T) {
	w := newWorld(t)
	first := addToFleet(w.Cloud, 1, nil)
	id := w.succeeds(w.create(onOrders))
	first.Terminate()
	w.fails(w.delete(id), "InvalidRequest", "No instance", "To skip DeleteCommand for good")
	second := addToFleet(w.Cloud, 2, nil)
	w.deletesCleanly(id)
	w.ranOn(first, second)
}

func TestWhatInstanceTagsCannotGoWith(t *testing.T) {
	w := newWorld(t)
	addToFleet(w.Cloud, 1, nil)
	w.fails(w.create(with(onOrders, "InstanceId", serverID)), "InvalidRequest", "InstanceTags can't be used with InstanceId")
	w.fails(w.create(with(onOrders, "Role", "r")), "InvalidRequest", "InstanceTags can't be used with Role")
	w.fails(w.create(with(onOrders, "InstanceTags", map[string]any{})), "InvalidRequest", "InstanceTags is empty")
	id, launching := w.succeeds(w.create(onOrders)), props{"Command": "say:one"}
	w.fails(w.update(id, onOrders, launching), "InvalidRequest", "needs a new resource", "ReplaceOn")
	w.succeeds(w.update(id, launching, onOrders))
	w.hasRun("say:one")
}

func TestAThrottledLookPicksNoInstanceThatIsOffline(t *testing.T) {
	w := newWorld(t)
	for number := range 25 {
		addToFleet(w.Cloud, number, nil).AgentStopped = true
	}
	fit := addToFleet(w.Cloud, 25, nil)
	w.refuse("ssm:GetConnectionStatus", cloud.Throttled("ssm:GetConnectionStatus"))
	w.Clock.After(time.Minute, func() { w.Cloud.Hook = nil })
	w.succeeds(w.create(onOrders))
	w.ranOn(fit)
}
