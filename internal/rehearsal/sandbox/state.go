package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// StubState is a folder that machines share, and that outlasts them: the host's, or that of the container of this name.
type StubState string

// NewStubState makes an empty one. Call remove once no machine uses it.
func NewStubState(ctx context.Context, o Options) (state StubState, remove func(), err error) {
	if o.Container != nil {
		return newStateContainer(ctx, o.Container)
	}
	state, err = newStateFolder(o)
	return state, state.removeFolder, err
}

// newStateFolder makes one that the host's other users can reach only with NoSandbox, where they are the machine's.
func newStateFolder(o Options) (StubState, error) {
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

func (s StubState) removeFolder() {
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
