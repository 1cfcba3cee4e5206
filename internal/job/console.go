package job

import (
	"regexp"
	"strings"
	"sync"
)

const consolePrefix = "commandrunner: "

// CommandStarts is the line on the console just before the command's first attempt.
const CommandStarts = consolePrefix + "running the command"

// ConsoleLine marks words as the agent's, for LastWords to find.
func ConsoleLine(words string) string { return consolePrefix + words }

var anyURL = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)https?://\S*`) })

// LastWords gives the last few things that the agent wrote to the console, on
// one line, or "" if it wrote nothing. It never holds a URL.
func LastWords(console string) string {
	const most, longest = 3, 250
	var said []string
	for line := range strings.Lines(console) {
		if _, words, ok := strings.Cut(line, consolePrefix); ok {
			words = anyURL().ReplaceAllString(strings.TrimSpace(words), "(URL)")
			said = append(said, strings.ToValidUTF8(words[:min(len(words), longest)], ""))
		}
	}
	return strings.Join(said[max(0, len(said)-most):], "; ")
}
