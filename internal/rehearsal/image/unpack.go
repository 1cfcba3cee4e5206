package image

import (
	"archive/tar"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

const (
	// A whiteout removes the file that the rest of its name names, and an opaque one all that is beside it.
	// Both spare their own layer.
	whiteout, opaque = ".wh.", ".wh..wh..opq"

	// nobody is what the sandbox makes of its root, where this program's user is root.
	nobody = 65534
)

// unpack applies an image's layers to an empty folder, lowest first. The library's Extract starts at
// the top, and so gives a hard link before its file, and can't tell which folders are links.
func unpack(ctx context.Context, image v1.Image, folder string) error {
	config, configErr := image.ConfigFile()
	layers, layersErr := image.Layers()
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	err = cmp.Or(configErr, layersErr, root.Chmod(".", 0o755))
	if err != nil {
		return err
	}
	if len(layers) != len(config.RootFS.DiffIDs) {
		return errors.New("its layers are not those that its configuration lists")
	}
	tree{root}.own(".")
	for i, layer := range layers {
		err := unpackLayer(ctx, tree{root}, layer, config.RootFS.DiffIDs[i])
		if err != nil {
			return fmt.Errorf("layer %d: %w", i+1, err)
		}
	}
	return nil
}

// unpackLayer checks the digest, since the cache trusts a configuration to say what an image holds.
func unpackLayer(ctx context.Context, t tree, layer v1.Layer, digest v1.Hash) error {
	plain, err := layer.Uncompressed()
	if err != nil {
		return err
	}
	defer func() { _ = plain.Close() }()
	sum := sha256.New()
	content := io.TeeReader(plain, sum)
	l := layerWriter{tree: t, entries: tar.NewReader(content), added: map[string]bool{}, buffer: make([]byte, 256<<10)}
	for {
		header, err := l.entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		err = cmp.Or(err, ctx.Err())
		if err != nil {
			return err
		}
		err = l.apply(header)
		if err != nil {
			return fmt.Errorf("%s: %w", header.Name, err)
		}
	}
	_, err = io.Copy(io.Discard, content)
	if err == nil && hex.EncodeToString(sum.Sum(nil)) != digest.Hex {
		return errors.New("it is damaged: its SHA-256 is not the one that the image lists")
	}
	return err
}

type layerWriter struct {
	tree
	entries *tar.Reader
	buffer  []byte
	// added has the layer's own paths, and the folders above them.
	added map[string]bool
	// lastFolder is where the last entry's folder, lastWritten, has led.
	lastWritten, lastFolder string
}

func (l *layerWriter) apply(header *tar.Header) error {
	name, err := inside(header.Name)
	if err != nil || name == "." {
		return err
	}
	if written := path.Dir(name); written != l.lastWritten {
		l.lastFolder, err = l.makeFolder(written)
		if err != nil {
			return err
		}
		l.lastWritten = written
	}
	folder, base := l.lastFolder, path.Base(name)
	l.noteAdded(folder)
	removed, isWhiteout := strings.CutPrefix(base, whiteout)
	switch {
	case base == opaque:
		return l.removeLowerIn(folder)
	case isWhiteout && (removed == "" || removed == "." || removed == ".."):
		return ErrOutside
	case isWhiteout:
		return l.removeLower(path.Join(folder, removed))
	}
	name = path.Join(folder, base)
	l.noteAdded(name)
	return l.create(name, header)
}

func (l *layerWriter) noteAdded(name string) {
	for ; !l.added[name]; name = path.Dir(name) {
		l.added[name] = true
	}
}

// removeLower removes what earlier layers have at a path.
func (l *layerWriter) removeLower(name string) error {
	if !l.added[name] {
		return l.RemoveAll(name)
	}
	if !l.isFolder(name) {
		return nil
	}
	return l.removeLowerIn(name)
}

func (l *layerWriter) removeLowerIn(folder string) error {
	entries, err := fs.ReadDir(l.FS(), folder)
	for _, entry := range entries {
		err = cmp.Or(err, l.removeLower(path.Join(folder, entry.Name())))
	}
	return err
}

// create leaves out devices, FIFOs and set-id bits.
// It lets the owner read and write everything, so that the cache can be removed.
func (l *layerWriter) create(name string, header *tar.Header) (err error) {
	mode := header.FileInfo().Mode().Perm()
	if header.Typeflag == tar.TypeDir && l.isFolder(name) {
		return l.Chmod(name, mode|0o700)
	}
	err = l.RemoveAll(name)
	if err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		err = cmp.Or(l.Mkdir(name, 0o700), l.Chmod(name, mode|0o700))
	case tar.TypeReg, tar.TypeGNUSparse:
		err = cmp.Or(l.write(name, mode|0o600), l.Chtimes(name, header.ModTime, header.ModTime))
	case tar.TypeSymlink:
		err = l.symlink(header.Linkname, name)
	case tar.TypeLink:
		err = l.hardLink(header.Linkname, name)
	}
	l.own(name)
	return err
}

func (l *layerWriter) write(name string, mode fs.FileMode) error {
	file, err := l.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	// a bare file would use a new buffer each time
	_, err = io.CopyBuffer(struct{ io.Writer }{file}, l.entries, l.buffer)
	return cmp.Or(err, file.Chmod(mode), file.Close())
}
