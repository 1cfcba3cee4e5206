package template

import (
	"strings"

	"github.com/example/commandrunner/internal/failure"
)

// Hint spells the flag that gives name a value, such as --assume Db.Port=VALUE.
func Hint(flag, name string) string {
	if strings.HasPrefix(name, "-") { // or it would read as another flag
		return flag + "=" + failure.Quote(name+"=VALUE")
	}
	return flag + " " + failure.Quote(name+"=VALUE")
}
