package rehearsal_test

import (
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/image/imagetest"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// toolImage has these programs of this computer, an entrypoint that is not there, and the user 1001.
func toolImage(t *testing.T, programs ...string) imagetest.Image {
	t.Helper()
	layer, err := imagetest.Programs(programs...)
	must(t, err)
	return imagetest.Image{
		Layers: []imagetest.Layer{layer, {imagetest.File("opt/tool/version", "one\n")}},
		Config: v1.Config{User: "1001", Entrypoint: []string{"/none"}, WorkingDir: "/opt/tool",
			Env: []string{"PATH=/bin", "TOOL=theirs"}},
	}
}

// withImage gives the resource R its image.
func withImage(t *testing.T, image imagetest.Image) rehearsal.Options {
	t.Helper()
	archive := filepath.Join(t.TempDir(), "tool.tar")
	must(t, image.Save(archive, "tool:1"))
	return rehearsal.Options{Images: map[string]string{"R": archive}, ImageCache: t.TempDir()}
}

func contained(command, properties string) string {
	return runner("R", fmt.Sprintf("ContainerImage: 'tool:1', Command: %q, %s", command, properties))
}

// created rehearses one template, and gives what became of R in the create.
func created(t *testing.T, options rehearsal.Options, d rehearsal.Deployment) rehearsal.Resource {
	t.Helper()
	report, _, err := try(t.Context(), options, 0, d)
	if err != nil || len(report.Leftovers) > 0 {
		t.Fatalf("got %+v and %v", report, err)
	}
	return report.Steps[0].Resources["R"]
}

func TestEverythingWorksInAnImage(t *testing.T) {
	t.Parallel()
	const command = `echo "it is $S"; echo "new-$$-walnut" >"$COMMANDRUNNER_SECRETS_DIR/KEY"
cat "$COMMANDRUNNER_SECRETS_DIR/KEY" >/dev/stderr
echo $(id -u) $TOOL "$TEXT" ${#S} $GIVEN $AWS_ACCESS_KEY_ID $(cat note /opt/tool/version) $(helm) \
	${COMMANDRUNNER_REHEARSAL-} >/result
echo changed >/opt/tool/version; ln -sf /result /command-output.txt`
	options := withImage(t, toolImage(t, "sh", "cat", "id", "ln"))
	stubbed := withStub(t, "helm", `: >"$COMMANDRUNNER_STUB_STATE/called"; echo stubbed`)
	stubbed.Env = []string{"GIVEN=given"}
	options.Sandbox, options.Secrets = &stubbed, map[string]string{"/s": "hazel-nut"}
	source := t.TempDir()
	must(t, os.WriteFile(filepath.Join(source, "note"), []byte("noted\n"), 0o600))
	for where, place := range places {
		d := parsed(t, other("Key", "AWS::SecretsManager::Secret", ""), contained(command,
			place+", Source: '"+source+"', "+
				`Environment: {TEXT: "'ö' $a"}, Secrets: {S: /s}, SecretOutputs: {KEY: !Ref Key}`))
		got := created(t, options, d)
		if got.Attributes["Output"] != "1001 theirs 'ö' $a 9 given rehearsal-dummy-key noted one stubbed" ||
			got.Log != "it is ***\n***\n" {
			t.Errorf("%s: got %+v", where, got)
		}
	}
}

func TestHowACommandEndsInAnImage(t *testing.T) {
	t.Parallel()
	sh, bash := withImage(t, toolImage(t, "sh", "sleep", "setsid")), withImage(t, toolImage(t, "sh", "bash", "cat"))
	for what, c := range map[string]struct {
		options             rehearsal.Options
		command, properties string
		want                string // in the reason, or else the output
	}{
		"sh stops at a failing line": {sh, "echo one\nls\necho two", "", "exited with code 127"},
		"bash names the line":        {bash, "true\nfalse | cat\necho two", "", "at line 2, `false | cat`"},
		"set +e goes on":             {sh, "set +e\nfalse\necho $PWD >/command-output.txt", "", "/opt/tool"},
		"a #! line picks":            {bash, "#!/bin/cat\nsaid by cat", "SuccessExitCodes: [1]", "said by cat"},
		"a retry finds the files": {sh, "[ -e /tried ] || { : >/tried; exit 1; }; echo again >/command-output.txt",
			"Retries: 1", "again"},
		"a timeout sends TERM": {sh, "trap 'echo cleaned up; exit' TERM; sleep 60 & wait", "Timeout: 1",
			"cleaned up"},
		"an output that is no text": {sh, `printf '\377' >/command-output.txt`, "", "0xff"},
		"a daemon ends with the run": {sh, "setsid sleep 600 >/dev/null 2>&1 & echo left >/command-output.txt",
			"InstanceId: i-01234567", "left"},
		"the supervisor is killed": {sh, "kill -9 $PPID", "", "its outcome is unknown"},
	} {
		t.Run(what, func(t *testing.T) {
			t.Parallel()
			got := created(t, c.options, parsed(t, contained(c.command, c.properties)))
			wantText(t, fmt.Sprint(got.Reason, got.Attributes["Output"]), c.want)
			if strings.Contains(got.Log, "two") {
				t.Errorf("it went on: %s", got.Log)
			}
		})
	}
}

func TestAnImageThatCannotRunStartsNothing(t *testing.T) {
	t.Parallel()
	stranger, foreign := toolImage(t, "sh"), toolImage(t, "sh")
	stranger.Config.User, foreign.Architecture = "app", "s390x"
	for _, c := range []struct {
		image         imagetest.Image
		command, want string
	}{
		{toolImage(t, "cat"), "true", "neither bash nor sh"},
		{toolImage(t, "sh"), "#!/usr/bin/python3\nprint()", "no /usr/bin/python3"},
		{stranger, "true", "no user app"},
		{foreign, "true", "linux/s390x"},
	} {
		got := created(t, withImage(t, c.image), parsed(t, contained(c.command, "DeleteCommand: 'true'")))
		wantText(t, got.Reason, c.want, "did not start")
	}
}

func TestAnImageIsPulledOnlyWithTheNetworkAndThenCached(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, err := name.NewTag(server.Listener.Addr().String() + "/tool:1")
	must(t, err)
	image, err := toolImage(t, "sh").Build()
	must(t, err)
	must(t, remote.Write(tag, image))

	d := parsed(t, runner("R", "ContainerImage: '"+tag.String()+"', Command: 'echo $TOOL >/command-output.txt'"))
	options := rehearsal.Options{ImageCache: t.TempDir()}
	report, _, err := try(t.Context(), options, 0, d)
	wantText(t, fmt.Sprint(err), "only with --network", "--image "+tag.String()+"=FILE")
	if len(report.Steps) > 0 {
		t.Errorf("it began: %+v", report)
	}
	for _, network := range []bool{true, false} {
		options.Sandbox = &sandbox.Options{Network: network}
		if got := created(t, options, d); got.Attributes["Output"] != "theirs" {
			t.Errorf("with the network %v: got %+v", network, got)
		}
	}
}

func TestWhatARehearsalSaysOfItsImages(t *testing.T) {
	t.Parallel()
	otherType, otherArchitecture := "t4g.small", "arm64"
	if runtime.GOARCH == otherArchitecture {
		otherType, otherArchitecture = "t3.small", "amd64"
	}
	options := withImage(t, toolImage(t, "sh"))
	options.Images["tool:2"] = os.DevNull
	_, notes, err := try(t.Context(), options, rehearsal.Note, parsed(t, contained("true", "InstanceType: "+otherType)))
	must(t, err)
	wantText(t, strings.Join(notes, "\n"), "the registry must have it for both",
		"Nothing used the image that is given for tool:2")

	foreign := toolImage(t, "sh")
	foreign.Architecture = otherArchitecture
	_, _, err = try(t.Context(), withImage(t, foreign), 0, parsed(t, contained("true", "InstanceType: "+otherType)))
	wantText(t, fmt.Sprint(err), "and this computer is "+runtime.GOARCH)
}

func TestAPullNeedsARoute(t *testing.T) {
	t.Parallel()
	endpoint := func(name, service string) string {
		return other(name, "AWS::EC2::VPCEndpoint",
			"VpcId: !Ref Vpc, VpcEndpointType: Interface, PrivateDnsEnabled: true, ServiceName: "+
				"com.amazonaws.us-east-1."+service)
	}
	const inECR = "!GetAtt Repo.RepositoryUri"
	options, api := withImage(t, toolImage(t, "sh")), endpoint("Api", "ecr.api")
	for _, c := range []struct{ image, subnet, endpoints, note, reason string }{
		{inECR, "Isolated", api + endpoint("Dkr", "ecr.dkr"), "Dkr (an endpoint)", ""},
		{inECR, "Isolated", api, "an interface endpoint for ecr.dkr", "no route to ecr.dkr"},
		{"tool", "Isolated", api + endpoint("Dkr", "ecr.dkr"), "copy the image to this region's ECR",
			"no route to the internet"},
		{"registry.internal/tool", "Isolated", "", "no route to the internet", ""},
		{"tool", "Private", "", "Nat (a NAT gateway)", ""},
	} {
		properties := "Command: 'true', Role: !Ref Profile, ContainerImage: " + c.image + ", SubnetId: !Ref " + c.subnet
		report, notes, err := try(t.Context(), options, rehearsal.Note,
			parsed(t, c.endpoints, other("Repo", "AWS::ECR::Repository", ""),
				runner("R", properties), network))
		if err != nil || report.OK() != (c.reason == "") {
			t.Fatalf("%+v: got %+v and %v", c, report, err)
		}
		wantText(t, strings.Join(notes, "\n"), c.note)
		wantText(t, report.Steps[0].Resources["R"].Reason, c.reason)
	}
}
