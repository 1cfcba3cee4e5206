package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/example/commandrunner/internal/agent/container"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/endpoint"
)

// imagesHome is where a machine sees Options.Images.
const imagesHome = "/dev/.images"

func showImages(folder string) error {
	if folder == "" {
		return nil
	}
	return bindReadOnly(hostRoot+folder, imagesHome)
}

// engine takes Docker's place. A container is a sibling, or else has mounts of its own and the machine's processes.
type engine struct{ agentSettings }

// Pull implements container.Engine. The rehearsal has fetched the image already.
func (e engine) Pull(name string) (container.Image, error) {
	image, err := endpoint.PullImage(e.Origin, e.Key, name)
	image.Config.Env = append(image.Config.Env, e.ContainerEnvironment...)
	return image, err
}

// Command implements container.Engine. In namespaces, the container's supervisor mounts the image, in enterImage.
func (e engine) Command(image container.Image, withSource bool) (*exec.Cmd, error) {
	if e.HasSiblings {
		return e.siblingClient(image, withSource), nil
	}
	return &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{"commandrunner", job.AgentArgument, container.InitMode},
		Env: []string{settingsVariable + "=" + os.Getenv(settingsVariable), "PATH=" + strings.Join(usualPath, ":")},
		SysProcAttr: &syscall.SysProcAttr{
			Setsid: true, Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
			UidMappings: rootIs(0), GidMappings: rootIs(0),
		},
	}, nil
}

// Remove implements container.Engine. The container's files go with its last process.
func (engine) Remove() {}

// containerEnvironment is what a container gets of the machine's variables: all that the rehearsal or its user has set.
func containerEnvironment(o order, l layout) []string {
	return slices.DeleteFunc(environment(o, l), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "PATH" || name == "LANG" || strings.HasPrefix(name, "BASH_FUNC_") ||
			o.Container != nil && slices.Contains(o.Container.Config.Env, entry)
	})
}

// enterImage makes the image's files this process's root, with what Docker would add to them, and the user's stubs.
func (s agentSettings) enterImage(request container.Request) error {
	err := pivotToImage(s.Images + "/" + request.Image.ID)
	if err != nil {
		return err
	}
	shared := []string{"/proc"}
	if request.Job.Source != "" {
		shared = append(shared, job.SourceFolder)
	}
	if s.HasStubs {
		shared = append(shared, s.Home)
	}
	if s.StubState != "" {
		shared = append(shared, s.StubState)
	}
	problems := []error{furnishContainer()}
	for _, path := range shared {
		problems = append(problems, share(path))
	}
	problems = append(problems, unix.Unmount(hostRoot, unix.MNT_DETACH), os.Remove(hostRoot))
	for _, entry := range request.Image.Config.Env {
		if path, isPath := strings.CutPrefix(entry, "PATH="); isPath {
			problems = append(problems, os.Setenv("PATH", path))
		}
	}
	return errors.Join(problems...)
}

// pivotToImage lays a writable root over the image's files, and leaves the machine's at hostRoot.
func pivotToImage(files string) error {
	const staging = "/run" // any folder will do that has none of the things to share
	root, upper, work := staging+"/root", staging+"/upper", staging+"/work"
	err := errors.Join(
		unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""), mount("tmpfs", staging, "mode=755"),
		os.Mkdir(upper, 0o755), os.Mkdir(work, 0o700),
	)
	if err != nil {
		return err
	}
	if mount("overlay", root, "userxattr,lowerdir="+files+",upperdir="+upper+",workdir="+work) != nil {
		// Kernels before 5.11 allow no overlay in a user namespace.
		err = errors.Join(mount("tmpfs", root, "mode=755"), os.CopyFS(root, os.DirFS(files)))
	}
	if err == nil {
		err = os.Mkdir(root+hostRoot, 0o700)
	}
	if err == nil {
		err = unix.PivotRoot(root, root+hostRoot)
	}
	if err != nil {
		return err
	}
	return os.Chdir("/")
}

func furnishContainer() error {
	problems := []error{
		mount("tmpfs", "/dev", "mode=755"), mount("tmpfs", "/dev/shm", "mode=1777"),
		mount("tmpfs", container.MemoryFolder, "mode=755"), os.MkdirAll("/etc", 0o755),
	}
	for _, path := range systemPaths {
		if _, err := os.Stat(hostRoot + path); err == nil && within(path, "/dev") {
			problems = append(problems, share(path))
		}
	}
	for path, target := range ownLinks {
		if within(path, "/dev") {
			problems = append(problems, os.Symlink(target, path))
		}
	}
	for _, path := range []string{"/etc/hosts", "/etc/hostname", "/etc/resolv.conf"} {
		if _, err := os.Stat(hostRoot + path); err == nil {
			problems = append(problems, os.RemoveAll(path), copyFile(hostRoot+path, path, 0o644))
		}
	}
	return errors.Join(problems...)
}

// share shows a container one of the machine's paths, in the same place.
func share(path string) error {
	err := makeMountPoint(hostRoot+path, path)
	if err != nil {
		return err
	}
	return unix.Mount(hostRoot+path, path, "", unix.MS_BIND|unix.MS_REC, "")
}
