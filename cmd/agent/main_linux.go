// Command agent runs one job on an instance. The handler puts it in the bucket, and the instance's stub starts it.
package main

import (
	"os"

	"github.com/example/commandrunner/internal/agent"
)

func main() { os.Exit(agent.Main(os.Args, agent.Instance())) }
