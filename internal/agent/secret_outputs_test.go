//go:build linux

package agent_test

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/endpoint"
)

// storing is a Command with a secret for each name, which finds their folder in $D.
func storing(command string, names ...string) job.Job {
	j := newJob("D=$" + job.SecretsVariable + "\n" + command)
	j.SecretOutputs, j.SecretsRequired = map[string]string{}, true
	for _, name := range names {
		j.SecretOutputs[name] = secretARN + name
	}
	return j
}

// vault holds what the agent has stored, by name. It has every secret but "gone".
type vault struct {
	mutex  sync.Mutex
	values map[string]string
}

func (v *vault) put(ref job.SecretRef, value, _ string) *endpoint.Error {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	name := strings.TrimPrefix(ref.ID, secretARN)
	if name == "gone" {
		return endpoint.NoSuchSecret(ref, "")
	}
	v.values[name] = value
	return nil
}

// runStoring also checks that the folder is removed.
func runStoring(t *testing.T, j job.Job) (*instance, map[string]string) {
	t.Helper()
	v := &vault{values: map[string]string{}}
	in := &instance{prelude: leftBehind(job.SecretsFolder)}
	in.PutSecret = v.put
	nothingLeft(t, in.run(t, j))
	return in, v.values
}

func TestOnlyASecretOutputOfOneLineLosesItsEnd(t *testing.T) {
	t.Parallel()
	in, stored := runStoring(t, storing(`printf ' it'\''s "ö🙂"\r\n\\n\t\n\n' >$D/a; printf file:///etc/hosts >$D/tls.key-1
{ yes 0123456789abcde | head -c 65535; echo; } >$D/largest; echo one >$D/line; stat -c '%a' $D >/command-output.txt; stat -fc %T $D >>/command-output.txt`, "a", "tls.key-1", "largest", "line"))
	equal(t, in.result(t).Output, "700\ntmpfs")
	equal(t, len(stored["largest"]), job.MaxSecret)
	delete(stored, "largest")
	equal(t, stored, map[string]string{"a": " it's \"ö🙂\"\r\n\\n\t\n\n", "line": "one", "tls.key-1": "file:///etc/hosts"})
}

func TestSecretOutputThatCannotBeStored(t *testing.T) {
	slow(t)
	for command, cause := range map[string]string{
		"echo tulip-Kettle | tee $D/A.1":          job.SecretNotWritten,
		"echo >$D/a.1":                            job.SecretEmpty,
		"mkfifo $D/a.1":                           job.SecretEmpty,
		`printf 'tulip\xff' | tee $D/a.1`:         job.SecretNotText,
		`printf 'tulip\0a' | tee $D/a.1`:          job.SecretNotText,
		"{ seq 20000; echo tulip; } | tee $D/a.1": job.SecretTooLarge,
	} {
		t.Run(command, func(t *testing.T) {
			in, stored := runStoring(t, storing(command+"; echo other >$D/b", "a.1", "b"))
			equal(t, in.failure(t), job.Failure{Kind: job.SecretNotStored, Secret: "a.1", Attempts: 1, Tail: cause})
			equal(t, in.failure(t).Effect() == job.Applied, true)
			equal(t, stored, map[string]string{"b": "other"})
			equal(t, strings.Contains(in.log.String(), "tulip"), false)
		})
	}
}

func TestEveryFileInTheFolderIsMaskedOrWithholdsTheLog(t *testing.T) {
	slow(t)
	for command, want := range map[string]string{
		"mkdir -p $D/b/c; echo tulip-Kettle | tee $D/b/c/a":   "***\n",
		"{ seq 20000; echo tulip; } | tee $D/b | tail -1":     "output withheld",
		"mkdir $D/b; { seq 20000; echo tulip; } | tee $D/b/a": "output withheld",
	} {
		t.Run(command, func(t *testing.T) {
			in, stored := runStoring(t, storing("echo first >$D/a; "+command, "a"))
			in.result(t)
			equal(t, stored, map[string]string{"a": "first"})
			if log := in.log.String(); strings.Contains(log, "tulip") || !strings.Contains(log, want) {
				t.Errorf("the log has %.200q", log)
			}
		})
	}
}

func TestValuesOfASecretOutputsLinesAreMasked(t *testing.T) {
	t.Parallel()
	j := storing(`printf %s "$VALUE" >$D/a; echo PASSWORD tulip=Kettle p%40ss+w walnut false require`, "a")
	j.Environment = map[string]string{"VALUE": "PASSWORD=tulip=Kettle\nexport B='p@ss w'\r\nc.d = \"walnut\"\nTLS=\"false\"\ndb://host?ssl=require"}
	in, stored := runStoring(t, j)
	equal(t, stored["a"], j.Environment["VALUE"])
	equal(t, in.log.String(), "PASSWORD *** *** *** false require\n")
}

func TestSecretThatIsGoneIsNotWaitedFor(t *testing.T) {
	t.Parallel()
	in, stored := runStoring(t, storing("echo first >$D/gone; echo other >$D/z", "gone", "z"))
	if f := in.failure(t); f.Kind != job.SecretNotStored || f.Secret != "gone" || f.Effect() != job.Applied || !strings.Contains(f.Tail, "ResourceNotFound") {
		t.Errorf("got %+v", f)
	}
	equal(t, stored, map[string]string{"z": "other"})
}

func TestOnlyWhatASuccessHasWrittenIsStored(t *testing.T) {
	slow(t)
	const write = "echo tulip-Kettle | tee $D/a; "
	for name, c := range map[string]struct {
		command string
		change  func(*job.Job)
		fails   job.Kind
		want    map[string]string
	}{
		"a failure":        {write + "exit 1", func(*job.Job) {}, job.Exited, map[string]string{}},
		"a timeout":        {write + "trap 'exit 0' TERM; sleep 60 & wait", func(j *job.Job) { j.Timeout = 2 * time.Second }, job.TimedOut, map[string]string{}},
		"a delete":         {write, func(j *job.Job) { j.Action = "Delete" }, "", map[string]string{}},
		"an update":        {write, func(j *job.Job) { j.SecretsRequired = false }, "", map[string]string{"a": "tulip-Kettle"}},
		"a refused output": {write + "echo other >$D/b; mkdir /command-output.txt", func(*job.Job) {}, job.OutputNotFile, map[string]string{"a": "tulip-Kettle", "b": "other"}},
		"a retry": {
			"[[ -e /again ]] || { touch /again; " + write + "exit 1; }; echo other >$D/b",
			func(j *job.Job) { j.Retries, j.SecretsRequired = 1, false }, "", map[string]string{"b": "other"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			j := storing(c.command, "a", "b")
			c.change(&j)
			in, stored := runStoring(t, j)
			if c.fails == "" {
				in.result(t)
			} else {
				equal(t, in.failure(t).Kind, c.fails)
			}
			equal(t, stored, c.want)
			noTrace(t, in, "tulip", "Kettle")
		})
	}
}

func TestOutputThatHoldsASecretIsRefused(t *testing.T) {
	slow(t)
	const accessKey = `{"AccessKey": {"AccessKeyId": "EXAMPLEID", "token": null, "password": "", "SecretAccessKey": "tulip\/Kettle"}}`
	for _, c := range []struct {
		value, output string
		refused       bool
	}{
		{`tulip"/ö`, `{"a": "tulip\"/\u00f6"}`, true},
		{`tulip"/ö`, `db://app:tulip%22%2F%C3%B6@host`, true},
		{`tulip"/ö`, `{"a": "tulip\"\/ö"}`, true},
		{`tulip"/ö`, `?p=tulip%22%2f%c3%b6`, true},
		{`tulip&7`, `{"a": "tulip\u00267"}`, true},
		{`tulip$7`, `declare -- P="tulip\$7"`, true},
		{`a$$$$b`, `xa$$$$bx`, true},
		{`a$$$$b`, `a crab`, false},
		{"tulip\nKettle\n", "atulip\nKettle", true},
		{"4711", "pin=4711", true},
		{"4711", "port=47110", false},
		{`{"username": "app-user", "password": "tulip-Kettle"}`, "app-user", false},
		{"BEGIN\ntulip\nEND", "BEGIN tulip END", true},
		{"BEGIN\ntulip\nEND", "key: |\r\n  BEGIN\r\n  tulip\r\n  END", true},
		{"{\n  \"a\": \"tulip\"\n}", `{"a":"tulip"}`, true},
		{`{"username": "app", "DB_Password": "tu\"lip"}`, `db://app:tu%22lip@host`, true},
		{accessKey, "tulip/Kettle", true},
		{accessKey, "EXAMPLEID", false},
	} {
		j := storing(`printf %s "$VALUE" >$D/a; echo "$OUTPUT" >/command-output.txt`, "a")
		j.Environment = map[string]string{"VALUE": c.value, "OUTPUT": c.output}
		in, stored := runStoring(t, j)
		equal(t, stored["a"], c.value)
		if !c.refused {
			equal(t, in.result(t).Output, c.output)
		} else if f := in.failure(t); f.Kind != job.OutputHoldsSecret || f.Secret != "a" || f.Effect() != job.Applied {
			t.Errorf("%q gives %+v", c.output, f)
		}
	}
}

func TestValueThatIsOverwrittenOrRemovedIsStillMasked(t *testing.T) {
	slow(t)
	const first = "echo tulip-Kettle | tee $D/a; sleep .2; "
	for _, command := range []string{
		first + "echo other >$D/a", first + "rm $D/a; echo other >$D/a", first + "echo other >$D/new; mv $D/new $D/a",
		first + "rm -r $D; mkdir $D; echo other >$D/a",
		"mkdir $D/work; sleep .2; echo tulip-Kettle | tee $D/work/key; sleep .2; rm -r $D/work; echo other >$D/a",
		"exec 3>$D/a; echo tulip-Kettle; echo tulip-Kettle >&3; sleep .2; rm $D/a; echo other >$D/a",
	} {
		in, stored := runStoring(t, storing(command, "a"))
		equal(t, stored, map[string]string{"a": "other"})
		noTrace(t, in, "tulip", "Kettle")
	}
}

// The value is printed long before it is written, and the call to store it is refused in words that repeat it.
func TestSecretOutputIsInNoLogOrSignal(t *testing.T) {
	slow(t)
	var tokens []string
	in := new(instance)
	in.PutSecret = func(ref job.SecretRef, value, token string) *endpoint.Error {
		equal(t, []string{ref.ID, ref.Region, value}, []string{secretARN + "a", "us-east-2", "tulip-kettle"})
		if tokens = append(tokens, token); len(tokens) == 1 {
			return denied
		}
		return &endpoint.Error{Code: "InvalidRequestException", Message: "about " + value}
	}
	j := storing(`set -x; value=$(tr a-z n-za-m <<<ghyvc-xrggyr); sleep 1; echo "$value" >$D/a`, "a")
	j.LogGroup, j.LogStream = "group", "stream"
	noTrace(t, in.run(t, j), "tulip", "kettle")
	if log := strings.Join(in.events(t), "\n"); strings.Contains(log, "tulip") || !strings.Contains(log, "+ value=***") {
		t.Errorf("the log holds %q", log)
	}
	if len(tokens) != 2 || tokens[0] != tokens[1] || len(tokens[0]) < 32 || len(tokens[0]) > 64 {
		t.Errorf("want the same token twice, got %q", tokens)
	}
}

func TestHeldLogDoesNotHoldUpAJobThatNeverStarts(t *testing.T) {
	t.Parallel()
	j := storing("echo ran", "a")
	j.Source, j.LogGroup, j.LogStream = object, "group", "stream"
	in := &instance{setting: holding(zipOf(t, entry{name: "a", text: "a"})[:40])}
	equal(t, in.run(t, j).failure(t).Kind, job.SourceUnusable)
}

func TestResultWaitsForAHeldLogWhoseRoleWasNew(t *testing.T) {
	slow(t)
	calls := 0
	in := logging(func(call endpoint.LogCall) *endpoint.Error {
		if calls++; calls == 1 {
			return denied
		}
		time.Sleep(time.Second)
		return nil
	})
	j := storing("echo tulip | tee $D/a; sleep 1; echo last; exit 1", "a")
	j.LogGroup, j.LogStream = "group", "stream"
	equal(t, in.run(t, j).events(t), []string{"***", "last"})
	equal(t, in.callsAtReport, len(in.logCalls))
}
