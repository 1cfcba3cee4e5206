package container

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/example/commandrunner/internal/agent/command"
	"github.com/example/commandrunner/internal/agent/supervisor"
	"github.com/example/commandrunner/internal/job"
)

// Init is a container's first process. It reaps orphans while the supervisor lives, and then ends them all.
// The supervisor can't do that itself, since it waits for children of its own.
func Init(name string) error {
	err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // in a rehearsal, this is not process 1
	if err != nil {
		return err
	}
	child, err := os.StartProcess("/proc/self/exe", []string{name, job.AgentArgument, SuperviseMode},
		&os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err != nil {
		return err
	}
	var status unix.WaitStatus
	for ended := 0; ended != child.Pid; {
		ended, _ = unix.Wait4(-1, &status, 0, nil) // with a child alive, it can only be interrupted
	}
	endOrphans()
	if status != 0 {
		return errors.New("the container's supervisor was ended")
	}
	return nil
}

func endOrphans() {
	for {
		ended, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		if errors.Is(err, unix.ECHILD) {
			return
		}
		if ended > 0 {
			continue
		}
		for _, p := range command.Processes(func(int, int) bool { return true }) {
			if p.Parent == os.Getpid() {
				_ = unix.Kill(p.ID, unix.SIGKILL) // it may have ended just now
			}
		}
		time.Sleep(command.PollInterval)
	}
}

// Inside is what a rehearsal does otherwise in a container. Under Docker it is all nil.
type Inside struct {
	// Enter makes the image's files this process's root. The machine has no id but root's.
	Enter func(Request) error
	// Adjust may change the command before it runs.
	Adjust func(*command.Command)
}

// Supervise answers the request on stdin.
func (i Inside) Supervise() error {
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	var request Request
	err := in.Decode(&request)
	if err != nil {
		return err
	}
	c, err := i.prepare(request)
	if err != nil {
		return out.Encode(message{Outcome: &supervisor.Outcome{Broken: asImageFailure(err)}})
	}
	mayStart := make(chan bool, 1)
	go followAgent(in, mayStart)
	c.Printed, c.OnAttempt = os.Stderr, func(command.Session) {}
	c.BeforeAttempt = sync.OnceValue(func() error {
		err := out.Encode(message{Ready: true})
		if err == nil {
			<-mayStart
		}
		return err
	})
	outcome := supervisor.Run(c)
	if outcome.Attempts == 0 && outcome.Broken != nil {
		outcome.Broken = notStarted(outcome.Broken.Tail)
	}
	return out.Encode(message{Outcome: &outcome})
}

func asImageFailure(err error) *job.Failure {
	if failure, known := errors.AsType[*job.Failure](err); known {
		return failure
	}
	return notStarted(err.Error())
}

// followAgent passes the leave to start on. It ends this process, and so the container, once the agent outside is gone.
func followAgent(in *json.Decoder, mayStart chan<- bool) {
	for leave := false; in.Decode(&leave) == nil; {
		mayStart <- leave
	}
	os.Exit(0)
}

func (i Inside) prepare(request Request) (*command.Command, error) {
	if i.Enter != nil {
		err := i.Enter(request)
		if err != nil {
			return nil, err
		}
	}
	config, j := request.Image.Config, request.Job
	user, err := findUser(config.User, readTable("/etc/passwd"), readTable("/etc/group"))
	if err != nil {
		return nil, err
	}
	user.IsAlias = i.Enter != nil

	// The engine's own HOME is root's.
	inherited := slices.Concat(os.Environ(), user.Variables(), config.Env, request.Inherited)
	c, err := command.NewInImage(j, command.NewEnvironment(inherited, j, request.Secrets), user)
	if err != nil {
		return nil, err
	}
	if len(j.SecretOutputs) > 0 {
		c.Environment[job.SecretsVariable] = secretsFolder
	}
	if i.Adjust != nil {
		i.Adjust(c)
	}
	makeTemporaryFolder()
	if j.Source == "" {
		c.Folder = cmp.Or(config.WorkingDir, "/")
		return c, nil
	}
	c.Folder = job.SourceFolder
	return c, user.Give(job.SourceFolder)
}

// makeTemporaryFolder is for an image that has none, since a shell needs it for a here-document.
func makeTemporaryFolder() {
	if os.Mkdir("/tmp", 0o777) == nil {
		_ = os.Chmod("/tmp", os.ModeSticky|0o777) // its maker may
	}
}
