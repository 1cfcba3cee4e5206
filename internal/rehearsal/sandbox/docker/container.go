package docker

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

// Settings describe a container.
type Settings struct {
	// Command runs as root, with the container's name as one more argument, which it must print first. It must end when
	// its stdin does: then the container is removed even if this process is killed.
	Command  []string
	Hostname string
	// Memory, if set, is a folder that is kept in memory.
	Memory string
	// Network gives it the engine's default network, and NetworkOf that of another container.
	// Otherwise it has only its loopback.
	Network   bool
	NetworkOf string
	// Volume, if set, is a folder that other containers can share, by naming this one in VolumesFrom.
	Volume, VolumesFrom string
}

// Script gives the Command that runs a script in /bin/sh.
func Script(text string) []string { return []string{"/bin/sh", "-c", `echo "$0"; ` + text} }

// Container is a running one. Read and Write are its stdout and its stdin.
type Container struct {
	Name string

	engine        Engine
	client        *exec.Cmd
	stdin, stdout *os.File
	buffered      *bufio.Reader
	exited        chan struct{} // closed once the client has, and failure is set
	failure       error
	waiting       sync.Once
}

// Start returns once the command runs. It minds ctx only until then. Call Remove when done.
func (i *Image) Start(ctx context.Context, settings Settings) (*Container, error) {
	c := &Container{Name: "commandrunner-sandbox-" + strings.ToLower(rand.Text()[:12]), engine: i.Engine}
	err := c.startClient(i.arguments(c.Name, settings))
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", i.Engine, err)
	}
	defer context.AfterFunc(ctx, func() { _ = c.Remove() })()
	err = c.AwaitLine(c.Name)
	if err != nil {
		return nil, c.Abandon(err)
	}
	return c, nil
}

func (i *Image) arguments(name string, s Settings) []string {
	arguments := []string{
		"run", "--rm", "--interactive", "--name=" + name, "--pull=never", "--user=0:0", "--workdir=/", "--init=false",
		"--no-healthcheck", "--entrypoint=" + s.Command[0],
		"--log-driver=none", // secrets pass through stdout
		"--detach-keys=",    // Podman looks for them even where there is no terminal
	}
	if s.NetworkOf != "" {
		arguments = append(arguments, "--network=container:"+s.NetworkOf)
	} else if !s.Network {
		arguments = append(arguments, "--network=none")
	}
	if s.Memory != "" {
		arguments = append(arguments, "--tmpfs="+s.Memory+":exec,mode=755")
	}
	if s.Hostname != "" {
		arguments = append(arguments, "--hostname="+s.Hostname)
	}
	if s.Volume != "" {
		arguments = append(arguments, "--volume="+s.Volume)
	}
	if s.VolumesFrom != "" {
		arguments = append(arguments, "--volumes-from="+s.VolumesFrom)
	}
	return slices.Concat(arguments, []string{i.Name}, s.Command[1:], []string{name})
}

// startClient makes its own pipes, since those of exec.Cmd are closed before their last bytes are read.
func (c *Container) startClient(arguments []string) error {
	stdin, toStdin, stdinErr := os.Pipe()
	fromStdout, stdout, stdoutErr := os.Pipe()
	defer func() { _, _ = stdin.Close(), stdout.Close() }()
	c.stdin, c.stdout, c.buffered = toStdin, fromStdout, bufio.NewReaderSize(fromStdout, 64<<10)

	var said complaint
	c.client = exec.Command(string(c.engine), arguments...)
	c.client.Stdin, c.client.Stdout, c.client.Stderr = stdin, stdout, &said
	c.client.SysProcAttr, c.client.WaitDelay = beyondCtrlC(), time.Second
	err := errors.Join(stdinErr, stdoutErr)
	if err == nil {
		err = c.client.Start()
	}
	if err != nil {
		_ = c.Close()
		return err
	}
	c.exited = make(chan struct{})
	go func() {
		c.failure = said.explain(c.client.Wait())
		close(c.exited)
	}()
	return nil
}

func (c *Container) Read(p []byte) (int, error) { return c.buffered.Read(p) }

func (c *Container) Write(p []byte) (int, error) { return c.stdin.Write(p) }

// AwaitLine reads a line from stdout, which must be this one.
func (c *Container) AwaitLine(want string) error {
	line, err := c.buffered.ReadSlice('\n')
	switch got := strings.TrimSpace(string(line)); {
	case errors.Is(err, io.EOF) && got == "":
		return errors.New("it ended at once")
	case got != want:
		return fmt.Errorf("it printed %.200q in place of %q", got, want)
	}
	return nil
}

// Wait returns once the container is gone, and removes one that doesn't end by itself.
// Its error is the engine's, or the command's.
func (c *Container) Wait() error {
	c.waiting.Do(c.wait)
	return c.failure
}

func (c *Container) wait() {
	select {
	case <-c.exited:
	case <-time.After(patience):
		_ = c.client.Process.Kill()
		<-c.exited
	}
	if c.failure != nil {
		// The client may have died before its container. Mostly there is none to remove.
		_, _ = c.engine.ask(context.Background(), "rm", "--force", "--volumes", c.Name)
	}
}

// Remove ends the container's stdin, and waits.
func (c *Container) Remove() error {
	_ = c.stdin.Close() // it may be closed already
	return c.Wait()
}

// Abandon removes a container that is of no use, and adds the engine's words to the reason.
func (c *Container) Abandon(reason error) error {
	failure := c.Remove()
	_ = c.Close()
	if failure != nil {
		return fmt.Errorf("%w (%s said: %w)", reason, c.engine, failure)
	}
	return reason
}

// Close closes both pipes.
func (c *Container) Close() error { return errors.Join(c.stdin.Close(), c.stdout.Close()) }
