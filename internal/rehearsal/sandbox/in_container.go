package sandbox

import (
	"context"
	"fmt"
	"io"
	"path"

	"github.com/example/commandrunner/internal/rehearsal/sandbox/docker"
	"github.com/example/commandrunner/internal/rehearsal/sandbox/tunnel"
)

// A container's own files are where no command tidies up. They are a volume, so that its siblings have them too.
const (
	containerHome    = "/.rehearsal"
	containerProgram = containerHome + "/supervisor"
	containerStubs   = containerHome + "/stubs"
	containerState   = containerHome + "/stub-state"
)

// greeting is the first line of a container's supervisor. Raise its number when the link's messages change.
const greeting = "commandrunner sandbox 2"

// inContainer is the connection to a supervisor that is a container's first process.
type inContainer struct {
	*tunnel.End
	container *docker.Container
	siblings  *siblings
}

func startContainer(ctx context.Context, o order) (connection, error) {
	program, err := linuxProgram(o.Container.Architecture)
	if err != nil {
		return nil, err
	}
	// The program comes first on stdin, and nothing follows it before its greeting.
	script := fmt.Sprintf("mkdir -p %s && head -c %d >%s && chmod 755 %[3]s && exec %[3]s",
		containerHome, len(program), containerProgram)
	container, err := o.Container.Start(ctx, docker.Settings{
		Command: docker.Script(script), Hostname: hostname, Memory: "/run", Network: o.Network,
		Volume: containerHome, VolumesFrom: string(o.StubState),
	})
	if err != nil {
		return nil, unfit(o.Container, err)
	}
	defer context.AfterFunc(ctx, func() { _ = container.Remove() })()

	_, _ = container.Write(program) // if that fails, no greeting comes
	err = container.AwaitLine(greeting)
	if err != nil {
		return nil, unfit(o.Container, container.Abandon(err))
	}
	end, err := tunnel.Open(container)
	if err == nil {
		err = end.SendFiles(o.copies())
	}
	if err != nil {
		return nil, container.Abandon(err)
	}
	return inContainer{end, container, newSiblings(o.Container.Engine, container.Name)}, nil
}

func unfit(image *docker.Image, cause error) error {
	return fmt.Errorf("%w: the sandbox doesn't start in a container of %s: %w. "+
		"See that this works: %s run --rm --entrypoint bash %[2]s -c 'head --version'",
		ErrUnavailable, image.Name, cause, image.Engine)
}

// copies are the host's files that a container gets.
func (o order) copies() (copies []tunnel.Copy) {
	for _, shown := range o.ReadOnly {
		copies = append(copies, tunnel.Copy{Source: shown, Target: shown})
	}
	for _, m := range o.Mounts {
		copies = append(copies, tunnel.Copy(m))
	}
	for name, file := range o.Stubs {
		copies = append(copies, tunnel.Copy{Source: file, Target: path.Join(containerStubs, name)})
	}
	return copies
}

func (c inContainer) Console() io.Reader { return c.End.Console }

func (c inContainer) Output() io.Reader { return c.End.Output }

// HangUp also starts to wait, which removes a container that no longer listens.
func (c inContainer) HangUp() {
	go func() {
		c.siblings.remove() // Podman keeps a container whose network another has
		_ = c.Link.Close()
	}()
	go func() { _ = c.container.Wait() }()
}

func (c inContainer) Wait() error {
	err := c.container.Wait()
	c.siblings.remove()
	if err != nil {
		return fmt.Errorf("its container failed: %w", err)
	}
	return nil
}

func (c inContainer) Close() { _ = c.container.Close() }

// newStateContainer starts one that only holds the folder. That is a volume of the engine's, which goes with it.
func newStateContainer(ctx context.Context, image *docker.Image) (StubState, func(), error) {
	container, err := image.Start(ctx, docker.Settings{
		Command: docker.Script("cat >/dev/null"), Volume: containerState,
	})
	if err != nil {
		return "", nil, fmt.Errorf("make a folder for the stubs, in a container of %s: %w", image.Name, err)
	}
	return StubState(container.Name), func() { _, _ = container.Remove(), container.Close() }, nil
}
