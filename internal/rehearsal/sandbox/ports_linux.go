package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"sync"
)

// The supervisor listens on each allowed port of the machine's loopback, and hands the listener over.
// Run, which is in the host's network, joins each connection to the same port there.

// forwardedPorts has none where the machine shares the host's network.
func (o order) forwardedPorts() []int {
	if !o.ownNetwork() {
		return nil
	}
	return o.Ports
}

func listenOnLoopback(port int) (*os.File, error) {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return nil, fmt.Errorf("allow port %d: %w", port, err)
	}
	defer func() { _ = listener.Close() }()
	return listener.File()
}

// forward serves a machine's listener until ctx ends.
func forward(ctx context.Context, listener net.Listener, port int) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		inside, err := listener.Accept()
		if err != nil {
			return
		}
		go join(ctx, inside, strconv.Itoa(port))
	}
}

func join(ctx context.Context, inside net.Conn, port string) {
	defer func() { _ = inside.Close() }()
	var dialer net.Dialer
	outside, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort("127.0.0.1", port))
	if err != nil {
		outside, err = dialer.DialContext(ctx, "tcp", net.JoinHostPort("::1", port))
	}
	if err != nil {
		return
	}
	defer func() { _ = outside.Close() }()
	defer context.AfterFunc(ctx, func() { _ = outside.Close() })()
	var copies sync.WaitGroup
	copies.Go(func() { pass(inside, outside) })
	copies.Go(func() { pass(outside, inside) })
	copies.Wait()
}

// pass copies one direction, and its end too, so that an answer can still come back.
func pass(from, to net.Conn) {
	_, _ = io.Copy(to, from) // either side may hang up
	if conn, ok := to.(*net.TCPConn); ok {
		_ = conn.CloseWrite()
	}
}
