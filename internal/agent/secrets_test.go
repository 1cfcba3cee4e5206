//go:build linux

package agent_test

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/endpoint"
)

// withSecret runs a command whose $S comes from ref, while stored holds value.
func withSecret(t testing.TB, command, ref, stored, value string) *instance {
	t.Helper()
	j := newJob(command)
	j.Secrets = map[string]string{"S": ref}
	return (&instance{setting: secretsAre(map[string]string{stored: value})}).run(t, j)
}

func withParameter(t testing.TB, command, value string) *instance {
	t.Helper()
	return withSecret(t, command, "/app/db", "/app/db", value)
}

// saveSecret writes digits, since an output that holds a secret is refused.
const saveSecret = `printf %s "$S" | od -An -v -tx1 | tr -d ' \n' >/command-output.txt`

func TestSecretIsExact(t *testing.T) {
	for _, value := range []string{"a", "-n", " it's \"$(a)\" \\n `b`\t*\r\nö🙂\x01\n\n", `{"a": "b"}`, ""} {
		equal(t, withParameter(t, saveSecret, value).result(t).Output, hex.EncodeToString([]byte(value)))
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
			equal(t, in.result(t).Output, hex.EncodeToString([]byte(text)))
			continue
		}
		equal(t, in.failure(t), job.Failure{Kind: job.SecretUnavailable, Secret: "S", Tail: "no such JSON key"})
	}
}

func TestSecretThatOnlyLooksLikeJSON(t *testing.T) {
	j := newJob(`echo "$A $B $C"; echo ${#A} ${#B} ${#C} >/command-output.txt`)
	j.Secrets = map[string]string{"A": "a", "B": "b", "C": "c"}
	in := &instance{setting: secretsAre(map[string]string{"a": "walnut", "b": `[ldap] user="CORP\udavid"`, "c": `{"a": "\ud800", "b`})}
	equal(t, in.run(t, j).result(t).Output, "6 25 18")
	equal(t, in.log.String(), "*** *** ***\n")
}

func TestSecretThatNoProcessCanTakeStopsTheRun(t *testing.T) {
	in := withSecret(t, "echo ran", secretARN+":k::", secretARN, `{"k": "tulip\u0000Kettle"}`)
	if failure := in.failure(t); failure.Effect() != job.NotStarted || strings.Contains(failure.Tail+in.console.String(), "tulip") {
		t.Errorf("got %+v", failure)
	}
	equal(t, in.log.String(), "")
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
	var asked []job.SecretRef
	in := new(instance)
	in.Secret = func(ref job.SecretRef) (string, *endpoint.Error) {
		if asked = append(asked, ref); len(asked) == 1 {
			return "", denied
		}
		return "tulip", nil
	}
	j := newJob(`echo ${#A} ${#B} ${#C} >/command-output.txt`)
	j.Secrets = map[string]string{"A": "/app/db:3", "B": "arn:aws-cn:ssm:cn-north-1:1:parameter/a", "C": secretARN + "::AWSPREVIOUS:v1"}
	equal(t, in.run(t, j).result(t).Output, "5 5 5")
	equal(t, asked[1:], []job.SecretRef{
		{ID: "/app/db:3", Region: "eu-west-1"}, {ID: j.Secrets["B"], Region: "cn-north-1"},
		{ID: secretARN, SecretsManager: true, Region: "us-east-2", VersionStage: "AWSPREVIOUS", VersionID: "v1"},
	})
	equal(t, in.log.String(), "")
}

// CDK's fromSecretNameV2 gives such an ARN, and a grant on db-secret-??????, which doesn't cover it.
func TestPartialARNThatEndsLikeAWholeOne(t *testing.T) {
	const partial = "arn:aws:secretsmanager:us-east-2:123456789012:secret:db-secret"
	for _, refusal := range []*endpoint.Error{denied, {Code: "ResourceNotFoundException"}} {
		var stored []string
		in := new(instance)
		in.Secret = func(ref job.SecretRef) (string, *endpoint.Error) {
			if ref.ID != "db-secret" || ref.Region != "us-east-2" {
				return "", refusal
			}
			return `{"k": "tulip"}`, nil
		}
		in.PutSecret = func(ref job.SecretRef, value, _ string) *endpoint.Error {
			_, refused := in.Secret(ref)
			if refused == nil {
				stored = append(stored, value)
			}
			return refused
		}
		j := newJob(`echo "new $S" >$` + job.SecretsVariable + "/A")
		j.Secrets, j.SecretOutputs = map[string]string{"S": partial + ":k::"}, map[string]string{"A": partial}
		in.run(t, j).result(t)
		equal(t, stored, []string{"new tulip"})
	}

	// The name would mean this account's secret, which is another.
	j := newJob("true")
	j.Secrets = map[string]string{"S": strings.Replace(partial, "123456789012", "999999999999", 1)}
	equal(t, (&instance{setting: secretsAre(map[string]string{"db-secret": "a"})}).run(t, j).failure(t).Kind, job.SecretUnavailable)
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
	in := &instance{setting: secretsAre(map[string]string{"a": "tulip", "b": "tulip-Kettle"})}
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

func TestOutputThatHoldsAFetchedSecretIsRefused(t *testing.T) {
	slow(t)
	const database = `{"username": "app-user", "password": "tulip-Kettle", "host": "db.internal"}`
	for _, c := range []struct {
		key, value, output string
		change             func(*job.Job, *instance)
		refused            bool
	}{
		{"", "tulip-Kettle", "url=db://app:tulip-Kettle@host", nil, true},
		{"", "db://app:tulip-Kettle@host", "tulip-Kettle", nil, true},
		{"", database, "tulip-Kettle", nil, true},
		{":password::", database, "tulip-Kettle", nil, true},
		{"", database, "app-user at db.internal", nil, false},
		{":username::", database, "app-user", nil, false},
		{"", "tulip-Kettle", "tulip-Kettle", func(j *job.Job, _ *instance) { j.Lenient = true }, false},
		{"", "tulip-Kettle", "tulip-Kettle", func(j *job.Job, in *instance) {
			j.Secrets["S"], in.IsPlain = "/plain", func(job.SecretRef) bool { return true }
		}, false},
	} {
		j := newJob(`echo "$OUTPUT" >/command-output.txt`)
		j.Secrets, j.Environment = map[string]string{"S": secretARN + c.key}, map[string]string{"OUTPUT": c.output}
		in := &instance{setting: secretsAre(map[string]string{secretARN: c.value, "/plain": c.value})}
		if c.change != nil {
			c.change(&j, in)
		}
		in.run(t, j)
		if !c.refused {
			equal(t, in.result(t).Output, c.output)
		} else if f := in.failure(t); f.Kind != job.OutputHoldsSecret || f.Secret != "S" || f.Effect() != job.Applied {
			t.Errorf("%q gives %+v", c.output, f)
		}
	}
}

func TestAVariableThatIsNamedAsACredentialIsMasked(t *testing.T) {
	j := newJob(`echo "$DB_PASSWORD $GITHUB_TOKEN $TOKEN_URL $USE_TOKEN $MYSQL_PWD $URL"`)
	j.Environment = map[string]string{
		"DB_PASSWORD": "tulip-Kettle", "GITHUB_TOKEN": "walnut-7", "TOKEN_URL": "auth.internal", "USE_TOKEN": "false",
		"MYSQL_PWD": "hazelnut", "URL": "db://app:chestnut@host",
	}
	equal(t, new(instance).run(t, j).log.String(), "*** *** auth.internal false *** db://app:***@host\n")
}
