package template

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// File is a template as it was written, in which single values can be replaced and every other byte kept.
// Only its syntax is checked, so it may hold macros that only AWS can run.
type File struct {
	Name string

	written string // in UTF-8, with its own line ends and byte order mark
	text    string // with LF
	root    *node

	// outer is the template that this one is nested in, if any, and passed the parameters that it gives.
	outer  *File
	passed *node
}

// ReadFile reads a template in YAML or JSON. The name is for messages.
func ReadFile(name string, source io.Reader) (*File, error) {
	data, err := readAll(source)
	if err != nil {
		return nil, err
	}
	found := &findings{file: name}
	f := &File{Name: name, written: decode(data, found)}
	f.text = toLF(f.written)
	if utf8.Valid(data) {
		f.written = string(data)
	}
	switch f.root = readText(f.text, found); {
	case found.failed():
	case f.root.is(None):
		found.fail(0, "the template is empty. It needs a Resources section.")
	case f.root.get("Resources") == nil:
		found.fail(f.root.line, "this is not a template, which is a map with a Resources section.")
	}
	if found.failed() {
		return nil, found.err()
	}
	return f, nil
}

// Replace returns the file in UTF-8, with other values for some Literal paths. Its error is Mistakes.
func (f *File) Replace(values map[Path]string) ([]byte, error) {
	byNode := map[*node]string{}
	var edits []edit
	for _, path := range slices.SortedFunc(maps.Keys(values), func(a, b Path) int { return cmp.Compare(a.At.Line, b.At.Line) }) {
		if _, done := byNode[path.node]; done { // an alias leads to it again
			continue
		}
		byNode[path.node] = values[path]
		e := f.edit(path.node, values[path])
		if e.anchored && f.root.count(path.node) > f.countPaths(path.node) {
			return nil, Mistakes{{path.At, "the " + path.Property + " of " + path.Resource +
				" shares its value with something else through a YAML anchor, which would change too. Write the path out."}}
		}
		edits = append(edits, e)
	}
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	result := f.apply(edits)
	// Reading the result is the proof that nothing else has changed.
	found := &findings{file: f.Name}
	if root := read(result, found); found.failed() || !isSameBut(f.root, root, byNode) {
		return nil, Mistakes{{Position{File: f.Name}, "a path can't be replaced without changing more of the template. Write each on its key's line, in double quotes."}}
	}
	return result, nil
}

// count says how often a node is under n.
func (n *node) count(wanted *node) (times int) {
	if n == wanted {
		return 1
	}
	for _, item := range n.items {
		times += item.count(wanted)
	}
	for _, p := range n.pairs {
		times += p.value.count(wanted)
	}
	return times
}

func (f *File) countPaths(n *node) int {
	return len(slices.DeleteFunc(f.Paths(), func(p Path) bool { return p.node != n }))
}

func isSameBut(before, after *node, replaced map[*node]string) bool {
	if text, isReplaced := replaced[before]; isReplaced {
		return after.kind == String && after.text == text
	}
	return before.kind == after.kind && before.text == after.text &&
		slices.EqualFunc(before.items, after.items, func(a, b *node) bool { return isSameBut(a, b, replaced) }) &&
		slices.EqualFunc(before.pairs, after.pairs, func(a, b pair) bool { return a.key == b.key && isSameBut(a.value, b.value, replaced) })
}

// An edit replaces a stretch of File.text.
type edit struct {
	from, to int
	with     string
	anchored bool
}

var (
	// tagsAndAnchors is what may stand between the start of a YAML node and its text.
	tagsAndAnchors = regexp.MustCompile(`^(?:[!&]\S*(?:\s+(?:#.*)?)+)*`)
	blockHeader    = regexp.MustCompile(`^[|>].*\s+`)
	quotedText     = regexp.MustCompile(`^(?s:"(?:[^"\\]|\\.)*"|'(?:[^']|'')*')`)
	needsNoQuotes  = regexp.MustCompile(`^[\w./][\w./:=+-]*\w$`)
)

// edit keeps the style that the scalar is written in, if the new value allows.
func (f *File) edit(n *node, value string) edit {
	e := edit{from: f.offsetOf(n), with: value}
	prefix := tagsAndAnchors.FindString(f.text[e.from:])
	e.from, e.anchored = e.from+len(prefix), strings.Contains(prefix, "&")
	rest := f.text[e.from:]
	if quoted := quotedText.FindString(rest); quoted != "" {
		if e.to, e.with = e.from+len(quoted), doubleQuoted(value); quoted[0] == '\'' {
			e.with = "'" + strings.ReplaceAll(value, "'", "''") + "'"
		}
		return e
	}
	header := blockHeader.FindString(rest)
	if header == "" && (n.flow || !needsNoQuotes.MatchString(value)) { // inside { }, older parsers take no bare colon
		e.with = doubleQuoted(value)
	}
	e.from += len(header)
	rest = rest[len(header):]
	for word := range strings.FieldsSeq(n.text) { // it may be folded over several lines
		rest = strings.TrimPrefix(strings.TrimLeftFunc(rest, unicode.IsSpace), word)
	}
	e.to = len(f.text) - len(rest)
	return e
}

// doubleQuoted suits both JSON and YAML.
func doubleQuoted(value string) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a string always encodes
	return strings.TrimSuffix(text.String(), "\n")
}

func (f *File) offsetOf(n *node) int {
	if looksLikeJSON(f.text) {
		return n.start
	}
	line, column := 1, 1
	for offset, r := range f.text {
		if line == n.line && column == n.start {
			return offset
		}
		if column++; strings.ContainsRune("\n\u0085\u2028\u2029", r) { // YAML's line breaks
			line, column = line+1, 1
		}
	}
	return len(f.text)
}

// apply makes the edits, which are in order, in the file as it was written.
func (f *File) apply(edits []edit) []byte {
	rest := strings.TrimPrefix(f.written, "\ufeff")
	result, offset := []byte(f.written[:len(f.written)-len(rest)]), 0
	// take returns what was written for the text up to an offset.
	take := func(end int) string {
		all := rest
		for offset < end {
			_, size := utf8.DecodeRuneInString(rest)
			if offset += size; strings.HasPrefix(rest, "\r\n") {
				size++
			}
			rest = rest[size:]
		}
		return all[:len(all)-len(rest)]
	}
	for _, e := range edits {
		result = append(append(result, take(e.from)...), e.with...)
		take(e.to)
	}
	return append(result, rest...)
}
