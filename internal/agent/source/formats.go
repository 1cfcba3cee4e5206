package source

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

// A reader hands each of an archive's entries to add.
type reader func(add func(entry) error) error

var errCutShort = errors.New("its end is missing")

// compressions are those of a tar archive, by their first bytes.
var compressions = map[string]func(io.Reader) (io.Reader, error){
	"\x1f\x8b":         func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
	"BZh":              readBzip2,
	"\xfd7zXZ":         readXZ,
	"\x28\xb5\x2f\xfd": readZstd,
}

func readBzip2(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }
func readXZ(r io.Reader) (io.Reader, error)    { return xz.NewReader(r) }
func readZstd(r io.Reader) (io.Reader, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1)) // which starts no goroutine, and so needs no Close
}

// readerOf returns nil for a file that is no archive.
func readerOf(file *os.File, unzip bool) (reader, error) {
	stream := bufio.NewReaderSize(file, 64<<10)
	start, _ := stream.Peek(8) // a shorter file has no mark
	if unzip && (bytes.HasPrefix(start, []byte("PK\x03\x04")) || bytes.HasPrefix(start, []byte("PK\x05\x06"))) {
		return func(add func(entry) error) error { return readZip(file, add) }, nil
	}
	for mark, decompress := range compressions {
		if !bytes.HasPrefix(start, []byte(mark)) {
			continue
		}
		plain, err := decompress(stream)
		if err != nil {
			return nil, err
		}
		return tarReaderOf(bufio.NewReaderSize(plain, 64<<10))
	}
	return tarReaderOf(stream)
}
