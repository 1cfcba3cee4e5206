// Package imagetest makes container images for tests, from this computer's own programs.
package imagetest

import (
	"archive/tar"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// Entry is one of a layer.
type Entry struct {
	tar.Header
	Content []byte
}

// Layer is a layer's entries, in order.
type Layer []Entry

// File is one that anyone may run.
func File(path, content string) Entry {
	return Entry{tar.Header{Name: path, Mode: 0o755, Size: int64(len(content))}, []byte(content)}
}

// Folder has that mode.
func Folder(path string, mode int64) Entry {
	return Entry{Header: tar.Header{Name: path, Typeflag: tar.TypeDir, Mode: mode}}
}

// Symlink leads from path to target.
func Symlink(path, target string) Entry {
	return Entry{Header: tar.Header{Name: path, Typeflag: tar.TypeSymlink, Linkname: target, Mode: 0o777}}
}

// HardLink is another name for target.
func HardLink(path, target string) Entry {
	return Entry{Header: tar.Header{Name: path, Typeflag: tar.TypeLink, Linkname: target, Mode: 0o755}}
}

var library = regexp.MustCompile(`(/\S+) \(0x`)

// Programs puts programs in /bin under their own names, with the libraries that they need in their places.
func Programs(programs ...string) (layer Layer, err error) {
	for _, program := range programs {
		path, err := exec.LookPath(program)
		if err != nil {
			return nil, err
		}
		sources := map[string]string{"/bin/" + filepath.Base(program): path}
		libraries, _ := exec.Command("ldd", path).Output() // a static program has none
		for _, match := range library.FindAllStringSubmatch(string(libraries), -1) {
			sources[filepath.Clean(match[1])] = match[1]
		}
		for target, source := range sources {
			if slices.ContainsFunc(layer, func(e Entry) bool { return e.Name == target[1:] }) {
				continue
			}
			content, err := os.ReadFile(source)
			if err != nil {
				return nil, err
			}
			layer = append(layer, File(target[1:], string(content)))
		}
	}
	return layer, nil
}

// Image is for Linux. Its Architecture is this computer's, unless it is set.
type Image struct {
	Layers       []Layer
	Config       v1.Config
	Architecture string
}

// Build gives the image as go-containerregistry takes one.
func (i Image) Build() (v1.Image, error) {
	config := &v1.ConfigFile{OS: "linux", Architecture: cmp.Or(i.Architecture, runtime.GOARCH), Config: i.Config}
	config.RootFS.Type = "layers"
	image, err := mutate.ConfigFile(empty.Image, config)
	for _, entries := range i.Layers {
		var layer v1.Layer
		if err == nil {
			layer, err = entries.build()
		}
		if err == nil {
			image, err = mutate.AppendLayers(image, layer)
		}
	}
	return image, err
}

func (l Layer) build() (v1.Layer, error) {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, entry := range l {
		err := archive.WriteHeader(&entry.Header)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Name, err)
		}
		_, _ = archive.Write(entry.Content) // Close reports it
	}
	err := archive.Close()
	if err != nil {
		return nil, err
	}
	return tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(packed.Bytes())), nil
	})
}

// Save writes the image as docker save does.
func (i Image) Save(path, tag string) error {
	image, err := i.Build()
	if err != nil {
		return err
	}
	ref, err := name.ParseReference(tag)
	if err != nil {
		return err
	}
	return tarball.WriteToFile(path, ref, image)
}
