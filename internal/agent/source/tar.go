package source

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"io"
	"io/fs"
)

const (
	tarBlock   = 512
	tarMagicAt = 257
	// tarRecord is the size to which tar pads an archive.
	tarRecord = 20 * tarBlock
)

// tarKinds has GNU tar's D, a folder in an incremental archive.
var tarKinds = map[byte]kind{
	tar.TypeReg: plainFile, tar.TypeCont: plainFile, tar.TypeGNUSparse: plainFile,
	tar.TypeDir: directory, 'D': directory, tar.TypeSymlink: symbolicLink, tar.TypeLink: hardLink,
}

// tarReaderOf reads all of a stream that is no archive: only its checksum tells a compressed file from an archive whose start is damaged.
func tarReaderOf(stream *bufio.Reader) (reader, error) {
	start, err := stream.Peek(tarRecord + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	mark := start[min(len(start), tarMagicAt):]
	isEmpty := (len(start) == 2*tarBlock || len(start) == tarRecord) && len(bytes.Trim(start, "\x00")) == 0
	if isEmpty || bytes.HasPrefix(mark, []byte("ustar\x00")) || bytes.HasPrefix(mark, []byte("ustar  \x00")) {
		return func(add func(entry) error) error { return readTar(stream, add) }, nil
	}
	_, err = io.Copy(io.Discard, stream)
	return nil, err
}

func readTar(stream io.Reader, add func(entry) error) error {
	counted := &counter{Reader: stream}
	archive := tar.NewReader(counted)
	for {
		padded := (counted.bytes + tarBlock - 1) / tarBlock * tarBlock
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && counted.bytes <= padded: // the library takes a cut between two entries for the end
			return errCutShort
		case errors.Is(err, io.EOF):
			_, err = io.Copy(io.Discard, stream) // a compressed stream ends in its checksum
			return err
		case err == nil && header.Typeflag != tar.TypeXGlobalHeader:
			err = add(tarEntry(header, archive))
		}
		if err == nil {
			_, err = io.Copy(io.Discard, archive)
		}
		if err != nil {
			return err
		}
	}
}

func tarEntry(header *tar.Header, content io.Reader) entry {
	kind, known := tarKinds[header.Typeflag]
	if !known {
		kind = device
	}
	return entry{name: header.Name, kind: kind, mode: fs.FileMode(header.Mode), content: content, target: header.Linkname}
}

type counter struct {
	io.Reader
	bytes int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += int64(n)
	return n, err
}
