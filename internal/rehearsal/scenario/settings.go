package scenario

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

// AddEnv passes commands a variable: NAME=VALUE, or NAME for one of this environment.
func (s *Scenario) AddEnv(setting string) error {
	name, value, known := strings.Cut(setting, "=")
	if name == "" {
		return errors.New(s.spell("--env", "env") + " takes the name of a variable")
	}
	if !known {
		value, known = os.LookupEnv(name)
	}
	if !known {
		return fmt.Errorf("%s %s: no such variable is set. Export it, or write %s=VALUE", s.spell("--env", "env"), name, name)
	}
	s.Sandbox.Env = append(s.Sandbox.Env, name+"="+value)
	return nil
}

// AddPort lets commands reach a port of this computer's loopback.
func (s *Scenario) AddPort(setting string) error {
	if err := s.Sandbox.AllowPort(setting); err != nil {
		return fmt.Errorf("%s: %w", s.spell("--allow-port", "ports"), err)
	}
	return nil
}

// AddStub has commands find a file first on their PATH: NAME=FILE.
func (s *Scenario) AddStub(setting string) error {
	name, file, _ := strings.Cut(setting, "=")
	if name == "" || file == "" {
		return errors.New(s.spell("--stub must have the form NAME=FILE", "stubs must map a program's name to a file"))
	}
	if s.Sandbox.Stubs == nil {
		s.Sandbox.Stubs = map[string]string{}
	}
	s.Sandbox.Stubs[name] = s.path(file)
	return exists("stub", s.path(file))
}

// AddMount shows commands a folder: DIR:DEST, or DIR to show it at its own absolute path.
func (s *Scenario) AddMount(setting string) error {
	folder, target := setting, ""
	if i := strings.LastIndex(setting, ":"); i >= 0 && exists("", s.path(setting)) != nil { // a folder's name may hold a colon
		folder, target = setting[:i], setting[i+1:]
	}
	source, err := filepath.Abs(s.path(folder))
	if target = cmp.Or(target, source); folder == "" || !strings.HasPrefix(target, "/") {
		return fmt.Errorf("%s %s must have the form DIR or DIR:DEST, where DEST starts with /", s.spell("--mount", "the mount"), setting)
	}
	s.Sandbox.Mounts = append(s.Sandbox.Mounts, sandbox.Mount{Source: source, Target: target})
	return cmp.Or(err, exists("mount", s.path(folder)))
}

func exists(what, path string) error {
	if _, err := os.Stat(path); err != nil {
		return fmt.Errorf("can't read the %s %s: %w", what, path, errors.Unwrap(err))
	}
	return nil
}

// path makes a path relative to the scenario's file, if it has one.
func (s *Scenario) path(written string) string {
	if filepath.IsAbs(written) {
		return written
	}
	return filepath.Join(filepath.Dir(s.File), written)
}
