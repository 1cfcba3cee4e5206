package sandbox

import (
	"context"
	"net/http"
	"time"
)

// Server is an existing instance: a machine that stays up, and keeps its disk and its
// daemons, from one script to the next. Any goroutine may use it.
type Server struct{ link *server }

// PowerRequest is what one of a server's own programs has asked for. It replaces any earlier one.
// Keeping the timer is up to the caller, except that with no delay every process has already ended.
type PowerRequest struct {
	Action PowerAction
	After  time.Duration
}

// PowerAction is spelt as the stand-in for shutdown reports it.
type PowerAction string

// The actions of a PowerRequest.
const (
	PowerOff PowerAction = "poweroff"
	Reboot   PowerAction = "reboot"
	Cancel   PowerAction = "cancel"
)

// Script is one delivery of a command of AWS-RunShellScript.
type Script struct {
	Text string
	// Now is the time by which the agent judges an order's deadline. Zero means the host's.
	Now time.Time
	// Of its Events, a script has CommandStarted, Output and Note.
	Events
}

// Exit is how a script ended. A signal gives 128 and its number. Of each stream, the first MiB is kept.
type Exit struct {
	Stdout, Stderr string
	Code           int
}

// StartServer boots a server with an empty disk. power must not wait. origin is like Machine.AWS. Close it when done.
func StartServer(options Options, power func(PowerRequest), origin http.Handler) (*Server, error) {
	if !initialized.Load() {
		return nil, errNoInit
	}
	link, err := startServer(options, power, origin)
	if err != nil {
		return nil, err
	}
	return &Server{link}, nil
}

// Run runs a script as the SSM Agent does: as root, beside any others, until it has exited and nothing holds its
// stdout or stderr. When ctx ends, its process group gets KILL, and Run still returns its Exit. An error says
// why it could not run. With NoSandbox, scripts and machines run one at a time: Run waits for its turn.
func (s *Server) Run(ctx context.Context, script Script) (Exit, error) {
	return s.link.run(ctx, script)
}

// Reboot ends every process at one stroke, and empties /run and /dev/shm. Any script that is run later finds it done.
func (s *Server) Reboot() { s.link.reboot() }

// Close ends the server, and drops its disk. Its processes are gone when Close returns.
func (s *Server) Close() { s.link.close() }
