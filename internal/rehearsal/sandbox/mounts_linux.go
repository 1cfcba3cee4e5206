package sandbox

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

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
