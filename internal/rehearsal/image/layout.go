package image

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/example/commandrunner/internal/job"
)

// openLayout reads an OCI layout. The library's own reader takes only a folder, and docker build writes a tar file.
func openLayout(files archive, image string) (v1.Image, error) {
	document, err := files.read("index.json")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it is neither from docker save nor an OCI layout: " +
			"it has no manifest.json or index.json")
	}
	const deepest = 5 // of indexes that list indexes
	for range deepest {
		var listed struct {
			v1.Manifest
			Manifests []v1.Descriptor
		}
		if err == nil {
			err = json.Unmarshal(document, &listed)
		}
		if err != nil {
			return nil, err
		}
		if listed.Config.Digest.Hex != "" {
			return partial.CompressedToImage(layoutImage{files, document, listed.Manifest})
		}
		var chosen v1.Descriptor
		chosen, err = choose(listed.Manifests, image)
		if err == nil {
			document, err = files.read(blobOf(chosen.Digest))
		}
	}
	return nil, errors.Join(err, errors.New("its indexes lead to no image"))
}

func blobOf(digest v1.Hash) string { return "blobs/" + digest.Algorithm + "/" + digest.Hex }

// choose narrows an index's entries down by name and by platform, each only if that leaves any.
func choose(entries []v1.Descriptor, image string) (v1.Descriptor, error) {
	isNamed := func(d v1.Descriptor) bool {
		ref, named := d.Annotations["org.opencontainers.image.ref.name"], d.Annotations["io.containerd.image.name"]
		tag, _ := job.ParseImage(image)
		return FullName(named) == FullName(image) || ref != "" && (ref == tag.Tag || FullName(ref) == FullName(image))
	}
	isLinux := func(d v1.Descriptor) bool { return d.Platform != nil && d.Platform.OS == "linux" }
	runsHere := func(d v1.Descriptor) bool { return isLinux(d) && d.Platform.Architecture == runtime.GOARCH }
	for _, keep := range []func(v1.Descriptor) bool{isNamed, isLinux, runsHere} {
		kept := slices.DeleteFunc(slices.Clone(entries), func(d v1.Descriptor) bool { return !keep(d) })
		if len(kept) > 0 {
			entries = kept
		}
	}
	switch {
	case len(entries) == 0:
		return v1.Descriptor{}, errors.New("it holds no image")
	case len(entries) > 1 && !isLinux(entries[0]):
		return v1.Descriptor{}, errSeveral
	}
	return entries[0], nil
}

// layoutImage is a partial.CompressedImageCore.
type layoutImage struct {
	files    archive
	raw      []byte
	manifest v1.Manifest
}

func (i layoutImage) RawManifest() ([]byte, error)        { return i.raw, nil }
func (i layoutImage) MediaType() (types.MediaType, error) { return types.OCIManifestSchema1, nil }
func (i layoutImage) RawConfigFile() ([]byte, error) {
	return i.files.read(blobOf(i.manifest.Config.Digest))
}

func (i layoutImage) LayerByDigest(digest v1.Hash) (partial.CompressedLayer, error) {
	for _, layer := range i.manifest.Layers {
		if layer.Digest == digest {
			return layoutLayer{i.files, layer}, nil
		}
	}
	return nil, fmt.Errorf("it has no layer %s", digest)
}

// layoutLayer is a partial.CompressedLayer.
type layoutLayer struct {
	files     archive
	described v1.Descriptor
}

func (l layoutLayer) Digest() (v1.Hash, error)            { return l.described.Digest, nil }
func (l layoutLayer) Size() (int64, error)                { return l.described.Size, nil }
func (l layoutLayer) MediaType() (types.MediaType, error) { return l.described.MediaType, nil }
func (l layoutLayer) Compressed() (io.ReadCloser, error)  { return l.files(blobOf(l.described.Digest)) }
