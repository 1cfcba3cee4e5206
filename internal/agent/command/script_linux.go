// Package command runs a job's script: its attempts, its time limit, and the end of its processes.
package command

import (
	_ "embed"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/script"
)

var (
	blankLinesBefore    = regexp.MustCompile(`^\s*\n#!`)
	commentAfterOptions = regexp.MustCompile(`\s#`)
	splitOption         = regexp.MustCompile(`^(-[a-z]*S|--split-string)`) // of env
)

//go:embed prelude.sh
var prelude string

const (
	// PreludeFile is what bash reads before a script that stops at a failing line.
	PreludeFile = job.Folder + "prelude"
	// LineFile is where the prelude notes the line that failed.
	LineFile = PreludeFile + ".line"
)

// stopsAtFailure is false for a script that names its interpreter, or whose first command is set +e.
func stopsAtFailure(text string) bool {
	return !strings.HasPrefix(text, "#!") && !script.BeginsWithSetPlusE(text)
}

func failedLine() int {
	noted, _ := os.ReadFile(LineFile) // there is none if no line has failed
	line, _ := strconv.Atoi(strings.TrimSpace(string(noted)))
	return line
}

// runnable gives a command's file. It undoes what editors and YAML do to a script: a byte
// order mark, CRLF on every line, even if the last has lost its LF, and blank lines before "#!".
func runnable(command string) string {
	command = strings.TrimPrefix(command, "\ufeff")
	if strings.Count(command, "\r\n") == strings.Count(command, "\n") {
		command = strings.TrimSuffix(strings.ReplaceAll(command, "\r\n", "\n"), "\r")
	}
	if lead := blankLinesBefore.FindString(command); lead != "" {
		command = command[len(lead)-len("#!"):]
	}
	return command + "\n"
}

// interpreter gives the words that run a script.
//
// Linux makes all that follows the interpreter one argument, which is what
// "sed s/a b/c/" and "env -S a b" need. Options, and the program that env is to
// run, are meant as words, and a comment after them is left out.
func interpreter(script string) []string {
	line, _, _ := strings.Cut(script, "\n")
	line, isNamed := strings.CutPrefix(line, "#!")
	words := strings.Fields(line)
	if !isNamed || len(words) == 0 {
		return []string{"/bin/bash"}
	}
	if !takesWords(words) {
		_, argument, _ := strings.Cut(line, words[0])
		return []string{words[0], strings.TrimSpace(argument)}
	}
	if comment := commentAfterOptions.FindStringIndex(line); comment != nil {
		line = line[:comment[0]]
	}
	return strings.Fields(line)
}

func takesWords(words []string) bool {
	switch {
	case len(words) == 1:
		return true
	case path.Base(words[0]) == "env":
		return !splitOption.MatchString(words[1])
	}
	return strings.ContainsAny(words[1][:1], "-+#")
}
