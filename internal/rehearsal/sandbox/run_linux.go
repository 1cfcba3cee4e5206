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
	"os/exec"
	"sync"
	"time"

	"golang.org/x/sys/unix"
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
	process, err := startSupervisor(m.Options)
	if err != nil {
		return err
	}
	defer process.close()
	defer context.AfterFunc(ctx, process.hangUp)()

	err = process.follow(m, o)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// process is a running supervisor, seen from outside.
type process struct {
	command *exec.Cmd
	link    *net.UnixConn
	orders  *gob.Encoder
	console *os.File
	output  *os.File
}

func startSupervisor(o Options) (*process, error) {
	p := &process{}
	ends, err := p.connect()
	defer closeAll(ends...)
	if err == nil {
		err = p.start(o, ends[0], ends[1], ends[2])
	}
	if err != nil {
		p.close()
		return nil, err
	}
	return p, nil
}

// connect makes the link, the console and the output, and returns their far ends.
func (p *process) connect() ([]*os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("connect to the sandbox: %w", err)
	}
	ends := []*os.File{os.NewFile(uintptr(pair[1]), "link"), nil, nil}
	var linkErr, consoleErr, outputErr error
	p.link, linkErr = unixConn(pair[0])
	p.console, ends[1], consoleErr = os.Pipe()
	p.output, ends[2], outputErr = os.Pipe()
	return ends, errors.Join(linkErr, consoleErr, outputErr)
}

func (p *process) start(o Options, link, console, output *os.File) (err error) {
	for _, attributes := range isolations(o) {
		p.command = &exec.Cmd{
			Path: "/proc/self/exe", Args: []string{supervisorName}, Env: []string{"GOMAXPROCS=1"}, Dir: "/",
			Stdout: console, Stderr: console, ExtraFiles: []*os.File{output, link}, SysProcAttr: attributes,
		}
		if err = p.command.Start(); err == nil {
			return nil
		}
	}
	return unavailable(o, "start a machine: "+err.Error())
}

// follow gives the supervisor its order, and relays events until it has exited.
func (p *process) follow(m Machine, o order) error {
	events := &relay{Events: m.Events}
	var readers sync.WaitGroup
	readers.Go(func() { events.console(p.console) })
	readers.Go(func() { events.output(p.output) })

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
	p.hangUp()
	_ = p.command.Wait() // the notices say how it went
	if m.NoSandbox {
		// Only a pid namespace makes sure that nothing holds the pipes any more.
		_ = p.console.SetReadDeadline(time.Now().Add(time.Second))
		_ = p.output.SetReadDeadline(time.Now().Add(time.Second))
	}
	readers.Wait()
	return err
}

// boot sends the order, and serves the machine's requests on the listeners that come back.
func (p *process) boot(o order, origin http.Handler) (stop func(), err error) {
	p.orders = gob.NewEncoder(p.link)
	if err := p.orders.Encode(o); err != nil {
		return nil, fmt.Errorf("send the sandbox its order: %w", err)
	}
	listener, err := receiveListener(p.link)
	if err != nil {
		return nil, err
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
		allowed, err := receiveListener(p.link)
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
	decoder := gob.NewDecoder(p.link)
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

// hangUp ends the machine, as the death of this process would.
func (p *process) hangUp() { _ = p.link.CloseWrite() }

func (p *process) close() {
	if p.link != nil {
		_ = p.link.Close()
	}
	closeAll(p.console, p.output)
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
