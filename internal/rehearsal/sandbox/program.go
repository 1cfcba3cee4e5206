package sandbox

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
)

// linuxPrograms remembers each architecture's.
var linuxPrograms sync.Map

// linuxProgram gives a container's supervisor, which is its agent too.
func linuxProgram(architecture string) ([]byte, error) {
	read := sync.OnceValues(func() ([]byte, error) { return readLinuxProgram(architecture) })
	first, _ := linuxPrograms.LoadOrStore(architecture, read)
	return first.(func() ([]byte, error))()
}

// readLinuxProgram prefers the build of cmd/sandbox that lies beside this program, since it is static and small.
func readLinuxProgram(architecture string) ([]byte, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return nil, err
	}
	file := filepath.Join(filepath.Dir(self), "commandrunner-sandbox-"+architecture+".gz")
	program, err := gunzip(file)
	switch {
	case err == nil:
		return program, nil
	case errors.Is(err, fs.ErrNotExist) && runtime.GOOS == "linux" && runtime.GOARCH == architecture:
		return os.ReadFile(self)
	case architecture != "amd64" && architecture != "arm64":
		return nil, fmt.Errorf("%w: the sandbox's image is for %s. Use one for amd64 or arm64",
			ErrUnavailable, architecture)
	}
	return nil, fmt.Errorf("%w: a container needs %s (%w). Keep the release's files together, or run make install",
		ErrUnavailable, filepath.Base(file), err)
}

func gunzip(file string) ([]byte, error) {
	packed, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer closeAll(packed)
	unpacked, err := gzip.NewReader(packed)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(unpacked)
}
