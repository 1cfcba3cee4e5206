//go:build !linux

package sandbox

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
)

func run(context.Context, Machine) error { return needsLinux() }

func startServer(Options, func(PowerRequest), http.Handler) (serverLink, error) {
	return nil, needsLinux()
}

func needsLinux() error {
	return fmt.Errorf("%w: the sandbox needs Linux, and this is %s. "+
		"Run the Linux build in a virtual machine, in WSL 2, or with --no-sandbox in a throw-away container; "+
		"or use --aws to run the commands in a real account", ErrUnavailable, runtime.GOOS)
}

func superviseIfAsked() {}

func actAsAgentIfAsked() {}
