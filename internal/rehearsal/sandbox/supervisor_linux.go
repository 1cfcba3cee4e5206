package sandbox

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// hungUp is closed, in a supervisor, when Run has closed the link or died.
var hungUp = make(chan struct{})

// supervisor is a machine's first process: its init, its cloud-init and its power switch.
type supervisor struct {
	order
	site
	layout
	wiring
	requests     chan request
	notices      *gob.Encoder
	telling      sync.Mutex
	control      atomic.Pointer[os.File] // the FIFO that the stand-ins write to
	controlLines chan string
	// children gets SIGCHLD.
	children chan os.Signal
	// onExit, if set, hears of each child that is reaped.
	onExit func(pid int, status unix.WaitStatus)
	noted  map[string]bool
}

// wiring is the supervisor's end of a connection.
type wiring struct {
	link interface {
		io.ReadWriter
		// SendListener takes the listener over. It may be nil.
		SendListener(listener *os.File) error
	}
	console, output uintptr
}

// maxRequests is how many may wait while the supervisor is busy, without hiding that the link has closed.
const maxRequests = 256

func superviseIfAsked() {
	var connect func() error
	switch {
	case slices.Equal(os.Args, []string{supervisorName}):
		connect = superviseLocally
	case slices.Equal(os.Args, []string{containerProgram}):
		connect = superviseContainer
	case len(os.Args) == 3 && slices.Equal(os.Args[:2], []string{containerProgram, siblingArgument}):
		connect = func() error { return runSibling(os.Args[2]) }
	case len(os.Args) > 1 && os.Args[0] == clientName:
		connect = func() error { return runSiblingClient(os.Args[1], os.Args[2:]) }
	default:
		return
	}
	// The keyring belongs to a thread, and must be the one that starts the user data.
	runtime.LockOSThread()
	if err := connect(); err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func superviseLocally() error {
	link, err := newSocketLink(linkDescriptor)
	if err != nil {
		return err
	}
	return supervise(wiring{link: link, console: 1, output: outputDescriptor})
}

func supervise(w wiring) error {
	s := &supervisor{
		wiring: w, site: isolated{}, children: make(chan os.Signal, 1), noted: map[string]bool{},
		requests: make(chan request, maxRequests), controlLines: make(chan string),
	}
	orders := gob.NewDecoder(s.link)
	if err := orders.Decode(&s.order); err != nil {
		return err
	}
	s.notices = gob.NewEncoder(s.link)
	if s.NoSandbox {
		s.site = &bare{}
	}
	if s.Container != nil {
		s.site, s.order = contained{}, s.inContainer()
	}
	go s.readRequests(orders)
	// Signals that would end a Go program are caught, since init outlives them.
	signal.Notify(make(chan os.Signal, 1), unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT, unix.SIGPIPE)
	signal.Notify(s.children, unix.SIGCHLD)
	unix.Umask(0o022)
	if err := withholdDescriptors(); err != nil {
		return err
	}

	end := notice{Ended: true}
	if err := s.serve(); err != nil {
		end = notice{Problem: err.Error(), Unsupported: errors.As(err, &unsupported{})}
	}
	return s.tell(end)
}

func (s *supervisor) readRequests(from *gob.Decoder) {
	defer close(hungUp)
	for {
		var r request
		if from.Decode(&r) != nil {
			return
		}
		s.requests <- r
	}
}

func (s *supervisor) tell(n notice) error {
	s.telling.Lock()
	defer s.telling.Unlock()
	return s.notices.Encode(n)
}

// withholdDescriptors keeps from the machine whatever the caller's shell left open.
func withholdDescriptors() error {
	open, err := os.ReadDir("/proc/self/fd")
	for _, entry := range open {
		if descriptor, _ := strconv.Atoi(entry.Name()); descriptor > outputDescriptor {
			unix.CloseOnExec(descriptor)
		}
	}
	return err
}

func (s *supervisor) serve() error {
	defer s.clean()
	listener, err := s.setUp()
	err = errors.Join(err, s.link.SendListener(listener))
	for _, port := range s.forwardedPorts() {
		listener, refused := listenOnLoopback(port)
		err = errors.Join(err, refused, s.link.SendListener(listener))
	}
	if err != nil {
		return err
	}
	if s.Server {
		return s.runScripts()
	}
	for program := s.userData(); program != ""; program = s.reboot() {
		again, err := s.runUntilDown(program)
		s.endProcesses()
		if err != nil || !again {
			return err
		}
	}
	return nil
}

// setUp returns the listener for signals, if the order asks for one.
func (s *supervisor) setUp() (listener *os.File, err error) {
	if s.ownNetwork() && s.Container == nil {
		if err := raiseLoopback(); err != nil {
			return nil, unsupported{fmt.Errorf("raise the loopback interface: %w", err)}
		}
	}
	if s.Listen {
		if listener, err = s.listen(); err != nil {
			return nil, fmt.Errorf("listen for signals: %w", err)
		}
	}
	if s.layout, err = s.prepare(s.order); err != nil {
		return listener, err
	}
	return listener, s.openControl()
}

func (s *supervisor) openControl() error {
	if err := unix.Mkfifo(s.layout.control(), 0o600); err != nil {
		return err
	}
	control, err := os.OpenFile(s.layout.control(), os.O_RDWR, 0)
	if err == nil {
		s.control.Store(control)
		go readLines(control, s.controlLines)
	}
	return err
}

func (s *supervisor) listen() (*os.File, error) {
	address, err := net.ResolveTCPAddr("tcp4", signalAddress)
	if err != nil {
		return nil, err
	}
	if !s.ownNetwork() {
		address.Port = 0
	}
	listener, err := net.ListenTCP("tcp4", address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = listener.Close() }()
	s.Origin = "http://" + listener.Addr().String()
	return listener.File()
}

// runUntilDown runs a program of cloud-init's, and reports whether the machine reboots.
func (s *supervisor) runUntilDown(program string) (again bool, err error) {
	pid, err := s.start([]string{program}, "/", s.startEnvironment(), s.console, s.console, s.output)
	if err != nil {
		return false, err
	}
	const exited = "exited"
	for {
		select {
		case <-hungUp:
			return false, nil
		case <-s.children:
			if found, _ := s.reap(pid); found {
				// Through the FIFO, so that the program's last requests come first.
				go func() { _, _ = fmt.Fprintln(s.control.Load(), exited) }()
			}
		case request := <-s.controlLines:
			action, detail, _ := strings.Cut(request, " ")
			delay, err := time.ParseDuration(detail + "m")
			switch {
			case action == exited:
				return false, nil
			case action == "note" && detail != "" && !s.noted[detail]:
				s.noted[detail] = true
				if err := s.tell(notice{Note: detail}); err != nil {
					return false, err
				}
			case err != nil:
			case action == "reboot" && delay == 0:
				return true, nil
			case action == "poweroff":
				if err := s.tell(notice{Shutdown: delay}); err != nil || delay == 0 {
					return false, err
				}
			}
		}
	}
}

// startEnvironment is the machine's, and tells an agent that this program is that it is in a rehearsal.
func (s *supervisor) startEnvironment() []string {
	if s.Agent == "" {
		return environment(s.order, s.layout)
	}
	return append(environment(s.order, s.layout), settingsVariable+"="+s.settings())
}

func (s *supervisor) start(arguments []string, dir string, env []string, stdout, stderr, output uintptr) (pid int, err error) {
	pid, err = syscall.ForkExec(arguments[0], arguments, &syscall.ProcAttr{
		Dir: dir, Env: env, Files: []uintptr{0, stdout, stderr, output}, Sys: s.attributes(),
	})
	switch {
	case errors.Is(err, unix.EPERM) || errors.Is(err, unix.ENOSPC):
		return 0, unsupported{fmt.Errorf("confine the user data: %w", err)}
	case err != nil:
		return 0, fmt.Errorf("run the user data, which needs /bin/bash: %w", err)
	}
	return pid, nil
}

// reboot gives the program to run at the next boot, if any.
func (s *supervisor) reboot() string {
	hook := filepath.Join(s.perBoot(), "commandrunner")
	if _, err := os.Stat(hook); err != nil {
		return ""
	}
	return hook
}

func (s *supervisor) endProcesses() {
	for _, left := s.reap(0); left; _, left = s.reap(0) {
		s.killAll()
		select {
		case <-s.children:
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// reap collects the children that have exited. It reports whether pid was one, and whether any child is left.
func (s *supervisor) reap(pid int) (found, left bool) {
	for {
		var status unix.WaitStatus
		child, err := unix.Wait4(-1, &status, unix.WNOHANG, nil)
		if err != nil || child == 0 {
			return found, !errors.Is(err, unix.ECHILD)
		}
		found = found || child == pid
		if s.onExit != nil {
			s.onExit(child, status)
		}
	}
}

func readLines(from io.Reader, lines chan<- string) {
	for reader := bufio.NewReader(from); ; {
		line, err := reader.ReadString('\n')
		if err != nil {
			return
		}
		lines <- strings.TrimSpace(line)
	}
}
