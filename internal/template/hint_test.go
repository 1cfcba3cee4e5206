//go:build unix

package template_test

import (
	"os/exec"
	"testing"

	"github.com/example/commandrunner/internal/template"
)

func TestAHintKeepsItsTextAsText(t *testing.T) {
	for _, name := range []string{"Db.Port", "it's $(here) `too`", "a b;c", "-x", "{{resolve:ssm:/a}}", "two\nlines", "~*"} {
		out, err := exec.Command("sh", "-c", "printf '%s|' "+template.Hint("--assume", name)).Output()
		want := "--assume|" + name + "=VALUE|"
		if name == "-x" {
			want = "--assume=-x=VALUE|"
		}
		if err != nil || string(out) != want {
			t.Errorf("the shell read %q as %q: %v", name, out, err)
		}
	}
}
