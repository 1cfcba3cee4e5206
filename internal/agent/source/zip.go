package source

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing/iotest"
	"unicode/utf8"

	"github.com/ulikunitz/xz/lzma"
	"golang.org/x/text/encoding/charmap"
)

// zipMethods are those beside the library's own, by their numbers in the format.
var zipMethods = map[uint16]func(io.Reader) (io.Reader, error){12: readBzip2, 14: readZipLZMA, 93: readZstd, 95: readXZ}

// readZipLZMA turns zip's header, which is four bytes and the settings, into LZMA's own, which is the settings and a size.
func readZipLZMA(r io.Reader) (io.Reader, error) {
	header := make([]byte, 9)
	if _, err := io.ReadFull(r, header); err != nil {
		return nil, err
	}
	unknownSize := bytes.Repeat([]byte{0xff}, 8)
	return lzma.NewReader(io.MultiReader(bytes.NewReader(append(header[4:], unknownSize...)), r))
}

func readZip(file *os.File, add func(entry) error) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	archive, err := zip.NewReader(file, info.Size())
	if errors.Is(err, zip.ErrFormat) {
		return errors.New("its directory is damaged, or its end is missing")
	} else if err != nil {
		return err
	}
	for method, decompress := range zipMethods {
		archive.RegisterDecompressor(method, func(r io.Reader) io.ReadCloser {
			plain, err := decompress(r)
			if err != nil {
				plain = iotest.ErrReader(err)
			}
			return io.NopCloser(plain)
		})
	}
	for _, stored := range archive.File {
		if err := addZipEntry(stored, add); err != nil {
			return err
		}
	}
	return nil
}

// The type of a file, as the upper half of an entry's attributes has it.
const (
	unixType      = 0o170000
	unixDirectory = 0o040000
	unixLink      = 0o120000
)

// addZipEntry takes all but folders and links for files: what zip has read from a pipe has the pipe's type.
func addZipEntry(stored *zip.File, add func(entry) error) error {
	const encrypted, maxLink = 1, 4096
	if stored.Flags&encrypted != 0 {
		return errors.New("it has a password")
	}
	mode := stored.ExternalAttrs >> 16
	e := entry{name: zipName(stored), mode: fs.FileMode(cmp.Or(mode, 0o644))}
	if strings.HasSuffix(e.name, "/") || mode&unixType == unixDirectory && stored.UncompressedSize64 == 0 {
		e.kind = directory
		return add(e)
	}
	content, err := stored.Open()
	if err != nil {
		return err
	}
	defer func() { _ = content.Close() }()
	e.content = content
	if mode&unixType == unixLink {
		target, err := io.ReadAll(io.LimitReader(content, maxLink))
		if err != nil {
			return err
		}
		e.kind, e.target = symbolicLink, string(target)
	}
	return add(e)
}

// windowsHosts are FAT, HPFS, NTFS in both of its numberings, and VFAT. Some programs there write backslashes.
var windowsHosts = []uint16{0, 6, 10, 11, 14}

// zipName reads a name that lacks the UTF-8 flag as UTF-8 if it can, since macOS and Info-ZIP leave the flag out.
func zipName(stored *zip.File) string {
	name := cmp.Or(unicodePath(stored), stored.Name)
	if !utf8.ValidString(name) {
		name, _ = charmap.CodePage437.NewDecoder().String(name) // every byte has a character
	}
	if slices.Contains(windowsHosts, stored.CreatorVersion>>8) {
		name = strings.ReplaceAll(name, `\`, "/")
	}
	return name
}

// unicodePath reads Info-ZIP's extra field: a version, the checksum of the name that it stands for, and that name in UTF-8.
func unicodePath(stored *zip.File) string {
	const fieldID = 0x7075
	order := binary.LittleEndian
	for extra := stored.Extra; len(extra) >= 4; {
		end := min(len(extra), 4+int(order.Uint16(extra[2:])))
		field := extra[4:end]
		if order.Uint16(extra) == fieldID && len(field) > 5 && order.Uint32(field[1:]) == crc32.ChecksumIEEE([]byte(stored.Name)) {
			return string(field[5:])
		}
		extra = extra[end:]
	}
	return ""
}
