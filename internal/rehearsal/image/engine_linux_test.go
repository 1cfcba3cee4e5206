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

func TestAnEnginePullsByTheFullNameAndTakesAnImageThatIsOnlyForAMD64(t *testing.T) {
	program := filepath.Join(t.TempDir(), "podman")
	must(t, os.WriteFile(program, []byte(`#!/bin/sh
case $* in
"pull --quiet --platform=linux/amd64 index.docker.io/team/tool:1") ;;
pull*) echo "no matching manifest for $*" >&2; exit 1 ;;
*/team/tool:1) echo '[{"Id": "1234", "Os": "linux", "Architecture": "amd64"}]' ;;
*) echo '[{"Id": "1234", "Os": "", "Config": null}]' ;;
esac`), 0o700))
	store := image.InEngine{Engine: docker.Engine(program)}
	if got, err := store.Pull(t.Context(), "team/tool:1"); err != nil || got.Architecture != "amd64" {
		t.Errorf("got %+v and %v", got, err)
	}
	if _, err := store.Pull(t.Context(), "gone"); err == nil || strings.Contains(err.Error(), "--platform") {
		t.Errorf("got %v, want the first pull's words", err)
	}
	if got, found := store.Pulled(t.Context(), "blank"); found {
		t.Errorf("an image that the engine doesn't describe is taken as %+v", got)
	}
}
