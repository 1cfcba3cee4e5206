// Package localsource turns a folder or a file on this computer into the object that a Source names.
//
// The object's key is made from what a command would find: names, bytes, which files can be run, and
// links. It is not made from the archive's bytes, so times, owners and the compressor never change it.
package localsource

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// DefaultPrefix is the folder of the bucket that objects go in, unless the user names another.
const DefaultPrefix = "commandrunner"

// Source is a folder or a file, as it was when it was read.
type Source struct {
	// Path is where it is on this computer.
	Path string
	// Files and Bytes say how much it holds, before compression.
	Files int
	Bytes int64
	// Notes are sentences about what may surprise the user.
	Notes []string

	isFolder bool
	entries  []entry // depth first, and by name within a folder
}

// The only modes that an archive has, whatever the umask.
const (
	plainMode    = 0o644
	runnableMode = 0o755
	folderMode   = fs.ModeDir | 0o755
	linkMode     = fs.ModeSymlink | 0o777
)

// An entry is a file, a folder or a link.
type entry struct {
	name   string // in the archive, with slashes
	path   string // on this computer
	mode   fs.FileMode
	target string            // of a link
	sum    [sha256.Size]byte // of a file's bytes, or of a link's target
}

// Options change what is read.
type Options struct {
	// LeaveOut lists files that are no part of the folder even if they are in it, such as the program's own output.
	LeaveOut []fs.FileInfo
	// LikeCDK reads a folder as CDK's own upload would: it adds no run bit, copies what every link leads to, and leaves out only empty folders.
	LikeCDK bool
	// Progress, if set, hears how many bytes have been read so far.
	Progress func(bytes int64)
}

// Read goes through a folder or a file once, and keeps a digest of each file.
func Read(ctx context.Context, at string, options Options) (*Source, error) {
	info, err := os.Stat(at)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no folder or file %q. A local Source is relative to its template's folder", at)
	}
	if err != nil {
		return nil, err
	}
	r := reader{Source: &Source{Path: at, isFolder: info.IsDir()}, Options: options, ctx: ctx, buffer: make([]byte, bufferSize)}
	if name := filepath.Base(at); r.isFolder {
		err = r.top(info)
	} else if strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name) || strings.Contains(name, "?versionId=") {
		err = fmt.Errorf("the name of %q can't be part of an address in S3. Rename it", at)
	} else {
		err = r.file(entry{name: name, path: at}, info)
	}
	if err == nil && r.Files == 0 && !options.LikeCDK {
		err = fmt.Errorf("the folder %s holds no files but those that are left out. If a build or a git submodule fills it, do that first", at)
	}
	if err != nil {
		return nil, err
	}
	r.Notes = r.notes()
	return r.Source, nil
}

// Key returns the object's key. A single file keeps its name, which is its name on the instance too.
//
// Deployed stacks hold these keys, so any change to how they are made runs every user's commands again.
func (s *Source) Key(prefix string) string {
	prefix = strings.Trim(prefix, "/")
	if !s.isFolder {
		return path.Join(prefix, fmt.Sprintf("%x", s.entries[0].sum), s.entries[0].name)
	}
	kinds := map[fs.FileMode]string{runnableMode: "program", folderMode: "folder", linkMode: "link"}
	digest := sha256.New()
	for _, e := range s.entries {
		_, _ = fmt.Fprintf(digest, "%s %x %s\x00", cmp.Or(kinds[e.mode], "file"), e.sum, e.name) // a hash takes every write
	}
	return path.Join(prefix, fmt.Sprintf("%x.zip", digest.Sum(nil)))
}

// Holds reports whether a file is part of the Source, at any depth.
func (s *Source) Holds(file fs.FileInfo) bool {
	return slices.ContainsFunc(s.entries, func(e entry) bool {
		info, err := os.Stat(e.path)
		return err == nil && os.SameFile(info, file)
	})
}

// Summary is such as "3 files, 1.2 MB".
func (s *Source) Summary() string {
	if s.Files == 1 {
		return "1 file, " + Size(s.Bytes)
	}
	return fmt.Sprintf("%d files, %s", s.Files, Size(s.Bytes))
}

// Size spells a number of bytes for people.
func Size(bytes int64) string {
	if bytes < 1000 {
		return fmt.Sprintf("%d B", bytes)
	}
	amount, units := float64(bytes)/1000, "kMGT"
	for amount >= 999.95 && len(units) > 1 {
		amount, units = amount/1000, units[1:]
	}
	return fmt.Sprintf("%.1f %cB", amount, units[0])
}
