package mask

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

const whiteSpace = " \t\n\v\f\r"

var (
	// lettered is what bash's $'...' makes of control characters, less its backslashes.
	lettered = strings.NewReplacer("\a", "a", "\b", "b", "\t", "t", "\n", "n", "\v", "v", "\f", "f", "\r", "r", "\x1b", "E")
	// goJSON is how programs that are written in Go, such as Terraform, escape HTML in their JSON.
	goJSON = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`)
)

// urlEncoders differ in what they leave alone beside letters, digits and "_.-", and in how they write a space.
var urlEncoders = []struct{ alone, space string }{
	{"~", "%20"}, {"~/", "%20"}, {"~!*'()", "%20"}, {"~", "+"},
	{"*", "+"},                   // a browser's form
	{"~!#$&'()*+,/:;=?@", "%20"}, // JavaScript's encodeURI
}

// spellings lists the ways in which a text gets printed.
func spellings(text string) []string {
	all := []string{
		text,
		// The second view can't tell a quote at the very end of a value from bash's, so set -x gets its own spelling.
		strings.ReplaceAll(text, "'", `'\''`),
		inJSON(text, '~'),             // as Python and the AWS CLI write it
		inJSON(text, unicode.MaxRune), // as Go and Node do
		strings.ReplaceAll(inJSON(text, unicode.MaxRune), "\x7f", `\u007f`), // as jq does
		// Bytes outside ASCII are escaped in the C locale, and not in UTF-8.
		escape(lettered.Replace(text), "%03o", isPrintable),
		escape(lettered.Replace(text), "%03o", func(b byte) bool { return isPrintable(b) || b >= 0x80 }),
	}
	for _, plain := range all {
		all = append(all, goJSON.Replace(plain))
	}
	for _, encoder := range urlEncoders {
		alone := func(b byte) bool { return isWord(b) || strings.IndexByte(".- "+encoder.alone, b) >= 0 }
		for _, form := range []string{"%%%02X", "%%%02x"} { // curl writes the digits in lower case
			all = append(all, strings.ReplaceAll(escape(text, form, alone), " ", encoder.space))
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// encodings lists a text's base64 at each of its three alignments, less the digits that it shares with its neighbours.
func encodings(text string) (all []string) {
	for before := range 3 {
		bits := 8 * (before + len(text))
		for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			encoded := alphabet.EncodeToString(append(make([]byte, before), text...))
			all = append(all, encoded[(8*before+5)/6:bits/6])
		}
	}
	return all
}

// escape writes each byte that is not left alone as its number, in that form.
func escape(text, form string, alone func(byte) bool) string {
	escaped := make([]byte, 0, len(text))
	for _, b := range []byte(text) {
		if alone(b) {
			escaped = append(escaped, b)
		} else {
			escaped = fmt.Appendf(escaped, form, b)
		}
	}
	return string(escaped)
}

// inJSON is the inside of a JSON string, from a writer that escapes every character after the last.
func inJSON(text string, last rune) string {
	var escaped []byte
	for _, character := range text {
		switch i := strings.IndexRune("\"\\\b\f\n\r\t", character); {
		case i >= 0:
			escaped = append(escaped, '\\', `"\bfnrt`[i])
		case character < ' ' || character > last:
			for _, unit := range utf16.AppendRune(nil, character) {
				escaped = fmt.Appendf(escaped, `\u%04x`, unit)
			}
		default:
			escaped = utf8.AppendRune(escaped, character)
		}
	}
	return string(escaped)
}

// without takes those ASCII characters out of a text, which need not be UTF-8.
func without(text, characters string) string {
	for _, character := range characters {
		text = strings.ReplaceAll(text, string(character), "")
	}
	return text
}

func isSpace(r rune) bool     { return strings.ContainsRune(whiteSpace, r) }
func isQuoting(b byte) bool   { return b == '\\' || b == '\'' || b == '"' || b == '$' }
func isPrintable(b byte) bool { return b >= ' ' && b <= '~' }

func isWord(b byte) bool {
	return b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z' || b >= '0' && b <= '9' || b == '_'
}
