package template

import (
	"bytes"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

const (
	// maxSize is CloudFormation's limit on a template.
	maxSize = 1 << 20
	// maxFileSize is the most that a template within CloudFormation's limit
	// can take in any encoding, so Read need take only one byte more.
	maxFileSize = 4*maxSize + 4
	// maxDepth is far beyond any template that is meant.
	maxDepth = 200

	tooDeep  = "the template is nested more than %d levels deep. Look for brackets that are never closed."
	tooLarge = "the template is larger than CloudFormation's limit of 1 MB. Split it into several stacks."
)

// read turns a file into nodes. The result is of no use if found has failed.
func read(data []byte, found *findings) *node { return readText(decode(data, found), found) }

func readText(text string, found *findings) *node {
	switch {
	case found.failed():
		return nil
	case looksLikeJSON(text):
		return readJSON(text, found)
	default:
		return readYAML(text, found)
	}
}

// decode returns the file as UTF-8 with LF line ends and no byte order mark.
func decode(data []byte, found *findings) string {
	if wide := wideEncoding(data); wide != nil && len(data) <= maxFileSize {
		var err error
		if data, err = wide.NewDecoder().Bytes(data); err != nil {
			found.fail(0, "the file is not valid %v. Save it as UTF-8.", wide)
		}
	}
	data = bytes.TrimLeft(data, "\ufeff")
	if len(data) > maxSize {
		found.fail(0, tooLarge)
		return ""
	}
	text := strings.ReplaceAll(strings.ReplaceAll(string(data), "\r\n", "\n"), "\r", "\n")
	if !utf8.ValidString(text) {
		line := lineWhere(text, func(line string) bool { return !utf8.ValidString(line) })
		found.fail(line, "this line is not UTF-8, and a guess at its encoding could change a command. Save the file as UTF-8.")
	}
	return text
}

// wideEncoding recognises UTF-16 and UTF-32 by a byte order mark, or by the
// zero byte beside the ASCII character that every template starts with.
func wideEncoding(data []byte) encoding.Encoding {
	starts := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	switch {
	case len(data) < 2:
		return nil
	case starts("\xff\xfe\x00\x00"):
		return utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)
	case starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)
	case starts("\xff\xfe"), data[0] != 0 && data[1] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case starts("\xfe\xff"), data[0] == 0 && data[1] != 0:
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	default:
		return nil
	}
}

// lineWhere returns the number of the first line that matches, or 0.
func lineWhere(text string, matches func(line string) bool) int {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if matches(line) {
			return number
		}
	}
	return 0
}
