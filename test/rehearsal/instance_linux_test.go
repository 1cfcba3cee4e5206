package rehearsal_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

// outputsOf runs a command in each of two steps, and returns both outputs and the notes.
func outputsOf(t *testing.T, options sandbox.Options, place, command string) (outputs, notes string) {
	t.Helper()
	step := func(n int) rehearsal.Deployment {
		text := "{\n" + command + "\n} >/command-output.txt"
		return parsed(t, runner("R", fmt.Sprintf("Triggers: [%d], Command: %q, %s", n, text, place)))
	}
	report, texts, err := try(t.Context(), rehearsal.Options{Sandbox: &options}, rehearsal.Note, step(1), step(2))
	if err != nil || !report.OK() {
		t.Fatalf("got %+v and %v", report, err)
	}
	output := func(i int) any { return report.Steps[i].Resources["R"].Attributes["Output"] }
	return fmt.Sprint(output(0), "/", output(1)), strings.Join(texts, "\n")
}

func withStub(t *testing.T, name, text string) sandbox.Options {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, []byte("#!/bin/sh\n"+text), 0o600); err != nil {
		t.Fatal(err)
	}
	return sandbox.Options{Stubs: map[string]string{name: file}}
}

func TestSystemFoldersAreTheInstancesOwn(t *testing.T) {
	const folders = "/usr/local/bin /usr/local/lib /bin /usr/sbin /usr/lib /usr/share /opt /etc /etc/profile.d"
	const command = "for d in " + folders + "; do echo >>$d/rehearsed; done; wc -l </usr/bin/rehearsed"
	for name, want := range map[string]string{"new instance": "1/1", "existing instance": "1/2"} {
		if got, _ := outputsOf(t, sandbox.Options{}, places[name], command); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	for folder := range strings.FieldsSeq(folders) {
		if _, err := os.Stat(folder + "/rehearsed"); err == nil {
			t.Errorf("the host's %s was written", folder)
		}
	}
}

func TestStubsKeepStateUntilTheRehearsalEnds(t *testing.T) {
	options := withStub(t, "helm", `cd "$COMMANDRUNNER_STUB_STATE" && echo >>revisions && wc -l <revisions`)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	for name, place := range places {
		if got, _ := outputsOf(t, options, place, "helm >/dev/null; sudo -u ec2-user helm"); got != "2/4" {
			t.Errorf("%s: got %s", name, got)
		}
	}
	if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
		t.Errorf("got %v and %v", left, err)
	}
}

func TestOnlyAnAllowedPortIsReached(t *testing.T) {
	serve := func() int {
		server := httptest.NewServer(http.NotFoundHandler())
		t.Cleanup(server.Close)
		return server.Listener.Addr().(*net.TCPAddr).Port
	}
	allowed, closed := serve(), serve()
	command := fmt.Sprintf(`exec 5<>/dev/tcp/127.0.0.1/%d; printf 'GET / HTTP/1.0\r\n\r\n' >&5; read -r _ status _ <&5
(: </dev/tcp/127.0.0.1/%d) 2>/dev/null || echo $status alone`, allowed, closed)
	for name, place := range places {
		if got, _ := outputsOf(t, sandbox.Options{Ports: []int{allowed}}, place, command); got != "404 alone/404 alone" {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestABadPortIsRefused(t *testing.T) {
	for text, want := range map[string]string{"0": "1 to 65535", "65536": "1 to 65535", "a:80": "not a port", "61443": "itself uses"} {
		wantText(t, fmt.Sprint(new(sandbox.Options).AllowPort(text)), want)
	}
}

func TestOnlyACommandWithARoleHasCredentials(t *testing.T) {
	options := withStub(t, "aws", `echo "${AWS_ACCESS_KEY_ID:+key}${AWS_SECRET_ACCESS_KEY:+secret}$1"`)
	for place, want := range map[string]string{"": "s3", "Role: r": "keysecrets3", places["existing instance"]: "keysecrets3"} {
		got, notes := outputsOf(t, options, place, "sudo aws s3")
		if got != want+"/"+want || strings.Contains(notes, "has no Role") != (place == "") {
			t.Errorf("%q: got %s, and the notes %s", place, got, notes)
		}
	}
}

func TestSecretsWithNoRouteFailTheCommand(t *testing.T) {
	for _, use := range []string{"Secrets: {S: !Ref Key}, Command: 'true'", "SecretOutputs: {S: !Ref Key}, Command: 'echo walnut-1 >$COMMANDRUNNER_SECRETS_DIR/S'"} {
		report, _, err := try(t.Context(), rehearsal.Options{}, 0, parsed(t,
			other("Key", "AWS::SecretsManager::Secret", "SecretString: walnut-0"),
			runner("R", "SubnetId: !Ref Isolated, Role: !Ref Profile, "+use), network))
		if err != nil || report.OK() {
			t.Fatalf("got %+v and %v", report, err)
		}
		wantText(t, report.Steps[0].Resources["R"].Reason, "no route to secretsmanager")
	}
}

func TestEditingASecretOverwritesWhatACommandStored(t *testing.T) {
	stack := func(secret, n string) rehearsal.Deployment {
		return parsed(t, other("Key", "AWS::SecretsManager::Secret", secret),
			runner("Make", "Role: r, SecretOutputs: {KEY: !Ref Key}, Environment: {N: 1}, Command: '"+makeKey+"'"),
			runner("Use", "Role: r, Secrets: {KEY: !Ref Key}, Triggers: [!Ref Make, "+n+"], Command: 'echo ${#KEY} >/command-output.txt'"))
	}
	for _, forms := range [][2]string{
		{"GenerateSecretString: {}", "GenerateSecretString: {PasswordLength: 12}"},
		{"SecretString: first", "SecretString: twelve-chars"},
	} {
		report, notes, err := try(t.Context(), rehearsal.Options{}, rehearsal.Note,
			stack(forms[0], "1"), stack(forms[0]+", Description: d", "2"), stack(forms[1], "3"))
		if err != nil || !report.OK() {
			t.Fatalf("got %+v and %v", report, err)
		}
		for i, want := range []string{"8", "8", "12"} {
			if got := report.Steps[i].Resources["Use"].Attributes["Output"]; got != want {
				t.Errorf("%s, step %d: the secret has %v characters, want %s", forms[1], i+1, got, want)
			}
		}
		wantText(t, strings.Join(notes, "\n"), "overwrites the value that a command stored")
	}
}
