package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// layersHome holds what a machine changes in its system folders, where no command tidies up.
const layersHome = "/dev/.layers"

// showSystem shows one of the host's system paths. A folder can be written, and what is written stays in the machine.
func showSystem(source, target string) error {
	info, err := os.Stat(source)
	if err != nil || !info.IsDir() {
		return bindReadOnly(source, target)
	}
	if place := strings.TrimPrefix(source, hostRoot); place != target && within(place, "/usr") {
		return link(place, target) // as /bin leads to /usr/bin
	}
	if overlay(source, target) == nil {
		return nil
	}
	// Kernels before 5.11 allow no overlay in a user namespace, and none does over a folder that has mounts in it.
	if err := bindReadOnly(source, target); err != nil || target != "/usr" {
		return err
	}
	return replaceLocal(source+"/local", target+"/local")
}

func overlay(source, target string) error {
	upper, work := filepath.Join(layersHome, "upper", target), filepath.Join(layersHome, "work", target)
	if err := errors.Join(ownFolders(source, upper, 2), os.MkdirAll(work, 0o700)); err != nil {
		return err
	}
	return mount("overlay", target, "userxattr,lowerdir="+source+",upperdir="+upper+",workdir="+work)
}

// ownFolders makes the source's public folders again in an upper layer, to a depth. The machine then owns them.
// It could not write to the host's, whose owner is not its root.
func ownFolders(source, upper string, depth int) error {
	if err := os.MkdirAll(upper, 0o755); err != nil || depth == 0 {
		return err
	}
	entries, err := os.ReadDir(source)
	for _, entry := range entries {
		if !isPublicFolder(entry) {
			continue
		}
		from, below := filepath.Join(source, entry.Name()), depth-1
		switch strings.TrimPrefix(from, hostRoot) {
		case "/usr/local":
			below = 3 // as far as lib/python3/site-packages
		case "/usr/lib/systemd":
			below = 1
		}
		err = errors.Join(err, ownFolders(from, filepath.Join(upper, entry.Name()), below))
	}
	return err
}

func isPublicFolder(entry fs.DirEntry) bool {
	if !entry.IsDir() {
		return false
	}
	info, err := entry.Info()
	return err == nil && public(info)
}

// replaceLocal gives the machine a /usr/local of its own, in whose folders the host's files are read-only.
func replaceLocal(source, target string) error {
	if _, err := os.Stat(source); errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err := mount("tmpfs", target, "mode=755"); err != nil {
		return err
	}
	return showEntries(source, target, 1)
}

// showEntries binds what a folder holds. To a depth, its public folders are made anew instead.
func showEntries(source, target string, depth int) error {
	entries, err := os.ReadDir(source)
	problems := []error{err, os.MkdirAll(target, 0o755)}
	for _, entry := range entries {
		from, to := filepath.Join(source, entry.Name()), filepath.Join(target, entry.Name())
		switch {
		case entry.Type() == fs.ModeSymlink:
			place, err := os.Readlink(from)
			problems = append(problems, err, os.Symlink(place, to))
		case depth > 0 && isPublicFolder(entry):
			problems = append(problems, showEntries(from, to, depth-1))
		default:
			problems = append(problems, bindReadOnly(from, to))
		}
	}
	return errors.Join(problems...)
}
