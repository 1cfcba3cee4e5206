package cloud

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Faults are the ways in which an account can be made to misbehave.
type Faults struct {
	// NoDefaultVPC hides the default subnets.
	NoDefaultVPC bool
	// NoRoute leaves every route table with its local route alone.
	NoRoute bool
	// NoCapacity fails every launch.
	NoCapacity bool
	// InstanceDies terminates each instance as its command starts.
	InstanceDies bool
	// Throttle refuses calls on the toss of a coin, but no resource's same action more than twice running.
	Throttle bool
	// StuckDelete fails the deletion of a child stack's group or, where it has none, of its instance.
	StuckDelete bool
	// FreePlan refuses every instance type that is not eligible for Free Tier.
	FreePlan bool
	// VCPUQuota holds the account to the 5 vCPUs that a new one may have.
	VCPUQuota bool
	// AgentOffline stops the SSM Agent of every existing instance.
	AgentOffline bool
	// DeliverTwice has Run Command deliver every command twice.
	DeliverTwice bool
	// NoConsent is for whoever assumes a role to exist: such a role has no consent tag.
	NoConsent bool
	// BucketBlocked gives every subnet an S3 endpoint whose policy leaves the provider's bucket out.
	BucketBlocked bool
}

func (f *Faults) switches() map[string]*bool {
	return map[string]*bool{
		"no-default-vpc": &f.NoDefaultVPC, "no-route": &f.NoRoute, "no-capacity": &f.NoCapacity,
		"instance-dies": &f.InstanceDies, "throttle": &f.Throttle, "stuck-delete": &f.StuckDelete,
		"free-plan": &f.FreePlan, "vcpu-quota": &f.VCPUQuota, "agent-offline": &f.AgentOffline, "deliver-twice": &f.DeliverTwice,
		"bucket-blocked": &f.BucketBlocked, "no-consent": &f.NoConsent,
	}
}

// FaultNames lists what ParseFaults takes.
func FaultNames() []string { return slices.Sorted(maps.Keys(new(Faults).switches())) }

// ParseFaults turns on the faults named.
func ParseFaults(names []string) (f Faults, err error) {
	switches := f.switches()
	for _, name := range names {
		if switches[name] == nil {
			return Faults{}, fmt.Errorf("there is no fault %q: choose from %s", name, strings.Join(FaultNames(), ", "))
		}
		*switches[name] = true
	}
	return f, nil
}

func (c *Cloud) throttledByFault(call *Call) bool {
	if !c.Faults.Throttle {
		return false
	}
	key := [2]string{call.Resource, call.Action}
	if c.refusals[key] == 2 || c.random.IntN(2) == 0 {
		delete(c.refusals, key)
		return false
	}
	c.refusals[key]++
	return true
}
