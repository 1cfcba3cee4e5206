package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"golang.org/x/sys/unix"
)

// local is the connection to a supervisor that is a child of this process.
type local struct {
	socketLink
	command   *exec.Cmd
	console   *os.File
	output    *os.File
	noSandbox bool
}

func startLocal(o Options) (connection, error) {
	p := &local{noSandbox: o.NoSandbox}
	ends, err := p.connect()
	defer closeAll(ends...)
	if err == nil {
		err = p.start(o, ends[0], ends[1], ends[2])
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// connect makes the link, the console and the output, and returns their far ends.
func (p *local) connect() ([]*os.File, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("connect to the sandbox: %w", err)
	}
	ends := []*os.File{os.NewFile(uintptr(pair[1]), "link"), nil, nil}
	var linkErr, consoleErr, outputErr error
	p.socketLink, linkErr = newSocketLink(pair[0])
	p.console, ends[1], consoleErr = os.Pipe()
	p.output, ends[2], outputErr = os.Pipe()
	return ends, errors.Join(linkErr, consoleErr, outputErr)
}

func (p *local) start(o Options, link, console, output *os.File) (err error) {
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

func (p *local) Console() io.Reader { return p.console }

func (p *local) Output() io.Reader { return p.output }

func (p *local) HangUp() { _ = p.CloseWrite() }

func (p *local) Wait() error {
	_ = p.command.Wait() // the notices say how it went
	if p.noSandbox {
		// Only a pid namespace makes sure that nothing holds the pipes any more.
		_ = p.console.SetReadDeadline(time.Now().Add(time.Second))
		_ = p.output.SetReadDeadline(time.Now().Add(time.Second))
	}
	return nil
}

func (p *local) Close() {
	if p.UnixConn != nil {
		_ = p.UnixConn.Close()
	}
	closeAll(p.console, p.output)
}
