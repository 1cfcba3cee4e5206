//go:build !linux

package sandbox

import (
	"fmt"
	"runtime"
)

func startLocal(Options) (connection, error) {
	return nil, fmt.Errorf("%w: on %s they run only in containers. Leave out --no-sandbox and --sandbox, "+
		"or use --aws to run them in a real account", ErrUnavailable, runtime.GOOS)
}

func (*order) findPrograms() error { return nil }

func superviseIfAsked() {}

func actAsAgentIfAsked() {}
