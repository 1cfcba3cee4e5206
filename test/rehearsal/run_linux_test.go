package rehearsal_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

func TestARealCommandShowsItsLines(t *testing.T) {
	report, lines, err := try(t.Context(), rehearsal.Options{}, rehearsal.Output,
		parsed(t, runner("R", `Command: 'echo one; printf two; echo out > /command-output.txt'`)))
	if err != nil || !report.OK() || len(report.Steps) != 2 {
		t.Fatalf("got %+v and %v", report, err)
	}
	r := report.Steps[0].Resources["R"]
	if r.Attributes["Output"] != "out" || r.Runs != 1 || !strings.HasPrefix(r.Log, "one\ntwo") || !slices.Equal(lines, []string{"one", "two"}) {
		t.Errorf("got %+v, and the lines %q", r, lines)
	}
}

func TestTheLogIsTheLast64KiB(t *testing.T) {
	report, _, err := try(t.Context(), rehearsal.Options{}, 0, parsed(t, runner("R", "Command: seq 100000")))
	if err != nil {
		t.Fatal(err)
	}
	if log := report.Steps[0].Resources["R"].Log; len(log) != 64<<10 || !strings.HasSuffix(log, "\n99999\n100000\n") {
		t.Errorf("the log has %d bytes, and ends with %q", len(log), log[max(0, len(log)-20):])
	}
}

func TestPlaceholdersHoldSecrets(t *testing.T) {
	resources := []string{
		other("Password", "AWS::SecretsManager::Secret", ""),
		other("Host", "AWS::SSM::Parameter", "Name: /db/host, Value: db1"),
		other("Managed", "AWS::RDS::DBCluster", "ManageMasterUserPassword: true, MasterUsername: admin"),
		other("Db", "AWS::RDS::DBInstance", "Port: 5432"),
		other("Generated", "AWS::SecretsManager::Secret", `GenerateSecretString: {SecretStringTemplate: '{"username": "app"}', GenerateStringKey: password, PasswordLength: 12}`),
		other("Attached", "AWS::SecretsManager::SecretTargetAttachment", "SecretId: !Ref Generated, TargetId: !Ref Db"),
		other("Role", "AWS::IAM::Role", ""), other("Profile", "AWS::IAM::InstanceProfile", "Roles: [!Ref Role]"),
		runner("R", `Role: !Ref Profile, Command: 'echo ${#A} ${#B} ${#C} ${#D} ${#E} ${#F} > /command-output.txt', Secrets: {A: !Ref Password, B: !GetAtt Host.Arn,
			C: !Sub '${Managed.MasterUserSecret.SecretArn}:username::', D: !Sub '${Attached}:password::', E: !Sub '${Attached}:username::', F: !Sub '${Attached}:port::'}`),
	}
	for want, test := range map[string]struct {
		given map[string]string
		notes int
	}{
		"6 3 5 12 3 4": {map[string]string{"Password": "tulips"}, 2},
		"6 7 5 12 3 4": {map[string]string{"Password": "tulips", "/db/host": "db1.new"}, 2},
		"1 2 3 4 3 4":  {map[string]string{"Password": "a", "Host": "ab", "Managed": `{"username": "abc"}`, "Attached:password::": "abcd"}, 0},
	} {
		report, notes, err := try(t.Context(), rehearsal.Options{Sandbox: &sandbox.Options{}, Secrets: test.given}, rehearsal.Note, parsed(t, resources...))
		if err != nil || !report.OK() || report.Steps[0].Resources["R"].Attributes["Output"] != want || len(notes) != test.notes {
			t.Errorf("want %s, got %+v and %v, with the notes %q", want, report.Steps[0].Resources["R"], err, notes)
		}
	}
}

func TestAnAttachmentAddsTheKeysThatItsSecretLacks(t *testing.T) {
	for _, test := range []struct{ kind, given, want string }{
		{"DBInstance", "", `{"dbInstanceIdentifier":"shop","engine":"postgres","host":"db","port":5432}`},
		{"DBCluster", "", `{"dbClusterIdentifier":"shop","engine":"postgres","host":"db","port":5432}`},
		{"DBInstance", `{"host": "localhost", "password": "p"}`, `{"dbInstanceIdentifier":"shop","engine":"postgres","host":"localhost","password":"p","port":5432}`},
	} {
		options := rehearsal.Options{Sandbox: &sandbox.Options{}, Assumed: map[string]string{"Db.Endpoint.Address": "db"}}
		if test.given != "" {
			options.Secrets = map[string]string{"Secret": test.given}
		}
		report, _, err := try(t.Context(), options, rehearsal.Note, parsed(t, other("Db", "AWS::RDS::"+test.kind, "Engine: postgres, "+test.kind+"Identifier: shop"),
			other("Secret", "AWS::SecretsManager::Secret", "SecretString: '{}'"), other("Attached", "AWS::SecretsManager::SecretTargetAttachment", "SecretId: !Ref Secret, TargetId: !Ref Db"),
			runner("R", `Role: r, Secrets: {S: !Ref Attached}, Environment: {WANT: '`+test.want+`'}, Command: '[ "$S" = "$WANT" ]'`)))
		if err != nil || !report.OK() {
			t.Errorf("%+v: got %+v and %v", test, report, err)
		}
	}
}

func TestAnAttachedSecretsPortIsANumber(t *testing.T) {
	report, _, err := try(t.Context(), rehearsal.Options{}, 0, parsed(t, other("Db", "AWS::RDS::DBInstance", "Engine: postgres"),
		other("Secret", "AWS::SecretsManager::Secret", "SecretString: '{}'"), other("Attached", "AWS::SecretsManager::SecretTargetAttachment", "SecretId: !Ref Secret, TargetId: !Ref Db"),
		runner("R", `Role: r, Secrets: {S: !Ref Attached}, Command: '[[ $S == *port?:5432* ]]'`)))
	if err != nil || !report.OK() {
		t.Errorf("got %+v and %v", report, err)
	}
}

func TestEachFaultHasItsEffect(t *testing.T) {
	outcomes := map[string]string{
		"no-default-vpc": "ROLLBACK_COMPLETE 0", "no-route": "ROLLBACK_COMPLETE 0", "no-capacity": "ROLLBACK_COMPLETE 0",
		"instance-dies": "ROLLBACK_COMPLETE 1", "throttle": "DELETE_COMPLETE 1", "stuck-delete": "DELETE_FAILED 1",
	}
	for fault := range outcomes {
		faults, _ := cloud.ParseFaults([]string{fault})
		report, _, err := try(t.Context(), rehearsal.Options{Cloud: cloud.Options{Faults: faults}}, 0, parsed(t, runner("R", "Command: x=1")))
		if err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprint(report.Steps[len(report.Steps)-1].Status, " ", report.Steps[0].Resources["R"].Runs)
		if got != outcomes[fault] || (len(report.Leftovers) > 0) != (fault == "stuck-delete") {
			t.Errorf("%s: got %s, leaving %q; want %s", fault, got, report.Leftovers, outcomes[fault])
		}
	}
}

func TestAnInterruptedUpdateIsDeletedWithoutARollback(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	command := func(text string) rehearsal.Deployment {
		return parsed(t, runner("R", "DeleteCommand: echo deleted, Command: "+text))
	}
	report, lines, err := try(ctx, rehearsal.Options{
		OnEvent: func(e rehearsal.Event) {
			if e.Text == "second" {
				cancel()
			}
		},
	}, rehearsal.Output, command("echo first"), command("echo second; sleep 500"), command("echo third"))
	if !errors.Is(err, context.Canceled) || len(report.Leftovers) > 0 || !slices.Equal(lines, []string{"first", "second", "deleted"}) {
		t.Errorf("got %+v and %v, with the lines %q", report, err, lines)
	}
}

func TestMistakesAreFoundBeforeAnythingRuns(t *testing.T) {
	good := parsed(t, runner("R", "Command: x"))
	for want, deployments := range map[string][]rehearsal.Deployment{
		"no template":          {},
		"Did you mean Output?": {good, parsed(t, runner("R", "Command: x"), runner("S", "Command: !GetAtt R.Outputs"))},
	} {
		if _, steps, err := try(t.Context(), rehearsal.Options{}, rehearsal.StepStarted, deployments...); err == nil || !strings.Contains(err.Error(), want) || len(steps) > 0 {
			t.Errorf("got %v after %d steps, want %q", err, len(steps), want)
		}
	}
}
