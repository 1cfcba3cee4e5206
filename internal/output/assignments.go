package output

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/example/commandrunner/internal/script"
)

const blanks = " \t"

// parseAssignments reads NAME=VALUE lines as shells, dotenv files and terraform output write
// them. Blank lines and comments are skipped, and a later value of a name replaces an earlier one.
func parseAssignments(text string) (any, *mistake) {
	values := map[string]any{}
	for rest := text; rest != ""; {
		rest = strings.TrimLeft(rest, blanks)
		line, next, _ := strings.Cut(rest, "\n")
		if line == "" || line[0] == '#' {
			rest = next
			continue
		}
		left, _, found := strings.Cut(line, "=")
		name := nameIn(left)
		if !found && name != "" && name != strings.TrimSpace(line) { // export -p lists a variable that has no value
			rest = next
			continue
		}
		if !found || name == "" {
			return nil, &mistake{len(text) - len(rest), "there is no NAME=VALUE"}
		}
		written := strings.TrimLeft(rest[len(left)+1:], blanks)
		value, next, closed := readValue(written)
		if !closed {
			return nil, &mistake{len(text) - len(written), "a quote is never closed"}
		}
		if !utf8.ValidString(value) {
			return nil, &mistake{len(text) - len(written), "the escapes give no UTF-8 text"}
		}
		values[name], rest = value, next
	}
	return values, nil
}

// nameIn returns the name before an equals sign, or "" if that is no name.
func nameIn(left string) string {
	words := strings.Fields(left)
	switch {
	case len(words) == 2 && words[0] == "export", len(words) == 3 && words[0] == "declare" && strings.HasPrefix(words[1], "-"):
	case len(words) != 1:
		return ""
	}
	name := words[len(words)-1]
	if strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_.-/", r)
	}) {
		return ""
	}
	return name
}

// readValue reads one value, and returns the lines after it. A value that is quoted as a whole
// loses its quotes, and may span lines. Any other is the rest of its line, as it is.
func readValue(text string) (value, rest string, closed bool) {
	line, next, _ := strings.Cut(text, "\n")
	verbatim := strings.TrimRight(line, blanks)
	if !startsQuote(text) && !strings.HasPrefix(text, `\'`) { // bash quotes a lone quote as \'
		return verbatim, next, true
	}
	value, after, closed := unquote(text)
	tail, rest, _ := strings.Cut(after, "\n")
	if comment := strings.TrimLeft(tail, blanks); comment == "" || comment[0] == '#' && comment != tail {
		return value, rest, closed
	}
	// More follows the quotes, so they are part of the text, if they close on this line.
	return verbatim, next, len(text)-len(after) <= len(line)
}

func startsQuote(text string) bool {
	return strings.HasPrefix(text, `"`) || strings.HasPrefix(text, "'") || strings.HasPrefix(text, "$'")
}

// unquote reads adjoining quoted pieces, and escaped quotes between them, by the shell's rules.
func unquote(text string) (value, rest string, closed bool) {
	var word strings.Builder
	for {
		switch {
		case strings.HasPrefix(text, `\'`):
			word.WriteByte('\'')
			text = text[2:]
		case startsQuote(text):
			if text, closed = readQuoted(&word, text); !closed {
				return "", "", false
			}
		default:
			return word.String(), text, true
		}
	}
}

// readQuoted is no shell's parser, which would refuse a dotenv file's "pa$(ss" or "a`b".
func readQuoted(word *strings.Builder, text string) (rest string, closed bool) {
	if text[0] == '$' {
		value, rest, closed := script.ReadEscaped(text[len("$'"):])
		word.WriteString(value)
		return rest, closed
	}
	quote := text[0]
	for i := 1; i < len(text); i++ {
		if text[i] == quote {
			return text[i+1:], true
		}
		if quote == '"' && text[i] == '\\' && i+1 < len(text) && strings.IndexByte("\"\\$`", text[i+1]) >= 0 {
			i++
		}
		word.WriteByte(text[i])
	}
	return "", false
}
