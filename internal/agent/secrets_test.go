//go:build linux

package agent_test

import (
	"crypto/rand"
	"encoding/json"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/sandbox"
)

// withSecret runs a command whose $S comes from ref, while stored holds value.
func withSecret(t testing.TB, command, ref, stored, value string) *instance {
	t.Helper()
	j := newJob(command)
	j.Secrets = map[string]string{"S": ref}
	return (&instance{Options: sandbox.Options{Secrets: map[string]string{stored: value}}}).run(t, j)
}

func withParameter(t testing.TB, command, value string) *instance {
	t.Helper()
	return withSecret(t, command, "/app/db", "/app/db", value)
}

const saveSecret = `printf '%s.' "$S" >/command-output.txt`

func TestSecretIsExact(t *testing.T) {
	for _, value := range []string{"a", "-n", " it's \"$(a)\" \\n `b`\t*\r\nö🙂\x01\n\n", `{"a": "b"}`, ""} {
		equal(t, withParameter(t, saveSecret, value).result(t).Output, value+".")
	}
}

func TestJSONKey(t *testing.T) {
	const secret = `{"inner": {"k": "nested"}, "list": ["k", {"k": 1.10}], "say": "k", "a:b c" : "colon:",
		"k"
		:	"q\"b\\s\/n\n\\n\\u0041\u00f6\ud83d\ude42\uD83D\uDE42ö%s &{[\\", "port": -54.32e1, "empty": "", "on": true, "last": {"k": "nested"}}`
	var want map[string]any
	if err := json.Unmarshal([]byte(secret), &want); err != nil {
		t.Fatal(err)
	}
	for key, value := range map[string]any{
		"k": want["k"], "port": "-54.32e1", "empty": "", "on": "true", "a:b c": nil, "nested": nil,
		"inner": `{"k": "nested"}`, "list": `["k", {"k": 1.10}]`,
	} {
		in := withSecret(t, saveSecret, secretARN+":"+key+"::", secretARN, secret)
		if text, ok := value.(string); ok {
			equal(t, in.result(t).Output, text+".")
			continue
		}
		equal(t, in.failure(t), job.Failure{Kind: job.SecretUnavailable, Secret: "S", Tail: "no such JSON key"})
	}
}

func TestSecretThatOnlyLooksLikeJSON(t *testing.T) {
	j := newJob(`echo "$A $B $C"; echo ${#A} ${#B} ${#C} >/command-output.txt`)
	j.Secrets = map[string]string{"A": "a", "B": "b", "C": "c"}
	in := &instance{Options: sandbox.Options{Secrets: map[string]string{"a": "walnut", "b": `[ldap] user="CORP\udavid"`, "c": `{"a": "\ud800", "b`}}}
	equal(t, in.run(t, j).result(t).Output, "6 25 18")
	equal(t, in.log.String(), "*** *** ***\n")
}

func TestSecretThatNoProcessCanTakeStopsTheRun(t *testing.T) {
	in := withSecret(t, "echo ran", secretARN+":k::", secretARN, `{"k": "tulip\u0000Kettle"}`)
	if failure := in.failure(t); failure.Started() || strings.Contains(failure.Tail+in.console.String(), "tulip") {
		t.Errorf("got %+v", failure)
	}
	equal(t, in.log.String(), "")
}

func TestMissingCLIIsNotWaitedFor(t *testing.T) {
	j := newJob("echo ran")
	j.Secrets = map[string]string{"S": "s"}
	in := &instance{Options: sandbox.Options{RealAWS: true}, prelude: "PATH=${PATH%%:*}:/tmp; /bin/ln -s /bin/ln /tmp"}
	if failure := in.run(t, j).failure(t); failure.Kind != job.SecretUnavailable || !strings.Contains(failure.Tail, "aws") {
		t.Errorf("got %+v", failure)
	}
}

func TestSecretGivenByItsWholeReference(t *testing.T) {
	const ref, value = secretARN + ":password:AWSPREVIOUS:", "<it's \"ö\">\n"
	equal(t, withSecret(t, saveSecret, ref, ref, value).result(t).Output, value+".")
}

func TestMissingSecretStopsTheRun(t *testing.T) {
	in := withSecret(t, "echo ran", "/app/none", "/app/db", "a")
	failure := in.failure(t)
	if failure.Kind != job.SecretUnavailable || failure.Secret != "S" || !strings.Contains(failure.Tail, "ParameterNotFound") {
		t.Errorf("got %+v", failure)
	}
	equal(t, in.runs, 0)
}

func TestPatienceWithAFreshRole(t *testing.T) {
	t.Parallel()
	in := &instance{Options: withProgram(t, "aws", `[[ -e /tmp/asked ]] || { touch /tmp/asked; echo AccessDenied >&2; exit 254; }
echo a warning >&2; echo "$*"`)}
	j := newJob(`printf '%s\n' "$A" "$B" "$C" >/command-output.txt`)
	j.Secrets = map[string]string{"A": "/app/db:3", "B": "arn:aws-cn:ssm:cn-north-1:1:parameter/a", "C": secretARN + "::AWSPREVIOUS:v1"}
	equal(t, strings.Split(in.run(t, j).result(t).Output, "\n"), []string{
		"ssm get-parameter --name=/app/db:3 --with-decryption --query=Parameter.Value --output=text",
		"ssm get-parameter --name=" + j.Secrets["B"] + " --with-decryption --query=Parameter.Value --region=cn-north-1 --output=text",
		"secretsmanager get-secret-value --secret-id=" + secretARN + " --query=SecretString||SecretBinary --region=us-east-2 --version-stage=AWSPREVIOUS --version-id=v1 --output=text",
	})
	equal(t, in.log.String(), "")
}

// noTrace fails if any of the words is in the log, the console or a signal.
func noTrace(t *testing.T, in *instance, words ...string) {
	t.Helper()
	seen := in.log.String() + in.console.String()
	for _, signal := range in.results {
		seen += signal.Reason
	}
	if !strings.Contains(seen, "***") {
		t.Errorf("nothing was masked in %.2000q", seen)
	}
	for _, word := range words {
		if at := strings.Index(strings.ReplaceAll(seen, `\`, ""), word); at >= 0 {
			t.Errorf("%q shows in %.600q", word, seen[max(0, at-100):])
		}
	}
}

func TestMaskingOfEveryQuoting(t *testing.T) {
	slow(t)
	const command = `for LC_ALL in C C.UTF-8; do
set -x
test -n "$S"; copy=$S; export copy="$S"; list=("$S"); : $S; [[ $S == "$S" ]]; case $S in *) ;; esac
eval ": ${S@Q}"; bash -xc ": ${S@Q}"; declare -p S; printf '%q\n' "$S"; echo "<$S>"
set +x
done; exit 1`
	for _, value := range []string{
		"tulip's[4]*Kettle", `tulip "$x" \ ` + "`" + `^a.+?(b){2}|/&Kettle`, "tulip\x01\x1bKettle", "tulipö🙂Kettle", "tulip ö Kettle",
		"  tulip\r\n\r\n\tKettle's\n", "'tulip''Kettle'", `tulip\nKettle\`, "tulip\tKettle", "tulip \t ö  Kettle",
	} {
		t.Run(value, func(t *testing.T) { noTrace(t, withParameter(t, command, value), "tulip", "Kettle") })
	}
}

func TestMaskingLeavesTheRestAlone(t *testing.T) {
	const secret = "{\n  \"user\": \"admin\",\n  \"more\": {\"pass\": \"t\\u00fclip\\\"s\", \"pins\": [4711]},\n  \"tls\": true,\n  \"n\": 1\n}"
	in := withParameter(t, `echo 'user {admin} pass tülip"s pin 4711 true 1'; echo "$S" | sed -n 3p`, secret)
	equal(t, in.log.String(), "user {***} pass *** pin *** true 1\n***\n")
}

func TestMaskingOfASecretInsideAnother(t *testing.T) {
	j := newJob(`printf %s "$A ${B::8}"; sleep .5; echo "${B:8}"`)
	j.Secrets = map[string]string{"A": "a", "B": "b"}
	in := &instance{Options: sandbox.Options{Secrets: map[string]string{"a": "tulip", "b": "tulip-Kettle"}}}
	equal(t, in.run(t, j).log.String(), "*** ***\n")
}

func TestMaskingAcrossCuts(t *testing.T) {
	slow(t)
	const value = "tulip-and-Kettle"
	pad := func(size string) string { return "head -c" + size + " /dev/zero | tr '\\0' .;" }
	for name, c := range map[string]struct{ command, log string }{
		"a pause":  {`printf %s "${S::8}"; sleep 1.2; echo "${S:8}"`, "***\n"},
		"a chunk":  {pad("799992") + `echo "$S";` + pad("9000"), ""},
		"the tail": {`printf %s "$S";` + pad("845") + "exit 1", "***" + strings.Repeat(".", 845)},
		"a gap":    {`yes "$S" | tr -d '\n' | head -c 64000000; exit 1`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := withParameter(t, c.command, value)
			noTrace(t, in, "tul", "and-", "tle")
			if c.log != "" && in.log.String() != c.log {
				t.Errorf("the log has %d bytes, want %d", in.log.Len(), len(c.log))
			}
		})
	}
}

func TestMaskingOfTheLargestSecret(t *testing.T) {
	t.Parallel()
	var value string
	for len(value) < 65536-26 {
		value += rand.Text()
	}
	in := withParameter(t, `echo "<$S>"; exit 1`, value)
	equal(t, strings.ReplaceAll(in.log.String(), "*", ""), "<>\n")
	equal(t, strings.Trim(in.failure(t).Tail, "<*>"), "")
}
