package localsource

import (
	"bytes"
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
	"unicode/utf8"

	"github.com/example/commandrunner/internal/job"
)

// PackagedMark is in the name of each nested template that `commandrunner package` writes.
const PackagedMark = ".commandrunner-packaged"

// A reader fills a Source.
type reader struct {
	*Source
	Options
	ctx    context.Context
	buffer []byte

	rules rules

	leftOut, crlfScripts []string
}

// top reads the Source's own folder. CDK has left out of an asset what it was told to.
func (r *reader) top(info fs.FileInfo) (err error) {
	if !r.LikeCDK {
		if r.rules, err = readRules(r.Path); err != nil {
			return err
		}
	}
	return r.folder(r.Path, ".", []fs.FileInfo{info})
}

// folder adds what is in a folder. The folders that lead to it, itself included, show a link that goes in a circle.
func (r *reader) folder(at, name string, above []fs.FileInfo) error {
	children, err := os.ReadDir(at) // sorted by the names' bytes on every system
	if err != nil {
		return err
	}
	for _, child := range children {
		e := entry{name: path.Join(name, child.Name()), path: filepath.Join(at, child.Name())}
		info, err := os.Stat(e.path)
		if leftOut, _ := r.rules.judge(e.name, err == nil && info.IsDir()); leftOut {
			r.leftOut = append(r.leftOut, e.name)
			continue
		}
		if child.Name() == IgnoreFile && name != "." && !r.LikeCDK {
			return fmt.Errorf("%s would not be read, so what it names would be uploaded. Move its lines to %s", e.path, filepath.Join(r.Path, IgnoreFile))
		}
		if strings.Contains(child.Name(), PackagedMark) && !r.LikeCDK {
			continue
		}
		if err := r.add(e, child.Type()&fs.ModeSymlink != 0, above); err != nil {
			return err
		}
	}
	// A folder that has only litter would not be in another checkout.
	if last := len(r.entries) - 1; len(children) > 0 && last >= 0 && r.entries[last].name == name {
		r.entries = r.entries[:last]
	}
	return nil
}

func (r *reader) add(e entry, isLink bool, above []fs.FileInfo) error {
	info, err := os.Stat(e.path)
	isSame := func(other fs.FileInfo) bool { return os.SameFile(info, other) }
	switch {
	case isLink && errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the link %s leads to nothing. Mend it or remove it", e.path)
	case err != nil:
		return err
	case !utf8.ValidString(e.name):
		return fmt.Errorf("the name of %q is not UTF-8, so it would not be the same on the instance. Rename it", e.path)
	case slices.ContainsFunc(r.LeaveOut, isSame):
		return nil
	}
	if isLink && !r.LikeCDK {
		if e.target = r.targetInside(e, info); e.target != "" {
			e.mode, e.sum = linkMode, sha256.Sum256([]byte(e.target))
			r.entries = append(r.entries, e)
			return nil
		}
		if _, isWanted := r.rules.judge(e.name, info.IsDir()); !isWanted && !r.leadsInside(e.path) {
			return fmt.Errorf("the link %s leads outside the folder, or to something that is left out. To upload a copy of that, add the line !/%s to %s. To leave the link out, add /%[2]s",
				e.path, e.name, filepath.Join(r.Path, IgnoreFile))
		}
	}
	switch {
	case !info.IsDir():
		return r.file(e, info)
	case slices.ContainsFunc(above, isSame):
		return fmt.Errorf("links lead in a circle at %s, so the folder has no end. Remove the link", e.path)
	case !r.LikeCDK:
		e.mode = folderMode
		r.entries = append(r.entries, e)
	}
	return r.folder(e.path, e.name, append(above, info))
}

// targetInside returns a link's target if it would lead to the same thing in the archive, and otherwise "".
func (r *reader) targetInside(link entry, leadsTo fs.FileInfo) string {
	target, err := os.Readlink(link.path)
	if err != nil || filepath.IsAbs(target) {
		return ""
	}
	target = path.Clean(filepath.ToSlash(target))
	name := path.Join(path.Dir(link.name), target)
	if !filepath.IsLocal(name) || !r.leadsInside(link.path) {
		return ""
	}
	if info, err := os.Stat(filepath.Join(r.Path, name)); err != nil || !os.SameFile(info, leadsTo) {
		return ""
	}
	return target
}

// leadsInside reports whether a link ends at something that goes into the archive anyway.
func (r *reader) leadsInside(link string) bool {
	root, _ := realPath(r.Path) // it has just been read
	end, err := realPath(link)
	name, unrelated := filepath.Rel(root, end)
	if err != nil || unrelated != nil || !filepath.IsLocal(name) {
		return false
	}
	for ; name != "."; name = filepath.Dir(name) {
		info, err := os.Stat(filepath.Join(root, name))
		if leftOut, _ := r.rules.judge(filepath.ToSlash(name), err == nil && info.IsDir()); leftOut {
			return false
		}
	}
	return true
}

func realPath(at string) (string, error) {
	absolute, err := filepath.Abs(at)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func (r *reader) file(e entry, info fs.FileInfo) (err error) {
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is a socket, a pipe or a device, which can't be uploaded. Move it away", e.path)
	}
	var start []byte
	e.sum, err = readFile(r.ctx, e.path, r.buffer, func(piece []byte) error {
		if start == nil {
			start = bytes.Clone(piece[:min(len(piece), longestFirstLine)])
		}
		if r.Bytes += int64(len(piece)); r.Progress != nil {
			r.Progress(r.Bytes)
		}
		return nil
	})
	// Windows has no run bits, so a program is also known by its first bytes, on every system alike.
	isScript, isBinary := bytes.HasPrefix(start, []byte("#!")), bytes.HasPrefix(start, []byte("\x7fELF"))
	if e.mode = plainMode; info.Mode()&ownerMayRun != 0 || (isScript || isBinary) && !r.LikeCDK {
		e.mode = runnableMode
	}
	if line, _, _ := bytes.Cut(start, []byte("\n")); isScript && bytes.HasSuffix(line, []byte("\r")) {
		r.crlfScripts = append(r.crlfScripts, e.path)
	}
	r.entries = append(r.entries, e)
	r.Files++
	return err
}

const (
	ownerMayRun = 0o100
	// longestFirstLine is as much of a #! line as Linux reads.
	longestFirstLine = 256
)

func (r *reader) notes() (notes []string) {
	if len(r.leftOut) > 0 {
		notes = append(notes, fmt.Sprintf("left out of %s: %s. To bring one back, add !NAME to its %s.", r.Path, firstFew(r.leftOut), IgnoreFile))
	}
	if name := filepath.Base(r.Path); !r.isFolder && (job.SourceRef{Key: name}).LooksLikeOtherArchive() {
		notes = append(notes, job.OtherArchiveAdvice(name))
	}
	if name := filepath.Base(r.Path); !r.isFolder && slices.Contains([]string{".jar", ".war", ".ear", ".whl"}, path.Ext(name)) {
		notes = append(notes, name+" arrives as one file. To have it unpacked, give it the ending .zip.")
	}
	if len(r.crlfScripts) > 0 {
		notes = append(notes, "Linux can't start a script that has Windows line ends: "+firstFew(r.crlfScripts)+
			". Save it with LF, and keep it so with this line in .gitattributes: * text=auto eol=lf")
	}
	return notes
}

func firstFew(paths []string) string {
	const few = 6
	if len(paths) <= few {
		return strings.Join(paths, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(paths[:few], ", "), len(paths)-few)
}
