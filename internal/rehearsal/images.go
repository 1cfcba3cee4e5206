package rehearsal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/example/commandrunner/internal/agent/container"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/account"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/image"
	"github.com/example/commandrunner/internal/rehearsal/sandbox/docker"
	"github.com/example/commandrunner/internal/spelling"
	"github.com/example/commandrunner/internal/template"
)

// images gets each ContainerImage onto this computer, as soon as its name is known.
type images struct {
	*Rehearsal
	ctx context.Context
	// wanted has the names that Options.Images could have used.
	wanted map[string]bool

	// sandboxImage is set if the machines are containers.
	sandboxImage *docker.Image

	mutex sync.Mutex // machines read these two
	store image.Store
	ready map[string]container.Image // by ContainerImage
}

func newImages(ctx context.Context, r *Rehearsal) *images {
	return &images{Rehearsal: r, ctx: ctx, wanted: map[string]bool{}, ready: map[string]container.Image{}}
}

// Folder implements account.Images.
func (i *images) Folder() string {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.store == nil {
		return ""
	}
	return i.store.Roots()
}

// Find implements account.Images.
func (i *images) Find(name string) (container.Image, bool) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	found, ok := i.ready[name]
	if i.sandboxImage != nil {
		found.Architecture = "" // review has judged it, and the engine may emulate it
	}
	return found, ok
}

// review leaves a name that is malformed for the handler to refuse.
func (i *images) review(command *engine.Resource) error {
	value := command.Properties.Get("ContainerImage")
	embedded, isEmbedded := i.account.(*account.Embedded)
	if !isEmbedded || i.options.Sandbox == nil || value.Text == "" && !value.IsPending() {
		return nil
	}
	chosen, err := embedded.Sandbox(i.ctx)
	if err != nil {
		return nil //nolint:nilerr // Ready says so, after the mistakes of the templates
	}
	at := command.Definition().Where("Properties", "ContainerImage")
	err = i.openStore(chosen.Container)
	if _, valid := job.ParseImage(value.Text); err == nil && valid && !value.IsPending() {
		err = i.fetch(command, value.Text, at)
	}
	if err != nil {
		return template.At(at, fmt.Errorf("the ContainerImage of %s: %w", command.Path(), err))
	}
	return nil
}

func (i *images) openStore(sandboxImage *docker.Image) error {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.store != nil {
		return nil
	}
	if sandboxImage != nil {
		i.store, i.sandboxImage = image.InEngine{Engine: sandboxImage.Engine}, sandboxImage
		return nil
	}
	cache, err := image.OpenCache(i.options.ImageCache)
	if err == nil {
		i.store = cache
	}
	return err
}

func (i *images) fetch(command *engine.Resource, name string, at template.Position) (err error) {
	i.wanted[name], i.wanted[command.Path()] = true, true
	found, isReady := i.ready[name] // only this goroutine writes it
	if !isReady {
		found, err = i.get(command, name, at)
	}
	if err != nil {
		return err
	}
	i.mutex.Lock()
	i.ready[name] = found
	i.mutex.Unlock()
	return i.checkArchitecture(command, found, at)
}

// archiveOf looks for the image's name, and then for the resource's.
func (i *images) archiveOf(command *engine.Resource, name string) string {
	for _, given := range slices.Sorted(maps.Keys(i.options.Images)) {
		if image.FullName(given) == image.FullName(name) {
			return i.options.Images[given]
		}
	}
	return i.options.Images[command.Path()]
}

func (i *images) get(command *engine.Resource, name string, at template.Position) (container.Image, error) {
	if file := i.archiveOf(command, name); file != "" {
		loaded, err := i.store.Load(i.ctx, file, name)
		if err != nil {
			return loaded, fmt.Errorf("can't use %s: %w", file, err)
		}
		return loaded, nil
	}
	howToGive := fmt.Sprintf("Write it to a file with docker save, and add %s",
		i.options.Style.Pair("--image", name, "FILE"))
	cached, isCached := i.store.Pulled(i.ctx, name)
	switch network := i.options.Sandbox.Network; {
	case !isCached && !network:
		return cached, fmt.Errorf("a rehearsal pulls %s only with %s. %s", name, i.options.Style.Network(), howToGive)
	case isCached && (!network || i.sandboxImage != nil): // a pull would move a tag of the user's own
		return cached, nil
	}
	i.journal.emit(Event{Kind: Progress, Resource: command.Path(), Text: "Pulling " + name + "."})
	pulled, err := i.store.Pull(i.ctx, name)
	switch {
	case err == nil:
		return pulled, nil
	case isCached && !errors.Is(err, image.ErrOutside):
		i.journal.NoteAt(at, "%s could not be pulled, so the copy from an earlier pull is used: %v", name, err)
		return cached, nil
	}
	return pulled, fmt.Errorf("can't pull %s: %w. %s", name, err, howToGive)
}

// checkArchitecture leaves an image that suits neither this computer nor the instance for the agent to refuse,
// as it would on AWS. Under an engine, the agent is not told the architecture.
func (i *images) checkArchitecture(command *engine.Resource, found container.Image, at template.Position) error {
	declared := command.Properties.Get("InstanceType")
	configured, _ := i.options.TypeConfiguration["InstanceType"].(string)
	instanceType := cmp.Or(declared.Text, configured, "t3.medium")
	fitsInstance := found.RunsOn(strings.Replace(cloud.Architecture(instanceType), "x86_64", "amd64", 1))
	isUnknown := declared.IsPending() || declared.IsStandIn() ||
		command.Properties.Get("InstanceId").Kind != template.None ||
		command.Properties.Get("InstanceTags").Kind != template.None
	here := runtime.GOARCH
	if i.sandboxImage != nil {
		here = i.sandboxImage.Architecture
	}
	switch fitsHere := found.RunsOn(here); {
	case !fitsHere && (fitsInstance || isUnknown) && i.sandboxImage != nil:
		i.journal.NoteAt(at, "the image of %s is for %s, so it runs here only if %s can emulate that.",
			command.Path(), found.Architecture, i.sandboxImage.Engine)
	case !fitsHere && i.sandboxImage != nil:
		return fmt.Errorf("the image is for the architecture %s, and its %s instance is not",
			found.Architecture, instanceType)
	case !fitsHere && (fitsInstance || isUnknown):
		return fmt.Errorf("the image is for the architecture %s, and this computer is %s. "+
			"Rehearse with one that is built for linux/%[2]s",
			found.Architecture, here)
	case fitsHere && !fitsInstance && !isUnknown:
		i.journal.NoteAt(at, "the image that %s runs here is for %s, and its %s instance is not. "+
			"On AWS the registry must have it for both.",
			command.Path(), found.Architecture, instanceType)
	}
	return nil
}

func (i *images) noteUnused() {
	wanted := slices.Sorted(maps.Keys(i.wanted))
	for _, given := range slices.Sorted(maps.Keys(i.options.Images)) {
		isSame := func(name string) bool { return image.FullName(name) == image.FullName(given) }
		if !slices.ContainsFunc(wanted, isSame) {
			i.journal.Note("Nothing used the image that is given for %s.%s", given, spelling.DidYouMean(given, wanted))
		}
	}
}
