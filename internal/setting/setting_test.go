//go:build unix

package setting_test

import (
	"os/exec"
	"testing"

	"github.com/example/commandrunner/internal/setting"
)

func TestAHintKeepsItsTextAsText(t *testing.T) {
	for _, name := range []string{"Db.Port", "it's $(here) `too`", "a b;c", "-x", "{{resolve:ssm:/a}}", "two\nlines", "~*"} {
		out, err := exec.Command("sh", "-c", "printf '%s|' "+setting.Flags.Value(name, false)).Output()
		want := "--assume|" + name + "=VALUE|"
		if name == "-x" {
			want = "--assume=-x=VALUE|"
		}
		if err != nil || string(out) != want {
			t.Errorf("the shell read %q as %q: %v", name, out, err)
		}
	}
}

func TestAScenarioHasKeysInPlaceOfFlags(t *testing.T) {
	s := setting.Scenario
	for got, want := range map[string]string{
		s.Value("Size", true): "parameters: {Size: VALUE}", s.Value("it's: a", false): `assume: {"it's: a": VALUE}`,
		s.Value("-x", false): `assume: {"-x": VALUE}`, s.Pair("--secret", "/app/db", "VALUE"): "secrets: {/app/db: VALUE}",
		s.Fault("no-role"): "faults: [no-role]",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
