package cloud

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/bucket"
	"github.com/example/commandrunner/internal/rehearsal/sim"
)

// The account that is simulated.
const (
	AccountID     = "123456789012"
	DefaultRegion = "us-east-1"
	// ExecutionRole is the name of the role that handlers run as.
	ExecutionRole = "commandrunner-role-stack-ExecutionRole"
)

// Options describe an account. A test may change all but Seed and Region as it goes.
type Options struct {
	// Seed decides made-up ids and, with Vary, times.
	Seed uint64
	// Region defaults to DefaultRegion. The partition follows from it.
	Region string
	// Vary changes each simulated time by up to 30%.
	Vary bool
	// FastBoot halves the time that instances take to be running and to start their user data.
	FastBoot bool

	// Permissions lists the IAM actions of each handler: CREATE, READ, UPDATE, DELETE and LIST.
	Permissions map[string][]string
	// Deny takes actions from them all. It may use * and ?.
	Deny []string
	// Scoped holds each action that takes a resource to ARNs, as scoped-role.yaml does,
	// so that the policy simulator denies it on "*".
	Scoped bool

	// Untagged takes the provider's tag off the execution role.
	Untagged bool
	// DisabledKeys lists the KMS keys that S3 finds disabled.
	DisabledKeys []string

	Faults Faults
	// CapacityFailures is the number of launches still to fail for lack of capacity.
	CapacityFailures int
	// FullZones lists the zones that have no capacity.
	FullZones []string
	// EmptyPages starts every GetParametersByPath with an empty page. There is always one between full pages.
	EmptyPages bool

	// Hook, if set, surrounds every call that a handler makes.
	Hook Hook
	// Script says what commands do, where there is no Machine. Nil means that each succeeds in a second, with no output.
	Script Script
	// Machine, if set, runs each instance's user data.
	Machine Machine
	// Origin, if set, is the scheme and host of presigned URLs in place of S3's.
	Origin string
	// Shell, if set, runs each script that Run Command delivers, in place of PlayOrder.
	Shell Shell
	// These, if set, hear of each instance launched, each call of SendCommand, and each command that starts.
	OnLaunch  func(*Instance)
	OnCommand func(*Command)
	OnRun     func(*Run)
}

// Cloud is an account in one region. Use it only from the tasks of its clock.
type Cloud struct {
	Options
	Clock     *sim.Clock
	Partition string

	// What has happened so far, oldest first.
	Stacks        []*Stack
	Instances     []*Instance
	Commands      []*Command
	Runs          []*Run
	Notifications []Notification
	// Calls counts the calls of handlers by action, refused ones included.
	Calls map[string]int
	// Storage is what instances read and write with their own roles.
	Storage Storage

	random       *rand.Rand
	bucketFullAt [len(perSecond)]time.Duration
	refusals     map[[2]string]int // by resource and action, for Faults.Throttle

	stacks     map[string]*Stack // the latest of each name, and all by id
	userStacks []*Stack
	liveStacks int
	instances  map[string]*Instance // those of servers too
	servers    map[string]*Server
	commands   map[string]*Command
	handles    sync.Map // *handle by request URI; real machines read it from their own goroutines
	parameters map[string]*parameterSlot
	buckets    map[string]*Bucket
	inventory
}

// New returns an account with a default VPC and the Amazon Linux images.
func New(clock *sim.Clock, options Options) *Cloud {
	options.Region = cmp.Or(options.Region, DefaultRegion)
	c := &Cloud{
		Options: options, Clock: clock, Partition: awsapi.Partition(options.Region),
		Calls:      map[string]int{},
		random:     rand.New(rand.NewPCG(options.Seed, 0)),
		refusals:   map[[2]string]int{},
		stacks:     map[string]*Stack{},
		instances:  map[string]*Instance{},
		servers:    map[string]*Server{},
		commands:   map[string]*Command{},
		parameters: map[string]*parameterSlot{},
		buckets:    map[string]*Bucket{},
	}
	c.furnish()
	return c
}

// ARN returns the ARN of something in the account.
func (c *Cloud) ARN(service, resource string) string {
	region := c.Region
	if service == "iam" || service == "sts" {
		region = ""
	}
	return "arn:" + c.Partition + ":" + service + ":" + region + ":" + AccountID + ":" + resource
}

// CallCount returns how many calls handlers have made.
func (c *Cloud) CallCount() (total int) {
	for _, count := range c.Calls {
		total += count
	}
	return total
}

// Leftovers describes the stacks, instances, groups, parameters, jobs, records and scripted results that handlers made and that still exist.
func (c *Cloud) Leftovers() []string {
	left := []string{}
	for _, s := range c.Stacks {
		if !s.gone() {
			left = append(left, fmt.Sprintf("stack %s (%s)", s.Name, s.Status()))
		}
	}
	for _, i := range c.Instances {
		if i.State != Terminated {
			left = append(left, fmt.Sprintf("instance %s (%s)", i.ID, i.State))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.servers)) {
		for _, resource := range slices.Sorted(maps.Keys(c.servers[id].disk.results)) {
			if c.servers[id].State == Running {
				left = append(left, fmt.Sprintf("result of %s on %s", resource, id))
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(c.groups)) {
		if c.groups[id].temporary {
			left = append(left, "security group "+id)
		}
	}
	for _, p := range c.Parameters() {
		if !p.seeded {
			left = append(left, "parameter "+p.Name)
		}
	}
	for _, b := range c.Buckets() {
		for _, object := range b.Objects(bucket.JobsPrefix) {
			left = append(left, "job "+object.Key)
		}
		for _, object := range b.Objects(bucket.RecordsPrefix) {
			if len(object.Content) > 0 || object.Tags[bucket.TombstoneTag] != "true" {
				left = append(left, "record "+object.Key)
			}
		}
	}
	return left
}

func (c *Cloud) newID(prefix string) string {
	return fmt.Sprintf("%s-0%016x", prefix, c.random.Uint64())
}

// UUID spells out 128 bits as AWS's longer ids do.
func UUID(high, low uint64) string {
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", high>>32, uint16(high>>16), uint16(high), low>>48, low<<16>>16)
}
