package sandbox

import (
	"cmp"
	"os"
	"strings"
	"time"
)

// Run and the supervisor talk over the link: a socket, or a tunnel. Run sends an order.
// The supervisor answers with a byte, which carries any listener for Origin, with one more
// for each forwarded port, and then with notices. When Run's side closes, the machine ends.
// A Server goes on to send requests.

type order struct {
	Options
	UserData    string
	Uptime      time.Duration
	Listen      bool
	Server      bool
	Python, AWS hostTool
	// Program is this one, on the host. Origin is where the machine really listens.
	Program, Origin string
	// HostRoot says that the host's user is root, whose private files the machine can't read where they are.
	HostRoot bool
}

// hostTool is a program of the host's that a machine runs too, wherever it is installed.
type hostTool struct {
	// Program is its path, which is the same in the machine. It is empty if the host has none.
	Program string
	// Needs lists the folders and files that the machine must be shown for it.
	Needs []string
	// UserBase is where a Python program finds what pip install --user has installed.
	UserBase string
}

// newOrder checks a machine's options, and looks up on the host what the supervisor can't.
func newOrder(m Machine) (o order, err error) {
	o = order{Options: m.Options, UserData: m.UserData, Uptime: m.Uptime, Listen: m.AWS != nil}
	o.HostRoot = os.Geteuid() == 0
	if o.Mounts, err = checkMounts(m.Options); err != nil {
		return o, err
	}
	if o.Stubs, err = checkStubs(m.Options); err != nil {
		return o, err
	}
	if o.Container == nil {
		err = o.findPrograms()
	}
	return o, err
}

func (o order) withOrigin(script string) string {
	return strings.ReplaceAll(script, Origin, cmp.Or(o.Origin, Origin))
}

// ownNetwork reports whether the machine has a loopback of its own.
func (o order) ownNetwork() bool { return o.Container != nil || !o.Network && !o.NoSandbox }

// A request asks a server to run a script, to kill one, or to reboot.
type request struct {
	Script       int
	Text         string
	Now          time.Time
	Kill, Reboot bool
}

// A notice that says nothing else is a request to shut down or, if it names a Script, the start of its command.
type notice struct {
	Shutdown    time.Duration
	Note        string
	Ended       bool
	Problem     string
	Unsupported bool // the Problem lies with the host, not with the order

	// The rest is from a server alone.
	Ready  bool // it takes requests
	Power  *PowerRequest
	Script int
	Output string
	Exit   *Exit
}
