// Command sandbox is the Linux half of the command line: a container's first process in a rehearsal, and its agent.
// The command line copies it into each container.
package main

import (
	"fmt"
	"os"

	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

func main() {
	sandbox.Init()
	fmt.Fprintln(os.Stderr, "This program is for commandrunner to start. See: commandrunner try --help")
	os.Exit(2)
}
