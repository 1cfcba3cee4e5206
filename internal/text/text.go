// Package text reads the files that people write: templates, scenarios and the like.
package text

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An Error names the first line that is not text.
type Error struct {
	Line   int
	Reason string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Reason) }

// Decode takes UTF-8, or UTF-16 with a byte order mark, and returns UTF-8 without a mark. Its error is an *Error.
func Decode(data []byte) (string, error) {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data) // it replaces what is invalid
	text := string(decoded)
	refuse := func(at int, reason string) error {
		return &Error{1 + strings.Count(text[:at], "\n"), reason + " Save the file as UTF-8."}
	}
	if at := strings.IndexByte(text, 0); at >= 0 {
		return "", refuse(at, "this line holds NUL characters, as UTF-32 does, and UTF-16 without a byte order mark.")
	}
	if at := strings.IndexRune(text, utf8.RuneError); at >= 0 && !utf8.Valid(data) {
		return "", refuse(at, "this line is not UTF-8 or UTF-16, and a guess at its encoding could change a command.")
	}
	return text, nil
}
