package sandbox

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"time"
)

// hostTurn keeps machines without a sandbox from sharing the host's files.
var hostTurn = make(chan struct{}, 1)

func run(ctx context.Context, m Machine) error {
	o, err := newOrder(m)
	if err != nil {
		return err
	}
	if m.NoSandbox {
		select {
		case hostTurn <- struct{}{}:
			defer func() { <-hostTurn }()
		case <-ctx.Done():
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	process, err := startSupervisor(ctx, o)
	if err != nil {
		return err
	}
	defer process.Close()
	defer context.AfterFunc(ctx, process.HangUp)()

	err = process.follow(m, o)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// A connection leads to a running supervisor. Read and Write are the link's.
type connection interface {
	io.ReadWriter
	// ReceiveListener gives the supervisor's next listener, or nil if it has none.
	ReceiveListener() (net.Listener, error)
	Console() io.Reader
	Output() io.Reader
	// HangUp ends the machine, as the death of this process would.
	HangUp()
	// Wait returns once the machine is gone, after which the console and the output end.
	// Its error says what the notices can't.
	Wait() error
	Close()
}

// process is a running supervisor, seen from outside.
type process struct {
	connection
	orders *gob.Encoder
}

// startSupervisor minds ctx only until it returns.
func startSupervisor(ctx context.Context, o order) (p *process, err error) {
	p = &process{}
	if o.Container != nil {
		p.connection, err = startContainer(ctx, o)
	} else {
		p.connection, err = startLocal(o.Options)
	}
	return p, err
}

// end hangs up and waits. To a failure it adds what became of the supervisor.
func (p *process) end(failure error) error {
	p.HangUp()
	cause := p.Wait()
	if failure != nil && cause != nil {
		return fmt.Errorf("%w: %w", failure, cause)
	}
	return failure
}

// follow gives the supervisor its order, and relays events until it has exited.
func (p *process) follow(m Machine, o order) error {
	events := &relay{Events: m.Events}
	var readers sync.WaitGroup
	readers.Go(func() { events.console(p.Console()) })
	readers.Go(func() { events.output(p.Output()) })

	stopServing, err := p.boot(o, m.AWS)
	if err == nil {
		defer stopServing()
		err = p.notices(m.Options, func(n notice) {
			if n.Note != "" {
				events.tell(false, events.Note, n.Note)
			} else {
				events.shutdown(n.Shutdown)
			}
		})
	}
	err = p.end(err)
	readers.Wait()
	return err
}

// boot sends the order, and serves the machine's requests on the listeners that come back.
func (p *process) boot(o order, origin http.Handler) (stop func(), err error) {
	p.orders = gob.NewEncoder(p)
	if err := p.orders.Encode(o); err != nil {
		return nil, fmt.Errorf("send the sandbox its order: %w", err)
	}
	listener, err := p.ReceiveListener()
	if err != nil {
		return nil, err
	}
	if machine, isContainer := p.connection.(inContainer); isContainer {
		origin = machine.siblings.before(origin)
	}
	ctx, stopForwarding := context.WithCancel(context.Background())
	server := &http.Server{Handler: origin, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	stop = func() {
		stopForwarding()
		_ = server.Close()
	}
	if listener != nil {
		go func() { _ = server.Serve(listener) }() // it ends with Close
	}
	for _, port := range o.forwardedPorts() {
		allowed, err := p.ReceiveListener()
		if err != nil {
			stop()
			return nil, err
		}
		if allowed != nil { // otherwise a notice says why
			go forward(ctx, allowed, port)
		}
	}
	return stop, nil
}

// notices hands on all but the last, which says how the machine ended.
func (p *process) notices(o Options, handle func(notice)) error {
	decoder := gob.NewDecoder(p)
	for {
		var n notice
		if err := decoder.Decode(&n); err != nil {
			return fmt.Errorf("the sandbox ended unexpectedly: %w", err)
		}
		switch {
		case n.Problem != "" && n.Unsupported:
			return unavailable(o, n.Problem)
		case n.Problem != "":
			return errors.New("set up the sandbox: " + n.Problem)
		case n.Ended:
			return nil
		default:
			handle(n)
		}
	}
}

func closeAll(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // nothing is buffered, and nil is harmless
	}
}

func unavailable(o Options, cause string) error {
	if o.NoSandbox {
		return fmt.Errorf("%w: %s. --no-sandbox needs root, in a throw-away container with a writable /", ErrUnavailable, cause)
	}
	return fmt.Errorf("%w: the sandbox needs user namespaces (%s). "+
		"On Ubuntu, allow them with: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0; "+
		"elsewhere, see that user.max_user_namespaces is not 0. "+
		"In a throw-away container use --no-sandbox, which runs the commands straight in it", ErrUnavailable, cause)
}
