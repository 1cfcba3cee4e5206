package cloud

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/example/commandrunner/internal/rehearsal/sim"
)

// ServerOptions describe an instance that exists apart from any child stack.
type ServerOptions struct {
	ID, Profile string
	Tags        map[string]string
	Windows     bool
	// New is an instance that has only just been launched, so that its SSM Agent has yet to register.
	New bool
}

// Server is such an instance, with its SSM Agent.
type Server struct {
	*Instance
	// AgentStopped keeps commands from arriving. Run Command still accepts them.
	AgentStopped bool
	// OnDown, if set, hears of each reboot and loss of power, before any script does.
	OnDown func()

	windows     bool
	registersAt time.Time
	// uptime ends with the next reboot or loss of power, and with it every script.
	uptime    context.Context
	endUptime context.CancelFunc
	slots     *turns
	disk      scriptedDisk
}

// AddServer adds an instance that is running.
func (c *Cloud) AddServer(options ServerOptions) *Server {
	const longAgo = -30 * 24 * time.Hour
	s := &Server{windows: options.Windows, slots: newTurns(c.Clock, agentSlots), disk: newScriptedDisk(c.Clock), Instance: &Instance{
		ID: options.ID, Type: "t3.medium", Profile: options.Profile, Tags: options.Tags, State: Running,
		Launched: c.Clock.Now().Add(longAgo), cloud: c, terminated: c.Clock.NewFlag(),
	}}
	if options.New {
		s.Launched, s.registersAt = c.Clock.Now(), c.Clock.Now().Add(c.vary(registerTime))
	}
	s.uptime, s.endUptime = c.Clock.WithCancel(context.Background())
	s.powerOff = s.goDown
	c.instances[s.ID], c.servers[s.ID] = s.Instance, s
	return s
}

// Server returns the instance that was added with that id, or nil.
func (c *Cloud) Server(id string) *Server { return c.servers[id] }

// Servers lists all that were added, even those that have been terminated.
func (c *Cloud) Servers() []*Server { return slices.Collect(maps.Values(c.servers)) }

// Reboot ends every script. The disk stays, and the SSM Agent comes back.
func (s *Server) Reboot() {
	c := s.cloud
	s.goDown()
	s.uptime, s.endUptime = c.Clock.WithCancel(context.Background())
	s.registersAt = c.Clock.Now().Add(c.vary(registerTime))
}

// Stop stops the instance, as a call of StopInstances would.
func (s *Server) Stop() {
	if s.State == Running {
		s.State = Stopped
		s.goDown()
	}
}

func (s *Server) goDown() {
	if s.OnDown != nil {
		s.OnDown()
	}
	s.endUptime()
}

// Start starts an instance that was stopped.
func (s *Server) Start() {
	s.State, s.Launched = Running, s.cloud.Clock.Now()
	s.Reboot()
}

// registered reports whether Run Command takes commands for the instance. One that reboots stays registered.
func (s *Server) registered() bool {
	return s != nil && s.State == Running && (s.cloud.Clock.Now().Sub(s.Launched) > 2*registerTime || s.awake())
}

func (s *Server) awake() bool { return !s.cloud.Clock.Now().Before(s.registersAt) }

func (s *Server) connected() bool {
	if s == nil || s.Gaps.block("ssm") || s.Gaps.block("ssmmessages") {
		return false
	}
	return s.State == Running && s.awake() && !s.AgentStopped && !s.cloud.Faults.AgentOffline
}

func (c *Cloud) getConnectionStatus(_ *Call, in *ssm.GetConnectionStatusInput) (*ssm.GetConnectionStatusOutput, error) {
	status := types.ConnectionStatusNotConnected // also of an id that nobody has
	if c.servers[*in.Target].connected() {
		status = types.ConnectionStatusConnected
	}
	return &ssm.GetConnectionStatusOutput{Target: in.Target, Status: types.ConnectionStatus(strings.ToLower(string(status)))}, nil
}

// turns lets so many tasks at a time go on.
type turns struct {
	clock *sim.Clock
	free  int
	freed *sim.Flag // set, and replaced, by each release
}

func newTurns(clock *sim.Clock, count int) *turns { return &turns{clock, count, clock.NewFlag()} }

// take waits for a turn, and reports whether it got one before ctx ended.
func (t *turns) take(ctx context.Context) bool {
	for t.free == 0 {
		if t.freed.Wait(ctx) != nil {
			return false
		}
	}
	t.free--
	return true
}

func (t *turns) release() {
	freed := t.freed
	t.free, t.freed = t.free+1, t.clock.NewFlag()
	freed.Set()
}
