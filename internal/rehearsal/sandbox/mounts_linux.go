package sandbox

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/example/commandrunner/internal/job"
)

// needed are the folders that no Mount may cover, or the machine would not boot.
var needed = []string{standInHome, cloudHome, job.Folder, ownProgram, stubStateHome, "/proc", "/dev/null", "/etc/passwd", "/usr/bin", "/usr/lib", "/bin", "/lib"}

// within reports whether path is folder or lies below it.
func within(path, folder string) bool {
	return strings.HasPrefix(filepath.Clean(path)+"/", strings.TrimSuffix(folder, "/")+"/")
}

// checkMounts gives the mounts with their sources' links followed, each before those inside it.
func checkMounts(o Options) ([]Mount, error) {
	var mounts []Mount
	for _, m := range o.Mounts {
		source, err := filepath.Abs(m.Source)
		if err == nil {
			source, err = filepath.EvalSymlinks(source)
		}
		target := filepath.Clean(m.Target)
		inPlace, _ := filepath.EvalSymlinks(target)
		switch covered := slices.IndexFunc(needed, func(path string) bool { return within(path, target) }); {
		case err != nil:
			return nil, fmt.Errorf("mount %s: %w", m.Source, err)
		case !filepath.IsAbs(target):
			return nil, fmt.Errorf("mount %s: its place in the machine, %q, is not an absolute path", m.Source, m.Target)
		case o.NoSandbox && inPlace != source:
			return nil, fmt.Errorf("mount %s at %s: without the sandbox, commands see this computer's files where they are. Use %s, or copy it there", m.Source, target, source)
		case !o.NoSandbox && covered >= 0:
			return nil, fmt.Errorf("mount %s at %s: that would hide %s, which the machine needs. Choose a folder of its own", m.Source, target, needed[covered])
		}
		mounts = append(mounts, Mount{source, target})
	}
	slices.SortStableFunc(mounts, func(a, b Mount) int { return strings.Compare(a.Target, b.Target) })
	return mounts, nil
}

// checkStubs gives the stubs with their files' absolute paths.
func checkStubs(o Options) (map[string]string, error) {
	stubs := map[string]string{}
	for name, file := range o.Stubs {
		if name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\x00") {
			return nil, fmt.Errorf("stub %q: that is not a program's name", name)
		}
		path, err := filepath.Abs(file)
		if err == nil {
			path, err = filepath.EvalSymlinks(path)
		}
		if err != nil {
			return nil, fmt.Errorf("stub %s: %w", name, err)
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return nil, fmt.Errorf("stub %s: %s is not a file", name, file)
		}
		stubs[name] = path
	}
	return stubs, nil
}

// public reports whether any user may do with a file what its owner may, writing aside.
func public(info fs.FileInfo) bool {
	owners := info.Mode().Perm() >> 6 & 0o5
	return info.Mode().Perm()&owners == owners
}

func allPublic(path string) bool {
	return filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !public(info) {
			return fs.ErrPermission
		}
		return err
	}) == nil
}

// showAsOwner is bindReadOnly for the files of the host's root, to whom the machine
// is nobody. What nobody may read is bound as it is, and the rest is copied.
func showAsOwner(source, target string) error {
	info, err := os.Stat(source)
	switch {
	case err != nil:
		return err
	case allPublic(source):
		return bindReadOnly(source, target)
	case !info.IsDir():
		const staging = "/.copy"
		return errors.Join(copyFile(source, staging, info.Mode()), bindReadOnly(staging, target), os.Remove(staging))
	}
	if err := mount("tmpfs", target, "mode=755"); err != nil {
		return err
	}
	if err := fillAsOwner(source, target); err != nil {
		return err
	}
	return unix.Mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY|unix.MS_NOSUID, "")
}

// showInstalled is showAsOwner for a program's files. They are too many to look
// at for each machine, and are as public as their folder, which the same umask made.
func showInstalled(source, target string) error {
	if info, err := os.Stat(source); err == nil && public(info) {
		return bindReadOnly(source, target)
	}
	return showAsOwner(source, target)
}

func fillAsOwner(source, target string) error {
	entries, err := os.ReadDir(source)
	for _, entry := range entries {
		from, to := filepath.Join(source, entry.Name()), filepath.Join(target, entry.Name())
		info, err := entry.Info()
		switch {
		case err != nil:
		case info.Mode()&fs.ModeSymlink != 0:
			link, readErr := os.Readlink(from)
			err = errors.Join(readErr, os.Symlink(link, to))
		case info.Mode().IsRegular() && !public(info):
			err = copyFile(from, to, info.Mode())
		case info.IsDir() && !allPublic(from):
			err = errors.Join(os.Mkdir(to, 0o755), fillAsOwner(from, to))
		default:
			err = bindReadOnly(from, to)
		}
		if err != nil {
			return err
		}
	}
	return err
}

func copyFile(source, target string, mode fs.FileMode) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer closeAll(from)
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode.Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
