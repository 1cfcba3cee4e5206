package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// StubState is a folder of the host's that machines share, and that outlasts them.
type StubState string

// NewStubState makes an empty one. The host's other users can reach it only with NoSandbox, where they are the machine's.
func NewStubState(o Options) (StubState, error) {
	outer, err := os.MkdirTemp("", "commandrunner-stubs-")
	if err != nil {
		return "", fmt.Errorf("make a folder for the stubs: %w", err)
	}
	inner, err := os.MkdirTemp(outer, "")
	if err == nil {
		inner, err = filepath.Abs(inner)
	}
	if err == nil {
		inner, err = filepath.EvalSymlinks(inner)
	}
	if err == nil {
		err = os.Chmod(inner, 0o777)
	}
	if err == nil && o.NoSandbox {
		err = os.Chmod(outer, 0o711)
	}
	if err != nil {
		return "", errors.Join(fmt.Errorf("make a folder for the stubs: %w", err), os.RemoveAll(outer))
	}
	return StubState(inner), nil
}

// Remove deletes the folder, if there is one. No machine may be using it.
func (s StubState) Remove() {
	if s == "" {
		return
	}
	outer := filepath.Dir(string(s))
	_ = filepath.WalkDir(outer, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // a stub may have made it read-only
		}
		return nil
	})
	_ = os.RemoveAll(outer) // what stays is among the temporary files
}
