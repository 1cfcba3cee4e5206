package vm

import (
	"flag"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/example/commandrunner/internal/rehearsal/image/imagetest"
)

var registryProgram = flag.String("registry", "", "the program docker-registry")

// The registry has one user, who is named as ECR's is.
const (
	registryUser, registryPassword = "AWS", "registry-Kettle"
	registryPasswordHash           = "$2b$04$fG/qAe0zDMeRiY2gC6xjduVKmMKMMovXkyKnCBOAm8cYpcQVKakBa"
)

// The machine's /etc/hosts gives the registry two names. It has no DNS, so neither can lead anywhere else.
const (
	privateRegistry = "registry.test"
	ecrRegion       = "us-east-2"
	ecrRegistry     = "210987654321.dkr.ecr." + ecrRegion + ".amazonaws.com"
	// noRegistry has an address that nothing answers on.
	noRegistry = "nowhere.test"
)

const configureDocker = `printf '%s\n' '` + serverAddress + ` ` + privateRegistry + ` ` + ecrRegistry + `' \
	'10.0.2.101 ` + noRegistry + `' >>/etc/hosts
mkdir -p /etc/docker; echo '{"insecure-registries": ["10.0.2.0/24"]}' >/etc/docker/daemon.json
`

const registryConfig = `version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: %[1]s/data}}
http: {addr: "%[2]s", relativeurls: true}
auth: {htpasswd: {realm: test, path: %[1]s/users}}
`

// registry is a real one, on the host's loopback, that takes only a login.
type registry struct {
	t       *testing.T
	address string
}

func startRegistry(t *testing.T) registry {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	r, dir := registry{t, free.Addr().String()}, t.TempDir()
	must(t, free.Close())
	must(t, os.WriteFile(filepath.Join(dir, "users"), []byte(registryUser+":"+registryPasswordHash+"\n"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "config.yml"), fmt.Appendf(nil, registryConfig, dir, r.address), 0o600))

	var log strings.Builder
	process := exec.CommandContext(t.Context(), *registryProgram, "serve", filepath.Join(dir, "config.yml"))
	process.Stderr, process.SysProcAttr = &log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(t, process.Start())
	ended := make(chan struct{})
	go func() {
		_ = process.Wait() // the test ends it
		close(ended)
	}()
	t.Cleanup(func() { <-ended })
	for {
		if conn, err := net.Dial("tcp", r.address); err == nil {
			must(t, conn.Close())
			return r
		}
		select {
		case <-ended:
			t.Fatalf("the registry ended: %s", &log)
		case <-time.After(50 * time.Millisecond):
		}
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r registry) proxy() http.Handler {
	return httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: r.address})
}

func (r registry) build(tag string, i imagetest.Image) (name.Reference, v1.Image) {
	r.t.Helper()
	ref, err := name.ParseReference(r.address + "/" + tag)
	must(r.t, err)
	if i.Architecture == "" {
		i.Architecture = "amd64"
	}
	built, err := i.Build()
	must(r.t, err)
	return ref, built
}

var login = remote.WithAuth(&authn.Basic{Username: registryUser, Password: registryPassword})

func (r registry) push(tag string, i imagetest.Image) {
	r.t.Helper()
	ref, built := r.build(tag, i)
	must(r.t, remote.Write(ref, built, login))
}

// pushIndex pushes a list of images, which has only this one.
func (r registry) pushIndex(tag string, i imagetest.Image) {
	r.t.Helper()
	ref, built := r.build(tag, i)
	platform := v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: i.Architecture}}
	must(r.t, remote.WriteIndex(ref, mutate.AppendManifests(empty.Index,
		mutate.IndexAddendum{Add: built, Descriptor: platform}), login))
}

// shell is a layer with one of the static programs that image.sh left, under each of these names.
func (r registry) shell(program string, names ...string) imagetest.Layer {
	r.t.Helper()
	content, err := os.ReadFile(filepath.Join(*image, program))
	must(r.t, err)
	layer := imagetest.Layer{imagetest.File("bin/"+program, string(content))}
	for _, name := range names {
		layer = append(layer, imagetest.Symlink("bin/"+name, program))
	}
	return layer
}

// fill pushes the images that the tests use.
func (r registry) fill() {
	type (
		image  = imagetest.Image
		layers = []imagetest.Layer
	)
	busybox := r.shell("busybox", "sh", "cat", "sleep", "id", "mv", "wget", "setsid")
	accounts := imagetest.Layer{
		imagetest.File("etc/passwd", "root:x:0:0::/root:/bin/sh\napp:x:1001:1002::/home/app:/bin/sh\n"),
		imagetest.File("etc/group", "root:x:0:\napp:x:1002:\nextra:x:7:other,app\n"),
	}
	r.push("sh:1", image{Layers: layers{busybox}, Config: v1.Config{
		Entrypoint: []string{"/bin/no-such-program"}, Cmd: []string{"serve"}, Env: []string{"PATH=/bin", "TOOL=1"},
		WorkingDir: "/app", Volumes: map[string]struct{}{"/data": {}},
	}})
	r.push("user:1", image{Layers: layers{busybox, r.shell("bash-static", "bash"), accounts},
		Config: v1.Config{User: "1001"}})
	r.push("stranger:1", image{Layers: layers{busybox}, Config: v1.Config{User: "app"}})
	r.push("distroless:1", image{Layers: layers{accounts}})
	r.push("arm:1", image{Layers: layers{busybox}, Architecture: "arm64"})
	r.pushIndex("arm:list", image{Layers: layers{busybox}, Architecture: "arm64"})
	r.push("large:1", image{Layers: layers{busybox, {imagetest.File("large", strings.Repeat("\x00", 60<<20))}}})
}
