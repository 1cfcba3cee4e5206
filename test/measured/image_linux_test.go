package measured

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/example/commandrunner/internal/rehearsal/image/imagetest"
)

// BenchmarkTryImage rehearses a command with and without an image of 500 MB: 10,000 small files, and 4 large ones.
func BenchmarkTryImage(b *testing.B) {
	dir := b.TempDir()
	b.Setenv("XDG_CACHE_HOME", filepath.Join(dir, "cache"))
	archive := filepath.Join(dir, "image.tar")
	plain, contained := filepath.Join(dir, "plain.yaml"), filepath.Join(dir, "image.yaml")
	const template = "Resources: {R: {Type: 'Example::CloudFormation::CommandRunner', Properties: {Command: 'true', " +
		"ContainerImage: '%s'}}}"
	// A child's peak memory starts at its parent's, so the image is made in a process of its own.
	maker := exec.Command(os.Args[0], "-test.run", "TestMakeLargeImage")
	maker.Env = append(os.Environ(), largeImageVariable+"="+archive)
	err := cmp.Or(maker.Run(), os.WriteFile(plain, fmt.Appendf(nil, template, ""), 0o600),
		os.WriteFile(contained, fmt.Appendf(nil, template, "large"), 0o600))
	if err != nil {
		b.Fatal(err)
	}

	first := rehearse(b, contained, nil, "--image", "large="+archive)
	var with, without []float64
	for range 7 {
		with = append(with, milliseconds(rehearse(b, contained, nil, "--image", "large="+archive).elapsed))
		without = append(without, milliseconds(rehearse(b, plain, nil).elapsed))
	}
	report(b, map[string]float64{
		"archive-MB": sizeOf(b, archive), "unpack-s": first.elapsed.Seconds(), "unpack-peak-MB": first.peak,
		"cached-adds-ms": median(with) - median(without),
	})
}

const largeImageVariable = "LARGE_IMAGE"

func TestMakeLargeImage(t *testing.T) {
	path := os.Getenv(largeImageVariable)
	if path == "" {
		t.Skip("BenchmarkTryImage runs this")
	}
	random := rand.NewChaCha8([32]byte{})
	noise := func(name string, size int) imagetest.Entry {
		content := make([]byte, size)
		_, _ = random.Read(content) // it never fails
		return imagetest.File(name, string(content))
	}
	shell, err := imagetest.Programs("sh")
	layers := []imagetest.Layer{shell, nil}
	for i := range 10_000 {
		layers[1] = append(layers[1], noise(fmt.Sprintf("usr/lib/tool/%d/%d", i/50, i), 10_000))
	}
	for i := range 4 {
		layers = append(layers, imagetest.Layer{noise(fmt.Sprint("opt/", i), 100*megabyte)})
	}
	if err := cmp.Or(err, imagetest.Image{Layers: layers}.Save(path, "large")); err != nil {
		t.Fatal(err)
	}
}
