package agent

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/example/commandrunner/internal/agent/command"
	"github.com/example/commandrunner/internal/job"
)

// The watcher ends the command's session once the agent is gone, however it went, and removes the run's files.
//
// Run Command cancels with a KILL to the agent's process group, so the watcher is a process in a session of its
// own. It shares the agent's locks, which keeps the claim and the turn held until the command is really dead.

const (
	processName = "commandrunner"
	watchMode   = "watch"
	// watcherPatience is how long the answer waits for the watcher. A process that is stuck in the kernel outlives even KILL.
	watcherPatience = 10 * time.Second
)

// watcher is one as its agent sees it.
type watcher struct {
	// sessions carries the id of each attempt's session. Its end says that the agent is done, or dead.
	sessions *os.File
	process  *exec.Cmd
}

func startWatcher(order job.Order, locks ...*os.File) (*watcher, error) {
	reading, writing, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = reading.Close() }()
	w := &watcher{writing, &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{processName, job.AgentArgument, watchMode, order.Resource, order.Token},
		Dir: "/", Stdin: reading, ExtraFiles: locks, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}}
	if err := w.process.Start(); err != nil {
		return nil, fmt.Errorf("start the watcher: %w", err)
	}
	return w, nil
}

// follow needs no error: without a watcher, the agent still ends the session itself.
func (w *watcher) follow(session command.Session) { _, _ = fmt.Fprintln(w.sessions, session) }

// finish has the watcher do its work now.
func (w *watcher) finish() {
	_ = w.sessions.Close()
	ended := make(chan error, 1)
	go func() { ended <- w.process.Wait() }()
	select {
	case err := <-ended:
		if err != nil { // the command has killed it
			removeScratch()
		}
	case <-time.After(watcherPatience):
	}
}

// takeName is for a process that was started as /proc/self/exe.
func takeName() { _ = os.WriteFile("/proc/self/comm", []byte(processName), 0) }

// watch is the watcher's process.
func watch() {
	signal.Ignore(unix.SIGTERM) // the agent gets it too, and so ends this
	takeName()
	var session int
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		session, _ = strconv.Atoi(lines.Text())
	}
	for command.Session(session).Signal(unix.SIGKILL) {
		time.Sleep(command.PollInterval)
	}
	removeScratch()
}

// liveWatcher is one as other orders see it. It shows that a run is going even if its command has removed the locks' files.
type liveWatcher struct {
	resource, token string
	parent          int
}

func liveWatchers() (found []liveWatcher) {
	start := []string{processName, job.AgentArgument, watchMode}
	for _, p := range command.Processes(func(id, session int) bool { return id == session }) {
		if len(p.Arguments) == len(start)+2 && slices.Equal(p.Arguments[:len(start)], start) && isLikeThisProcess(p.ID) {
			found = append(found, liveWatcher{p.Arguments[len(start)], p.Arguments[len(start)+1], p.Parent})
		}
	}
	return found
}

// isLikeThisProcess leaves out the processes of other users, and those that are seen to be in a container.
func isLikeThisProcess(id int) bool {
	var process unix.Stat_t
	theirs, theirsErr := os.Stat(fmt.Sprintf("/proc/%d/root", id))
	ours, oursErr := os.Stat("/")
	isElsewhere := theirsErr == nil && oursErr == nil && !os.SameFile(theirs, ours)
	return unix.Stat(fmt.Sprint("/proc/", id), &process) == nil && int(process.Uid) == os.Geteuid() && !isElsewhere
}

// killAgent spares the process that adopts a watcher once its agent is dead.
func (w liveWatcher) killAgent() {
	for _, p := range command.Processes(func(id, _ int) bool { return id == w.parent }) {
		if IsCalled(p.Arguments) {
			_ = unix.Kill(p.ID, unix.SIGKILL) // it may have ended just now
		}
	}
}
