package template

import (
	"regexp"
	"sort"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

var (
	yamlError     = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`unknown anchor '(.*)'`)
	twoTags       = regexp.MustCompile(`(^|\s)![A-Z]\w+ +![A-Z]\w+`)
)

// ExplainYAML turns the parser's error on another file, such as a scenario, into Mistakes with the likely fix.
func ExplainYAML(name, text string, err error) error {
	found := &findings{file: name}
	explainYAML(toLF(text), err, found)
	return found.err()
}

// explainYAML reports the parser's error with the likely fix.
func explainYAML(text string, err error, found *findings) {
	parts := yamlError.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1])
	cause := parts[2]
	if strings.Contains(cause, "exceeded max depth") {
		found.fail(max(line, 1), tooDeep, maxDepth)
		return
	}
	line, fix := yamlFix(text, cause, line)
	found.fail(max(line, 1), "invalid YAML: %s. %s", cause, fix)
}

// yamlFix also finds the line at fault where the parser names none, or only
// the one on which the enclosing block starts.
func yamlFix(text, cause string, line int) (int, string) {
	if anchor := unknownAnchor.FindStringSubmatch(cause); anchor != nil {
		return lineWhere(text, func(l string) bool { return strings.Contains(l, "*"+anchor[1]) }), "Quote a value that starts with *."
	}
	if strings.Contains(cause, "control characters") {
		return lineWhere(text, func(l string) bool { return strings.ContainsFunc(l, isControl) }), "Remove the invisible character."
	}
	line = firstBrokenLine(text, cause, line)
	source := lineAt(text, line)
	// The parser notices a key that is not one only on the line after it.
	for _, near := range []int{line, line - 1} {
		if strings.Contains(lineAt(text, near), "\u00a0") {
			return near, "Replace the no-break spaces on this line with ordinary ones."
		}
	}
	switch {
	case strings.HasPrefix(strings.TrimLeft(source, " "), "\t"):
		return line, "Indent with spaces, not tabs."
	case strings.HasPrefix(source, "```"):
		return line, "Remove the Markdown fences."
	case twoTags.MatchString(source):
		return line, "Two short forms can't follow each other: write the outer one long, as in Fn::Base64: !Sub."
	case strings.Contains(cause, "mapping values"):
		return line, `Check the indentation. A value with ": " in it needs quotes, or a | block.`
	case strings.Contains(cause, "escape"):
		return line, "A backslash is special in double quotes: use single quotes, or a | block."
	case strings.Contains(cause, "end of stream"), strings.Contains(cause, "','"):
		return line, "Look for a quote or a bracket that is never closed."
	default:
		return line, "Check the indentation. A command that starts with a quote, a bracket or another symbol needs a | block."
	}
}

// firstBrokenLine finds, by halving, the shortest start of the text that fails
// for the same cause. A long file keeps the parser's line, to be refused at once.
func firstBrokenLine(text, cause string, reported int) int {
	const longest = 128 << 10
	if len(text) > longest {
		return reported
	}
	var ends []int
	end := 0
	for line := range strings.Lines(text) {
		end += len(line)
		ends = append(ends, end)
	}
	first := min(max(reported-1, 0), len(ends))
	found := sort.Search(len(ends)-first, func(i int) bool {
		err := yaml.Unmarshal([]byte(text[:ends[first+i]]), new(yaml.Node))
		return err != nil && strings.HasSuffix(err.Error(), cause)
	})
	if first+found == len(ends) {
		return reported
	}
	return first + found + 1
}

func lineAt(text string, number int) string {
	for line := range strings.Lines(text) {
		if number--; number == 0 {
			return line
		}
	}
	return ""
}

func isControl(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
