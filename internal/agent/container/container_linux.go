package container

import (
	"os/exec"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/agent/supervisor"
	"github.com/example/commandrunner/internal/job"
)

const (
	// InitMode is the agent's argument as a container's first process.
	InitMode = "contain"
	// SuperviseMode is that of its child.
	SuperviseMode = "supervise"

	secretsFolder = MemoryFolder + "/secrets"
)

// Engine is Docker, or what a rehearsal has in its place.
type Engine interface {
	// Pull makes an image ready to run. Its error is a *job.Failure.
	Pull(name string) (Image, error)
	// Command gives the process that runs the agent in InitMode in a new container, as root, on the
	// instance's network. That has a MemoryFolder, and the instance's job.SourceFolder if it is asked for.
	Command(image Image, withSource bool) (*exec.Cmd, error)
	// Remove leaves nothing of the pull or the container but the image.
	Remove()
}

// Request is the first thing on the container's stdin. The second is leave to start the command.
type Request struct {
	Job     job.Job
	Image   Image
	Secrets map[string]string
	// Inherited are the variables that come from the instance.
	Inherited []string
}

// message is one on the container's stdout: that it is ready to start, and then how it ended.
type message struct {
	Ready   bool
	Outcome *supervisor.Outcome
}

// Inherited picks the instance's variables that say how to reach AWS. One that names a file would name none in there.
func Inherited(environment []string) []string {
	return slices.DeleteFunc(slices.Clone(environment), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		isWanted := strings.HasPrefix(name, "AWS_") || strings.HasSuffix(strings.ToLower(name), "_proxy")
		isPath := strings.HasPrefix(value, "/") && name != "AWS_SECRET_ACCESS_KEY"
		return !isWanted || isPath
	})
}
