package template

import (
	"encoding/json"
	"strings"
	"unicode/utf8"
)

// jsonReader exists because encoding/json gives no lines and hides duplicate
// keys, and a YAML parser is many times slower and misreads some JSON escapes.
// After a syntax error it is at the end of its text, which ends every loop.
type jsonReader struct {
	rest   string
	line   int
	broken bool
	found  *findings
}

// looksLikeJSON tells JSON from YAML, whose flow style also starts with a brace.
func looksLikeJSON(text string) bool {
	r := jsonReader{rest: text, found: &findings{}}
	return r.take('{') && r.take('"')
}

func readJSON(text string, found *findings) *node {
	r := jsonReader{rest: text, line: 1, found: found}
	root := r.value(0)
	if r.skipSpace(); r.rest != "" {
		r.expected("the end of the file", "Look for one closing brace too many above.")
	}
	return root
}

func (r *jsonReader) value(depth int) *node {
	r.skipSpace()
	n := &node{line: r.line, start: len(r.rest)}
	switch {
	case depth > maxDepth:
		r.stop(tooDeep, maxDepth)
	case r.take('{'):
		n.kind = Map
		r.members('}', func() { n.pairs = append(n.pairs, r.pair(depth)) })
		if !r.broken {
			refuseDuplicates(n.pairs, r.found)
		}
	case r.take('['):
		n.kind = List
		r.members(']', func() { n.items = append(n.items, r.value(depth+1)) })
	case r.take('"'):
		n.kind, n.text = String, r.quoted()
	default:
		if word := r.word(); word != "null" {
			n.kind, n.text, n.bare = String, word, true
		}
	}
	return n
}

func (r *jsonReader) members(closer byte, member func()) {
	for comma := 0; !r.broken; {
		if r.take(closer) {
			if comma > 0 {
				r.found.warn(comma, "CloudFormation refuses a comma before %c in JSON. Remove it before you deploy.", closer)
			}
			return
		}
		if member(); r.take(closer) {
			return
		}
		if !r.take(',') {
			r.expected("a comma or "+string(closer), `Look for a missing comma or bracket, or for a " inside a string that should be \".`)
		}
		comma = r.line
	}
}

func (r *jsonReader) pair(depth int) pair {
	if !r.take('"') {
		r.expected("a key", "Put it in straight double quotes.")
	}
	p := pair{line: r.line, key: r.quoted()}
	if !r.take(':') {
		r.expected("a colon", "Put one between the key and its value.")
	}
	p.value = r.value(depth + 1)
	return p
}

// quoted reads a string whose opening quote is taken.
func (r *jsonReader) quoted() string {
	escaped := false
	for i := 0; i < len(r.rest) && r.rest[i] != '\n'; i++ {
		switch r.rest[i] {
		case '\\':
			escaped = true
			i++
		case '"':
			text := r.rest[:i]
			r.rest = r.rest[i+1:]
			if escaped {
				return r.unescape(text)
			}
			return text
		}
	}
	r.stop(`invalid JSON: a string is not closed on its line. Add the ", or write a line break as \n.`)
	return ""
}

// unescape does the one-letter escapes itself, several times faster than
// encoding/json, because a child template is mostly one long string.
func (r *jsonReader) unescape(raw string) string {
	var text strings.Builder
	text.Grow(len(raw))
	for {
		before, after, escaped := strings.Cut(raw, `\`)
		text.WriteString(before)
		if !escaped {
			return text.String()
		}
		letter := strings.IndexByte(`"\/bfnrt`, after[0])
		if letter < 0 {
			return text.String() + r.unmarshal(raw[len(before):])
		}
		text.WriteByte("\"\\/\b\f\n\r\t"[letter])
		raw = after[1:]
	}
}

func (r *jsonReader) unmarshal(raw string) (text string) {
	if err := json.Unmarshal([]byte(`"`+strings.ReplaceAll(raw, "\t", `\t`)+`"`), &text); err != nil {
		r.stop(`invalid JSON: %v. Write a backslash as \\.`, err)
	}
	return text
}

// word reads a number, true, false or null.
func (r *jsonReader) word() string {
	after := strings.TrimLeftFunc(r.rest, func(c rune) bool { return isAlphanumeric(c) || c == '-' || c == '+' || c == '.' })
	word := r.rest[:len(r.rest)-len(after)]
	if !json.Valid([]byte(word)) {
		r.expected("a value", "Put text in straight double quotes.")
		return ""
	}
	r.rest = after
	return word
}

func (r *jsonReader) take(c byte) bool {
	if r.skipSpace(); r.rest == "" || r.rest[0] != c {
		return false
	}
	r.rest = r.rest[1:]
	return true
}

func (r *jsonReader) skipSpace() {
	for r.rest != "" {
		switch c := r.rest[0]; {
		case c == '\n':
			r.line++
			r.rest = r.rest[1:]
		case c == ' ' || c == '\t':
			r.rest = r.rest[1:]
		case c == '#' || strings.HasPrefix(r.rest, "//"):
			r.skipComment("\n")
		case strings.HasPrefix(r.rest, "/*"):
			r.skipComment("*/")
		default:
			return
		}
	}
}

func (r *jsonReader) skipComment(end string) {
	r.found.warn(r.line, "CloudFormation refuses comments in JSON. Remove this one before you deploy.")
	_, after, _ := strings.Cut(r.rest, end)
	r.line += strings.Count(r.rest[:len(r.rest)-len(after)], "\n")
	r.rest = after
}

func (r *jsonReader) expected(what, fix string) {
	if r.rest == "" {
		r.stop("invalid JSON: the file ends where %s should be. Look for a bracket that is never closed.", what)
		return
	}
	next, _ := utf8.DecodeRuneInString(r.rest)
	r.stop("invalid JSON: found %q where %s should be. %s", next, what, fix)
}

func (r *jsonReader) stop(format string, args ...any) {
	if !r.broken {
		r.found.fail(r.line, format, args...)
	}
	r.broken, r.rest = true, ""
}
