package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

// StandInEngine is the folder of a stand-in for docker or podman, which is this test binary under that name.
// Its containers are namespaces over this computer's programs, as a machine's are, and never have a network.
// It holds a folder for each container that exists, and these files:
type StandInEngine string

// The files of a StandInEngine.
const (
	EngineCalls  = "calls"  // the arguments of each call, on a line
	EngineDown   = "down"   // if it is there, the daemon is down
	EngineImages = "images" // a line for each image that it has. It can pull only DefaultImage
)

const containerInit = "stand-in-container"

// NewStandInEngine makes one, and puts it alone on the PATH.
func NewStandInEngine(t *testing.T, name string) StandInEngine {
	t.Helper()
	e := StandInEngine(t.TempDir())
	self, err := os.Executable()
	if err = errors.Join(err, os.Symlink(self, e.File(name))); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", string(e))
	return e
}

func (e StandInEngine) File(name string) string { return filepath.Join(string(e), name) }

func (e StandInEngine) Read(name string) string {
	text, _ := os.ReadFile(e.File(name))
	return string(text)
}

func (e StandInEngine) Append(name, line string) {
	file, _ := os.OpenFile(e.File(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	_, _ = fmt.Fprintln(file, line)
	closeAll(file)
}

func (e StandInEngine) Containers() []string {
	folders, _ := filepath.Glob(e.File("commandrunner-*"))
	return folders
}

// ActAsEngineIfAsked is for TestMain.
func ActAsEngineIfAsked() {
	var err error
	switch os.Args[0] {
	case "docker", "podman":
		program, _ := exec.LookPath(os.Args[0])
		err = StandInEngine(filepath.Dir(program)).obey(os.Args[1:])
	case containerInit:
		err = enterStandInContainer(os.Args[1], os.Args[2:])
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func (e StandInEngine) obey(arguments []string) error {
	e.Append(EngineCalls, strings.Join(arguments, " "))
	switch verb, last := arguments[0], arguments[len(arguments)-1]; {
	case e.Read(EngineDown) != "":
		return errors.New("cannot connect to the daemon")
	case verb == "run":
		return e.run(arguments)
	case verb == "pull" && last == DefaultImage:
		e.Append(EngineImages, last)
	case verb == "version" || verb == "rm":
	case verb == "image" && slices.Contains(strings.Fields(e.Read(EngineImages)), last):
		fmt.Printf(`[{"Os": "linux", "Architecture": %q, "Config": {"Env": ["PATH=/opt/image:/bin", "IMAGE=its own"]}}]`,
			runtime.GOARCH)
	default:
		return errors.New("manifest unknown")
	}
	return nil
}

func (e StandInEngine) run(arguments []string) (err error) {
	flags := map[string]string{}
	for arguments = arguments[1:]; strings.HasPrefix(arguments[0], "--"); arguments = arguments[1:] {
		name, value, _ := strings.Cut(arguments[0], "=")
		flags[name] = value
	}
	own := e.File(flags["--name"])
	if err := errors.Join(os.Mkdir(own, 0o777), os.Chmod(own, 0o777)); err != nil {
		return err
	}
	if _, removes := flags["--rm"]; removes {
		defer func() { _ = os.RemoveAll(own) }()
	}
	volume := ""
	if flags["--volumes-from"] != "" {
		holder := cmp.Or(e.Read(flags["--volumes-from"]+"/holder"), flags["--volumes-from"])
		e.Append(flags["--name"]+"/holder", holder)
		volume = e.File(strings.TrimSpace(holder))
	}
	for _, attributes := range isolations(Options{}) {
		container := &exec.Cmd{
			Path: "/proc/self/exe",
			Args: append([]string{containerInit, volume, flags["--entrypoint"]}, arguments[1:]...),
			Dir:  "/", Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, SysProcAttr: attributes,
		}
		if err = container.Start(); err == nil {
			return container.Wait()
		}
	}
	return err
}

func enterStandInContainer(volume string, command []string) error {
	if os.Getpid() != 1 {
		return errors.New("this is no namespace")
	}
	runtime.LockOSThread() // capabilities belong to a thread
	self, _ := os.Executable()
	err := buildRoot(order{Options: Options{StubState: StubState(volume)}, Program: self, HostRoot: true}, layout{})
	if err == nil && command[0] == containerProgram { // a sibling, which would have it from its machine
		err = link(ownProgram, containerProgram)
	}
	if err == nil && volume != "" {
		err = errors.Join(os.MkdirAll(containerState, 0o755), unix.Mount(stubStateHome, containerState, "", unix.MS_BIND, ""))
	}
	for _, capability := range []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_BOOT} {
		err = errors.Join(err, unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0))
	}
	if err = errors.Join(err, raiseLoopback()); err != nil {
		return err
	}
	return syscall.Exec(command[0], command, []string{"PATH=" + strings.Join(usualPath, ":")})
}
