package template

import (
	"errors"
	"strings"

	"github.com/example/commandrunner/internal/text"
)

const (
	// maxSize is CloudFormation's limit on a template.
	maxSize = 1 << 20
	// maxFileSize is the most that a template within CloudFormation's limit
	// can take in UTF-16, so Read need take only one byte more.
	maxFileSize = 2*maxSize + 2
	// maxDepth is far beyond any template that is meant.
	maxDepth = 200

	tooDeep  = "the template is nested more than %d levels deep. Look for brackets that are never closed."
	tooLarge = "the template is larger than CloudFormation's limit of 1 MB. Split it into several stacks."
)

// read turns a file into nodes. The result is of no use if found has failed.
func read(data []byte, found *findings) *node { return readText(toLF(decode(data, found)), found) }

func readText(text string, found *findings) *node {
	switch {
	case found.failed():
		return nil
	case looksLikeJSON(text):
		return readJSON(text, found)
	default:
		return readYAML(text, found)
	}
}

// decode returns the file as UTF-8 without a byte order mark.
func decode(data []byte, found *findings) string {
	decoded, err := text.Decode(data)
	invalid, isInvalid := errors.AsType[*text.Error](err)
	switch {
	case len(data) > maxFileSize, len(decoded) > maxSize:
		found.fail(0, tooLarge)
	case isInvalid:
		found.fail(invalid.Line, "%s", invalid.Reason)
	}
	return decoded
}

var toLF = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace

// lineWhere returns the number of the first line that matches, or 0.
func lineWhere(text string, matches func(line string) bool) int {
	number := 0
	for line := range strings.Lines(text) {
		number++
		if matches(line) {
			return number
		}
	}
	return 0
}
