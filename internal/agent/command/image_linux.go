package command

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/job"
)

// NewInImage returns the job's command for a container, of whose programs it needs the interpreter alone.
// It searches for that as this process would. Its error is a *job.Failure.
func NewInImage(j job.Job, environment Environment, user User) (*Command, error) {
	c := newCommand(j, environment)
	c.User, c.MakesOutput, c.inImage = &user, true, true
	if strings.HasPrefix(c.Command, "#!") {
		return c, c.findInterpreter()
	}
	if bash, _ := c.findShell("bash"); bash != "" {
		c.Interpreter = []string{bash}
		c.stopBashAtFailure()
		return c, nil
	}
	sh, err := c.findShell("sh")
	if sh == "" {
		return nil, noShell("it has neither bash nor sh", err)
	}
	c.Interpreter = []string{sh}
	if c.stopsAtFailure() {
		c.Interpreter = append(c.Interpreter, "-e")
		if c.try(sh, "set -o pipefail") == nil {
			c.Interpreter = append(c.Interpreter, "-o", "pipefail")
		}
	}
	return c, nil
}

func noShell(words string, evidence error) *job.Failure {
	if evidence != nil {
		words = fmt.Sprintf("%s that runs: %v", words, evidence)
	}
	return &job.Failure{Kind: job.ImageUnusable, Cause: job.NoShell, Tail: words}
}

func (c *Command) findInterpreter() error {
	found := installed(c.Interpreter[0])
	if len(found) == 0 {
		return noShell("it has no "+c.Interpreter[0]+", which the #! line names", nil)
	}
	c.Interpreter[0] = found[0]
	return nil
}

// findShell gives the first of that name that runs. If there are only some that don't, the error says why.
func (c *Command) findShell(name string) (path string, err error) {
	for _, path := range installed(name) {
		err = c.try(path, ":")
		if err == nil {
			return path, nil
		}
	}
	return "", err
}

// installed lists a program's files: the one on the PATH, and then those in the usual folders.
func installed(name string) (paths []string) {
	candidates := []string{name}
	if !strings.Contains(name, "/") {
		for _, folder := range []string{"/bin", "/usr/bin", "/usr/local/bin"} {
			candidates = append(candidates, filepath.Join(folder, name))
		}
	}
	for _, candidate := range candidates {
		path, err := exec.LookPath(candidate)
		if err == nil && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (c *Command) try(shell, script string) error {
	process := exec.Command(shell, "-c", script)
	process.SysProcAttr = c.User.attributes()
	return process.Run()
}
