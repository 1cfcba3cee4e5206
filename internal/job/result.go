package job

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// Result is what a command that succeeded sends back.
//
// On the wire it is a line with the exit code, the word "wrote" if there is an output file,
// and any facts; then the file. That is gzipped, which also gives it a checksum, and encoded in base64.
type Result struct {
	Output   string // less its trailing newlines
	Wrote    bool   // the command left an output file
	ExitCode int
	Notes
}

var (
	// ErrNotText says that the output is not UTF-8, or holds a NUL.
	ErrNotText = errors.New("the output is not UTF-8 text")
	// ErrDamaged says that the signals are not what the agent sends.
	ErrDamaged = errors.New("the result is damaged")
)

const maxHeader = 200

var resultHeader = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^([0-9]{1,3})( wrote)?` + facts + `\n`) })

// A compressor's tables take a megabyte, too much to allocate for each of a simulation's runs.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func (r Result) encode() string {
	header := strconv.Itoa(r.ExitCode)
	if r.Wrote || r.Output != "" {
		header += " wrote"
	}
	var packed bytes.Buffer
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(&packed)
	_, _ = io.WriteString(compressor, header+r.facts()+"\n"+r.Output) // a buffer takes every write
	_ = compressor.Close()
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

// DecodeResult reads the Data attribute of the Result wait condition. Its
// errors match ErrNotText or ErrDamaged.
func DecodeResult(data string) (Result, error) { return decodeText(joinSignals(data)) }

// decodeText reads a result's encoded text, unless there was an error in getting that.
func decodeText(encoded string, err error) (Result, error) {
	var result Result
	if err == nil {
		result, err = decodeResult(encoded)
	}
	if err != nil {
		return Result{}, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if offset := firstNonText(result.Output); offset >= 0 {
		return Result{}, fmt.Errorf("%w: byte 0x%02x at offset %d", ErrNotText, result.Output[offset], offset)
	}
	return result, nil
}

func decodeResult(encoded string) (Result, error) {
	plain, err := unpack(encoded)
	if err != nil {
		return Result{}, err
	}
	header := resultHeader().FindStringSubmatch(plain)
	if header == nil {
		return Result{}, errors.New("it doesn't start with an exit code")
	}
	code, _ := strconv.Atoi(header[1]) // three digits at most
	result := Result{Output: strings.TrimRight(plain[len(header[0]):], "\n"), Wrote: header[2] != "", ExitCode: code}
	eachFact(header[3], result.set)
	if code > 255 || len(result.Output) > MaxOutput || !result.Wrote && result.Output != "" {
		return Result{}, fmt.Errorf("no command ends with code %d and these %d bytes", code, len(result.Output))
	}
	return result, nil
}

func unpack(encoded string) (string, error) {
	packed, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return "", err
	}
	reader, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return "", err
	}
	const limit = maxHeader + MaxOutput
	plain, err := io.ReadAll(io.LimitReader(reader, int64(limit)+1))
	if len(plain) > limit {
		return "", fmt.Errorf("it unpacks to more than %d bytes", MaxOutput)
	}
	return string(plain), err
}

// firstNonText gives the offset of the first NUL or invalid byte, or -1.
func firstNonText(text string) int {
	for offset, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[offset:], "\ufffd") {
			return offset
		}
	}
	return -1
}
