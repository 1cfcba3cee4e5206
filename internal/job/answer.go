package job

import (
	"regexp"
	"strings"
	"sync"
)

// AnswerKind says what an existing instance knows of a token. Its value is the agent's own wording.
type AnswerKind string

// The kinds of Answer. All but Busy and Broken are final: the instance repeats them until the resource is forgotten.
// Only a resource's last run keeps its result: an earlier one is Lost from the start of the next.
const (
	// HasResult has the text of a Result, which is that of its signals joined.
	HasResult AnswerKind = "result"
	// HasFailure has the text of a Failure, which is that of its signal's Reason.
	HasFailure AnswerKind = "failure"
	// Unstarted says that the token was claimed before its job could start, or that the job came after its deadline.
	// If the agent or the job could not be fetched, the order that found that has the text of a Failure.
	Unstarted AnswerKind = "unstarted"
	// Lost says that the command started, and that its agent ended without a result: it was stopped, cancelled or rebooted.
	Lost AnswerKind = "lost"
	// Forgotten answers Forget, and any later order for one of the resource's tokens.
	Forgotten AnswerKind = "forgotten"

	// Busy says that another run has the turn or, to a Join, that the run is still going. Nothing was claimed, so the order can be sent again.
	Busy AnswerKind = "busy"
	// Broken says, with a cause in its text, that this order could do nothing. It says nothing of the token.
	Broken AnswerKind = "broken"
)

// Answer is what an Order prints: one line, "commandrunner-answer TOKEN KIND TEXT end". It is a stored
// format, since an instance keeps answers, and Run Command its history, through an upgrade.
type Answer struct {
	Kind AnswerKind
	Text string
}

// Line is the answer as the instance prints it, and keeps it.
func (a Answer) Line(token string) string {
	return answerStart + token + " " + string(a.Kind) + " " + a.Text + " end\n"
}

const answerStart = "commandrunner-answer "

// IsAnswerFor reports whether a line is about that token, even if its end is cut off.
func IsAnswerFor(line, token string) bool { return strings.HasPrefix(line, answerStart+token+" ") }

var answerLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^` + answerStart + `(\S*) ([a-z]+) (.*) end$`)
})

// ParseAnswer finds the answer for a token in a script's stdout, whatever the SSM Agent has put around it. A line that was cut is no answer.
func ParseAnswer(stdout, token string) (Answer, bool) {
	for _, match := range answerLine().FindAllStringSubmatch(stdout, -1) {
		if match[1] == token {
			return Answer{AnswerKind(match[2]), match[3]}, true
		}
	}
	return Answer{}, false
}

// Result decodes the text of an answer that is HasResult. Its errors are those of DecodeResult.
func (a Answer) Result() (Result, error) { return decodeText(a.Text, nil) }
