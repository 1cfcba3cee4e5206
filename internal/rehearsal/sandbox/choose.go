package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"

	"github.com/example/commandrunner/internal/rehearsal/sandbox/docker"
)

// DefaultImage is what a machine's container is made of, unless the user names another.
const DefaultImage = "amazonlinux:2023"

// Kind is a way to keep a machine apart from this computer.
type Kind string

// The kinds, as a user spells them.
const (
	Namespaces Kind = "namespaces"
	Container  Kind = "container"
)

// Choice is what a user has asked for. An Image implies a Container.
// With neither, it is Namespaces where they work, and a Container elsewhere.
type Choice struct {
	Kind  Kind
	Image string
}

// Check says what is wrong with a choice.
func (c Choice) Check() error {
	switch {
	case c.Kind != "" && c.Kind != Namespaces && c.Kind != Container:
		return fmt.Errorf("there is no --sandbox %q: choose %s or %s", c.Kind, Namespaces, Container)
	case c.Kind == Namespaces && c.Image != "":
		return fmt.Errorf("--sandbox-image goes only with --sandbox %s", Container)
	case strings.HasPrefix(c.Image, "-"):
		return fmt.Errorf("--sandbox-image takes an image's name, such as %s, and %q is not one", DefaultImage, c.Image)
	}
	return nil
}

// Choose settles where machines run, and checks that they can. It gives their options.
// note gets what the user should be told meanwhile.
func Choose(ctx context.Context, o Options, note func(text string)) (Options, error) {
	if o.NoSandbox || o.Choice.Kind == Namespaces {
		return o, Check(ctx, o)
	}
	if o.Choice != (Choice{}) || runtime.GOOS != "linux" {
		engine, err := docker.FindEngine(ctx)
		if err != nil {
			return o, fmt.Errorf("%w: they need a container, and %w. Or use --aws", ErrUnavailable, err)
		}
		return chooseImage(ctx, o, engine, note)
	}
	refusal := Check(ctx, o)
	if !errors.Is(refusal, ErrUnavailable) {
		return o, refusal
	}
	engine, err := docker.FindEngine(ctx)
	if err != nil {
		return o, fmt.Errorf("%w. Containers would do too, but %w", refusal, err)
	}
	note(fmt.Sprintf("The sandbox can't use namespaces here, so commands run in containers, through %s.", engine))
	return chooseImage(ctx, o, engine, note)
}

func chooseImage(ctx context.Context, o Options, engine docker.Engine, note func(string)) (Options, error) {
	name := cmp.Or(o.Choice.Image, DefaultImage)
	image, err := engine.Inspect(ctx, name)
	if err != nil && ctx.Err() == nil {
		note(fmt.Sprintf("Pulling %s for the sandbox. %s keeps it for the next time.", name, engine))
		image, err = engine.Pull(ctx, name)
	}
	switch {
	case err != nil:
		return o, fmt.Errorf("%w: %s can't pull %s (%w). Pull or load it yourself, or name another with --sandbox-image",
			ErrUnavailable, engine, name, err)
	case image.OS != "linux":
		return o, fmt.Errorf("%w: the image %s is for %s. Switch %s to Linux containers, and use an image of Linux",
			ErrUnavailable, name, image.OS, engine)
	}
	o.Container = image
	return o, Check(ctx, o)
}
