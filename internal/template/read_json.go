package template

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"github.com/tailscale/hujson"
)

// startOfJSON tells JSON from YAML, whose flow style also starts with a brace. Its group is the comments before that.
var startOfJSON = regexp.MustCompile(`^((?:\s|(?:#|//).*\n|/\*(?s:.*?)\*/)*)\{\s*["/]`)

func looksLikeJSON(text string) bool { return startOfJSON.MatchString(text) }

// mostBrackets is more than a real template of 1 MB has.
const mostBrackets = 100_000

const noComments = "CloudFormation refuses comments in JSON. Remove this one before you deploy."

// A jsonReader makes nodes in the order of the file, and so can count its lines as it goes.
type jsonReader struct {
	text         string
	offset, line int
	found        *findings
}

func readJSON(text string, found *findings) *node {
	r := jsonReader{text: text, line: 1, found: found}
	if strings.Count(text, "[")+strings.Count(text, "{") >= mostBrackets { // hujson's recursion has no limit
		found.fail(1, tooDeep, maxDepth)
		return nil
	}
	heading := startOfJSON.FindStringSubmatch(text)[1]
	r.comments(hujson.Extra(heading), 0)
	root, err := hujson.Parse([]byte(strings.Repeat(" ", len(heading)) + text[len(heading):] + "\n"))
	if err != nil {
		explainJSON(err, strings.Count(heading, "\n"), 1+strings.Count(text, "\n"), found)
		return nil
	}
	return r.convert(root, 0)
}

func (r *jsonReader) lineAt(offset int) int {
	r.line += strings.Count(r.text[r.offset:offset], "\n")
	r.offset = offset
	return r.line
}

func (r *jsonReader) comments(extra hujson.Extra, offset int) {
	if at := bytes.IndexAny(extra, "/#"); at >= 0 {
		r.found.warn(r.lineAt(offset+at), noComments)
	}
}

func (r *jsonReader) convert(v hujson.Value, depth int) *node {
	r.comments(v.BeforeExtra, v.StartOffset-len(v.BeforeExtra))
	n := &node{line: r.lineAt(v.StartOffset), start: v.StartOffset}
	if depth > maxDepth {
		r.found.fail(n.line, tooDeep, maxDepth)
		return n
	}
	var last hujson.Value
	var inside hujson.Extra
	switch value := v.Value.(type) {
	case *hujson.Object:
		n.kind, inside = Map, value.AfterExtra
		for _, member := range value.Members {
			key := r.convert(member.Name, depth)
			n.pairs, last = append(n.pairs, pair{key.text, key.line, r.convert(member.Value, depth+1)}), member.Value
		}
		refuseDuplicates(n.pairs, r.found)
	case *hujson.Array:
		n.kind, inside = List, value.AfterExtra
		for _, item := range value.Elements {
			n.items, last = append(n.items, r.convert(item, depth+1)), item
		}
	case hujson.Literal:
		if value.Kind() != 'n' {
			n.kind, n.text, n.bare = String, value.String(), value.Kind() != '"'
		}
	}
	if last.AfterExtra != nil { // which is how hujson shows a last comma
		r.found.warn(r.lineAt(last.EndOffset+len(last.AfterExtra)), "CloudFormation refuses a comma before %c in JSON. Remove it before you deploy.", r.text[v.EndOffset-1])
	}
	r.comments(inside, v.EndOffset-1-len(inside))
	r.comments(v.AfterExtra, v.EndOffset)
	return n
}

func explainJSON(err error, linesBefore, lines int, found *findings) {
	var line int
	_, _ = fmt.Sscanf(err.Error(), "hujson: line %d,", &line) // it has no other form
	cause := strings.SplitN(err.Error(), ": ", 3)[2]
	fix := `Look for a missing comma or bracket, or for a " inside a string that should be \".`
	switch {
	case strings.HasSuffix(cause, "EOF"):
		fix = "Look for a bracket or a quote that is never closed."
	case strings.HasPrefix(cause, `invalid literal: "`):
		cause, fix = "a string holds a line break, a tab or an unknown escape", `Write those as \n and \t, and a backslash as \\.`
	case strings.Contains(cause, "literal"), strings.Contains(cause, "at start of"):
		fix = "Put keys and text in straight double quotes."
	case strings.Contains(cause, "after top-level"):
		fix = "Look for one closing brace too many above."
	}
	found.fail(min(linesBefore+line, lines), "invalid JSON: %s. %s", cause, fix)
}
