// Package container runs a job's command in its ContainerImage.
//
// The container's program is the agent itself, mounted in. It is told the job on its stdin, so that no engine stores a
// secret, and it ends when that closes, so that it can't outlive the agent outside. Its stdout carries messages
// back, and its stderr what the command prints.
package container

// MemoryFolder is a tmpfs of the container's own. One on /run would hide what the image has there.
const MemoryFolder = "/run/commandrunner"

// Image is the part of an image's configuration that matters here, under the names that docker inspect uses.
type Image struct {
	ID               string
	OS, Architecture string
	Config           struct {
		User, WorkingDir string
		Env              []string
	}
	// PullProblem is set if the pull failed, and this is the copy that the instance had.
	PullProblem string
}

// RunsOn reports whether it is for Linux on an architecture, as Go names that.
// One that doesn't say is given the chance.
func (i Image) RunsOn(architecture string) bool {
	return (i.OS == "" || i.OS == "linux") && (i.Architecture == "" || i.Architecture == architecture)
}
