// Command instance is an EC2 instance for moto. It runs user data in the
// sandbox or, if it has none, stays up and runs Run Command's scripts there.
//
// The first line of stdin is a description in JSON, and the end of stdin
// terminates the instance. Its console goes to stderr.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"

	"github.com/example/commandrunner/internal/job/jobtest"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

type description struct {
	UserData string
	Endpoint string   // moto's, with which presigned URLs start
	Env      []string // NAME=VALUE
	ReadOnly []string // the AWS CLI's folders
	Path     []string
}

func main() {
	sandbox.Init()
	if err := run(json.NewDecoder(os.Stdin)); err != nil {
		log.Fatal(err)
	}
}

// run gives the machine no network: downloads, signals and calls to AWS alike leave through its one port.
func run(stdin *json.Decoder) error {
	var d description
	if err := stdin.Decode(&d); err != nil {
		return err
	}
	endpoint, err := url.Parse(d.Endpoint)
	if err != nil {
		return err
	}
	moto := httputil.NewSingleHostReverseProxy(endpoint)
	options := sandbox.Options{
		Env:      append(d.Env, "AWS_ENDPOINT_URL="+sandbox.Origin, "AWS_EC2_METADATA_DISABLED=true"),
		ReadOnly: d.ReadOnly, Path: d.Path, RealAWS: true,
	}
	if d.UserData == "" {
		return serve(stdin, d.Endpoint, options, moto)
	}
	return runUserData(strings.ReplaceAll(d.UserData, d.Endpoint, sandbox.Origin), options, moto)
}

func runUserData(userData string, options sandbox.Options, moto http.Handler) error {
	ctx, terminate := context.WithCancel(context.Background())
	defer terminate()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		terminate()
	}()
	err := sandbox.Run(ctx, sandbox.Machine{
		UserData: "#!/bin/bash\n" + jobtest.FreshBoot + userData, AWS: moto, Options: options,
		Events: sandbox.Events{Console: func(text string) { fmt.Fprintln(os.Stderr, strings.TrimSuffix(text, "\n")) }},
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}
