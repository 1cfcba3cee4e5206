package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/example/commandrunner/cmd/resource/inprocess"
	"github.com/example/commandrunner/internal/localsource"
	"github.com/example/commandrunner/internal/packaging"
	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
	"github.com/example/commandrunner/internal/rehearsal/scenario"
)

// hostFlags say where commands run. try and test share them.
type hostFlags struct {
	AWS       bool   `name:"aws" help:"Run the commands on real instances, in the account of the usual credential chain. AWS charges for them."`
	Bucket    string `placeholder:"NAME" help:"With --aws: the bucket to upload a local Source to, as package does. The object stays."`
	Trace     bool   `group:"Without --aws:" help:"Run bash commands under set -x."`
	NoSandbox bool   `group:"Without --aws:" help:"Run commands straight on this computer. Only for a throw-away container without user namespaces."`

	Sandbox      string `group:"Without --aws:" placeholder:"KIND" help:"Run commands in namespaces (Linux's default), or in a container of docker or podman."`
	SandboxImage string `group:"Without --aws:" placeholder:"IMAGE" help:"That container's image (${image})."`
}

func (f hostFlags) host() (host scenario.Host, err error) {
	host = scenario.Host{Provider: inprocess.Invoke, NoSandbox: f.NoSandbox, Trace: f.Trace}
	host.Sandbox = sandbox.Choice{Kind: sandbox.Kind(f.Sandbox), Image: f.SandboxImage}
	chosen := host.Sandbox != sandbox.Choice{}
	switch {
	case chosen && (f.AWS || f.NoSandbox):
		err = errors.New("--sandbox and --sandbox-image can't go with --aws or --no-sandbox, which use no sandbox")
	case host.Sandbox.Check() != nil:
		err = host.Sandbox.Check()
	case f.AWS && (f.Trace || f.NoSandbox):
		err = errors.New("--aws can't go with --trace or --no-sandbox: commands run on real instances")
	case f.Bucket != "" && !f.AWS:
		err = errors.New("--bucket goes only with --aws. Without it, a rehearsal takes a local Source as it is")
	case f.Bucket != "" && f.destination().Check() != nil:
		err = fmt.Errorf("--bucket takes a bucket's name alone, such as my-artifacts, and %q is not one", f.Bucket)
	case f.AWS:
		host.AWS, err = realAccount()
	}
	return host, err
}

func (f hostFlags) destination() packaging.Destination {
	return packaging.Destination{Bucket: f.Bucket, Prefix: localsource.DefaultPrefix}
}

// bucket returns nil if none is named.
func (f hostFlags) bucket(host scenario.Host, screen *screen) rehearsal.Bucket {
	if f.Bucket == "" {
		return nil
	}
	return packaging.NewBucket(*host.AWS, f.destination(), voiceOf(screen))
}

// realAccount leaves credentials to the first call, so that a template's mistakes show without any.
func realAccount() (*aws.Config, error) {
	account, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		return nil, fmt.Errorf("--aws can't load the AWS configuration: %w", err)
	}
	if account.Region == "" {
		return nil, errors.New("--aws needs a region. Set AWS_REGION, or a region in the profile that AWS_PROFILE names")
	}
	return &account, nil
}
