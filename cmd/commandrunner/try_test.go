//go:build linux

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestOutputForPeople(t *testing.T) {
	got := finish(t, command(t, running(`!Sub printf '\033[31mred\n10%%\r99%%\n'; expr ${Size} \* 20 > /command-output.txt`), "try", "t.yaml", "-p", "Size=37"), exitOK)
	wantInOrder(t, got.stdout,
		"CREATE t.yaml", "CREATE_IN_PROGRESS", "| red\n", "| 99%\n", "placeholder for AWS::EC2::Volume", `Iops: "740"`, "2 placeholders",
		"simulated seconds, with 1 instance", "Answer = 740", "DELETE_COMPLETE", "nothing is left")
	wantNone(t, got.stdout+got.stderr, "\x1b", "\r", "hunter2", "Token", "Db", "note")
}

func TestQuietKeepsOutputAndResults(t *testing.T) {
	got := finish(t, command(t, running("echo 7 | tee /command-output.txt"), "try", "t.yaml", "--quiet", "-p", "Size=1", "-p", "Size=2"), exitOK)
	wantInOrder(t, got.stdout, "CREATE t.yaml", "| 7", "CREATE_COMPLETE in", "Answer = 7", "nothing is left")
	wantNone(t, got.stdout, "IN_PROGRESS", "placeholder", "Checking")
	wantInOrder(t, got.stderr, "note: -p Size is given more than once", "parameters: {Size: VALUE}")
}

func TestWithJSONACauseGoesToStandardError(t *testing.T) {
	for mode, status := range map[string]string{"Default": "R CREATE_FAILED", "NoWait": "R NOWAIT_RUN_FAILED"} {
		got := finish(t, command(t, running("echo table is locked; exit 37\n      WaitMode: "+mode), "try", "t.yaml", "--json"), exitFailed)
		wantInOrder(t, got.stderr, status, "code 37", "table is locked")
		if code := parseReport(t, got.stdout).Steps[0].Resources["R"].ExitCode; code == nil || *code != 37 {
			t.Errorf("%s: the report is %s", mode, got.stdout)
		}
	}
}

func TestAnEarlyInterruptionStillGivesLists(t *testing.T) {
	var cmd *exec.Cmd
	started := make(chan struct{})
	account := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		<-started
		_ = r.ParseForm() // or the server would not notice the client leave
		_ = cmd.Process.Signal(os.Interrupt)
		<-r.Context().Done()
	}))
	defer account.Close()
	var stdout strings.Builder
	cmd = command(t, running("exit 0"), "try", "t.yaml", "--aws", "--json")
	cmd.Env, cmd.Stdout = append(cmd.Env, "AWS_REGION=eu-west-1", "AWS_ENDPOINT_URL="+account.URL), &stdout
	err := cmd.Start()
	if close(started); err != nil || statusOf(t, cmd.Wait()) != exitFailed {
		t.Fatalf("%v: %s", err, &stdout)
	}
	wantInOrder(t, stdout.String(), `"steps": []`, `"leftovers": []`)
}

func TestAHintCanBePastedAsItIs(t *testing.T) {
	for _, value := range []string{`!ImportValue "it's $(here)"`, `!ImportValue -dash`, `"{{resolve:secretsmanager:a=b}}"`} {
		text := running("exit 0\n      Triggers: [" + value + "]")
		_, hint, _ := strings.Cut(finish(t, command(t, text, "try", "t.yaml"), exitBadCall).stderr, "Give the value with ")
		cmd := command(t, text)
		cmd.Args = []string{"sh", "-c", `"$0" try t.yaml ` + strings.TrimSuffix(hint, ".\n"), cmd.Path}
		cmd.Path = "/bin/sh"
		finish(t, cmd, exitOK)
	}
}

func TestAFailureIsRepeatedAtTheEnd(t *testing.T) {
	got := finish(t, command(t, running("echo table is locked; exit 37"), "try", "t.yaml"), exitFailed)
	wantInOrder(t, got.stdout, "ROLLBACK_COMPLETE in", "R CREATE_FAILED", "37", "table is locked", "The rehearsal failed. Nothing is left")
}

func TestAFailedOutputIsExplained(t *testing.T) {
	text := running("exit 0") + "  Third: {Value: !Select [2, !GetAtt R.OutputLines]}\n"
	got := finish(t, command(t, text, "try", "t.yaml"), exitFailed)
	wantInOrder(t, got.stdout, "ROLLBACK_COMPLETE in", "(stack) ROLLBACK_COMPLETE: ", "t.yaml:15", "list of 0")
}

func TestLeftoversAreListed(t *testing.T) {
	got := finish(t, command(t, running("exit 0"), "try", "t.yaml", "--fault", "stuck-delete"), exitFailed)
	wantInOrder(t, got.stdout, "what it names was simulated", "Left behind:", "commandrunner-")
}

func TestJSONIsAloneOnStandardOutput(t *testing.T) {
	text := running(`!Sub echo "${Db.Port} $FIRST $SECOND" | tee /command-output.txt`)
	cmd := command(t, text, "try", "--json", "-", "--env", "FIRST", "t.yaml", "--env", "SECOND=c,d=e")
	cmd.Stdin, cmd.Env = strings.NewReader(text), append(cmd.Env, "FIRST=host")
	got := finish(t, cmd, exitOK)
	if report := parseReport(t, got.stdout); len(report.Steps) != 3 || report.Steps[0].Outputs["Answer"] != "3306 host c,d=e" {
		t.Errorf("the report is %+v", report)
	}
	wantInOrder(t, got.stderr, "note: stdin:5", "made-up", "Db.Port")
}

func TestAssumedValuesReachTheCommand(t *testing.T) {
	text := running(`!Sub ["echo ${Db.Port} ${Net} ${Size} > /command-output.txt", {Net: !ImportValue net}]`)
	wantInOrder(t, finish(t, command(t, text, "try", "t.yaml"), exitBadCall).stderr, "t.yaml:5", "--assume net=VALUE")

	got := finish(t, command(t, text, "try", "t.yaml", "--assume", "net=a,b", "--assume", "Db.Port=5432", "-p", "ParameterKey=Size,ParameterValue=3"), exitOK)
	wantInOrder(t, got.stdout, "Answer = 5432 a,b 3")
	wantNone(t, got.stderr, "made-up")
}

func TestStubsMountsAndTraceReachTheCommand(t *testing.T) {
	text := running(`yum install -y jq; sudo -u postgres true; echo "$(aws s3 ls) $(cat /data/note "$HERE/note")" > /command-output.txt`)
	cmd := withFiles(t, command(t, text, "try", "t.yaml", "--stub", "aws=fake", "--mount", ".:/data", "--mount", ".", "--trace"), "fake", "#!/bin/sh\necho \"fake $*\"", "note", "seen.")
	cmd.Args = append(cmd.Args, "--env", "HERE="+cmd.Dir)
	got := finish(t, cmd, exitOK)
	wantInOrder(t, got.stdout, "+ aws s3 ls", "Answer = fake s3 ls seen.seen.")
	wantInOrder(t, got.stderr, "note: R: yum", "note: R: sudo -u postgres", "useradd postgres")
}

func TestAContainerWithNoEngineSaysWhatToInstall(t *testing.T) {
	cmd := command(t, running("exit 0"), "try", "t.yaml", "--sandbox", "container")
	cmd.Env = append(cmd.Env, "PATH="+cmd.Dir)
	wantInOrder(t, finish(t, cmd, exitBadCall).stderr, "error: ", "Install Docker")
}

func TestAMissingEngineIsNamedBeforeAMissingImage(t *testing.T) {
	cmd := command(t, running("exit 0\n      ContainerImage: tool"), "try", "t.yaml", "--sandbox", "container")
	cmd.Env = append(cmd.Env, "PATH="+t.TempDir())
	said := finish(t, cmd, exitBadCall).stderr
	wantInOrder(t, said, "Install Docker Engine or Podman")
	wantNone(t, said, "--image")
}

func TestDenyingWhatTheRoleNeverHadIsNoted(t *testing.T) {
	got := finish(t, command(t, running("exit 0"), "try", "t.yaml", "--deny", "sqs:SendMessage"), exitOK)
	wantInOrder(t, got.stderr, "note: --deny sqs:SendMessage changes nothing")
}

func TestBadCallsRunNothingAndEchoNoSecret(t *testing.T) {
	for args, want := range map[string]string{
		"":                           "commandrunner --help",
		"try t.yaml --aws --trace":   "--trace",
		"try":                        "<template>",
		"try missing.yaml":           "missing.yaml",
		"try .":                      "directory",
		"try /dev/zero":              "1 MB",
		"try t.yaml --fault no-rute": "no-route",
		"try t.yaml --stub aws":      "NAME=FILE",
		"try t.yaml --stub aws=gone": "the stub gone",
		"try t.yaml --mount gone":    "the mount gone",
		"try t.yaml --mount .:data":  "starts with /",
		"try t.yaml --aws --mount . --stub a=t.yaml":  "--mount, --stub",
		"try t.yaml -p Size":                          "KEY=VALUE",
		"try t.yaml -p Sise=1":                        "Sise",
		"try t.yaml -p Size=big":                      "must be a number",
		"try t.yaml -p Token=tulip-kettle":            "MaxLength",
		"try t.yaml --deny everything":                "resource-role.yaml",
		"try t.yaml --env UNSET":                      "UNSET",
		"try t.yaml --deny ec2:TerminateInstance":     "Did you mean ec2:TerminateInstances?",
		"try t.yaml --secret tulip":                   "REF=VALUE",
		"try t.yaml --secret /a tulip":                "REF=VALUE",
		"try t.yaml --secret /a=my tulip":             "quotes",
		"try t.yaml --secret /a=my --tulip":           "unknown flag",
		"try t.yaml --secret -a=tulip":                "--secret",
		"try t.yaml --secrte=/a=tulip":                "--secret",
		"try t.yaml --json=/a=tulip":                  "--json",
		"try t.yaml /a=tulip":                         "number 2",
		"try t.yaml --aws":                            "AWS_REGION",
		"try t.yaml --aws --secret /a=tulip":          "--aws can't go with --secret",
		"try t.yaml --aws --network --fault=no-route": "--fault, --network",

		"try t.yaml --sandbox docker":                       "choose namespaces or container",
		"try t.yaml --sandbox container --no-sandbox":       "can't go with",
		"test t.yaml --sandbox-image a --aws":               "can't go with",
		"try t.yaml --sandbox namespaces --sandbox-image a": "only with --sandbox container",
		"try t.yaml --sandbox-image=--privileged":           "an image's name",
	} {
		t.Run(args, func(t *testing.T) {
			got := finish(t, command(t, running("exit 0"), strings.Fields(args)...), exitBadCall)
			wantInOrder(t, got.stderr, "error: ", want)
			wantNone(t, got.stderr, "tulip")
			if got.stdout != "" {
				t.Errorf("stdout is %q", got.stdout)
			}
		})
	}
}

func TestAMistakeInALaterTemplateStopsTheFirst(t *testing.T) {
	cmd := command(t, running("!Sub echo ${HOME} ${PATH}"), "try", "-", "t.yaml")
	cmd.Stdin = strings.NewReader(running("exit 0"))
	got := finish(t, cmd, exitBadCall)
	wantInOrder(t, got.stderr, "error: t.yaml:5", "${!HOME}", "error: t.yaml:5", "${!PATH}")
	wantNone(t, got.stdout, "CREATE")
}

func TestAMisspeltTypeIsNoPlaceholder(t *testing.T) {
	text := strings.Replace(running("exit 0"), "CommandRunner", "CommandRuner", 1)
	wantInOrder(t, finish(t, command(t, text, "try", "t.yaml"), exitBadCall).stderr, "t.yaml:3", "::CommandRunner?")
}

func TestARealAccountGetsNoMadeUpValue(t *testing.T) {
	account := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/commandrunner-") && !strings.Contains(r.URL.Path, "/jobs/") {
			_, _ = io.Copy(io.Discard, r.Body)
			return // the bucket gets the agent, which is nothing of the template's
		}
		if r.FormValue("Action") != "GetCallerIdentity" {
			t.Errorf("the account got the call %v %s", r.Form, r.Header.Get("X-Amz-Target"))
		}
		_, _ = fmt.Fprint(w, `<GetCallerIdentityResponse><GetCallerIdentityResult><Account>111122223333</Account>
<Arn>arn:aws:iam::111122223333:user/test</Arn></GetCallerIdentityResult></GetCallerIdentityResponse>`)
	}))
	defer account.Close()
	cmd := command(t, running("!Sub echo ${Db}"), "try", "t.yaml", "--aws")
	cmd.Env = append(cmd.Env, "AWS_REGION=eu-west-1", "AWS_ENDPOINT_URL="+account.URL)
	wantInOrder(t, finish(t, cmd, exitBadCall).stderr, "t.yaml:5", "placeholder Db", "--assume Db=VALUE")
}

func TestHelpAndVersion(t *testing.T) {
	wantInOrder(t, finish(t, command(t, "", "--help"), exitOK).stdout, "commandrunner try template.yaml", "--version")
	wantInOrder(t, finish(t, command(t, "", "try", "--help"), exitOK).stdout, "commandrunner try old.yaml new.yaml\n", "exit status", "--aws", "stuck-delete")
	if got := strings.Fields(finish(t, command(t, "", "--version"), exitOK).stdout); len(got) != 2 || got[0] != "commandrunner" {
		t.Errorf("the version is %q", got)
	}
}
