// Package sandbox runs an instance's user data on this computer, as cloud-init
// would, where it can do no harm. It needs Linux with user namespaces, but no root.
// A machine's first process is this same binary, and so is its agent.
//
// A Server is such a machine that stays up, and runs scripts as the SSM Agent would.
//
// A machine has its own writable /, in memory, laid over the host's programs and
// libraries, which it can't change. Of the host's home folders it sees only what Python and
// the AWS CLI need, and none of its environment, processes or network.
// shutdown, reboot, sudo, su, runuser, useradd, dnf, yum and aws are stand-ins.
//
// It differs from an instance in that its programs are the host's,
// every user has root's id, and no services run. It limits neither
// memory nor processes.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/example/commandrunner/internal/job"
)

// Origin is how a URL must start for a machine's requests to reach Machine.AWS. Where
// machines share the host's network, each gets a free port, which replaces this one in its scripts.
const Origin = "http://" + signalAddress

const signalAddress = "127.0.0.1:61443"

// ErrUnavailable says that machines can't run here. The error that wraps it says what to do.
var ErrUnavailable = errors.New("commands can't be rehearsed here")

// Options are what the machines of one rehearsal have in common.
type Options struct {
	// Agent, if set, is the digest under which the machine has this program as its agent, so that its stub downloads
	// none. That agent calls AWS at Origin with AgentKey, and tells Events what it does.
	Agent, AgentKey string
	// Network shares the host's network. The aws stand-in then passes the
	// command's own calls on to a real CLI, if Path or the host's PATH has one.
	Network bool
	// Ports are those of the host's loopback that the machine reaches at its own. With any, aws is passed on too.
	Ports []int
	// HasRole gives the machine dummy credentials, unless Env has some.
	HasRole bool
	// StubState, if set, is the folder that COMMANDRUNNER_STUB_STATE names.
	StubState StubState
	// Env holds NAME=VALUE for the agent and the command.
	Env []string
	// ReadOnly lists more host folders or files to show, each at its own
	// absolute path. If the host's user is root, what is private inside a public one can't be read.
	ReadOnly []string
	// Path lists folders to search before the usual ones.
	Path []string
	// Stubs maps a program's name to a file of the host's. The command finds it
	// first on its PATH.
	Stubs map[string]string
	// Mounts are shown read-only, with all that the host's user may read in them.
	// With NoSandbox, one is an error unless its Source is at its Target already.
	Mounts []Mount
	// Trace runs commands that are shell scripts under set -x.
	Trace bool
	// RealAWS leaves out the aws stand-in, for a real CLI in ReadOnly and Path.
	RealAWS bool
	// DiskSize limits the machine's /, in bytes. Zero means half of the host's memory.
	DiskSize int64
	// NoSandbox runs user data straight on the host, for a throw-away container.
	// The stand-ins remain. Machines run one at a time: Run waits for its turn.
	NoSandbox bool
}

// Mount shows a folder or a file of the host's at Target, an absolute path in the machine.
type Mount struct{ Source, Target string }

// Events are told what a machine does, as it happens. Each may be nil. They
// are called one at a time, from other goroutines, and never after Run returns.
type Events struct {
	// CommandStarted is called once, before the command's first attempt.
	CommandStarted func()
	// Output gets what the command prints, with secrets masked.
	Output func(text string)
	// Console gets what the instance's console would show, a line at a time.
	Console func(text string)
	// Shutdown gets each request to power off after a delay, which replaces any
	// earlier one. Keeping the timer is up to the caller, except that a delay of
	// zero ends the machine at once.
	Shutdown func(after time.Duration)
	// Note gets what the user should be told, such as that no package was
	// installed. One machine gives the same text once.
	Note func(text string)
}

// Machine is one instance.
type Machine struct {
	Options
	Events
	// UserData is the script to run, not in base64.
	UserData string
	// AWS serves the machine's requests to Origin. If nil, nothing listens there.
	AWS http.Handler
	// Uptime is how long the machine has been up when its user data starts. With
	// job.StartDeadline, the agent gives up at the first refused signal.
	Uptime time.Duration
}

// Run boots the machine, and returns once its user data has ended, it has
// powered off, or ctx has ended. By then every process of it is gone, as they
// are if this process is killed. How the user data exits is no error: the error
// is ctx's, or says why the machine could not run.
func Run(ctx context.Context, machine Machine) error {
	if !initialized.Load() {
		return errNoInit
	}
	return run(ctx, machine)
}

// Check reports whether machines can run here with these options, by starting the agent in one.
func Check(ctx context.Context, options Options) error {
	var console strings.Builder
	options.Agent = "check"
	err := Run(ctx, Machine{
		Options: options, UserData: "#!/bin/bash\n" + job.AgentFile(options.Agent) + " agent check && echo works\n",
		Events: Events{Console: func(text string) { console.WriteString(text) }},
	})
	if err == nil && !strings.HasSuffix(console.String(), "works\n") {
		return fmt.Errorf("%w: this program doesn't start in the sandbox. It said: %s", ErrUnavailable, strings.TrimSpace(console.String()))
	}
	return err
}

// Init must be the first call in main, and in TestMain, of a binary that calls
// Run. In a machine's first process, and in its agent, it never returns; elsewhere it does nothing.
func Init() {
	superviseIfAsked()
	actAsAgentIfAsked()
	initialized.Store(true)
}

var initialized atomic.Bool

// Without Init, a machine's first process would run the whole program again.
var errNoInit = errors.New("sandbox.Init was not called")
