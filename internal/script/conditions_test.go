package script_test

import (
	"fmt"
	"testing"

	"github.com/example/commandrunner/internal/script"
)

func TestEarlyReadersInConditions(t *testing.T) {
	for text, want := range map[string]string{
		"if ls | grep -q a; then :; fi":                        "[{1 grep -q}]",
		"if a; then :\nelif ! ls | sort | head -1; then :; fi": "[{2 head}]",
		"until ls | grep -Eqi a; do :; done":                   "[{1 grep -q}]",
		"a && ls | grep --quiet a && b":                        "[{1 grep -q}]",
		"x=$(ls | head -1) || exit 1":                          "[{1 head}]",
		"if { ls | head -1; } && a; then :; fi":                "[{1 head}]",
		"ls | head -1":                                         "[]",
		"a && ls | head -1":                                    "[]",
		"ls | head -1 || true":                                 "[]",
		"echo a | grep -q a && b":                              "[]",
		"ls | grep a && b":                                     "[]",
		"head -1 file | sort && b":                             "[]",
		`if [ "$(ls | head -1)" ]; then ls | head; fi`:         "[]",
		"echo 'ls | head && b' # ls | head && b":               "[]",
	} {
		if got := fmt.Sprint(script.EarlyReadersInConditions(text)); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}
