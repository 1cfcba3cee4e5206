package localsource

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/example/commandrunner/internal/text"
)

// IgnoreFile names what a folder leaves out, in gitignore's syntax.
const IgnoreFile = ".commandrunnerignore"

// usualLitter comes before that file's lines. The CDK construct has the same list.
const usualLitter = ".git\n__pycache__\n*.pyc\n.DS_Store\n.env\ncdk.out\n"

// A rule is one line. go-git's matcher would not do: there, "!src" also brings back src/.env.
type rule struct {
	glob                    string
	bringsBack, onlyFolders bool
	// byName is true of the litter's rules, and of a line that brings back what it names, and not whatever matches.
	byName bool
}

type rules []rule

func readRules(folder string) (rules, error) {
	written, err := os.ReadFile(filepath.Join(folder, IgnoreFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	own, err := text.Decode(written)
	if err != nil {
		return nil, fmt.Errorf("%s, %w", filepath.Join(folder, IgnoreFile), err)
	}
	var all rules
	for line := range strings.Lines(usualLitter + own) {
		if line = strings.TrimRight(line, "\r\n"); !strings.HasSuffix(line, `\ `) {
			line = strings.TrimRight(line, " ")
		}
		if line != "" && line[0] != '#' {
			all = append(all, parseRule(line))
		}
	}
	return all, nil
}

func parseRule(line string) (r rule) {
	line, r.bringsBack = strings.CutPrefix(line, "!")
	line, r.onlyFolders = strings.CutSuffix(line, "/")
	last := path.Base(line)
	r.byName = slices.Contains(strings.Fields(usualLitter), last) || r.bringsBack && !strings.ContainsAny(last, "*?[")
	if !strings.Contains(line, "/") {
		line = "**/" + line
	}
	if strings.HasSuffix(line, "/**") { // all that is inside, but not the folder
		line += "/*"
	}
	r.glob = strings.ReplaceAll(strings.TrimPrefix(line, "/"), "{", `\{`)
	r.glob = strings.ReplaceAll(r.glob, "}", `\}`)
	return r
}

// judge applies the last rule that matches a name. A line such as !app/** undoes the user's own lines, but brings back no litter and no link.
func (all rules) judge(name string, isFolder bool) (leftOut, broughtBack bool) {
	isLetIn := false
	for _, r := range slices.Backward(all) {
		switch {
		case r.onlyFolders && !isFolder, isLetIn && !r.byName, !doublestar.MatchUnvalidated(r.glob, name):
		case r.bringsBack && !r.byName:
			isLetIn = true
		default:
			return !r.bringsBack, r.bringsBack
		}
	}
	return false, false
}
