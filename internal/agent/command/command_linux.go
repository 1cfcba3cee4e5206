package command

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/example/commandrunner/internal/job"
)

const (
	// termGrace is the time between TERM and KILL.
	termGrace = 5 * time.Second
	// jobGrace is what background jobs get at the end, again and again while the output file grows.
	// It also covers a last line such as `setsid server &`, which ends before that job has called setsid.
	jobGrace     = 2 * time.Second
	maxJobGraces = 15
)

// Command is a job's script, ready to run.
type Command struct {
	job.Job
	Interpreter []string
	Environment Environment
	Folder      string
	// Printed gets its stdout and stderr.
	Printed io.Writer
	// BeforeAttempt is called once an attempt's files are written. If it fails, the attempt doesn't start.
	BeforeAttempt func() error
	// OnAttempt gets each attempt's session as soon as there is one.
	OnAttempt func(Session)
	// User is nil for the agent's own.
	User *User
	// MakesOutput gives each attempt an empty output file for its user alone. One that it made itself would be
	// for anyone to read, and only root could make it. If it is left unwritten, it is as if there had been none.
	MakesOutput bool

	// inImage says that no program can be counted on but the interpreter.
	inImage bool
}

// Ending is how a command's last attempt ended.
type Ending struct {
	Attempts, ExitCode  int
	TimedOut, Succeeded bool
	// Line is where a failure stopped the script, or 0.
	Line int
	// Killed are the background jobs of any attempt that were killed unfinished.
	Killed []Process
}

// New returns the job's command, to be run on the instance itself, in /.
func New(j job.Job, environment Environment) *Command {
	c := newCommand(j, environment)
	c.stopBashAtFailure()
	return c
}

func newCommand(j job.Job, environment Environment) *Command {
	j.Command = runnable(j.Command)
	return &Command{Job: j, Interpreter: interpreter(j.Command), Environment: environment, Folder: "/"}
}

func (c *Command) stopsAtFailure() bool { return !c.Lenient && stopsAtFailure(c.Command) }

func (c *Command) stopBashAtFailure() {
	if !c.stopsAtFailure() {
		return
	}
	c.Interpreter = append(c.Interpreter, "-E", "-e", "-o", "pipefail")
	if own := c.Environment["BASH_ENV"]; own != "" {
		c.Environment["COMMANDRUNNER_BASH_ENV"] = own
	}
	c.Environment["BASH_ENV"] = PreludeFile
}

// Run makes attempts until one succeeds, or the retries or the time run out. It leaves none of their sessions' processes.
func (c *Command) Run() (Ending, error) {
	reading, writing, err := os.Pipe()
	if err == nil {
		err = c.User.givePipe(writing)
	}
	if err != nil {
		return Ending{}, err
	}
	r := &run{Command: c, pipe: writing, copied: make(chan struct{}), deadline: time.Now().Add(c.Timeout)}
	go func() {
		defer close(r.copied)
		_, _ = io.Copy(c.Printed, reading) // it ends when nothing holds the pipe
	}()
	err = r.makeAttempts()
	r.endJobs()
	if c.MakesOutput {
		dropUnwrittenOutput()
	}
	return r.Ending, err
}

type run struct {
	*Command
	Ending
	pipe     *os.File
	copied   chan struct{}
	deadline time.Time
	session  Session // of the last attempt
}

func (r *run) makeAttempts() error {
	for pause := time.Second; ; pause *= 2 {
		if err := r.attempt(); err != nil {
			return err
		}
		// No retry is made whose pause would use up the time: a failure says more than a timeout.
		if r.Succeeded || r.Attempts > r.Retries || time.Until(r.deadline) <= pause {
			return nil
		}
		time.Sleep(pause)
		r.killJobs()
	}
}

func (r *run) attempt() error {
	if err := r.prepare(); err != nil {
		return err
	}
	words := append(slices.Clone(r.Interpreter), job.ScriptFile)
	if !r.inImage { // env turns a missing interpreter into a message and exit code 127
		words = slices.Insert(words, 0, "/usr/bin/env")
	}
	process := exec.Command(words[0], words[1:]...)
	process.Dir, process.Env, process.Stdout, process.Stderr = r.Folder, r.Environment.entries(), r.pipe, r.pipe
	process.SysProcAttr = r.User.attributes()
	if err := process.Start(); err != nil {
		return err
	}
	r.session = Session(process.Process.Pid)
	r.OnAttempt(r.session)
	r.Attempts++
	exited := make(chan int, 1)
	go func() { exited <- r.session.waitForLeader() }()
	select {
	case r.ExitCode = <-exited:
		r.Succeeded, r.Line = r.Succeeds(r.ExitCode), failedLine()
	case <-time.After(time.Until(r.deadline)):
		r.TimedOut, r.Line = true, 0
		r.session.Signal(unix.SIGTERM)
		r.session.WaitUntilEmpty(termGrace)
		r.session.Signal(unix.SIGKILL)
		r.ExitCode = <-exited
	}
	return nil
}

// prepare writes the files anew, because an earlier attempt may have changed or removed them.
func (r *run) prepare() error {
	r.Remove(job.OutputFile, LineFile)
	var previous string
	if r.Previous != nil {
		previous = *r.Previous
	}
	err := cmp.Or(
		os.MkdirAll(job.Folder, 0o755), os.MkdirAll(r.Folder, 0o755),
		os.WriteFile(job.PreviousOutputFile, []byte(previous), 0o755),
		os.WriteFile(job.ScriptFile, []byte(r.Job.Command), 0o755),
		os.WriteFile(PreludeFile, []byte(prelude), 0o644),
	)
	if err == nil && r.inImage {
		err = r.User.makeFile(LineFile)
	}
	if err == nil && r.MakesOutput {
		err = r.User.makeFile(job.OutputFile)
		MarkUnwritten(job.OutputFile)
	}
	if err != nil {
		return err
	}
	return r.BeforeAttempt()
}

// endJobs gives what the command has left running a moment, and then kills it.
func (r *run) endJobs() {
	_ = r.pipe.Close()
	for range maxJobGraces {
		size, end := outputSize(), time.Now().Add(jobGrace)
		if r.waitForPipe(jobGrace) && r.session.WaitUntilEmpty(time.Until(end)) {
			return
		}
		if size == outputSize() {
			break
		}
	}
	r.killJobs()
	r.waitForPipe(time.Second)
}

func (r *run) waitForPipe(limit time.Duration) (free bool) {
	select {
	case <-r.copied:
		return true
	case <-time.After(limit):
		return false
	}
}

func (r *run) killJobs() {
	if !r.TimedOut {
		r.Killed = append(r.Killed, r.session.Jobs()...)
	}
	r.session.Signal(unix.SIGKILL)
}

// Remove is the function of that name, or does without rm in an image. Nothing can be mounted in there.
func (c *Command) Remove(paths ...string) {
	if !c.inImage {
		Remove(paths...)
		return
	}
	for _, path := range paths {
		_ = os.RemoveAll(path) // what stays fails the next step that needs its place
	}
}

// Remove takes files or folders away, if they are there. It spares what a command has left mounted in one.
func Remove(paths ...string) {
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !os.IsNotExist(err) {
			_ = exec.Command("rm", "-rf", "--one-file-system", path).Run() // what stays fails the next step that needs its place
		}
	}
}
