package source

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

type kind int

const (
	plainFile kind = iota
	directory
	symbolicLink
	hardLink
	device
)

// An entry is one name in an archive. Its content lasts until the next entry.
type entry struct {
	name    string
	kind    kind
	mode    fs.FileMode
	content io.Reader // of a file
	target  string    // of a link
}

// unsafeEntry is the error of an entry that is refused.
type unsafeEntry struct{ name, why string }

func (e unsafeEntry) Error() string { return e.name + " " + e.why }

// Unpack replaces an archive by its files. It tells an archive by its content, and leaves any other file as it is.
// Without unzip, a zip stays as it is too.
func Unpack(ctx context.Context, path string, unzip bool) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })() // which fails the next read
	read, err := readerOf(file, unzip)
	if err != nil || read == nil {
		return err
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	return read(folder(filepath.Dir(path)).add)
}

// folder is where an archive is unpacked.
type folder string

// place returns an entry's path, and makes the folders above it. No link lies on that path, so it can't lead out.
func (f folder) place(name string) (string, error) {
	path := string(f)
	for step := range strings.SplitSeq(name, "/") {
		if step == "" || step == "." {
			continue
		}
		info, err := os.Lstat(path)
		if strings.HasPrefix(name, "/") || step == ".." || err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return "", unsafeEntry{strings.TrimSuffix(name, "/"), "could land outside the folder"}
		}
		if err := os.MkdirAll(path, 0o755); err != nil {
			return "", err
		}
		path += "/" + step
	}
	return path, nil
}

// add makes one entry, dated now. It replaces an earlier file or link of its name, and never follows one.
func (f folder) add(e entry) error {
	path, err := f.place(e.name)
	if err == nil && e.kind == hardLink {
		e.target, err = f.place(e.target)
	}
	if err != nil || e.kind == hardLink && e.target == path { // tar stores a file that it is given twice as a link to itself
		return err
	}
	if info, err := os.Lstat(path); err == nil && !info.IsDir() {
		_ = os.Remove(path) // if it stays, what follows fails
	}
	switch e.kind {
	case plainFile:
		err = write(path, os.O_EXCL, e.mode&0o755|0o600, e.content)
	case directory:
		err = os.MkdirAll(path, 0o755)
	case symbolicLink:
		err = os.Symlink(e.target, path)
	case hardLink:
		err = os.Link(e.target, path)
	case device:
		return unsafeEntry{e.name, "is a device or a pipe"}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", e.name, err)
	}
	return nil
}
