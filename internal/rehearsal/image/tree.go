package image

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
)

// ErrOutside is in the error of an image whose paths or links lead outside it.
var ErrOutside = errors.New("it leads outside the image")

// tree is an image's files. Its Root keeps every write inside them. Its own methods read a link as a
// container will, to which an absolute one leads into the image too.
type tree struct{ *os.Root }

// inside gives a path from the image's root, unless it climbs above that.
func inside(name string) (string, error) {
	name = path.Clean(strings.TrimLeft(name, "/"))
	if name == ".." || strings.HasPrefix(name, "../") {
		return "", ErrOutside
	}
	return name, nil
}

// targetOf gives where a link leads, as a path from the image's root.
func targetOf(link, target string) (string, error) {
	if path.IsAbs(target) {
		return inside(target)
	}
	return inside(path.Dir(link) + "/" + target)
}

func (t tree) isFolder(name string) bool {
	info, err := t.Lstat(name)
	return err == nil && info.IsDir()
}

// own gives a file to the sandbox's root. A root that has no other ids is that already, so an error is none.
func (t tree) own(name string) {
	if os.Geteuid() == 0 {
		_ = t.Lchown(name, nobody, nobody)
	}
}

// makeFolder returns a folder's path without links, having made what is missing of it.
// A layer need not list its folders.
func (t tree) makeFolder(name string) (string, error) {
	if name == "." {
		return name, nil
	}
	parent, err := t.makeFolder(path.Dir(name))
	if err != nil {
		return "", err
	}
	name = path.Join(parent, path.Base(name))
	if _, err := t.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		defer t.own(name)
		return name, cmp.Or(t.Mkdir(name, 0o700), t.Chmod(name, 0o755))
	}
	return t.findFolder(name, new(0))
}

// findFolder follows links, and counts them. One that leads to nothing in the image can only be meant for this
// computer's files.
func (t tree) findFolder(name string, links *int) (string, error) {
	const mostLinks = 40
	if name == "." {
		return name, nil
	}
	parent, err := t.findFolder(path.Dir(name), links)
	if err != nil {
		return "", err
	}
	name = path.Join(parent, path.Base(name))
	if t.isFolder(name) {
		return name, nil
	}
	*links++
	target, err := t.Readlink(name)
	if err != nil || *links > mostLinks {
		return "", ErrOutside
	}
	name, err = targetOf(name, target)
	if err != nil {
		return "", err
	}
	return t.findFolder(name, links)
}

func (t tree) symlink(target, name string) error {
	_, err := targetOf(name, target)
	if err != nil {
		return err
	}
	return t.Symlink(target, name)
}

func (t tree) hardLink(target, name string) error {
	target, err := inside(target)
	if err != nil {
		return err
	}
	folder, err := t.findFolder(path.Dir(target), new(0))
	if err != nil {
		return err
	}
	return t.Link(path.Join(folder, path.Base(target)), name)
}
