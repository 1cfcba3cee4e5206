package agent_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"io"
	"io/fs"
	"testing"

	"github.com/example/commandrunner/internal/job/jobtest"
)

// An entry's text is a file's content, or a link's target.
type entry struct {
	name, text string
	mode       fs.FileMode // 0 is a plain file
}

// hardLink stands for the type that fs.FileMode lacks.
const hardLink = fs.ModeIrregular

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func zipOf(t testing.TB, entries ...entry) string {
	t.Helper()
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, e := range entries {
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate}
		if e.mode != 0 { // without one, it is as if made on Windows
			header.SetMode(e.mode)
		}
		content, err := archive.CreateHeader(header)
		must(t, err)
		_, err = io.WriteString(content, e.text)
		must(t, err)
	}
	must(t, archive.Close())
	return file.String()
}

func tarOf(t testing.TB, entries ...entry) string {
	t.Helper()
	types := map[fs.FileMode]byte{
		0: tar.TypeReg, fs.ModeDir: tar.TypeDir, fs.ModeSymlink: tar.TypeSymlink, hardLink: tar.TypeLink,
		fs.ModeDevice: tar.TypeBlock, fs.ModeNamedPipe: tar.TypeFifo,
	}
	var file bytes.Buffer
	archive := tar.NewWriter(&file)
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Typeflag: types[e.mode.Type()], Mode: int64(cmp.Or(e.mode.Perm(), 0o644)), Uid: 1000}
		if e.mode&fs.ModeSetuid != 0 {
			header.Mode |= 0o4000
		}
		if header.Size = int64(len(e.text)); header.Typeflag != tar.TypeReg {
			header.Size, header.Linkname, e.text = 0, e.text, ""
		}
		must(t, archive.WriteHeader(header))
		_, err := io.WriteString(archive, e.text)
		must(t, err)
	}
	must(t, archive.Close())
	return file.String()
}

func gzipOf(text string) string { return string(jobtest.Gzip(text)) }

// flipped changes one byte. A negative place counts from the end.
func flipped(text string, at int) string {
	changed := []byte(text)
	changed[(at+len(text))%len(text)] ^= 1
	return string(changed)
}
