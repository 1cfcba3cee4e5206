package cloud

import (
	"context"
	"encoding/base64"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/example/commandrunner/internal/rehearsal/sim"
)

// The states of an instance.
const (
	Pending      = types.InstanceStateNamePending
	Running      = types.InstanceStateNameRunning
	Stopped      = types.InstanceStateNameStopped
	ShuttingDown = types.InstanceStateNameShuttingDown
	Terminated   = types.InstanceStateNameTerminated
)

const (
	maxConsole = 64 << 10
	visibleFor = time.Hour // after termination
)

// Instance is an instance that a child stack launched or, with no Stack, that of a Server.
type Instance struct {
	ID, Type, Profile string
	Stack             *Stack
	State             types.InstanceStateName
	Launched          time.Time
	Image             Image
	Subnet            Subnet
	Groups            []string
	UserData          string // not in base64
	Tags, DiskTags    map[string]string
	DiskSize          int
	Gaps              Gaps
	// Agent is the digest of the agent that the instance has downloaded, if any.
	Agent string

	Public, Encrypted, IMDSv2, TerminatesOnShutdown bool

	cloud        *Cloud
	stateReason  string
	console      string
	powerOff     context.CancelFunc
	shutdown     *sim.Timer
	terminated   *sim.Flag
	terminatedAt time.Time
}

// Machine runs an instance's user data, as a task. ctx ends when the instance loses power.
type Machine func(ctx context.Context, i *Instance)

// launch starts the instance, and returns how long it takes to be running.
func (c *Cloud) launch(i *Instance) time.Duration {
	i.ID, i.State, i.Launched, i.terminated = c.newID("i"), Pending, c.Clock.Now(), c.Clock.NewFlag()
	c.Instances, c.instances[i.ID] = append(c.Instances, i), i
	powered, powerOff := c.Clock.WithCancel(context.Background())
	i.powerOff = powerOff
	running := c.bootTime(runningTime)
	c.Clock.After(running, func() {
		if i.State == Pending {
			i.State = Running
		}
	})
	c.Clock.Go(func() {
		switch {
		case c.Clock.Sleep(powered, max(running, c.bootTime(userDataTime))) != nil:
		case c.Machine != nil:
			c.Machine(powered, i)
		default:
			i.Play(powered)
		}
	})
	if c.OnLaunch != nil {
		c.OnLaunch(i)
	}
	return running
}

// Uptime returns the time since the launch.
func (i *Instance) Uptime() time.Duration { return i.cloud.Clock.Now().Sub(i.Launched) }

// WriteConsole adds a line to the instance's console.
func (i *Instance) WriteConsole(line string) {
	i.console += strings.TrimSuffix(line, "\n") + "\r\n"
	i.console = i.console[max(0, len(i.console)-maxConsole):]
}

// ShutDownIn is the instance's own shutdown command. It replaces any earlier one.
func (i *Instance) ShutDownIn(d time.Duration) {
	i.shutdown.Stop()
	i.shutdown = i.cloud.Clock.After(d, func() {
		const why = "Client.InstanceInitiatedShutdown: Instance initiated shutdown"
		if i.TerminatesOnShutdown {
			i.terminate(why)
		} else if i.State == Running {
			i.State, i.stateReason = Stopped, why
			i.powerOff()
		}
	})
}

// Terminate ends the instance as a call of TerminateInstances would.
func (i *Instance) Terminate() { i.terminate("Client.UserInitiatedShutdown: User initiated shutdown") }

// Die ends the instance as a failure of its hardware would.
func (i *Instance) Die() { i.terminate("Server.InternalError: Internal error") }

func (i *Instance) terminate(why string) {
	if i.State == ShuttingDown || i.State == Terminated {
		return
	}
	i.State, i.stateReason = ShuttingDown, why
	i.powerOff()
	i.shutdown.Stop()
	i.cloud.Clock.After(i.cloud.vary(terminateTime), func() {
		i.State, i.terminatedAt = Terminated, i.cloud.Clock.Now()
		i.terminated.Set()
	})
}

func (i *Instance) uses(id string) bool {
	return i.State != Terminated && (i.Subnet.ID == id || slices.Contains(i.Groups, id))
}

var instanceID = regexp.MustCompile(`^i-(?i:[0-9a-f]{1,8}|[0-9a-f]{17})$`)

func (c *Cloud) findInstance(id string) (*Instance, error) {
	if !instanceID.MatchString(id) {
		return nil, refuse("InvalidInstanceID.Malformed", "Invalid id: %q", id)
	}
	i := c.instances[id]
	if i == nil || i.State == Terminated && c.Clock.Now().Sub(i.terminatedAt) > visibleFor {
		return nil, refuse("InvalidInstanceID.NotFound", "The instance ID '%s' does not exist", id)
	}
	return i, nil
}

func (c *Cloud) describeInstances(_ *Call, in *ec2.DescribeInstancesInput) (*ec2.DescribeInstancesOutput, error) {
	if len(in.InstanceIds) == 0 {
		return c.describeTagged(in)
	}
	out := &ec2.DescribeInstancesOutput{}
	for _, id := range in.InstanceIds {
		i, err := c.findInstance(id)
		if err != nil {
			return nil, err
		}
		out.Reservations = append(out.Reservations, types.Reservation{Instances: []types.Instance{i.describe()}})
	}
	return out, nil
}

// describeTagged gives one instance a page, after an empty one, since EC2 promises no fuller pages. It lists terminated ones too.
func (c *Cloud) describeTagged(in *ec2.DescribeInstancesInput) (*ec2.DescribeInstancesOutput, error) {
	matching := slices.Sorted(maps.Keys(c.instances))
	for _, filter := range in.Filters {
		key, isTag := strings.CutPrefix(*filter.Name, "tag:")
		if !isTag || len(filter.Values) != 1 {
			return nil, unsupported("DescribeInstances with the filter " + *filter.Name)
		}
		matching = slices.DeleteFunc(matching, func(id string) bool {
			value, has := c.instances[id].Tags[key]
			return !has || !matchesFilter(filter.Values[0], value)
		})
	}
	page, _ := strconv.Atoi(aws.ToString(in.NextToken))
	out := &ec2.DescribeInstancesOutput{}
	if page > 0 && page <= len(matching) {
		out.Reservations = []types.Reservation{{Instances: []types.Instance{c.instances[matching[page-1]].describe()}}}
	}
	if page < len(matching) {
		out.NextToken = new(strconv.Itoa(page + 1))
	}
	return out, nil
}

// matchesFilter reads * and ? as wildcards, unless a backslash comes first.
func matchesFilter(pattern, value string) bool {
	plain := strings.NewReplacer("/", "\x00", "[", "\x01").Replace // which mean something to path.Match
	matches, _ := path.Match(plain(pattern), plain(value))
	return matches
}

func (i *Instance) describe() types.Instance {
	described := types.Instance{
		InstanceId: new(i.ID), InstanceType: types.InstanceType(i.Type), ImageId: new(i.Image.ID), LaunchTime: new(i.Launched),
		State: &types.InstanceState{Name: i.State}, Placement: &types.Placement{AvailabilityZone: new(i.Subnet.Zone)},
	}
	for _, key := range slices.Sorted(maps.Keys(i.Tags)) {
		described.Tags = append(described.Tags, types.Tag{Key: &key, Value: new(i.Tags[key])})
	}
	if server := i.cloud.servers[i.ID]; server != nil && server.windows {
		described.Platform = "windows"
	}
	if i.Profile != "" && i.State != ShuttingDown && i.State != Terminated {
		described.IamInstanceProfile = &types.IamInstanceProfile{Arn: new(i.cloud.ARN("iam", "instance-profile/"+i.Profile))}
	}
	if code, _, ok := strings.Cut(i.stateReason, ":"); ok {
		described.StateReason = &types.StateReason{Code: &code, Message: new(i.stateReason)}
	}
	if i.State != Terminated { // its network interface is gone
		described.SubnetId, described.VpcId = new(i.Subnet.ID), new(i.Subnet.VPC)
		if i.Public && i.State != Stopped {
			described.PublicIpAddress = new("203.0.113.10")
		}
	}
	return described
}

func (c *Cloud) getConsoleOutput(_ *Call, in *ec2.GetConsoleOutputInput) (*ec2.GetConsoleOutputOutput, error) {
	i, err := c.findInstance(*in.InstanceId)
	if err != nil {
		return nil, err
	}
	latest, out := aws.ToBool(in.Latest), &ec2.GetConsoleOutputOutput{InstanceId: in.InstanceId}
	if latest && xenType.MatchString(i.Type) {
		return nil, refuse("UnsupportedOperation", "The instance '%s' does not support retrieving the latest console output.", i.ID)
	}
	if latest || i.State == Stopped || i.State == Terminated {
		out.Output = optional(base64.StdEncoding.EncodeToString([]byte(i.console)))
	}
	return out, nil
}
