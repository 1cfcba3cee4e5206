package image

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/klauspost/compress/gzip"
)

// archive opens one of the files of a folder or of a tar file, by its name there.
type archive func(name string) (io.ReadCloser, error)

func openArchive(file, image string) (v1.Image, error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return openLayout(func(name string) (io.ReadCloser, error) { return os.OpenInRoot(file, name) }, image)
	}
	open := func() (io.ReadCloser, error) { return openTar(file) }
	saved, err := tarball.LoadManifest(open)
	if err != nil {
		return openLayout(func(name string) (io.ReadCloser, error) { return findInTar(file, name) }, image)
	}
	if len(saved) == 1 {
		return tarball.Image(open, nil)
	}
	tag, err := name.NewTag(image)
	if err != nil {
		return nil, errSeveral
	}
	return tarball.Image(open, &tag)
}

var errSeveral = errors.New("it holds several images, and none has that name. Save this one alone")

// closing reads from one thing, and closes the file under it.
type closing struct {
	io.Reader
	io.Closer
}

// openTar takes a gzipped one too. A plain one is the file itself, in which a reader skips by seeking.
func openTar(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	plain, err := gzip.NewReader(io.NewSectionReader(file, 0, 1<<62))
	if err != nil {
		return file, nil //nolint:nilerr // it is not gzipped
	}
	return closing{plain, file}, nil
}

func findInTar(file, name string) (io.ReadCloser, error) {
	opened, err := openTar(file)
	if err != nil {
		return nil, err
	}
	for entries := tar.NewReader(opened); ; {
		header, err := entries.Next()
		if err != nil {
			return nil, errors.Join(fmt.Errorf("%s: %w", name, fs.ErrNotExist), opened.Close())
		}
		if path.Clean(header.Name) == name {
			return closing{entries, opened}, nil
		}
	}
}

func (a archive) read(name string) ([]byte, error) {
	const largest = 16 << 20 // of an index, a manifest or a configuration
	file, err := a(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, largest))
}
