package sandbox

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Run and the supervisor talk over a socket, the link. Run sends an order. The
// supervisor answers with a byte, which carries any listener for Origin, with one more
// for each forwarded port, and then with notices. When Run's side closes, the machine ends.
// A Server goes on to send requests.

// supervisorName is the argv[0] by which the re-executed binary knows its part.
const supervisorName = "commandrunner-sandbox"

// The supervisor's descriptors. Its stdout is the console.
const (
	outputDescriptor = 3 // the agent echoes the command to it
	linkDescriptor   = 4
)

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

// newOrder checks a machine's options, and looks up on the host what the supervisor can't.
func newOrder(m Machine) (o order, err error) {
	o = order{Options: m.Options, UserData: m.UserData, Uptime: m.Uptime, Listen: m.AWS != nil, HostRoot: os.Geteuid() == 0}
	if o.Mounts, err = checkMounts(m.Options); err != nil {
		return o, err
	}
	if o.Stubs, err = checkStubs(m.Options); err != nil {
		return o, err
	}
	o.AWS = findAWS(m.Options)
	o.Python = findPython()
	o.Program, err = os.Executable()
	return o, err
}

func (o order) withOrigin(script string) string {
	return strings.ReplaceAll(script, Origin, cmp.Or(o.Origin, Origin))
}

func (o order) ownNetwork() bool { return !o.Network && !o.NoSandbox }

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

// unixConn takes the descriptor over.
func unixConn(descriptor int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(descriptor), "link")
	defer closeAll(file)
	conn, err := net.FileConn(file)
	link, _ := conn.(*net.UnixConn)
	return link, err
}

// sendListener hands a socket over. It stays in the network namespace in which it was made.
func sendListener(link *net.UnixConn, listener *os.File) error {
	var rights []byte
	if listener != nil {
		defer closeAll(listener)
		rights = unix.UnixRights(int(listener.Fd()))
	}
	_, _, err := link.WriteMsgUnix([]byte{0}, rights, nil)
	return err
}

// receiveListener gives nil if the supervisor has none.
func receiveListener(link *net.UnixConn) (net.Listener, error) {
	rights := make([]byte, unix.CmsgSpace(4))
	_, size, _, _, err := link.ReadMsgUnix(make([]byte, 1), rights)
	if err != nil {
		return nil, fmt.Errorf("the sandbox did not start: %w", err)
	}
	messages, err := unix.ParseSocketControlMessage(rights[:size])
	if err != nil || len(messages) == 0 {
		return nil, err
	}
	descriptors, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(descriptors[0]), "signals")
	defer closeAll(file)
	return net.FileListener(file)
}
