package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/example/commandrunner/internal/packaging"
	"github.com/example/commandrunner/internal/template"
)

type packageCommand struct {
	Template string `arg:"" help:"A template in YAML or JSON, or - for standard input."`
	Bucket   string `required:"" placeholder:"NAME" help:"The bucket to upload to, best in the stack's region."`
	Prefix   string `placeholder:"FOLDER" default:"${prefix}" help:"What each key starts with. Default: ${prefix}."`
	KeyID    string `name:"kms-key-id" placeholder:"KEY" help:"Encrypt with this KMS key. Default: as the bucket does."`
	Output   string `short:"o" placeholder:"FILE" help:"Write the template here, once every upload has succeeded. Default: standard output."`
	accountFlags
}

// Help is the text that kong shows under the command's summary.
func (*packageCommand) Help() string {
	return `Uploads each local Source under a key made from its content, and prints the template with only those values changed. An object that is already there is skipped. A nested template that has a local Source gets a packaged copy beside it.

Save the result in the template's folder, so that its other local paths still lead somewhere, and run aws cloudformation package or sam deploy after this.

Examples:

	commandrunner package app.yaml --bucket my-artifacts > packaged.yaml
	commandrunner package app.yaml --bucket my-artifacts --prefix team/app -o packaged.yaml

The exit status is 0 when the template was written, 2 for a bad call, template or Source, before anything is uploaded, and 1 otherwise.`
}

// run packages the template, and returns the exit status.
func (c *packageCommand) run() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second Ctrl-C doesn't wait for an upload to remove its parts
	screen := newScreen(func() {})
	screen.ownsTerminal = true // nothing goes to standard output before the end

	plan, bucket, err := c.prepare(ctx, voiceOf(screen))
	status := exitBadCall
	if err == nil {
		status, err = exitFailed, plan.Apply(ctx, bucket)
	}
	if err == nil {
		err = c.write(plan.Template)
	}
	switch {
	case err == nil:
		return exitOK
	case ctx.Err() != nil:
		complain("interrupted. No template was written")
		return exitFailed
	}
	complain(problemsOf(err)...)
	return status
}

// prepare finds all that can be wrong on this computer. With nothing to upload, it needs no account and gives no bucket.
func (c *packageCommand) prepare(ctx context.Context, voice packaging.Voice) (*packaging.Plan, *packaging.Bucket, error) {
	to := packaging.Destination{Bucket: c.Bucket, Prefix: c.Prefix, KeyID: c.KeyID}
	output, badOutput := c.outputFile()
	file, unread := c.readTemplate()
	if err := errors.Join(to.Check(), badOutput, unread); err != nil {
		return nil, nil, err
	}
	plan, err := packaging.NewPlan(ctx, file, packaging.Options{Destination: to, Voice: voice, LeaveOut: []fs.FileInfo{output}})
	if err != nil {
		return nil, nil, err
	}
	if len(plan.Sources) == 0 {
		voice.Note(file.Name + " has no local Source to upload, so it is unchanged.")
		return plan, nil, nil
	}
	account, err := c.load(ctx)
	return plan, packaging.NewBucket(account, to, voice), err
}

func (c *packageCommand) readTemplate() (*template.File, error) {
	if c.Template == "-" {
		return template.ReadFile(template.Stdin, os.Stdin)
	}
	return packaging.Load(c.Template)
}

// outputFile returns the file that the result goes to, or nil if there is none yet.
func (c *packageCommand) outputFile() (fs.FileInfo, error) {
	output, _ := os.Stdout.Stat()
	if c.Output != "" {
		output, _ = os.Stat(c.Output)
		if folder, err := os.Stat(filepath.Dir(c.Output)); err != nil || !folder.IsDir() || output != nil && output.IsDir() {
			return nil, fmt.Errorf("--output takes a file in a folder that exists, and %s is not one", c.Output)
		}
	}
	if input, err := os.Stat(c.Template); err == nil && input.Mode().IsRegular() && os.SameFile(input, output) {
		return nil, fmt.Errorf("the result would overwrite %s, and its local paths would be lost. Write it to another file", c.Template)
	}
	return output, nil
}

func (c *packageCommand) write(packaged []byte) error {
	if c.Output != "" {
		return packaging.WriteFile(c.Output, packaged)
	}
	if _, err := os.Stdout.Write(packaged); err != nil {
		return fmt.Errorf("can't write the packaged template: %w", err)
	}
	return nil
}
