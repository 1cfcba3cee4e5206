package script_test

import (
	"testing"

	"github.com/example/commandrunner/internal/script"
)

func TestCommandAt(t *testing.T) {
	for _, c := range []struct {
		text    string
		line    int
		command string
		first   int
		isLast  bool
	}{
		{"a\n  b 1\nc", 2, "b 1", 2, false},
		{"a\naws s3 \\\n  ls |\n  sort\n", 4, "aws s3 ls | sort", 2, true},
		{"psql <<EOF\nselect 1;\nEOF\nb", 3, "psql <<EOF", 1, false},
		{"x=$(\nfalse\n)\n", 3, "x=$( false )", 1, true},
		{"for i in 1 2; do\n  b\ndone", 2, "b", 2, false},
		{"a\r\nb\r\n", 2, "b", 2, true},
		{"a\nif then", 1, "a", 1, true},
		{"a", 0, "", 0, false},
		{"a", 9, "", 9, false},
	} {
		if command, first, isLast := script.CommandAt(c.text, c.line); command != c.command || first != c.first || isLast != c.isLast {
			t.Errorf("line %d of %q is %q, from line %d, and last: %v", c.line, c.text, command, first, isLast)
		}
	}
}
