package tunnel

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
)

// A Copy is a file or a folder of this computer's, and its absolute path in the container.
type Copy struct{ Source, Target string }

// SendFiles sends each copy in turn. It leaves out sockets, devices and what this user may not read.
func (e *End) SendFiles(copies []Copy) error {
	archive := tar.NewWriter(e.Files)
	for _, c := range copies {
		err := filepath.Walk(c.Source, func(file string, info fs.FileInfo, err error) error {
			if err == nil {
				below, _ := filepath.Rel(c.Source, file) // one is inside the other
				err = addFile(archive, file, path.Join(c.Target, filepath.ToSlash(below)), info)
			}
			if errors.Is(err, fs.ErrPermission) && file != c.Source {
				return nil
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("copy %s into the container: %w", c.Source, err)
		}
	}
	return errors.Join(archive.Close(), e.Files.Close())
}

func addFile(archive *tar.Writer, file, target string, info fs.FileInfo) error {
	header := &tar.Header{Name: target, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	if runtime.GOOS == "windows" {
		header.Mode = 0o755 // it has no mode that says what can be run
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
		return archive.WriteHeader(header)
	case fs.ModeSymlink:
		place, err := os.Readlink(file)
		if err != nil {
			return err
		}
		header.Typeflag, header.Linkname = tar.TypeSymlink, filepath.ToSlash(place)
		return archive.WriteHeader(header)
	case 0:
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
		return addContent(archive, header, file)
	}
	return nil
}

func addContent(archive *tar.Writer, header *tar.Header, file string) error {
	content, err := os.Open(file)
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	err = archive.WriteHeader(header)
	if err == nil {
		_, err = io.CopyN(archive, content, header.Size) // it may be growing
	}
	return err
}

// ReceiveFiles writes what the other end sends. Like a mount, each copy takes the place of what was there.
func (e *End) ReceiveFiles() error {
	for archive := tar.NewReader(e.Files); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = writeFile(header, archive)
		}
		if err != nil {
			return fmt.Errorf("copy files into the container: %w", err)
		}
	}
}

func writeFile(header *tar.Header, content io.Reader) error {
	name, mode := header.Name, header.FileInfo().Mode().Perm()
	_ = os.RemoveAll(name) // what the engine has mounted stays, and is written to
	err := os.MkdirAll(path.Dir(name), 0o755)
	if err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return errors.Join(os.MkdirAll(name, mode), os.Chmod(name, mode))
	case tar.TypeSymlink:
		return os.Symlink(header.Linkname, name)
	}
	file, err := os.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Close(), os.Chtimes(name, header.ModTime, header.ModTime))
}
