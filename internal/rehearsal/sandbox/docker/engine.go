// Package docker runs containers through the command line of Docker, or Podman's, which is the same.
// It shares no folder, socket or port with the engine, whose daemon may be in a virtual machine.
package docker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/example/commandrunner/internal/agent/container"
)

// patience is how long an engine gets to answer a question, or to remove a container.
const patience = time.Minute

// Engine is the name of a program on the PATH.
type Engine string

// The engines, in the order in which they are tried.
const (
	Docker Engine = "docker"
	Podman Engine = "podman"
)

// FindEngine gives the first that answers. Its error says what to install or start.
func FindEngine(ctx context.Context) (Engine, error) {
	var silent []string
	for _, engine := range []Engine{Docker, Podman} {
		_, err := engine.ask(ctx, "version")
		if err == nil {
			return engine, nil
		}
		if !errors.Is(err, exec.ErrNotFound) {
			problem := fmt.Sprintf("%s is installed, but doesn't answer (%v). %s", engine, err, engine.howToStart())
			silent = append(silent, problem)
		}
	}
	if silent != nil {
		return "", errors.New(strings.Join(silent, ". And "))
	}
	if runtime.GOOS == "linux" {
		return "", errors.New("neither docker nor podman is on the PATH. Install Docker Engine or Podman")
	}
	return "", errors.New("neither docker nor podman is on the PATH. Install Docker Desktop or Podman, and start it")
}

func (e Engine) howToStart() string {
	switch onLinux := runtime.GOOS == "linux"; {
	case e == Docker && onLinux:
		return "Start it with `sudo systemctl start docker`, and see that your user is in the group docker"
	case e == Docker:
		return "Start Docker Desktop, or whatever else runs your Docker daemon"
	case onLinux:
		return "See that `podman info` works for your user"
	}
	return "Start it with `podman machine start`, after `podman machine init` the first time"
}

// Image is one that an engine has.
type Image struct {
	container.Image
	Engine Engine `json:"-"`
	Name   string `json:"-"`
}

// Inspect describes an image. It fails if the engine doesn't have it.
func (e Engine) Inspect(ctx context.Context, name string) (*Image, error) {
	answer, err := e.ask(ctx, "image", "inspect", name)
	if err != nil {
		return nil, err
	}
	var images []Image
	err = json.Unmarshal(answer, &images)
	if err != nil || len(images) == 0 {
		return nil, fmt.Errorf("%s image inspect describes no image: %.200q", e, answer)
	}
	if images[0].OS == "" { // so answers Docker's containerd store
		return nil, fmt.Errorf("%s has it only for another platform, and doesn't describe it", e)
	}
	images[0].Engine, images[0].Name = e, name
	return &images[0], nil
}

// Pull fetches an image, however long that takes.
func (e Engine) Pull(ctx context.Context, name string, flags ...string) (*Image, error) {
	_, err := e.call(ctx, nil, slices.Concat([]string{"pull", "--quiet"}, flags, []string{name})...)
	if err != nil {
		return nil, err
	}
	return e.Inspect(ctx, name)
}

// Load takes what docker save would write of the image with this name.
func (e Engine) Load(ctx context.Context, archive io.Reader, name string) (*Image, error) {
	_, err := e.call(ctx, archive, "load", "--quiet")
	if err != nil {
		return nil, err
	}
	return e.Inspect(ctx, name)
}

// ask is call for what should take a moment.
func (e Engine) ask(ctx context.Context, arguments ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer in %.0f seconds", patience.Seconds()))
	defer cancel()
	return e.call(ctx, nil, arguments...)
}

// call gives what the engine prints, or else its complaint.
func (e Engine) call(ctx context.Context, stdin io.Reader, arguments ...string) ([]byte, error) {
	var said complaint
	command := exec.CommandContext(ctx, string(e), arguments...)
	command.Stdin = stdin
	command.Stderr, command.SysProcAttr, command.WaitDelay = &said, beyondCtrlC(), time.Second
	answer, err := command.Output()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return answer, said.explain(err)
}

// A complaint is the start of what an engine writes to stderr.
type complaint struct{ text []byte }

func (c *complaint) Write(p []byte) (int, error) {
	const limit = 1000
	c.text = append(c.text, p[:min(len(p), limit-len(c.text))]...)
	return len(p), nil
}

// explain puts the engine's words, on one line, in place of its exit status.
func (c *complaint) explain(err error) error {
	words := strings.Join(strings.Fields(string(c.text)), " ")
	if err == nil || words == "" {
		return err
	}
	return errors.New(strings.TrimSuffix(words, "."))
}
