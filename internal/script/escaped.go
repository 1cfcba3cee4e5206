package script

import (
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// ReadEscaped reads the inside of bash's $'...', up to the closing quote or else as far as it goes.
func ReadEscaped(text string) (value, rest string, closed bool) {
	end := 0
	for ; end < len(text) && text[end] != '\''; end++ {
		if text[end] == '\\' {
			end++
		}
	}
	end = min(end, len(text))
	value, _, _ = expand.Format(&expand.Config{}, text[:end], nil) // without arguments, it only reads escapes
	rest, closed = strings.CutPrefix(text[end:], "'")
	return value, rest, closed
}
