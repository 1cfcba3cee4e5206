package container

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/example/commandrunner/internal/agent/account"
	"github.com/example/commandrunner/internal/job"
)

const (
	// containerName is always the same, since runs take turns.
	containerName = "commandrunner-command"
	// agentInside is where a container has the agent.
	agentInside = "/dev/commandrunner"
	// TraceFile is there for as long as a container or a login may be.
	TraceFile = job.Folder + "container"

	// answerLimit is the time limit of a call that moves no image.
	answerLimit = 2 * time.Minute
)

// Docker is the instance's own. It goes through the docker program, which knows root's logins and their helpers.
type Docker struct {
	Account *account.Account
	// MayStart is for a new instance. A server's Docker is its owner's to start.
	MayStart bool
}

func dockerCommand(ctx context.Context, arguments ...string) *exec.Cmd {
	process := exec.CommandContext(ctx, "docker", arguments...)
	process.Env, process.WaitDelay = append(os.Environ(), "HOME=/root"), time.Second
	process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return process
}

// docker gives a call's stdout. Its error is what the call said on stderr.
func docker(ctx context.Context, arguments ...string) ([]byte, error) {
	stdout, err := dockerCommand(ctx, arguments...).Output()
	exit, hasRun := errors.AsType[*exec.ExitError](err)
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, fmt.Errorf("docker did not finish: %w", ctx.Err())
	case hasRun && len(exit.Stderr) > 0:
		return nil, errors.New(string(bytes.TrimSpace(exit.Stderr)))
	}
	return stdout, err
}

// ask is docker within the answerLimit.
func ask(ctx context.Context, arguments ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	return docker(ctx, arguments...)
}

// reach makes sure that Docker answers.
func (d Docker) reach(ctx context.Context) error {
	_, err := exec.LookPath("docker")
	if err != nil {
		return &job.Failure{Kind: job.ImageUnusable, Cause: job.NoDocker, Tail: "the instance has no docker program"}
	}
	if d.MayStart {
		startDocker(ctx)
	}
	_, err = ask(ctx, "version", "--format", "{{.Server.Version}}")
	if err != nil {
		return &job.Failure{Kind: job.ImageUnusable, Cause: job.NoDocker, Tail: err.Error()}
	}
	return nil
}

// startDocker ignores the units' order. On an ECS-optimized image they may wait for the user data to end,
// which this is.
func startDocker(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	for _, unit := range []string{"containerd.service", "docker.socket", "docker.service"} {
		// An image may lack a unit. The next step finds out whether Docker runs.
		_ = exec.CommandContext(ctx, "systemctl", "start", "--job-mode=ignore-dependencies", unit).Run()
	}
}

// Command implements Engine.
func (Docker) Command(image Image, withSource bool) (*exec.Cmd, error) {
	agent, err := os.Executable()
	err = cmp.Or(err, removeContainer()) // a crash may have left one
	if err != nil {
		return nil, err
	}
	arguments := []string{
		"run", "--name", containerName, "--rm", "--interactive", "--no-healthcheck",
		// Docker's own log would keep what the command prints on the disk, with no masks.
		"--log-driver", "none",
		// The host's network reaches the role's credentials. It, and the mounts, need the host's ids and labels.
		"--network", "host", "--userns", "host", "--security-opt", "label=disable",
		"--user", "0:0", "--tmpfs", MemoryFolder + ":mode=755",
		"--mount", "type=bind,readonly,source=" + agent + ",target=" + agentInside,
	}
	if withSource {
		arguments = append(arguments, "--mount", "type=bind,source="+job.SourceFolder+",target="+job.SourceFolder)
	}
	arguments = append(arguments, "--entrypoint", agentInside, image.ID, job.AgentArgument, InitMode)
	return dockerCommand(context.Background(), arguments...), nil
}

// Remove implements Engine. If Docker doesn't answer, the trace stays, and a later order tries again.
func (Docker) Remove() {
	if !hasTrace() {
		return
	}
	_ = os.RemoveAll(loginFolder) // it is in memory, and root's
	if removeContainer() == nil {
		_ = os.Remove(TraceFile)
	}
}

func hasTrace() bool {
	_, err := os.Lstat(TraceFile)
	return err == nil
}

// RemoveLeft removes what an agent that was killed has left with Docker.
func RemoveLeft() {
	if !hasTrace() {
		return
	}
	_ = removeContainer()   // the next look decides
	time.Sleep(time.Second) // Docker may still be making the container
	Docker{}.Remove()
}

// removeContainer waits until it is gone, since Docker refuses to remove one that it is removing already.
func removeContainer() error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	for {
		listed, err := docker(ctx, "ps", "--all", "--quiet", "--filter", "name=^/?"+containerName+"$")
		if err != nil || strings.TrimSpace(string(listed)) == "" {
			return err
		}
		_, err = docker(ctx, "rm", "--force", "--volumes", containerName)
		if err != nil {
			time.Sleep(200 * time.Millisecond)
		}
	}
}
