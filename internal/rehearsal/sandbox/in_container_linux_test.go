package sandbox_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/agent/container"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
	"github.com/example/commandrunner/internal/rehearsal/sandbox/docker"
)

var wantsContainer = sandbox.Options{Choice: sandbox.Choice{Kind: sandbox.Container}}

func standInImage() *docker.Image {
	return &docker.Image{Engine: docker.Docker, Name: "image", Image: container.Image{Architecture: runtime.GOARCH}}
}

// inContainers gives the options for a stand-in engine, which must have no container left when the test ends.
func inContainers(t *testing.T) (sandbox.Options, sandbox.StandInEngine) {
	t.Helper()
	engine := sandbox.NewStandInEngine(t, "docker")
	t.Cleanup(func() {
		if left := engine.Containers(); left != nil {
			t.Errorf("these containers are left: %q", left)
		}
	})
	return sandbox.Options{Container: standInImage()}, engine
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !errors.Is(err, sandbox.ErrUnavailable) || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want %q in it", err, part)
		}
	}
}

func TestContainerIsPulledOnceAndKeepsItsVariables(t *testing.T) {
	engine := sandbox.NewStandInEngine(t, "podman")
	var notes []string
	var options sandbox.Options
	for range 2 {
		var err error
		options, err = sandbox.Choose(t.Context(), wantsContainer, func(text string) { notes = append(notes, text) })
		if err != nil {
			t.Fatal(err)
		}
	}
	if calls := engine.Read(sandbox.EngineCalls); len(notes) != 1 || strings.Count(calls, "\npull ") != 1 {
		t.Errorf("the notes are %q, and the calls:\n%s", notes, calls)
	}
	expect(t, options, `echo "$IMAGE"; echo "$PATH" | cut -d: -f2,3`, "its own\n/opt/image:/usr/local/sbin\n")
}

func TestContainerSaysWhatToInstallOrStart(t *testing.T) {
	choose := func(o sandbox.Options) error {
		_, err := sandbox.Choose(t.Context(), o, func(string) {})
		return err
	}
	t.Setenv("PATH", t.TempDir())
	wantError(t, choose(wantsContainer), "Install Docker Engine or Podman", "--aws")

	engine := sandbox.NewStandInEngine(t, "docker")
	gone := sandbox.Options{Choice: sandbox.Choice{Image: "gone:1"}}
	wantError(t, choose(gone), "gone:1", "manifest unknown", "--sandbox-image")
	engine.Append(sandbox.EngineDown, "yes")
	wantError(t, choose(wantsContainer), "cannot connect to the daemon", "systemctl start docker")

	// The daemon goes down in the middle of a rehearsal.
	wantError(t, sandbox.Check(t.Context(), sandbox.Options{Container: standInImage()}), "cannot connect to the daemon")

	foreign := standInImage()
	foreign.Architecture = map[string]string{"amd64": "arm64", "arm64": "amd64"}[runtime.GOARCH]
	err := sandbox.Check(t.Context(), sandbox.Options{Container: foreign})
	wantError(t, err, "commandrunner-sandbox-"+foreign.Architecture+".gz")
}

func TestContainerIsTheDefaultOnlyWithoutNamespaces(t *testing.T) {
	if os.Getenv("SANDBOX_TEST_INSIDE") == "" {
		t.Run("WithNamespaces", func(t *testing.T) {
			engine := sandbox.NewStandInEngine(t, "docker")
			options, err := sandbox.Choose(t.Context(), sandbox.Options{}, func(text string) { t.Error(text) })
			if calls := engine.Read(sandbox.EngineCalls); err != nil || options.Container != nil || calls != "" {
				t.Errorf("got %v, after these calls: %s", err, calls)
			}
		})
	}
	if !insideSandbox(t) { // which allows no second one, not even the stand-in's
		return
	}
	choose := func(kind sandbox.Kind) (sandbox.Options, error) {
		return sandbox.Choose(t.Context(), sandbox.Options{Choice: sandbox.Choice{Kind: kind}}, func(string) {})
	}
	t.Setenv("PATH", t.TempDir())
	_, err := choose("")
	wantError(t, err, "user namespaces", "--no-sandbox", "Install Docker")
	sandbox.NewStandInEngine(t, "docker")
	if options, _ := choose(""); options.Container == nil {
		t.Error("no container was chosen")
	}
	if options, _ := choose(sandbox.Namespaces); options.Container != nil {
		t.Error("a container was chosen against the user's wish")
	}
}

func TestContainerRunsAJobAndTellsTheEngineNothingOfIt(t *testing.T) {
	options, engine := inContainers(t)
	options.Trace, options.Env = true, []string{"GIVEN=marigold"}
	got := runJob(t, options, job.Job{Command: `echo "$GIVEN $S"`, Secrets: map[string]string{"S": "/s"}})
	if !strings.HasPrefix(got, "+ echo") || !strings.HasSuffix(got, "\nmarigold ***\n") {
		t.Errorf("got %q", got)
	}
	options.Network = true
	expect(t, options, "echo up", "up\n")

	offline, online, _ := strings.Cut(engine.Read(sandbox.EngineCalls), "\n")
	if !strings.Contains(offline, " --network=none ") || !strings.Contains(offline, " --log-driver=none ") {
		t.Errorf("without a network: %s", offline)
	}
	for _, unwanted := range []string{"--network", "marigold", ":/", "--mount", "--publish", "--privileged"} {
		if strings.Contains(online, unwanted) {
			t.Errorf("%s is in: %s", unwanted, online)
		}
	}
}

func TestContainerHasTheStandInsAndOutlivesAKillOfAll(t *testing.T) {
	options, _ := inContainers(t)
	seen := run(t, options, `kill -9 -1 2>/dev/null; dnf install -y jq; sudo -u ec2-user sh -c 'echo $HOME'; cat
head -c 3000000 /dev/zero | tr '\0' x; shutdown -h +5; poweroff; echo still up`)
	if want := "/home/ec2-user\n" + strings.Repeat("x", 3000000); seen.console != want {
		t.Errorf("got %d bytes: %.200q", len(seen.console), seen.console)
	}
	if !slices.Equal(seen.shutdowns, []time.Duration{5 * time.Minute, 0}) || len(seen.notes) != 1 {
		t.Errorf("got the shutdowns %v, and the notes %q", seen.shutdowns, seen.notes)
	}
}

func TestContainerStubs(t *testing.T) {
	options, _ := inContainers(t)
	stubsAreTheCommandsAlone(t, options)
}

func TestContainersShareTheStubState(t *testing.T) {
	options, _ := inContainers(t)
	state, remove, err := sandbox.NewStubState(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	defer remove()
	options.StubState = state
	for _, want := range []string{"a\n", "a\na\n"} {
		expect(t, options, `cd "$COMMANDRUNNER_STUB_STATE/" && echo a >>calls && cat calls`, want)
	}
}

func TestContainerGetsCopiesOfMounts(t *testing.T) {
	options, _ := inContainers(t)
	outer := privateFolder(t, map[string]string{"tool": "#!/bin/sh\necho tool", "a/note": "note\n", "b/hidden": ""})
	inner := privateFolder(t, map[string]string{"shown": ""})
	if err := os.Symlink("a/note", filepath.Join(outer, "link")); err != nil {
		t.Fatal(err)
	}
	options.Mounts = []sandbox.Mount{
		{Source: inner, Target: "/data/b"}, {Source: outer, Target: "/data"},
		{Source: outer + "/link", Target: "/etc/one"},
	}
	expect(t, options, "cd /data; ./tool; readlink link; cat /etc/one; ls b; echo changed >link",
		"tool\na/note\nnote\nshown\n")
	if text, _ := os.ReadFile(filepath.Join(outer, "link")); string(text) != "note\n" {
		t.Errorf("this computer's file now holds %q", text)
	}
}

func TestContainerReachesAnAllowedPortAndNoOther(t *testing.T) {
	options, _ := inContainers(t)
	var ports []int
	for range 2 {
		listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = listener.Close() }()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
		go func() {
			if conn, err := listener.Accept(); err == nil {
				size, _ := io.CopyN(io.Discard, conn, 5e6)
				_, _ = fmt.Fprintln(conn, size)
				_ = conn.Close()
			}
		}()
	}
	options.Ports = ports[:1]
	expect(t, options, fmt.Sprintf(`for port in %d %d; do
	(exec 5<>/dev/tcp/127.0.0.1/$port && head -c 5000000 /dev/zero >&5 && cat <&5) 2>/dev/null || echo refused
done`, ports[0], ports[1]), "5000000\nrefused\n")
}

func TestContainerAsAServerKeepsItsDisk(t *testing.T) {
	options, _ := inContainers(t)
	server, err := sandbox.StartServer(options, func(sandbox.PowerRequest) {}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	step := func(commands string, want sandbox.Exit) {
		t.Helper()
		got, err := server.Run(t.Context(), sandbox.Script{Text: "#!/bin/sh\n" + commands})
		if got != want || err != nil {
			t.Errorf("%s: got %+v, %v", commands, got, err)
		}
	}
	step("echo disk >/kept; echo memory >/run/kept; echo oops >&2; exit 3", sandbox.Exit{Stderr: "oops\n", Code: 3})
	step("cat /kept /run/kept", sandbox.Exit{Stdout: "disk\nmemory\n"})
	server.Reboot()
	step("cat /kept /run/kept 2>/dev/null", sandbox.Exit{Stdout: "disk\n", Code: 1})
}

func TestContainerGoesWhenCancelled(t *testing.T) {
	options, _ := inContainers(t)
	cancelLeavesNothing(t, options)
}

func TestContainerGoesWithAKilledParent(t *testing.T) {
	if mark := os.Getenv("SANDBOX_TEST_MARK"); mark != "" {
		options := sandbox.Options{Container: standInImage()}
		options.StubState, _, _ = sandbox.NewStubState(t.Context(), options)
		lingerAsParent(t, options, mark)
		return
	}
	_, engine := inContainers(t)
	mark := rand.Text()
	parent := startParent(t, mark)
	if len(engine.Containers()) != 2 {
		t.Fatalf("got the containers %q", engine.Containers())
	}
	_, _ = parent.Process.Kill(), parent.Wait()
	eventually(t, "nothing is left", func() bool { return running(mark) == 0 && engine.Containers() == nil })
}
