// Package agent is the program that runs a job on its instance. manual/agent.md describes it.
package agent

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/sys/unix"

	"github.com/example/commandrunner/internal/agent/account"
	"github.com/example/commandrunner/internal/agent/command"
	"github.com/example/commandrunner/internal/agent/container"
	"github.com/example/commandrunner/internal/job"
)

// Machine is all that the agent takes from the computer under it, and that a rehearsal has otherwise.
type Machine struct {
	// Uptime is the time since the kernel started. Now is the time by which an order's deadline is judged.
	Uptime func() time.Duration
	Now    func() time.Time
	// Sync writes all files to the disk. Power runs shutdown or poweroff.
	Sync  func()
	Power func(program string, arguments ...string) error
	// Account is AWS, in a region.
	Account func(region string) *account.Account
	// BootEnvironment and ServerEnvironment are what a command inherits on a new and on an existing instance.
	BootEnvironment, ServerEnvironment []string

	// The rest may be nil. Adjust may change a command before it runs, and OnStart hears of its first attempt.
	Adjust  func(*command.Command)
	OnStart func()
	// Engine takes the place of Docker, and EnterImage is then container.Inside's Enter.
	Engine     container.Engine
	EnterImage func(container.Request) error
	// Echo gets what a log would.
	Echo io.Writer
	// OnNotes hears of the report's notes.
	OnNotes func(job.Notes)
}

// Instance is a real EC2 instance.
func Instance() Machine {
	path := "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	if _, err := os.Stat("/snap/bin"); err == nil {
		path += ":/snap/bin"
	}
	return Machine{
		Uptime: uptime, Now: time.Now, Sync: unix.Sync,
		Power: func(program string, arguments ...string) error { return exec.Command(program, arguments...).Run() },
		Account: func(region string) *account.Account {
			return account.New(region, os.Getenv("AWS_ENDPOINT_URL"), aws.CredentialsProviderFunc(account.InstanceCredentials))
		},
		// On a server, that is what cloud-init gives on a new instance, and nothing of the SSM Agent's.
		BootEnvironment: os.Environ(), ServerEnvironment: []string{path, "LANG=C.UTF-8"},
	}
}

// uptime is not moved by setting the date.
func uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // every Linux has that clock
	return time.Duration(now.Nano())
}

// IsCalled reports whether a program was started as the agent.
func IsCalled(arguments []string) bool {
	return len(arguments) > 2 && arguments[1] == job.AgentArgument
}

// Main does what the arguments say, and returns the exit code.
// Only the stub, the agent itself and its container start it.
func Main(arguments []string, m Machine) int {
	if !IsCalled(arguments) {
		fmt.Fprintln(os.Stderr, "This is CommandRunner's agent. The provider starts it on an instance.")
		return 2
	}
	leaveNothingToInherit()
	debug.SetGCPercent(15) // most of the heap is the spool, which is never garbage
	var err error
	switch mode, rest := arguments[2], arguments[3:]; {
	case mode == "check":
	case mode == watchMode:
		watch()
	case mode == container.InitMode:
		err = container.Init(processName)
	case mode == container.SuperviseMode:
		takeName()
		err = container.Inside{Enter: m.EnterImage, Adjust: m.Adjust}.Supervise()
	case mode == "boot" && len(rest) == 1:
		err = boot(rest[0], m)
	case mode == "order" && len(rest) == 1:
		err = obey(rest[0], m)
	default:
		err = fmt.Errorf("%q is nothing that the agent does", mode)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, job.ConsoleLine(err.Error()))
		return 1
	}
	return 0
}

// leaveNothingToInherit keeps the starter's umask, descriptors and ignored signals from the command.
func leaveNothingToInherit() {
	unix.Umask(0o022)
	open, _ := os.ReadDir("/proc/self/fd") // without /proc nothing works, and later steps say so
	for _, entry := range open {
		if descriptor, _ := strconv.Atoi(entry.Name()); descriptor > 2 {
			unix.CloseOnExec(descriptor)
		}
	}
	// A signal that is caught, unlike one that is ignored, has its usual effect again in a child.
	// SIGPIPE comes when the command has killed whatever copied the console.
	signal.Notify(make(chan os.Signal, 1), unix.SIGINT, unix.SIGHUP, unix.SIGPIPE)
}
