package image

import (
	"context"
	"io"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/example/commandrunner/internal/agent/container"
	"github.com/example/commandrunner/internal/rehearsal/sandbox/docker"
)

// loadedRepository names the images that came from an archive, so that none takes a tag of the user's.
const loadedRepository = "localhost/commandrunner-rehearsal"

// InEngine is the Store of a rehearsal whose machines are containers. It holds whatever the engine has.
type InEngine struct{ Engine docker.Engine }

// Roots implements Store.
func (InEngine) Roots() string { return "" }

// Load implements Store.
func (e InEngine) Load(ctx context.Context, path, image string) (container.Image, error) {
	opened, err := openArchive(path, image)
	if err != nil {
		return container.Image{}, err
	}
	digest, err := opened.ConfigName()
	if err != nil {
		return container.Image{}, err
	}
	tag, err := name.NewTag(loadedRepository + ":" + digest.Hex)
	if err != nil {
		return container.Image{}, err
	}
	if loaded, found := e.Pulled(ctx, tag.String()); found {
		return loaded, nil
	}
	from, to := io.Pipe()
	defer func() { _ = from.Close() }() // ends the writer, if the engine has stopped reading
	go func() { to.CloseWithError(tarball.Write(tag, opened, to)) }()
	return described(e.Engine.Load(ctx, from, tag.String()))
}

// Pull implements Store. Podman needs the full name. Many images are only for amd64, which an engine may emulate.
func (e InEngine) Pull(ctx context.Context, image string) (container.Image, error) {
	pulled, err := e.Engine.Pull(ctx, FullName(image))
	if err != nil {
		if foreign, foreignErr := e.Engine.Pull(ctx, FullName(image), "--platform=linux/amd64"); foreignErr == nil {
			return foreign.Image, nil
		}
	}
	return described(pulled, err)
}

// Pulled implements Store. An image that the user has built counts too.
func (e InEngine) Pulled(ctx context.Context, image string) (container.Image, bool) {
	found, err := described(e.Engine.Inspect(ctx, image))
	return found, err == nil
}

func described(image *docker.Image, err error) (container.Image, error) {
	if err != nil {
		return container.Image{}, err
	}
	return image.Image, nil
}
