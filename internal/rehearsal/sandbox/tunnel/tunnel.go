// Package tunnel carries all that passes between the command line and a container over the container's stdin and
// stdout: files, the link, the console, the output, and the connections that come to its listeners.
package tunnel

import (
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"sync"

	"github.com/hashicorp/yamux"
)

// End is one end of a tunnel. Closing a stream ends only what this end writes to it.
type End struct {
	Files, Link, Console, Output net.Conn

	session *yamux.Session
}

// Open makes the command line's end.
func Open(stdio io.ReadWriteCloser) (*End, error) {
	session, _ := yamux.Client(readToEnd{stdio}, settings()) // the settings are valid
	return newEnd(session, session.Open)
}

// readToEnd hides a failed write, at which a session would drop the last words of a container that has exited.
type readToEnd struct{ io.ReadWriteCloser }

func (r readToEnd) Write(p []byte) (int, error) {
	_, _ = r.ReadWriteCloser.Write(p)
	return len(p), nil
}

// Accept makes the container's end.
func Accept(stdio io.ReadWriteCloser) (*End, error) {
	session, _ := yamux.Server(stdio, settings()) // the settings are valid
	return newEnd(session, session.Accept)
}

func newEnd(session *yamux.Session, next func() (net.Conn, error)) (end *End, err error) {
	end = &End{session: session}
	for _, stream := range []*net.Conn{&end.Files, &end.Link, &end.Console, &end.Output} {
		*stream, err = next()
		if err != nil {
			return nil, fmt.Errorf("open the tunnel: %w", err)
		}
	}
	return end, nil
}

// settings have no time limits: a pipe tells when its other end is gone, and a laptop may sleep.
func settings() *yamux.Config {
	config := yamux.DefaultConfig()
	config.EnableKeepAlive = false
	config.ConnectionWriteTimeout = math.MaxInt64
	config.StreamOpenTimeout, config.StreamCloseTimeout = 0, 0
	config.MaxStreamWindowSize = 1 << 20
	config.LogOutput = io.Discard
	return config
}

// AwaitClose returns once the other end has gone.
func (e *End) AwaitClose() { <-e.session.CloseChan() }

// Read reads from the link.
func (e *End) Read(p []byte) (int, error) { return e.Link.Read(p) }

// Write writes to the link.
func (e *End) Write(p []byte) (int, error) { return e.Link.Write(p) }

// A listener's stream starts with one of these. If there is a listener, the stream is then a session of its own.
const (
	noListener byte = iota
	hasListener
)

// SendListener takes a socket over, which may be nil. Its connections come out of the other end's ReceiveListener.
func (e *End) SendListener(socket *os.File) error {
	stream, err := e.session.Open()
	if err != nil {
		return err
	}
	if socket == nil {
		_, err = stream.Write([]byte{noListener})
		return err
	}
	listener, err := net.FileListener(socket)
	_ = socket.Close() // the listener has a copy
	if err != nil {
		return errors.Join(err, stream.Close())
	}
	_, err = stream.Write([]byte{hasListener})
	session, _ := yamux.Client(stream, settings()) // the settings are valid
	go serve(listener, session)
	return err
}

func serve(listener net.Listener, session *yamux.Session) {
	defer func() { _ = listener.Close() }()
	for {
		inside, err := listener.Accept()
		if err != nil {
			return
		}
		outside, err := session.Open()
		if err != nil {
			_ = inside.Close()
			return
		}
		go Join(inside, outside)
	}
}

// ReceiveListener gives what the other end's next SendListener has taken, which may be nil.
func (e *End) ReceiveListener() (net.Listener, error) {
	var first [1]byte
	stream, err := e.session.Accept()
	if err == nil {
		_, err = io.ReadFull(stream, first[:])
	}
	if err != nil {
		return nil, fmt.Errorf("the sandbox did not start: %w", err)
	}
	if first[0] == noListener {
		return nil, nil
	}
	return yamux.Server(stream, settings())
}

// Join copies between two connections until both directions have ended, and closes them.
func Join(a, b net.Conn) {
	var copies sync.WaitGroup
	copies.Go(func() { pass(a, b) })
	copies.Go(func() { pass(b, a) })
	copies.Wait()
	_, _ = a.Close(), b.Close()
}

// pass copies one direction, and its end too, so that an answer can still come back.
func pass(from, to net.Conn) {
	_, _ = io.Copy(to, from) // either side may hang up
	switch to := to.(type) {
	case *net.TCPConn:
		_ = to.CloseWrite()
	case *yamux.Stream:
		_ = to.Close()
	}
}
