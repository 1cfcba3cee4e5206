package sandbox

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/example/commandrunner/internal/rehearsal/sandbox/tunnel"
)

// superviseContainer is the life of a container's first process.
func superviseContainer() error {
	end, err := acceptTunnel(greeting)
	if err == nil {
		err = end.ReceiveFiles()
	}
	if err != nil {
		return err
	}
	var copying sync.WaitGroup
	console, consoleErr := pipeTo(end.Console, &copying)
	output, outputErr := pipeTo(end.Output, &copying)
	err = errors.Join(consoleErr, outputErr)
	if err == nil {
		err = supervise(wiring{link: end, console: console.Fd(), output: output.Fd()})
	}
	if err != nil {
		return err
	}
	closeAll(console, output)
	copying.Wait()
	<-hungUp // by then the other end has taken the listeners, which it can't once the tunnel is gone
	return nil
}

// acceptTunnel is how a container's first process begins, after it has printed a line.
func acceptTunnel(line string) (*tunnel.End, error) {
	if os.Getpid() != 1 {
		return nil, errors.New("this is not a container's first process")
	}
	fmt.Println(line)
	stdio, err := takeStdio()
	if err != nil {
		return nil, err
	}
	return tunnel.Accept(stdio)
}

type stdio struct {
	io.Reader
	io.WriteCloser
}

// takeStdio moves stdin and stdout to descriptors that no other process gets.
func takeStdio() (stdio, error) {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return stdio{}, err
	}
	defer closeAll(null)
	var moved [2]*os.File
	for descriptor := range moved {
		private, err := unix.FcntlInt(uintptr(descriptor), unix.F_DUPFD_CLOEXEC, 0)
		if err == nil {
			err = unix.Dup3(int(null.Fd()), descriptor, 0)
		}
		if err != nil {
			return stdio{}, fmt.Errorf("take over stdin and stdout: %w", err)
		}
		moved[descriptor] = os.NewFile(uintptr(private), "tunnel")
	}
	return stdio{moved[0], moved[1]}, nil
}

// pipeTo gives a pipe whose content goes to a stream.
func pipeTo(stream net.Conn, copying *sync.WaitGroup) (*os.File, error) {
	from, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	copying.Go(func() {
		_, _ = io.Copy(stream, from) // a broken tunnel ends the machine
		_, _ = stream.Close(), from.Close()
	})
	return to, nil
}

// inContainer gives the order as it is meant here: with the copies of the stubs, and the image's variables and AWS CLI.
func (o order) inContainer() order {
	for name := range o.Stubs {
		o.Stubs[name] = filepath.Join(containerStubs, name)
	}
	var variables []string
	for _, pair := range o.Container.Config.Env {
		if path, isPath := strings.CutPrefix(pair, "PATH="); isPath {
			isUsual := func(folder string) bool { return slices.Contains(usualPath, folder) }
			o.Path = append(o.Path, slices.DeleteFunc(filepath.SplitList(path), isUsual)...)
		} else {
			variables = append(variables, pair)
		}
	}
	o.Env = append(variables, o.Env...)
	o.AWS = findAWS(o.Options)
	return o
}

// contained is a container. The engine has isolated it already, and its files are its own.
type contained struct{ isolated }

func (contained) prepare(o order) (layout, error) {
	l := layout{home: standInHome, cloud: cloudHome, program: containerProgram, state: containerState}
	_, err := os.Stat("/bin/bash")
	if err != nil {
		return l, fmt.Errorf("the image %s has no /bin/bash. Name one that has with --sandbox-image", o.Container.Name)
	}
	err = errors.Join(furnishImage(), l.installStubs(o, ""), l.install(o))
	if err != nil {
		return l, err
	}
	return l, coverWith(replaceWithStandIn, l)
}

func (contained) attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// furnishImage adds what an instance has, and an image may lack. As in namespaces, ec2-user has root's id.
func furnishImage() error {
	// An engine may keep this file to itself. Few commands look their own name up.
	_ = addLine("/etc/hosts", hostname, "127.0.0.1 "+hostname)
	problems := []error{
		addLine("/etc/passwd", "\nec2-user:", "ec2-user:x:0:0::"+ec2UserHome+":/bin/bash"),
		addLine("/etc/group", "\nec2-user:", "ec2-user:x:0:"),
	}
	for _, folder := range []string{
		"/root", ec2UserHome, "/tmp", "/var/tmp", "/var/log", "/etc/profile.d", "/usr/local/bin", "/mnt", "/srv",
	} {
		problems = append(problems, os.MkdirAll(folder, 0o755))
	}
	return errors.Join(problems...)
}

// addLine adds a line to a file that lacks the mark.
func addLine(file, mark, line string) error {
	content, _ := os.ReadFile(file) // one that is missing is made
	text := string(content)
	if strings.Contains(text, mark) {
		return nil
	}
	return writeFile(file, joinSome("\n", strings.TrimSuffix(text, "\n"), line)+"\n", 0o644)
}

// replaceWithStandIn leaves a program alone that has no stand-in on this machine.
func replaceWithStandIn(standIn, target string) error {
	_, err := os.Stat(standIn)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	return errors.Join(os.Remove(target), copyFile(standIn, target, 0o755))
}
