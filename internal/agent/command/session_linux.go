package command

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// PollInterval spaces out the looks at something that gives no event.
const PollInterval = 10 * time.Millisecond

// Session is an attempt's processes. Job control and timeout(1) make new process groups, but stay in the
// session, so only a process that calls setsid, or that systemd starts, outlives the attempt. Zero is none.
type Session int

// Process is one that is alive. A zombie is none: nothing may ever reap one that a daemon left.
type Process struct {
	ID, Parent, Group int
	Name              string
	Arguments         []string
}

// Processes lists those for which keep is true. It gets a process's id, and that of its session.
func Processes(keep func(id, session int) bool) (found []Process) {
	entries, _ := os.ReadDir("/proc") // without it there is nothing to find
	for _, entry := range entries {
		id, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if session, err := unix.Getsid(id); err != nil || !keep(id, session) {
			continue
		}
		if process, alive := readProcess(id); alive {
			found = append(found, process)
		}
	}
	return found
}

func readProcess(id int) (p Process, alive bool) {
	const state, parent, group, threads = 0, 1, 2, 17 // of the fields after the name
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", id))
	if err != nil {
		return p, false
	}
	_, rest, _ := strings.Cut(string(stat), "(")
	end := strings.LastIndexByte(rest, ')')
	fields := strings.Fields(rest[end+1:])
	if len(fields) <= threads || fields[state] == "Z" && fields[threads] == "1" {
		return p, false
	}
	arguments, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", id)) // it may have ended just now
	p = Process{ID: id, Name: rest[:end], Arguments: strings.Split(strings.TrimSuffix(string(arguments), "\x00"), "\x00")}
	p.Parent, _ = strconv.Atoi(fields[parent])
	p.Group, _ = strconv.Atoi(fields[group])
	return p, true
}

func (s Session) processes() []Process {
	return Processes(func(_, session int) bool { return s != 0 && session == int(s) })
}

// Jobs lists the processes that have no child, which are those that do the work.
func (s Session) Jobs() []Process {
	all := s.processes()
	return slices.DeleteFunc(slices.Clone(all), func(p Process) bool {
		return slices.ContainsFunc(all, func(other Process) bool { return other.Parent == p.ID })
	})
}

// Signal sends a signal to each process group, and reports whether there was one. A group's signal can't miss a fork.
func (s Session) Signal(signal unix.Signal) bool {
	groups := map[int]bool{}
	for _, p := range s.processes() {
		groups[p.Group] = true
	}
	for group := range groups {
		_ = unix.Kill(-group, signal) // it may have ended just now
	}
	return len(groups) > 0
}

// WaitUntilEmpty waits that long at most, and reports whether no process is left.
func (s Session) WaitUntilEmpty(limit time.Duration) bool {
	return WaitUntil(limit, func() bool { return len(s.processes()) == 0 })
}

// WaitUntil waits that long at most, and reports whether the condition came true.
func WaitUntil(limit time.Duration, condition func() bool) bool {
	for end := time.Now().Add(limit); !condition(); time.Sleep(PollInterval) {
		if time.Now().After(end) {
			return false
		}
	}
	return true
}

// waitForLeader returns the exit code of the attempt's first process, and doesn't reap it.
// As a zombie it keeps its id from reuse, so a later signal to its session can't hit one of a server's own.
func (s Session) waitForLeader() int {
	const exited = 1 // CLD_EXITED
	// This is siginfo_t as waitid fills it on 64-bit Linux. The library's type hides the status.
	var info struct {
		_, _, code, _, _, _, status int32
		_                           [100]byte
	}
	for unix.Waitid(unix.P_PID, int(s), (*unix.Siginfo)(unsafe.Pointer(&info)), unix.WEXITED|unix.WNOWAIT, nil) == unix.EINTR { //nolint:errorlint // an errno
	}
	if info.code == exited {
		return int(info.status)
	}
	return 128 + int(info.status)
}
