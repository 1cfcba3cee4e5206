package image_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/example/commandrunner/internal/agent/container"
	"github.com/example/commandrunner/internal/rehearsal/image"
	"github.com/example/commandrunner/internal/rehearsal/image/imagetest"
)

type (
	layer = imagetest.Layer
	// files has each file's content, or "-> " and a link's target.
	files = map[string]string
)

var file, symlink, hardLink, folder = imagetest.File, imagetest.Symlink, imagetest.HardLink, imagetest.Folder

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newCache(t *testing.T) image.Cache {
	t.Helper()
	cache, err := image.OpenCache(t.TempDir())
	must(t, err)
	return cache
}

func save(t *testing.T, layers ...layer) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "image.tar")
	must(t, imagetest.Image{Layers: layers}.Save(path, "tool:1"))
	return path
}

func build(t *testing.T, architecture, version string) v1.Image {
	t.Helper()
	built, err := imagetest.Image{Layers: []layer{{file("version", version)}}, Architecture: architecture}.Build()
	must(t, err)
	return built
}

func holds(t *testing.T, cache image.Cache, got container.Image, want files) {
	t.Helper()
	root, found := os.DirFS(filepath.Join(cache.Roots(), got.ID)), files{}
	must(t, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir():
		case entry.Type() == fs.ModeSymlink:
			found[path], err = fs.ReadLink(root, path)
			found[path] = "-> " + found[path]
		default:
			var content []byte
			content, err = fs.ReadFile(root, path)
			found[path] = string(content)
		}
		return err
	}))
	if diff := cmp.Diff(want, found); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestLayersAddUp(t *testing.T) {
	for what, c := range map[string]struct {
		lower, upper layer
		want         files
	}{
		"a whiteout of a file and of a folder": {
			layer{file("a", "1"), file("d/b", "1"), file("c", "1")}, layer{file(".wh.a", ""), file(".wh.d", "")},
			files{"c": "1"},
		},
		"an opaque folder, wherever its mark comes": {
			layer{file("d/old", "1"), file("d/e/old", "1")},
			layer{file("d/e/new", "2"), file("d/.wh..wh..opq", ""), file("d/z", "2")},
			files{"d/e/new": "2", "d/z": "2"},
		},
		"a file and a folder change places": {
			layer{file("a", "1"), file("d/b", "1")}, layer{folder("a", 0o555), file("a/b", "2"), file("d", "2")},
			files{"a/b": "2", "d": "2"},
		},
		"a hard link keeps what its file was": {
			layer{file("a", "1"), hardLink("b", "a")}, layer{hardLink("c", "/a"), file("a", "2")},
			files{"a": "2", "b": "1", "c": "1"},
		},
		"links to folders lead into the image": {
			layer{folder("usr/lib", 0o755), folder("run", 0o755), symlink("lib", "usr/lib"),
				symlink("var/run", "/run")},
			layer{file("lib/x/a", "2"), file("./var/run/b", "2"), file("/c", "2")},
			files{"lib": "-> usr/lib", "var/run": "-> /run", "usr/lib/x/a": "2", "run/b": "2", "c": "2"},
		},
		"a file takes a link's place, and not its target's": {
			layer{file("a", "1"), symlink("b", "/a")}, layer{file("b", "2")}, files{"a": "1", "b": "2"},
		},
	} {
		t.Run(what, func(t *testing.T) {
			cache := newCache(t)
			got, err := cache.Load(t.Context(), save(t, c.lower, c.upper), "any")
			must(t, err)
			holds(t, cache, got, c.want)
		})
	}
}

func TestWhatLeadsOutsideIsRefused(t *testing.T) {
	outside := t.TempDir()
	must(t, os.WriteFile(filepath.Join(outside, "mine"), []byte("kept"), 0o600))
	climb := strings.Repeat("../", 20) + outside
	for what, entries := range map[string]layer{
		"a name that climbs":          {file(climb+"/new", "x")},
		"a link that climbs":          {symlink("d/up", climb)},
		"a file through a link":       {symlink("out", outside), file("out/new", "x")},
		"a whiteout through a link":   {symlink("out", outside), file("out/.wh.mine", "")},
		"a whiteout of the parent":    {file(".wh...", "")},
		"a hard link that climbs":     {hardLink("a", climb+"/mine")},
		"a hard link through a link":  {symlink("out", outside), hardLink("a", "out/mine")},
		"links that lead to nowhere":  {symlink("a", "b"), symlink("b", "a"), file("a/new", "x")},
		"a link that a link moves up": {symlink("d/e", "/"), symlink("d/e/up", "../x")},
	} {
		cache := newCache(t)
		_, err := cache.Load(t.Context(), save(t, entries), "any")
		left, _ := os.ReadDir(cache.Roots())
		beside, _ := os.ReadDir(outside)
		if !errors.Is(err, image.ErrOutside) || len(left) > 0 || len(beside) != 1 {
			t.Errorf("%s: got %v, with %v in the cache and %v outside", what, err, left, beside)
		}
	}
}

func TestAlteredLayerIsRefused(t *testing.T) {
	config, err := build(t, "", "1").ConfigFile()
	must(t, err)
	altered, err := mutate.ConfigFile(build(t, "", "2"), config)
	must(t, err)
	dir := t.TempDir()
	_, err = layout.Write(dir, mutate.AppendManifests(empty.Index,
		mutate.IndexAddendum{Add: withLayersOf{altered, build(t, "", "2")}}))
	must(t, err)
	if _, err := newCache(t).Load(t.Context(), dir, "any"); err == nil || !strings.Contains(err.Error(), "SHA-256") {
		t.Errorf("got %v", err)
	}
}

type withLayersOf struct {
	v1.Image
	other v1.Image
}

func (w withLayersOf) Layers() ([]v1.Layer, error) { return w.other.Layers() }

func tag(t *testing.T, text string) name.Tag {
	t.Helper()
	parsed, err := name.NewTag(text)
	must(t, err)
	return parsed
}

// forTwoPlatforms has this computer's image last.
func forTwoPlatforms(t *testing.T, version string) v1.ImageIndex {
	t.Helper()
	index := v1.ImageIndex(empty.Index)
	for _, architecture := range []string{"s390x", runtime.GOARCH} {
		platform := v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: architecture}}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: build(t, architecture, version),
			Descriptor: platform})
	}
	return index
}

func TestEachKindOfArchive(t *testing.T) {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	must(t, tarball.MultiWriteToFile(at("two.tar"),
		map[name.Tag]v1.Image{tag(t, "tool:1"): build(t, "", "1"), tag(t, "tool:2"): build(t, "", "2")}))

	oci, err := layout.Write(at("layout"), empty.Index)
	must(t, err)
	for _, version := range []string{"1", "2"} {
		must(t, oci.AppendIndex(forTwoPlatforms(t, version),
			layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": version})))
	}
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	must(t, errors.Join(archive.AddFS(os.DirFS(at("layout"))), archive.Close(),
		os.WriteFile(at("layout.tar"), packed.Bytes(), 0o600)))

	saved, err := os.ReadFile(at("two.tar"))
	packed.Reset()
	zipped := gzip.NewWriter(&packed)
	_, writeErr := zipped.Write(saved)
	must(t, errors.Join(err, writeErr, zipped.Close(), os.WriteFile(at("two.tar.gz"), packed.Bytes(), 0o600)))

	for _, kind := range []string{"two.tar", "two.tar.gz", "layout", "layout.tar"} {
		cache := newCache(t)
		got, err := cache.Load(t.Context(), at(kind), "tool:2")
		must(t, err)
		holds(t, cache, got, files{"version": "2"})
		if _, err := cache.Load(t.Context(), at(kind), "tool:3"); err == nil {
			t.Errorf("%s has no such image, and gave one", kind)
		}
	}
	must(t, os.WriteFile(at("text"), []byte("FROM scratch"), 0o600))
	if _, err := newCache(t).Load(t.Context(), at("text"), "tool:2"); err == nil ||
		!strings.Contains(err.Error(), "docker save") {
		t.Errorf("got %v", err)
	}
}

func TestAPullFollowsItsTagAndIsCached(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	var downloads atomic.Int32
	served := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/blobs/") {
			downloads.Add(1)
		}
		served.ServeHTTP(w, r)
	}))
	defer server.Close()
	cache, tool := newCache(t), server.Listener.Addr().String()+"/tool"
	if _, found := cache.Pulled(t.Context(), tool); found {
		t.Error("an empty cache has it")
	}
	// Each pull reads the configuration, and only a new image's reads a layer.
	for _, c := range []struct {
		version   string
		downloads int32
	}{{"1", 2}, {"1", 1}, {"2", 2}} {
		must(t, remote.WriteIndex(tag(t, tool), forTwoPlatforms(t, c.version)))
		got, err := cache.Pull(t.Context(), tool)
		must(t, err)
		holds(t, cache, got, files{"version": c.version})
		if count := downloads.Swap(0); count != c.downloads {
			t.Errorf("version %s took %d downloads, want %d", c.version, count, c.downloads)
		}
	}
	got, _ := cache.Pulled(t.Context(), tool+":latest")
	holds(t, cache, got, files{"version": "2"})
}
