package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

// request is a later line of stdin. It starts a command's script, or cancels that.
type request struct {
	ID, Script string
	Seconds    int // after which the script is killed
	Cancel     bool
}

// ending is a line of stdout.
type ending struct {
	ID string
	sandbox.Exit
}

// codeThatReboots is the exit code on which the SSM Agent restarts its instance.
const codeThatReboots = 194

// serve runs scripts side by side on one disk, until stdin ends. Whatever would shut it down or reboot it ends it for good.
func serve(stdin *json.Decoder, endpoint string, options sandbox.Options, moto http.Handler) error {
	power := func(request sandbox.PowerRequest) { log.Fatalf("The server was asked to %s.", request.Action) }
	server, err := sandbox.StartServer(options, power, moto)
	if err != nil {
		return err
	}
	defer server.Close()
	var printing sync.Mutex
	cancels := map[string]context.CancelFunc{}
	for {
		var r request
		switch err := stdin.Decode(&r); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case r.Cancel:
			cancels[r.ID]()
			continue
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Duration(r.Seconds)*time.Second)
		cancels[r.ID] = cancel
		go func() {
			defer cancel()
			exit, err := server.Run(ctx, sandbox.Script{Text: strings.ReplaceAll(r.Script, endpoint, sandbox.Origin)})
			if err != nil {
				exit = sandbox.Exit{Stderr: err.Error(), Code: 1}
			}
			if exit.Code == codeThatReboots {
				power(sandbox.PowerRequest{Action: sandbox.Reboot})
			}
			printing.Lock()
			defer printing.Unlock()
			if err := json.NewEncoder(os.Stdout).Encode(ending{r.ID, exit}); err != nil {
				log.Print(err)
			}
		}()
	}
}
