package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// hostRoot is where the host's files are while the machine's / is being built.
const hostRoot = "/.host"

// systemPaths are shown if the host has them. Of /etc, that is only what
// programs need to run and holds no secret.
var systemPaths = []string{
	"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
	"/etc/alternatives", "/etc/ld.so.cache", "/etc/os-release", "/etc/protocols", "/etc/services",
	"/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ca-certificates", "/etc/crypto-policies",
	"/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/pki/tls/cert.pem",
	"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty",
}

const ec2UserHome = "/home/ec2-user"

// The machine has one id to give. As another name for it, ec2-user can be given files.
var ownFiles = map[string]string{
	"/etc/passwd":        "root:x:0:0:root:/root:/bin/bash\nec2-user:x:0:0::" + ec2UserHome + ":/bin/bash\nnobody:x:65534:65534:nobody:/:/sbin/nologin\n",
	"/etc/group":         "root:x:0:\nec2-user:x:0:\nnobody:x:65534:\n",
	"/etc/hosts":         "127.0.0.1 localhost " + hostname + "\n::1 localhost\n",
	"/etc/hostname":      hostname + "\n",
	"/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
}

var ownLinks = map[string]string{
	"/dev/fd": "/proc/self/fd", "/dev/stdin": "fd/0", "/dev/stdout": "fd/1", "/dev/stderr": "fd/2",
	"/dev/ptmx": "pts/ptmx", "/etc/mtab": "/proc/self/mounts", "/var/run": "/run",
}

const hostname = "rehearsal"

// buildRoot gives this mount namespace a new /, and lets go of the host's.
func buildRoot(o order, l layout) error {
	system, programs, err := shownPaths(o)
	if err != nil {
		return err
	}
	if err := enterEmptyRoot(o.DiskSize); err != nil {
		return unsupported{err}
	}
	if err := mountProc(); err != nil {
		return unsupported{err}
	}
	if err := furnish(); err != nil {
		return err
	}
	own, installed := bindReadOnly, bindReadOnly
	if o.HostRoot {
		own, installed = showAsOwner, showInstalled
	}
	// Programs come last, in case a mount covers the place of one.
	if err := errors.Join(show(system, showSystem), showMounts(o.Mounts, own), show(programs, installed)); err != nil {
		return err
	}
	if err := errors.Join(l.installStubs(o, hostRoot), shareStubState(o.StubState), showImages(o.Images)); err != nil {
		return err
	}
	if err := unix.Unmount(hostRoot, unix.MNT_DETACH); err != nil {
		return fmt.Errorf("let go of the host's files: %w", err)
	}
	return os.Remove(hostRoot)
}

func show(mounts []Mount, bind func(source, target string) error) error {
	for _, m := range mounts {
		if err := bind(hostRoot+m.Source, m.Target); err != nil {
			return fmt.Errorf("show %s at %s: %w", m.Source, m.Target, err)
		}
	}
	return nil
}

func shareStubState(state StubState) error {
	if state == "" {
		return nil
	}
	if err := os.Mkdir(stubStateHome, 0o755); err != nil {
		return err
	}
	return unix.Mount(hostRoot+string(state), stubStateHome, "", unix.MS_BIND, "")
}

// showMounts is show for the user's mounts, whose places the user can change.
func showMounts(mounts []Mount, bind func(source, target string) error) error {
	for _, m := range mounts {
		if err := show([]Mount{m}, bind); errors.Is(err, unix.EROFS) {
			return fmt.Errorf("mount %s at %s: that place can't be made, because it is inside a read-only folder, such as another mount. "+
				"Choose another, such as %s, or one that already exists there", m.Source, m.Target, filepath.Join("/mnt", filepath.Base(m.Target)))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// shownPaths gives the host's paths that the machine has in the same place, each with where its links lead.
func shownPaths(o order) (system, programs []Mount, err error) {
	optional := systemPaths
	if o.Network {
		optional = slices.Concat(optional, []string{"/etc/resolv.conf", "/etc/hosts"})
	}
	for _, path := range optional {
		if source, err := filepath.EvalSymlinks(path); err == nil {
			system = append(system, Mount{source, path})
		}
	}
	for _, path := range slices.Sorted(slices.Values(slices.Concat(o.ReadOnly, o.Python.Needs, o.AWS.Needs))) {
		source, err := filepath.EvalSymlinks(path)
		switch {
		case !filepath.IsAbs(path):
			return nil, nil, fmt.Errorf("show %s: the path is not absolute", path)
		case err != nil:
			return nil, nil, fmt.Errorf("show %s: %w", path, err)
		case !slices.ContainsFunc(slices.Concat(system, programs), func(m Mount) bool { return within(path, m.Target) }):
			programs = append(programs, Mount{source, path})
		}
	}
	return system, append(programs, Mount{o.Program, ownProgram}), nil
}

func enterEmptyRoot(size int64) error {
	// Any folder will do to mount on: pivot_root moves the mount off it again.
	const staging = "/tmp"
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make the mounts private: %w", err)
	}
	options := "mode=755"
	if size > 0 {
		options += fmt.Sprintf(",size=%d", size)
	}
	if err := mount("tmpfs", staging, options); err != nil {
		return err
	}
	if err := os.Mkdir(staging+hostRoot, 0o700); err != nil {
		return err
	}
	if err := unix.PivotRoot(staging, staging+hostRoot); err != nil {
		return fmt.Errorf("change the root: %w", err)
	}
	return os.Chdir("/")
}

// mountProc shows the machine's own processes. The parts that act on the whole
// host are read-only, which also keeps the command from mounting a fresh /proc.
func mountProc() error {
	if err := mount("proc", "/proc", ""); err != nil {
		return err
	}
	for _, path := range []string{"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/acpi", "/proc/scsi"} {
		if err := bindReadOnly(path, path); err != nil && !errors.Is(err, os.ErrNotExist) {
			return fmt.Errorf("protect %s: %w", path, err)
		}
	}
	return nil
}

// furnish adds what any Linux machine has. /run is apart from the disk, as on an instance.
func furnish() error {
	problems := []error{mount("tmpfs", "/run", "mode=755")}
	// Few commands need a terminal, so a kernel that has none to give will do.
	_ = mount("devpts", "/dev/pts", "newinstance,ptmxmode=0666")
	for _, dir := range []string{
		"/root", ec2UserHome, "/opt", "/mnt", "/srv", "/var/log", "/etc/profile.d",
		"/etc/yum.repos.d", "/etc/dnf", "/etc/systemd/system", "/etc/sysconfig", "/etc/sudoers.d", "/etc/logrotate.d",
	} {
		problems = append(problems, os.MkdirAll(dir, 0o755))
	}
	for _, dir := range []string{"/tmp", "/var/tmp", "/dev/shm"} {
		problems = append(problems, os.Mkdir(dir, 0o755), unix.Chmod(dir, 0o1777))
	}
	for path, text := range ownFiles {
		problems = append(problems, writeFile(path, text, 0o644))
	}
	for path, target := range ownLinks {
		problems = append(problems, os.Symlink(target, path))
	}
	return errors.Join(append(problems, unix.Sethostname([]byte(hostname)))...)
}

// coverRealPrograms puts stand-ins over the host's programs too, for a command
// that names one by its path or sets a PATH of its own.
func coverRealPrograms(l layout) error {
	names := slices.Concat([]string{"sudo"}, suPrograms, powerPrograms, packagePrograms, userPrograms)
	covered := map[string]bool{}
	for _, name := range names {
		for _, dir := range usualPath {
			target, err := filepath.EvalSymlinks(filepath.Join(dir, name))
			// A link may lead to a program with many other jobs, such as busybox.
			if err != nil || covered[target] || !slices.Contains(names, filepath.Base(target)) {
				continue
			}
			covered[target] = true
			if err := bindReadOnly(filepath.Join(l.bin(), name), target); err != nil {
				return fmt.Errorf("cover %s: %w", target, err)
			}
		}
	}
	return nil
}

func mount(kind, target, options string) error {
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	if err := unix.Mount(kind, target, kind, unix.MS_NOSUID, options); err != nil {
		return fmt.Errorf("mount %s: %w", kind, err)
	}
	return nil
}

func bindReadOnly(source, target string) error {
	if err := makeMountPoint(source, target); err != nil {
		return err
	}
	if err := unix.Mount(source, target, "", unix.MS_BIND|unix.MS_REC, ""); err != nil {
		return err
	}
	attributes := unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID}
	if unix.MountSetattr(unix.AT_FDCWD, target, unix.AT_RECURSIVE, &attributes) == nil {
		return nil
	}
	return rebindReadOnly(source, target)
}

// rebindReadOnly serves kernels before 5.12, which can make only one mount
// read-only at a time. It therefore takes the source without the mounts under it.
func rebindReadOnly(source, target string) error {
	var status unix.Statfs_t
	err := errors.Join(
		unix.Unmount(target, unix.MNT_DETACH),
		unix.Mount(source, target, "", unix.MS_BIND, ""),
		unix.Statfs(target, &status),
	)
	if err != nil {
		return err
	}
	locked := uintptr(status.Flags) & (unix.MS_NODEV | unix.MS_NOEXEC)
	return unix.Mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|unix.MS_NOSUID|locked, "")
}

func makeMountPoint(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if _, err := os.Stat(target); err == nil {
		return nil
	}
	if info.IsDir() {
		return os.MkdirAll(target, 0o755)
	}
	return writeFile(target, "", 0o644)
}
