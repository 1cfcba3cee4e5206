package sandbox

import (
	"fmt"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// supervisorName is the argv[0] by which the re-executed binary knows its part.
const supervisorName = "commandrunner-sandbox"

// The supervisor's descriptors. Its stdout is the console.
const (
	outputDescriptor = 3 // the agent echoes the command to it
	linkDescriptor   = 4
)

// socketLink is the link to a supervisor on this computer.
type socketLink struct{ *net.UnixConn }

// newSocketLink takes the descriptor over.
func newSocketLink(descriptor int) (socketLink, error) {
	file := os.NewFile(uintptr(descriptor), "link")
	defer closeAll(file)
	conn, err := net.FileConn(file)
	link, _ := conn.(*net.UnixConn)
	return socketLink{link}, err
}

// SendListener hands a socket over. It stays in the network namespace in which it was made.
func (link socketLink) SendListener(listener *os.File) error {
	var rights []byte
	if listener != nil {
		defer closeAll(listener)
		rights = unix.UnixRights(int(listener.Fd()))
	}
	_, _, err := link.WriteMsgUnix([]byte{0}, rights, nil)
	return err
}

// ReceiveListener gives nil if the supervisor has none.
func (link socketLink) ReceiveListener() (net.Listener, error) {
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
