//go:build unix

package localsource

import (
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func namesIn(t *testing.T, root string) []string {
	t.Helper()
	names := slices.Sorted(maps.Keys(unpack(t, read(t, root, Options{}))))
	return slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "/") })
}

func TestLitterIsLeftOutUnlessItIsBroughtBack(t *testing.T) {
	all := files{"a.py": "", ".env": "", "src/.env": "", "src/b.pyc": "", "src/__pycache__/c": "", ".DS_Store": "", "cdk.out/t.json": "", ".envrc": ""}
	for rules, want := range map[string]string{
		"": ".envrc a.py", "!.env": ".env .envrc a.py src/.env", "\ufeff!/.env\r\n*.py\r\n": ".env .envrc", "!src": ".envrc a.py",
		"*\n!.c*\n!src\n!src/**\n!*.py": "a.py", "!*.pyc": ".envrc a.py src/b.pyc",
	} {
		all[IgnoreFile] = rules
		if got := strings.Join(namesIn(t, all.create(t))[1:], " "); got != want {
			t.Errorf("%q leaves %s, want %s", rules, got, want)
		}
	}
}

func TestTheRulesAreReadAsGitReadsThem(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	all := files{
		"a.log": "", "keep.log": "", "build": "", "#x": "", "!x": "", "{a,b}": "", "a": "",
		"src/build/x.o": "", "src/a.log": "", "src/deep/er/y.txt": "", "docs/1.md": "", "docs/sub/2.md": "",
	}
	const endsInASpace = "a b "
	all[endsInASpace] = ""
	for _, rules := range []string{
		"*.log\n!keep.log", "/*.log", "build/", "build", "docs/*.md", "docs/**", "docs/**\n!docs/sub/\n!*.md", "**/er", "src/**/y.txt", "src\n!src/a.log",
		"#x\n\\!x", "\\#x  ", "a b\\ ", "{a,b}", "[0-9].md", "[!a].md", "?", "/*\n!/src\n!.c*",
	} {
		all[IgnoreFile] = rules
		root := all.create(t)
		git := exec.Command("sh", "-c", "git init -q && git ls-files -z --others --exclude-from="+IgnoreFile)
		git.Dir, git.Env = root, []string{"PATH=" + os.Getenv("PATH")}
		listed, err := git.Output()
		must(t, err)
		want := strings.Split(strings.TrimSuffix(string(listed), "\x00"), "\x00")
		slices.Sort(want)
		if diff := cmp.Diff(want, namesIn(t, root)); diff != "" {
			t.Errorf("%q:\n%s", rules, diff)
		}
	}
}
