package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/example/commandrunner/internal/agent/account"
	"github.com/example/commandrunner/internal/agent/command"
	"github.com/example/commandrunner/internal/agent/logs"
	"github.com/example/commandrunner/internal/job"
)

const (
	// latestStart is the uptime after which no command starts. The wait condition gives up at about 300 s.
	latestStart    = 220 * time.Second
	reportPatience = 5 * time.Minute
)

// The size of a new instance's claim says how far its run has come, which needs no room on the disk.
const (
	claimed  = 1
	reported = 2
)

// newInstance is the host that cloud-init starts. It signals two wait conditions, and ends the instance.
type newInstance struct {
	Machine
	job.UserData
	script string // the user data's file
	// claim is locked for as long as this agent lives.
	claim *os.File
	run   *run
	// signalled says that the Started wait condition has had its signal, in this boot or an earlier one.
	signalled bool
}

var (
	errOtherAgent  = errors.New("another agent has the claim")
	errReported    = errors.New("the run has been reported")
	errUnreachable = errors.New("could not signal S3")
)

// boot runs the job once, reports, and has the instance end. Whatever becomes of the job, cloud-init sees no error.
func boot(script string, m Machine) error {
	text, err := os.ReadFile(script)
	if err != nil {
		return err
	}
	n := &newInstance{Machine: m, script: script}
	if n.UserData, err = job.ParseUserData(string(text)); err != nil {
		return err
	}
	report, err := n.runOnce()
	switch {
	case errors.Is(err, errOtherAgent): // cloud-init was restarted, and has run the hook
	case errors.Is(err, errReported):
		n.endAfter(n.AfterFailure)
	case errors.Is(err, errUnreachable):
		say(err.Error())
		n.endAfter(job.Linger)
	case err != nil:
		n.deliver(job.Report{Failure: job.FailureOf(err)})
	default:
		n.deliver(report)
	}
	return nil
}

// say writes a line to the console, which is gone if the command has killed whatever copied it.
func say(words string) { fmt.Println(job.ConsoleLine(words)) }

func (n *newInstance) runOnce() (job.Report, error) {
	if err := n.takeClaim(); err != nil {
		return job.Report{}, err
	}
	if err := n.installHook(); err != nil {
		return job.Report{}, err
	}
	n.Sync() // a crash would otherwise leave those files, and the user data, full of NULs
	j, failure := fetchJob(n.Links, job.StartDeadline-n.Uptime())
	if failure == nil { // a job that is still there shows the handler that its command never started
		failure = deleteJob(n.Links, job.StartDeadline-n.Uptime())
	}
	if failure != nil {
		return job.Report{}, failure
	}
	if err := n.send(n.StartedURL, job.Started(), job.StartDeadline-n.Uptime()); err != nil {
		return job.Report{}, err
	}
	n.signalled = true
	if n.Uptime() > latestStart {
		return job.Report{}, errors.New("the instance started too late")
	}
	announce := sync.OnceFunc(func() { fmt.Println(job.CommandStarts) })
	n.run = newRun(n.Machine, host{
		environment: n.BootEnvironment, logAnswer: logs.MaxWait, afterEnd: refuseReboot,
		beforeAttempt: func() error { announce(); return nil }, onAttempt: func(command.Session) {},
	}, j)
	return n.run.report(), nil
}

// takeClaim succeeds only the first time that this user data runs. The claim is named
// for the run, so that an instance made from an image of this one is not taken for a reboot.
func (n *newInstance) takeClaim() (err error) {
	if err := makeFolder(0o755); err != nil {
		return err
	}
	n.claim, err = os.OpenFile(job.Folder+"claim."+n.Token, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if unix.Flock(int(n.claim.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		return errOtherAgent
	}
	info, err := n.claim.Stat()
	switch {
	case err != nil:
		return err
	case info.Size() == reported:
		return errReported
	case info.Size() == claimed:
		n.signalled = true
		return job.Restart()
	}
	return n.claim.Truncate(claimed)
}

// makeFolder gives the agent's folder its mode, even if it came with the instance's image.
func makeFolder(mode os.FileMode) error {
	if err := os.MkdirAll(job.Folder, mode); err != nil {
		return err
	}
	if info, err := os.Stat(job.Folder); err == nil && info.Mode().Perm() == mode {
		return nil
	}
	return os.Chmod(job.Folder, mode)
}

// installHook has each later boot of this instance run the user data again, since a reboot forgets the shutdown.
// cloud-init's "instance" is a link to a folder that is named for the instance, so the hook is idle on another.
func (n *newInstance) installHook() error {
	own, err := filepath.EvalSymlinks(n.script)
	if err != nil {
		return err
	}
	cloud, _, _ := strings.Cut(n.script, "/instance")
	hook := fmt.Sprintf("#!/bin/sh\n[ ! %s -ef %s ] || exec %[1]s\n", n.script, own)
	return os.WriteFile(cloud+"/scripts/per-boot/commandrunner", []byte(hook), 0o755)
}

// refuseReboot fails a command that has asked for a reboot, which the report would otherwise outrun.
func refuseReboot() error {
	ctx, cancel := context.WithTimeout(context.Background(), account.CallLimit)
	defer cancel()
	jobs, _ := exec.CommandContext(ctx, "systemctl", "list-jobs").Output() // without systemd there are none
	if bytes.Contains(jobs, []byte("reboot.target")) {
		return job.Restart()
	}
	return nil
}

// send sends a signal, again and again for so long. CloudFormation ignores a UniqueId that it has seen.
func (n *newInstance) send(handle string, signal job.Signal, patience time.Duration) error {
	err := account.Insist(context.Background(), time.Now().Add(patience), func(error) bool { return false }, func() error {
		_, err := request(http.MethodPut, handle, signal.Body())
		return err
	})
	if err != nil {
		return fmt.Errorf("%w: %w", errUnreachable, err)
	}
	return nil
}

// deliver sends the report, and has the instance end.
func (n *newInstance) deliver(report job.Report) {
	linger := job.Linger
	if report.Failure != nil {
		linger = n.AfterFailure
		n.sayFailure(report.Failure)
	}
	if err := n.sendReport(report); err != nil {
		say(err.Error())
		linger = job.Linger
	} else if n.claim != nil {
		_ = n.claim.Truncate(reported) // the command may have left the disk read-only
	}
	n.endAfter(linger)
	if n.run != nil {
		n.run.finishLog()
	}
}

// sayFailure keeps the command's words off the console. A failed hand-over has none, and may not get through to S3.
func (n *newInstance) sayFailure(failure *job.Failure) {
	if failure.HandoverFailed() {
		fmt.Println(failure.Reason())
	} else {
		say(failure.Error())
	}
}

// sendReport also fails a Started wait condition that has had no signal, so that the stack ends at once.
func (n *newInstance) sendReport(report job.Report) error {
	for _, signal := range report.Signals() {
		if !n.signalled {
			if err := n.send(n.StartedURL, signal, job.StartDeadline-n.Uptime()); err != nil {
				return err
			}
		}
		if err := n.send(n.ResultURL, signal, reportPatience); err != nil {
			return err
		}
	}
	return nil
}

// endAfter has the instance end after that long. With /run full, shutdown fails, and drops the earlier timer too.
func (n *newInstance) endAfter(delay time.Duration) {
	if n.Power("shutdown", "-h", fmt.Sprintf("+%d", job.Minutes(delay))) != nil {
		time.Sleep(delay)
		_ = n.Power("poweroff", "-f") // there is nothing left to try
	}
}
