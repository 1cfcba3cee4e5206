package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxStream = 1 << 20
	// afterKill is how long a killed script's streams are still read, since a process of another group may hold them.
	afterKill = 100 * time.Millisecond
)

// ssmAgent is a server's supervisor in the part of the SSM Agent.
type ssmAgent struct {
	*supervisor
	scripts map[int]*shell
	// speaker is the script whose command started last. Commands take turns, so notes are about that one.
	speaker int
}

// A shell is one script's process.
type shell struct {
	id, pid        int
	stdout, stderr *os.File
	exited         chan int  // gets its code
	result         chan Exit // gets all of it, once its output has been sent
}

// runScripts obeys requests until the link is closed.
func (s *supervisor) runScripts() error {
	a := &ssmAgent{supervisor: s, scripts: map[int]*shell{}}
	s.onExit = a.exited
	defer s.endProcesses()
	err := errors.Join(s.rest(), s.tell(notice{Ready: true}))
	for err == nil {
		select {
		case <-hungUp:
			return nil
		case <-s.children:
			s.reap(0)
		case r := <-s.requests:
			err = a.obey(r)
		case line := <-s.controlLines:
			err = a.hear(line)
		}
	}
	return err
}

func (a *ssmAgent) obey(r request) error {
	switch sh := a.scripts[r.Script]; {
	case r.Reboot:
		a.powerDown()
	case !r.Kill:
		return a.launch(r)
	case sh != nil:
		_ = unix.Kill(-sh.pid, unix.SIGKILL) // the group may be gone
		_ = sh.stdout.SetReadDeadline(time.Now().Add(afterKill))
		_ = sh.stderr.SetReadDeadline(time.Now().Add(afterKill))
	}
	return nil
}

// hear acts on a line from the control pipe.
func (a *ssmAgent) hear(line string) error {
	action, detail, _ := strings.Cut(line, " ")
	number, err := strconv.Atoi(detail)
	switch sh := a.scripts[number]; {
	case action == "note" && detail != "" && a.speaker != 0 && !a.noted[detail]:
		a.noted[detail] = true
		return a.tell(notice{Script: a.speaker, Note: detail})
	case err != nil:
	case action == "started" && sh != nil:
		a.speaker = sh.id
		clear(a.noted)
		return a.tell(notice{Script: sh.id})
	case action == "exited" && sh != nil && len(sh.result) > 0:
		delete(a.scripts, sh.id)
		_ = os.Remove(a.script(sh.id)) // the command may have
		return errors.Join(a.rest(), a.tell(notice{Script: sh.id, Exit: new(<-sh.result)}))
	case slices.Contains([]PowerAction{PowerOff, Reboot, Cancel}, PowerAction(action)):
		if number == 0 && PowerAction(action) != Cancel {
			a.powerDown()
		}
		return a.tell(notice{Power: &PowerRequest{PowerAction(action), time.Duration(number) * time.Minute}})
	}
	return nil
}

func (a *ssmAgent) powerDown() {
	a.endProcesses()
	a.forgetMemory()
}

func (a *ssmAgent) exited(pid int, status unix.WaitStatus) {
	code := status.ExitStatus()
	if status.Signaled() {
		code = 128 + int(status.Signal())
	}
	for _, sh := range a.scripts {
		if sh.pid == pid {
			select {
			case sh.exited <- code:
			default:
			}
		}
	}
}

// restore brings the sandbox's own files up to date, and back if an earlier command has removed them.
func (a *ssmAgent) restore() error {
	if err := errors.Join(a.wake(), a.install(a.order)); err != nil {
		return err
	}
	if _, err := os.Stat(a.layout.control()); err != nil {
		return a.openControl()
	}
	return nil
}

func (a *ssmAgent) launch(r request) error {
	if err := a.restore(); err != nil {
		return err
	}
	if err := writeFile(a.script(r.Script), a.withOrigin(r.Text), 0o700); err != nil {
		return err
	}
	var reading, writing [3]*os.File // stdout, stderr, and the command's output
	for i := range reading {
		var err error
		if reading[i], writing[i], err = os.Pipe(); err != nil {
			return err
		}
	}
	defer closeAll(writing[0], writing[1])
	env := append(a.startEnvironment(), fmt.Sprint(scriptVariable, "=", r.Script), fmt.Sprint(timeVariable, "=", r.Now.UnixMilli()))
	pid, err := a.start([]string{"/bin/sh", "-c", a.script(r.Script)}, "/usr/bin", env, writing[0].Fd(), writing[1].Fd(), writing[2].Fd())
	if err != nil {
		return err
	}
	sh := &shell{id: r.Script, pid: pid, stdout: reading[0], stderr: reading[1], exited: make(chan int, 1), result: make(chan Exit, 1)}
	a.scripts[sh.id] = sh
	go a.attend(sh, reading[2], writing[2])
	return nil
}

// attend waits for a script's end, which it reports behind all that the script has said through either pipe.
func (a *ssmAgent) attend(sh *shell, output, outputEnd *os.File) {
	copied := make(chan struct{})
	go a.copyOutput(sh.id, output, copied)
	var exit Exit
	var readers sync.WaitGroup
	readers.Go(func() { exit.Stdout = readStream(sh.stdout) })
	readers.Go(func() { exit.Stderr = readStream(sh.stderr) })
	exit.Code = <-sh.exited
	readers.Wait()

	_, _ = outputEnd.Write([]byte{0}) // the agent never sends a NUL
	closeAll(outputEnd)
	<-copied
	sh.result <- exit
	_, _ = fmt.Fprintln(a.control.Load(), "exited", sh.id)
}

// copyOutput sends on what comes before a NUL. An agent that outlives its script can go on writing.
func (a *ssmAgent) copyOutput(id int, from *os.File, copied chan<- struct{}) {
	defer closeAll(from)
	buffer := make([]byte, 16<<10)
	for done := false; !done; {
		n, err := from.Read(buffer)
		text, _, found := bytes.Cut(buffer[:n], []byte{0})
		done = found || err != nil
		if len(text) > 0 {
			_ = a.tell(notice{Script: id, Output: string(text)}) // a broken link ends runScripts
		}
	}
	close(copied)
	_, _ = io.Copy(io.Discard, from)
}

func readStream(from *os.File) string {
	defer closeAll(from)
	head, _ := io.ReadAll(io.LimitReader(from, maxStream)) // a kill cuts it short
	_, _ = io.Copy(io.Discard, from)
	return string(head)
}

func (l layout) script(id int) string { return filepath.Join(l.home, "scripts", strconv.Itoa(id)) }
