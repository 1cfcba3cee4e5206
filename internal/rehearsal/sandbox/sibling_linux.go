package sandbox

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/example/commandrunner/internal/agent/container"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/sandbox/tunnel"
)

// The two ends of the tunnel from a machine to its sibling. The link is the stdin and stdout of the sibling's agent,
// the output its stderr, and the console what the stand-ins would tell the machine's supervisor.

// clientName is the argv[0] of the machine's end. Its arguments are the sibling's URL, and the folders to copy.
const clientName = "commandrunner-sibling-client"

// endedWell is the last line on a sibling's console, if its agent exited with 0.
const endedWell = "ended"

// siblingClient gives the process that is to the agent what docker run is on an instance.
func (s agentSettings) siblingClient(image container.Image, withSource bool) *exec.Cmd {
	arguments := []string{clientName, s.Origin + siblingPath + image.ID, s.Home}
	if withSource {
		arguments = append(arguments, job.SourceFolder)
	}
	return &exec.Cmd{Path: "/proc/self/exe", Args: arguments, Env: []string{}}
}

func runSiblingClient(url string, folders []string) error {
	conn, err := dialSibling(url)
	if err != nil {
		return err
	}
	var copies []tunnel.Copy
	for _, folder := range folders {
		copies = append(copies, tunnel.Copy{Source: folder, Target: folder})
	}
	end, err := tunnel.Open(conn)
	if err != nil {
		return err
	}
	// A copy ends when the sibling does, and the console says how that was.
	var copying sync.WaitGroup
	defer copying.Wait()
	copying.Go(func() { _, _ = io.Copy(os.Stdout, end.Link) })
	copying.Go(func() { _, _ = io.Copy(os.Stderr, end.Output) })
	err = end.SendFiles(copies)
	if err != nil {
		return errors.Join(err, conn.Close())
	}
	go func() {
		_, _ = io.Copy(end.Link, os.Stdin)
		_ = end.Link.Close()
	}()
	for lines := bufio.NewScanner(end.Console); lines.Scan(); {
		if lines.Text() == endedWell {
			return nil
		}
		layout{home: standInHome}.tellSupervisor(lines.Text())
	}
	return errors.New("the image's container was ended")
}

func dialSibling(url string) (io.ReadWriteCloser, error) {
	request, err := http.NewRequest(http.MethodPost, url, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Connection", "Upgrade")
	request.Header.Set("Upgrade", siblingProtocol)
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // it lasts as long as this process
	if err != nil {
		return nil, err
	}
	conn, isUpgraded := response.Body.(io.ReadWriteCloser)
	if !isUpgraded {
		said, _ := io.ReadAll(response.Body) // as much of it as there is
		return nil, errors.New(strings.TrimSpace(string(said)))
	}
	return conn, nil
}

// runSibling is the life of a sibling's first process.
func runSibling(name string) error {
	end, err := acceptTunnel(name)
	if err != nil {
		return err
	}
	l := layout{home: standInHome}
	var control *os.File
	err = cmp.Or(end.ReceiveFiles(), unix.Mkfifo(l.control(), 0o600), os.Chmod(l.control(), 0o622)) // for any user
	if err == nil {
		control, err = os.OpenFile(l.control(), os.O_RDWR, 0)
	}
	if err != nil {
		_, _ = fmt.Fprintln(end.Output, err) // nobody reads this process's stderr
		return err
	}
	agent := exec.Command(containerProgram, job.AgentArgument, container.InitMode)
	// Podman adds this computer's proxy to a container's variables. The image's own come with the request.
	agent.Env = []string{"PATH=" + os.Getenv("PATH"), settingsVariable + "=" + l.settings()}
	agent.Stdout, agent.Stderr = end.Link, end.Output
	stdin, err := agent.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(stdin, end.Link) // however it ends, the agent is to
		_ = stdin.Close()
	}()
	go func() {
		_, _ = io.Copy(end.Console, control) // likewise
	}()
	err = agent.Run()
	_, _ = end.Link.Close(), end.Output.Close()
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintln(control, endedWell) // through the FIFO, so that the last notes come first
	end.AwaitClose()
	return nil
}
