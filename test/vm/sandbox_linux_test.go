package vm

import (
	_ "embed"
	"encoding/json"
	"flag"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/job/jobtest"
)

var buildFolder = flag.String("build", "", "the folder with the command line and its sandbox, both for linux/amd64")

var (
	//go:embed sandbox_image.sh
	makeSandboxImage string
	//go:embed testdata/sandbox.yaml
	sandboxTemplate string
	//go:embed testdata/sandbox_image.yaml
	sandboxImageTemplate string
)

const installCommandLine = `mkdir -p /work/data; cd /work
for file in commandrunner commandrunner-sandbox-amd64.gz; do
	curl -fsS -o /usr/local/bin/$file ` + origin + `/build/$file
done
chmod 755 /usr/local/bin/commandrunner
echo noted >data/note
echo 'cd $COMMANDRUNNER_STUB_STATE; echo >>calls; wc -l <calls' >count
printf 'Resources: {R: {Type: Example::CloudFormation::CommandRunner, Properties: {Command: %s}}}' \
	'"cat /proc/net/dev; sleep 901"' >sleep.yaml
`

const try = "cd /work; env -u AWS_ENDPOINT_URL HOME=/root AWS_SAM_LOCAL=true commandrunner try --stub count=count "

// TestRehearsalInContainers is one scenario on one machine. Each step must leave nothing with Docker.
func TestRehearsalInContainers(t *testing.T) {
	in := launch{}.boot(t, func(*jobtest.Bucket) string { return "#!/bin/sh\n" })
	writeTemplates := "cat >one.yaml <<'END'\n" + sandboxTemplate + "END\nsed 's/: one/: two/' one.yaml >two.yaml"
	equal(t, in.sh(installCommandLine+writeTemplates), "")
	contains(t, in.sh(try+"sleep.yaml --sandbox container 2>&1"), "systemctl start docker")
	equal(t, in.sh("systemctl start docker 2>&1; bash 2>&1 <<'END'\n"+makeSandboxImage+"END"), "")
	for _, step := range []struct {
		name string
		part func(*testing.T, *instance)
	}{
		{"SameReport", sameReport}, {"ContainerImage", containerImage}, {"CtrlC", ctrlC},
		{"KilledCommandLine", killedCommandLine},
	} {
		t.Run(step.name, func(t *testing.T) {
			in := &instance{qemu: in.qemu, server: in.server, t: t}
			step.part(t, in)
			equal(t, in.sh("docker ps -aq; docker volume ls -q; "+sleepers), "")
		})
	}
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q is not in:\n%s", part, text)
	}
}

// report is the part of try's that doesn't depend on how fast this computer is.
type report struct {
	Steps []struct {
		Status    string
		Outputs   map[string]string
		Resources map[string]struct{ Status, Log string }
	}
	Leftovers []string
}

func sameReport(t *testing.T, in *instance) {
	in.sh(`systemd-run --quiet python3 -m http.server --bind 127.0.0.1 --directory /work/data 8000
until curl -s http://127.0.0.1:8000 >/dev/null; do sleep 1; done`)
	rehearse := func(kind string) (got report) {
		printed := in.sh(try + "one.yaml two.yaml --json --secret /s=marigold --env GIVEN=given --mount data:/data " +
			"--allow-port 8000 --sandbox " + kind + " 2>said || cat said")
		if err := json.Unmarshal([]byte(printed), &got); err != nil || len(got.Steps) != 3 {
			t.Fatalf("%v in:\n%s", err, printed)
		}
		return got
	}
	got := rehearse("container")
	want := map[string]string{"New": "1 given noted noted lo rehearsal", "Server": "2 one\n3 two"}
	equal(t, got.Steps[1].Outputs, want)
	equal(t, got, rehearse("namespaces"))
}

func containerImage(t *testing.T, in *instance) {
	equal(t, in.sh("cd /work; cat >image.yaml <<'END'\n"+sandboxImageTemplate+`END
sed 's/sleep 1$/sleep 901/' image.yaml >stuck.yaml
docker export "$(docker create --name base amazonlinux:2023 sh)" |
	docker import -c 'USER 1001' -c 'ENV TOOL=theirs' -c 'ENTRYPOINT ["/none"]' - tool:1 >/dev/null
docker save tool:1 >tool.tar; docker rm base >/dev/null`), "")
	const flags = " --secret /s=marigold --env GIVEN=given --allow-port 8000 "
	rehearse := func(more string) (got report) {
		printed := in.sh(try + "image.yaml --json" + flags + more + " 2>said || cat said")
		if err := json.Unmarshal([]byte(printed), &got); err != nil || len(got.Steps) != 2 {
			t.Fatalf("%v in:\n%s", err, printed)
		}
		return got
	}
	got := rehearse("--sandbox container --network") // Docker has the image, and no registry does
	want := map[string]string{"New": "1001 theirs given 1 noted noted", "Server": "1001 2"}
	equal(t, got.Steps[0].Outputs, want)
	equal(t, got.Steps[0].Resources["New"].Log, "it is ***\n")
	equal(t, got, rehearse("--sandbox namespaces --image tool:1=tool.tar"))
	in.sh("docker rmi tool:1")
	contains(t, in.sh(try+"image.yaml --sandbox container"+flags+"2>&1"), "only with --network")
	equal(t, got, rehearse("--sandbox container --image tool:1=tool.tar"))

	// The stubs' state, the machine and the image each have a container when the command line is killed.
	stuck := sleeping("stuck.yaml --sandbox container --image tool:1=tool.tar" + flags)
	equal(t, in.sh(stuck+"docker ps -q | wc -l; kill -KILL -- -$!"), "3")
	in.sh(awaitNoContainer)
}

const awaitNoContainer = `for _ in $(seq 120); do [[ $(docker ps -aq; docker volume ls -q) ]] || break; sleep 1; done`

// sleeping starts a rehearsal as a terminal would, in a process group of its own, and waits until its command runs.
func sleeping(arguments string) string {
	return "set -m; " + try + arguments + ` >said 2>&1 &
until pgrep -fx 'sleep 901' >/dev/null || ! kill -0 $!; do sleep 1; done
`
}

func ctrlC(t *testing.T, in *instance) {
	said := in.sh(sleeping("sleep.yaml --sandbox container --network") + "kill -INT -- -$!; wait $!; echo status $?; cat said")
	for _, part := range []string{"status 1", "eth0", "Interrupted", "DELETE_COMPLETE"} {
		contains(t, said, part)
	}
}

func killedCommandLine(t *testing.T, in *instance) {
	stuck := sleeping("sleep.yaml --sandbox-image amazonlinux:2023")
	equal(t, in.sh(stuck+"docker ps -q | wc -l; kill -KILL -- -$!"), "2")
	in.sh(awaitNoContainer)
}
