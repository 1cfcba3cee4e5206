package rehearsal_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/rehearsal"
	"github.com/example/commandrunner/internal/rehearsal/cloud"
	"github.com/example/commandrunner/internal/rehearsal/engine"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

// places are the properties that choose each of the two runners.
var places = map[string]string{"new instance": "Role: r", "existing instance": "InstanceId: i-0123456789abcdef0"}

// A witness keeps all that handlers, instances and the user's terminal get to see.
type witness struct{ strings.Builder }

func (w *witness) see(things ...any) {
	for _, thing := range things {
		text, _ := json.Marshal(thing) // an error has its text below
		w.Write(text)
		if err, ok := thing.(error); ok {
			w.WriteString(err.Error())
		}
	}
}

func (w *witness) rehearse(t *testing.T, deployments ...rehearsal.Deployment) (*rehearsal.Rehearsal, []rehearsal.Step) {
	t.Helper()
	r := newSimulator(t, rehearsal.Options{
		Sandbox: &sandbox.Options{Trace: true}, Lenient: true,
		OnEvent: func(e rehearsal.Event) { w.see(e) },
		Logf:    func(format string, args ...any) { w.see(fmt.Sprintf(format, args...)) },
		// Records, signals and answers all pass through the handlers' calls.
		Cloud: cloud.Options{Hook: func(_ context.Context, call *cloud.Call, next func() (any, error)) (any, error) {
			result, err := next()
			w.see(call.Input, result, err)
			return result, err
		}},
	})
	r.Around = func(request engine.Request, invoke func() (engine.Response, error)) (engine.Response, error) {
		response, err := invoke()
		w.see(request, response)
		return response, err
	}
	report, err := r.Run(t.Context(), deployments...)
	if w.see(report); err != nil || len(report.Leftovers) > 0 {
		t.Fatalf("got %+v and %v", report, err)
	}
	return r, report.Steps
}

// makeKey writes walnut-N, which the template doesn't spell out, and prints it.
const makeKey = `key=$(echo jnyahg-$N | tr a-z n-za-m); echo $key | tee $COMMANDRUNNER_SECRETS_DIR/KEY`

func TestASecretOutputReachesALaterCommandAndShowsNowhere(t *testing.T) {
	for name, place := range places {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stack := func(n, update string) rehearsal.Deployment {
				return parsed(t, other("Key", "AWS::SecretsManager::Secret", "GenerateSecretString: {}"),
					runner("Make", place+", SecretOutputs: {KEY: !Ref Key}, Environment: {N: "+n+"}, Command: '"+makeKey+"', UpdateCommand: '"+update+"'"),
					runner("Use", place+", Secrets: {KEY: !Ref Key, OLD: !Sub '${Key}::AWSPREVIOUS:'}, Triggers: [!Ref Make, "+n+"], "+
						"Command: 'echo $KEY; echo ${#KEY} ${#OLD} >/command-output.txt'"))
			}
			var w witness
			r, steps := w.rehearse(t, stack("1", "true"), stack("22", "true"), stack("333", makeKey))
			for i, lengths := range []string{"8 32", "8 32", "10 8"} {
				if got := steps[i].Resources["Use"].Attributes["Output"]; got != lengths {
					t.Errorf("step %d got the lengths %v, want %s: %+v", i, got, lengths, steps[i])
				}
			}
			if versions := r.Cloud.Storage.SecretVersions(); len(versions) != 2 || versions[0].Value != "walnut-1" {
				t.Errorf("got %+v", versions)
			}
			wantText(t, w.String(), "+ key=***", `"Value":"`)
			if seen := w.String(); strings.Contains(seen, "walnut") || strings.Contains(seen, "made-up value") {
				t.Errorf("saw %.300s", seen[max(0, strings.Index(seen, "walnut")-100):])
			}
		})
	}
}

func TestASecretOutputShowsNowhereAfterAFailure(t *testing.T) {
	const arn = "arn:aws:secretsmanager:us-east-1:123456789012:secret:key"
	for name, place := range places {
		for _, c := range []struct {
			then, secret, says string
			applied            bool
		}{
			{"exit 3", arn, "exited with code 3", false},
			{"echo $key >/command-output.txt", arn, "wrote the value of KEY in SecretOutputs, or a credential from it, to /command-output.txt", true},
			{"true", arn + "-000000", "KEY of SecretOutputs could not be stored in " + arn, true},
			{"mv $COMMANDRUNNER_SECRETS_DIR/{KEY,key}", arn, "$COMMANDRUNNER_SECRETS_DIR/KEY was not written", true},
		} {
			t.Run(name+"/"+c.then, func(t *testing.T) {
				t.Parallel()
				var w witness
				r, steps := w.rehearse(t, parsed(t, runner("Make",
					place+", SecretOutputs: {KEY: '"+c.secret+"'}, Environment: {N: 1}, DeleteCommand: 'true', Command: '"+makeKey+"; "+c.then+"'")))
				wantText(t, steps[0].Failures[0].Reason, c.says)
				if undone := len(r.Cloud.Runs) == 2; undone != c.applied {
					t.Errorf("the rollback ran DeleteCommand: %v", undone)
				}
				if seen := w.String(); strings.Contains(seen, "walnut") || !strings.Contains(seen, "+ key=***") {
					t.Errorf("saw %.300s", seen[max(0, strings.Index(seen, "walnut")-100):])
				}
			})
		}
	}
}

func TestNotesAboutSecretOutputs(t *testing.T) {
	key, profile := other("Key", "AWS::SecretsManager::Secret", ""), other("Profile", "AWS::IAM::InstanceProfile", "Roles: [r]")
	store := func(secret string) string {
		return runner("Make", "Role: !Ref Profile, Command: a, SecretOutputs: {KEY: "+secret+"}")
	}
	use := func(more string) string {
		return runner("Use", "Role: !Ref Profile, Command: a, Secrets: {KEY: !Ref Key}"+more)
	}
	wantText(t, script(t, rehearsal.Options{}, parsed(t, key, profile, store("!Ref Key"), use(", Triggers: [!Ref Make]"))).notes)
	wantText(t, script(t, rehearsal.Options{}, parsed(t, key, profile, store("!Ref Key"), use(""))).notes, "Make (which stores one of its Secrets)", "DependsOn: [Make]")
	wantText(t, script(t, rehearsal.Options{}, parsed(t, profile, store("'arn:aws:secretsmanager:us-east-1:123456789012:secret:key'"))).notes, "assumes that the secret arn:", "-000000")
}

func TestARehearsalSaysWhenASecretOutputKeepsItsLastLineEnd(t *testing.T) {
	t.Parallel()
	for words, want := range map[string]bool{"walnut-1": false, "walnut-1 walnut-2": true} {
		command := "for word in " + words + "; do echo $word; done >$COMMANDRUNNER_SECRETS_DIR/KEY"
		_, notes, err := try(t.Context(), rehearsal.Options{}, rehearsal.Note, parsed(t,
			other("Key", "AWS::SecretsManager::Secret", ""),
			runner("Make", "Role: r, SecretOutputs: {KEY: !Ref Key}, Command: '"+command+"'")))
		if err != nil || strings.Contains(strings.Join(notes, "\n"), "keeps its last line end") != want {
			t.Errorf("%s: got %q and %v", words, notes, err)
		}
	}
}
