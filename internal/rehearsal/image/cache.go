// Package image gets a container image's files onto this computer, for a rehearsal:
// from an archive or a registry, into a cache or a container engine.
package image

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/example/commandrunner/internal/agent/container"
	"github.com/example/commandrunner/internal/job"
)

// Store keeps images where a sandbox can run them.
type Store interface {
	// Load reads what docker save wrote, or an OCI layout. The name matters only if there are several images in it.
	Load(ctx context.Context, path, image string) (container.Image, error)
	// Pull asks the registry, with the user's own docker login. It downloads no layers of an image that the store has.
	Pull(ctx context.Context, image string) (container.Image, error)
	// Pulled gives the image that the last pull of that name got.
	Pulled(ctx context.Context, image string) (_ container.Image, found bool)
	// Roots, if set, holds each image's files, in a folder that is named by its ID.
	Roots() string
}

// Cache holds images, unpacked. Several programs may use it at once.
type Cache struct{ folder string }

// OpenCache makes the cache in a folder if it is missing. An empty folder means the user's own cache.
func OpenCache(folder string) (Cache, error) {
	if folder == "" {
		own, err := os.UserCacheDir()
		if err != nil {
			return Cache{}, fmt.Errorf("find a place for images: %w", err)
		}
		folder = filepath.Join(own, "commandrunner", "images")
	}
	// Only the outer folder keeps other users out, since a machine's root may be one.
	c := Cache{folder}
	err := cmp.Or(os.MkdirAll(c.names(), 0o700), os.MkdirAll(c.Roots(), 0o700), os.Chmod(c.Roots(), 0o755))
	if err == nil { // a sandbox finds it from another root
		c.folder, err = filepath.EvalSymlinks(folder)
	}
	if err == nil {
		c.folder, err = filepath.Abs(c.folder)
	}
	return c, err
}

// Roots implements Store.
func (c Cache) Roots() string { return filepath.Join(c.folder, "roots") }

func (c Cache) names() string { return filepath.Join(c.folder, "names") }

func (c Cache) nameFile(image string) string {
	return filepath.Join(c.names(), job.Digest([]byte(FullName(image))))
}

// FullName is the same for all the ways to write an image's name. Any other text stays as it is.
func FullName(image string) string {
	ref, err := name.ParseReference(image)
	if err != nil {
		return image
	}
	return ref.Name()
}

// Load implements Store.
func (c Cache) Load(ctx context.Context, path, image string) (container.Image, error) {
	opened, err := openArchive(path, image)
	if err != nil {
		return container.Image{}, err
	}
	return c.add(ctx, opened)
}

// Pull implements Store.
func (c Cache) Pull(ctx context.Context, image string) (container.Image, error) {
	ref, err := name.ParseReference(image)
	if err != nil {
		return container.Image{}, err
	}
	opened, err := remote.Image(ref, remote.WithContext(ctx), remote.WithAuthFromKeychain(authn.DefaultKeychain),
		remote.WithPlatform(v1.Platform{OS: "linux", Architecture: runtime.GOARCH}))
	if err != nil {
		return container.Image{}, err
	}
	added, err := c.add(ctx, opened)
	if err != nil {
		return added, err
	}
	described, _ := json.Marshal(added) // strings always encode
	return added, os.WriteFile(c.nameFile(image), described, 0o600)
}

// Pulled implements Store.
func (c Cache) Pulled(_ context.Context, image string) (pulled container.Image, found bool) {
	described, _ := os.ReadFile(c.nameFile(image)) // nothing is no JSON
	err := json.Unmarshal(described, &pulled)
	return pulled, err == nil && c.has(pulled.ID)
}

func (c Cache) has(id string) bool {
	_, err := os.Stat(filepath.Join(c.Roots(), id))
	return id != "" && err == nil
}

// add unpacks an image, unless the cache has it or this computer can't run it.
func (c Cache) add(ctx context.Context, opened v1.Image) (image container.Image, err error) {
	raw, err := opened.RawConfigFile()
	if err == nil {
		err = json.Unmarshal(raw, &image)
	}
	if err != nil {
		return image, fmt.Errorf("read its configuration: %w", err)
	}
	image.ID, image.PullProblem = job.Digest(raw), ""
	if c.has(image.ID) || !image.RunsOn(runtime.GOARCH) {
		return image, nil
	}
	// It gets its name only once it is whole.
	partial, err := os.MkdirTemp(c.Roots(), "partial-")
	if err != nil {
		return image, err
	}
	err = unpack(ctx, opened, partial)
	if err != nil {
		return image, errors.Join(err, os.RemoveAll(partial))
	}
	err = os.Rename(partial, filepath.Join(c.Roots(), image.ID))
	if err != nil && c.has(image.ID) { // another program was quicker
		err = os.RemoveAll(partial)
	}
	return image, err
}
