package image_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/example/commandrunner/internal/rehearsal/image"
	"github.com/example/commandrunner/internal/rehearsal/image/imagetest"
	"github.com/example/commandrunner/internal/rehearsal/sandbox/docker"
)

// engineScript has an image once it has been given one, and answers as Docker does.
const engineScript = `#!/bin/sh
cd "$(dirname "$0")" && echo "$*" >>calls
case $1 in
load) cat >loaded.tar ;;
image) test -e loaded.tar && echo '[{"Id": "sha256:1234", "Os": "linux", "Config": {"User": "1001"}}]' ;;
esac
`

func TestAnEngineLoadsAnArchiveOnceAndUnderAnotherName(t *testing.T) {
	dir := t.TempDir()
	program, archive := filepath.Join(dir, "docker"), filepath.Join(dir, "tool.tar")
	must(t, os.WriteFile(program, []byte(engineScript), 0o700))
	given := imagetest.Image{Layers: []imagetest.Layer{{imagetest.File("version", "one")}}}
	must(t, given.Save(archive, "tool:1"))

	store := image.InEngine{Engine: docker.Engine(program)}
	for range 2 {
		got, err := store.Load(t.Context(), archive, "tool:1")
		if err != nil || got.ID != "sha256:1234" || got.Config.User != "1001" {
			t.Fatalf("got %+v and %v", got, err)
		}
	}
	loaded, err := tarball.ImageFromPath(filepath.Join(dir, "loaded.tar"), nil)
	must(t, err)
	digest, err := loaded.ConfigName()
	must(t, err)
	calls, err := os.ReadFile(filepath.Join(dir, "calls"))
	must(t, err)
	inspect := "image inspect localhost/commandrunner-rehearsal:" + digest.Hex + "\n"
	if want := inspect + "load --quiet\n" + strings.Repeat(inspect, 2); string(calls) != want {
		t.Errorf("got the calls:\n%s", calls)
	}
}
