//go:build unix

package localsource

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// files maps a name to a file's text, or to "-> TARGET" for a link. A name that ends in / is a folder.
type files map[string]string

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// create makes them in an order of chance, in a folder that has a sibling, outside.txt.
func (f files) create(t testing.TB) string {
	t.Helper()
	root := filepath.Join(t.TempDir(), "source")
	must(t, os.Mkdir(root, 0o700))
	must(t, os.WriteFile(filepath.Join(root, "../outside.txt"), []byte("outside"), 0o600))
	for name, text := range f {
		must(t, os.MkdirAll(filepath.Dir(root+"/"+name), 0o700))
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			must(t, os.Symlink(target, filepath.Join(root, name)))
		} else if !strings.HasSuffix(name, "/") {
			must(t, os.WriteFile(filepath.Join(root, name), []byte(text), 0o600))
		}
	}
	return root
}

func read(t testing.TB, path string, options Options) *Source {
	t.Helper()
	source, err := Read(t.Context(), path, options)
	must(t, err)
	return source
}

// unpack gives each entry's mode and content, by its name.
func unpack(t *testing.T, source *Source) files {
	t.Helper()
	var data bytes.Buffer
	must(t, source.Write(t.Context(), &data, nil))
	archive, err := zip.NewReader(bytes.NewReader(data.Bytes()), int64(data.Len()))
	must(t, err)
	entries := files{}
	for _, entry := range archive.File {
		file, err := entry.Open()
		must(t, err)
		content, err := io.ReadAll(file)
		must(t, err)
		entries[entry.Name] = fmt.Sprintf("%v %s", entry.Mode(), content)
	}
	return entries
}

var sample = files{"run.sh": "#!/bin/sh\n", "sql/1.sql": "one", "sql/é 2.sql": "", "empty/": "", "latest": "-> sql/1.sql"}

// Deployed stacks hold these keys: if one changes, every user's commands run again.
func TestKeysNeverChange(t *testing.T) {
	root := sample.create(t)
	for path, want := range map[string]string{
		root:                "commandrunner/463f65ca708957d11bea55263316751d42a41297353f5fd16dcaca3504630f77.zip",
		root + "/sql/1.sql": "commandrunner/7692c3ad3540bb803c020b3aee66cd8887123234ea0c6e7143c0add73ff431ed/1.sql",
	} {
		if got := read(t, path, Options{}).Key(DefaultPrefix); got != want {
			t.Errorf("the key of %s is %s", path, got)
		}
	}
}

func TestAnotherCheckoutHasTheSameKey(t *testing.T) {
	other := files{".git/HEAD": "main", "sql/.git": "gitdir: elsewhere", ".DS_Store": "x", "db" + PackagedMark + "-1.yaml": "x", "packaged.yaml": "x"}
	maps.Copy(other, sample)
	root := other.create(t)
	for name, mode := range map[string]fs.FileMode{"run.sh": 0o775, "sql/1.sql": 0o666, "sql": 0o777} {
		must(t, os.Chmod(filepath.Join(root, name), mode))
		must(t, os.Chtimes(filepath.Join(root, name), time.Time{}, time.Unix(1e9, 0)))
	}
	output, err := os.Stat(filepath.Join(root, "packaged.yaml"))
	must(t, err)
	first, second := read(t, sample.create(t), Options{}), read(t, root+"/", Options{LeaveOut: []fs.FileInfo{nil, output}})
	if first.Key("p") != second.Key("/p/") {
		t.Errorf("the keys are %s and %s", first.Key("p"), second.Key("/p/"))
	}
}

func TestWhatACommandCouldTellApartChangesTheKey(t *testing.T) {
	runnable := files{"a": "bc"}.create(t)
	must(t, os.Chmod(runnable+"/a", 0o700))
	seen := map[string]files{read(t, runnable, Options{}).Key(""): nil}
	for _, f := range []files{
		{"a": "bc"}, {"a": "bd"}, {"ab": "c"}, {"d/a": "bc"}, {"a": "bc", "b": ""}, {"a": "bc", "b/": ""},
		{"a": "bc", "b": "a"}, {"a": "bc", "b": "-> a"}, {"a": "bc", ".gitignore": ""},
	} {
		key := read(t, f.create(t), Options{}).Key("")
		if earlier, twice := seen[key]; twice {
			t.Errorf("%v has the key of %v", f, earlier)
		}
		seen[key] = f
	}
}

func TestTheArchiveHoldsWhatACommandNeeds(t *testing.T) {
	all := files{"shared": "-> ../outside.txt", "dos.sh": "#!/bin/sh\r\n", ".git/HEAD": "main", IgnoreFile: "!shared"}
	maps.Copy(all, sample)
	root := all.create(t)
	source := read(t, root, Options{})
	want := files{
		"run.sh": "-rwxr-xr-x #!/bin/sh\n", "dos.sh": "-rwxr-xr-x #!/bin/sh\r\n", "latest": "Lrwxrwxrwx sql/1.sql", "shared": "-rw-r--r-- outside",
		IgnoreFile: "-rw-r--r-- !shared", "empty/": "drwxr-xr-x ", "sql/": "drwxr-xr-x ", "sql/1.sql": "-rw-r--r-- one", "sql/é 2.sql": "-rw-r--r-- ",
	}
	if diff := cmp.Diff(want, unpack(t, source)); diff != "" {
		t.Error(diff)
	}
	if notes := source.Notes; len(notes) != 2 || !strings.Contains(notes[0], ".git") || !strings.Contains(notes[1], "dos.sh") || source.Summary() != "6 files, 38 B" {
		t.Errorf("%s, with the notes %q", source.Summary(), notes)
	}

	asset := unpack(t, read(t, root, Options{LikeCDK: true}))
	if asset["run.sh"] != "-rw-r--r-- #!/bin/sh\n" || asset["latest"] != "-rw-r--r-- one" || asset[".git/HEAD"] == "" || asset["empty/"] != "" {
		t.Errorf("as CDK would upload it: %q", asset)
	}
}

func TestHoldsLooksAtEveryFileThatGoesIn(t *testing.T) {
	root := files{"top": "", "infra/app.yaml": "", "copy": "-> ../outside.txt", ".git/HEAD": "", IgnoreFile: "!copy"}.create(t)
	source := read(t, root, Options{})
	for name, want := range map[string]bool{"top": true, "infra/app.yaml": true, "../outside.txt": true, ".git/HEAD": false} {
		file, err := os.Stat(filepath.Join(root, name))
		must(t, err)
		if got := source.Holds(file); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestWhatCannotBeUploadedIsNamed(t *testing.T) {
	pipe := sample.create(t)
	must(t, syscall.Mkfifo(pipe+"/pipe", 0o600))
	for path, want := range map[string]string{
		pipe: "pipe is a socket, a pipe", pipe + "/pipe": "pipe is a socket, a pipe", pipe + "/missing": "there is no folder or file",
		files{".git/HEAD": "", "d/": ""}.create(t):                        "holds no files",
		files{"gone": "-> nothing"}.create(t):                             "gone leads to nothing",
		files{"o.py": "-> ../outside.txt", IgnoreFile: "!*.py"}.create(t): "o.py leads outside the folder",
		files{"sub/" + IgnoreFile: "key.pem"}.create(t):                   "would not be read",
		files{"out": "-> ../outside.txt"}.create(t):                       "out leads outside the folder",
		files{"e": "-> .env", ".env": ""}.create(t):                       "or to something that is left out",
		files{IgnoreFile: "caf\xe9"}.create(t):                            ".commandrunnerignore, line 1",
		files{"up": "-> ..", IgnoreFile: "!up"}.create(t):                 "in a circle",
		files{"a\nb": ""}.create(t) + "/a\nb":                             "can't be part of an address",
	} {
		if _, err := Read(t.Context(), path, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAFileThatChangesAfterItsKeyIsMadeFailsTheArchive(t *testing.T) {
	root := sample.create(t)
	source := read(t, root, Options{})
	must(t, os.WriteFile(root+"/sql/1.sql", []byte("two"), 0o600))
	if err := source.Write(t.Context(), io.Discard, nil); err == nil || !strings.Contains(err.Error(), "1.sql changed") {
		t.Errorf("got %v", err)
	}
}

func TestReadingCanBeInterrupted(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if _, err := Read(ctx, sample.create(t), Options{Progress: func(int64) { interrupt() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAnArchiveThatIsNotUnpackedGetsANote(t *testing.T) {
	for name, want := range map[string]int{"app.7z": 1, "app.tar.zst": 0, "app.tar.gz": 0, "dump.sql.zst": 0} {
		file := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(file, []byte("x"), 0o600); err != nil {
			t.Fatal(err)
		}
		if notes := read(t, file, Options{}).Notes; len(notes) != want || want > 0 && !strings.Contains(notes[0], name+" is not unpacked") {
			t.Errorf("%s has the notes %q", name, notes)
		}
	}
}
