package output

import (
	"regexp"
	"strings"
	"sync"

	"github.com/example/commandrunner/internal/failure"
)

// wrappedBase64 matches a bare value as long as a line of base64, openssl or Ruby, and more of it after a line end or a space.
var wrappedBase64 = sync.OnceValue(func() *regexp.Regexp {
	const digit, quad = `[A-Za-z0-9+/]`, `(?:[A-Za-z0-9+/]{4})`
	return regexp.MustCompile(`(?m)^[ \t]*(?:export +)?[\w./-]+ *= *(` + digit + `{76}|` + digit + `{64}|` + digit + `{60})(?:\r?\n| )` +
		`(` + quad + `*(?:` + quad + `|` + digit + `{3}=|` + digit + `{2}==))(?:\r?$| [A-Za-z0-9+/= ]+\r?$)`)
})

// CheckUnwrapped refuses NAME=VALUE lines of which a query would give only a part of a value.
func CheckUnwrapped(output string) error {
	for _, at := range wrappedBase64().FindAllStringSubmatchIndex(output, -1) {
		if isDigest := strings.Trim(output[at[2]:at[3]], "0123456789abcdef") == ""; !isDigest {
			broken := mistake{at[4], "a value goes on that base64 has wrapped"}
			return failure.Invalid("Queries would misread Output.").Showing(broken.describe(output)).
				WithAdvice("Keep the value on one line, with base64 -w0, or put it in quotes.")
		}
	}
	return nil
}
