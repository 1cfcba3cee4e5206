// Package setting spells, for messages, how the user gives something to a command of the command line.
package setting

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/example/commandrunner/internal/failure"
)

// Style is where the user writes settings.
type Style int

// The styles.
const (
	Flags Style = iota
	Scenario
)

var (
	keysByFlag = map[string]string{"--assume": "assume", "--secret": "secrets", "-p": "parameters"}
	plainKey   = regexp.MustCompile(`^[A-Za-z/][\w./-]*$`)
)

// Pair spells a flag that takes NAME=VALUE, such as --assume Db.Port=VALUE, or what a scenario has in its place.
func (s Style) Pair(flag, name, value string) string {
	switch {
	case s == Scenario && plainKey.MatchString(name):
		return fmt.Sprintf("%s: {%s: %s}", keysByFlag[flag], name, value)
	case s == Scenario:
		return fmt.Sprintf("%s: {%q: %s}", keysByFlag[flag], name, value)
	case strings.HasPrefix(name, "-"): // or it would read as another flag
		return flag + "=" + failure.Quote(name+"="+value)
	}
	return flag + " " + failure.Quote(name+"="+value)
}

// Value is template.Inputs.HowToGive.
func (s Style) Value(name string, isParameter bool) string {
	if isParameter {
		return s.Pair("-p", name, "VALUE")
	}
	return s.Pair("--assume", name, "VALUE")
}

// Fault spells how to turn a fault on.
func (s Style) Fault(name string) string {
	if s == Scenario {
		return "faults: [" + name + "]"
	}
	return "--fault " + name
}
