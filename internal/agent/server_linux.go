package agent

import (
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/example/commandrunner/internal/agent/claim"
	"github.com/example/commandrunner/internal/agent/command"
	"github.com/example/commandrunner/internal/agent/container"
	"github.com/example/commandrunner/internal/job"
)

// serverLogAnswer is short because every job on a server tries to log, though the server may have no route for that.
const serverLogAnswer = time.Second

// server is the host that the SSM Agent starts on an existing instance. It obeys one order, and prints one answer.
type server struct {
	disk
	machine Machine
	order   job.Order
	run     *run
}

// obey answers the order, and then lets the log finish.
func obey(script string, m Machine) error {
	text, err := os.ReadFile(script)
	if err != nil {
		return err
	}
	s := &server{machine: m}
	if s.order, err = job.ParseOrder(string(text)); err != nil {
		return err
	}
	answer := claim.Obey(s, s.order)
	s.sweep()
	fmt.Print(answer.Line(s.order.Token))
	letScriptEnd()
	if s.run != nil {
		s.run.finishLog()
	}
	return nil
}

// letScriptEnd closes stdout and stderr. The SSM Agent waits for as long as anything holds them.
func letScriptEnd() {
	if nothing, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		_, _ = unix.Dup2(int(nothing.Fd()), 1), unix.Dup2(int(nothing.Fd()), 2)
	}
}

// Now implements claim.Server.
func (s *server) Now() time.Time { return s.machine.Now() }

// Fetch implements claim.Server.
func (*server) Fetch(order job.Order) (job.Job, *job.Failure) {
	return fetchJob(order.Links, order.Patience)
}

// DeleteJob implements claim.Server.
// DeleteJob may fail: the claim on the disk still keeps a copy from running, and the handler removes the job later.
func (*server) DeleteJob(order job.Order) { _ = deleteJob(order.Links, 2*time.Second) }

// Execute implements claim.Server.
func (s *server) Execute(j job.Job, claimToken func() error, keep func(job.Report)) error {
	w, err := startWatcher(s.order, s.owned.file, s.turn)
	if err != nil {
		return err
	}
	defer prune()
	defer w.finish()
	isClaimed := false
	beforeAttempt := func() error {
		if err := makeFolder(privateFolder); err != nil || isClaimed { // an earlier attempt may have removed it
			return err
		}
		if err := claimToken(); err != nil {
			return err
		}
		isClaimed = true
		if s.machine.OnStart != nil {
			s.machine.OnStart()
		}
		return nil
	}
	s.run = newRun(s.machine, host{
		environment: s.machine.ServerEnvironment, isShared: true, logAnswer: serverLogAnswer,
		beforeAttempt: beforeAttempt, onAttempt: w.follow, afterEnd: func() error { return nil },
	}, j)
	report := s.run.report()
	if failure := report.Failure; !isClaimed && failure.Kind == job.AgentBroken {
		return errors.New(failure.Tail) // the token stays free
	}
	keep(report)
	return nil
}

// removeScratch removes a run's container and files.
// The script is last, since it tells the next order that there is more.
func removeScratch() {
	container.RemoveLeft()
	command.Remove(job.SecretsFolder, job.OutputFile, job.PreviousOutputFile, job.SourceFolder, command.PreludeFile, command.LineFile, job.ScriptFile)
}

// sweep removes what a run that lost its machine has left, unless another run has the turn, and will.
func (s *server) sweep() {
	exists := func(path string) bool { _, err := os.Lstat(path); return err == nil }
	if !exists(job.ScriptFile) && !exists(job.SourceFolder) && !exists(container.TraceFile) {
		return
	}
	if release, err := s.TakeTurn(0); err == nil {
		defer release()
		removeScratch()
	}
}
