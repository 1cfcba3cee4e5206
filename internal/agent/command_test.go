//go:build linux

package agent_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/rehearsal/endpoint"
)

func TestPlainRun(t *testing.T) {
	in := run(t, newJob("echo out; echo err >/dev/stderr; printf unfinished; echo 200 >/command-output.txt"))
	equal(t, in.result(t), job.Result{Output: "200", Wrote: true})
	equal(t, in.started, []job.Signal{job.Started()})
	equal(t, in.log.String(), "out\nerr\nunfinished")
	equal(t, in.console.String(), job.CommandStarts+"\n")
	equal(t, in.runs, 1)
	equal(t, in.shutdowns, []time.Duration{26 * time.Minute, job.Linger})
}

func TestOutput(t *testing.T) {
	const out = " >/command-output.txt"
	x := strings.Repeat("x", job.MaxOutput)
	for name, c := range map[string]struct{ command, want string }{
		"exact text":        {"cat <<'E'" + out + "\n \"a\" '$b' `c` \\n %s {{ d }}\r\n\nMalmö 🙂 \ufffd\x01\x7f \n\n\nE", " \"a\" '$b' `c` \\n %s {{ d }}\r\n\nMalmö 🙂 \ufffd\x01\x7f "},
		"empty file":        {":" + out, ""},
		"at the limit":      {"printf %s " + x + out, x},
		"newlines past it":  {"{ echo " + x + "; yes '' | head -n 400000; }" + out, x},
		"link to a file":    {"echo a >/tmp/a; ln -s /tmp/a /command-output.txt", "a"},
		"surroundings":      {`echo $(id -u) $PWD $HOME $(umask) $(wc -c) $# $AWS_REGION $AWS_DEFAULT_REGION $COMMANDRUNNER_{ID,ACTION,STACK_ID} ${COMMANDRUNNER_PREVIOUS_OUTPUT_FILE-none}` + out, "0 / /root 0022 0 0 eu-west-1 eu-west-1 k3x9 Create " + newJob("").StackID + " none"},
		"login variables":   {"set -u; echo $USER $LOGNAME $PYTHONUNBUFFERED" + out, "root root 1"},
		"runs itself again": {`[[ $1 ]] || exec "$0" again; echo $1` + out, "again"},
		"no set -u":         {"echo a$unset" + out, "a"},
		// Signals 32 and 33 are libc's own, and make starts its recipes with them ignored.
		"nothing inherited":    {`echo $((0x$(grep SigIgn /proc/self/status | cut -f2) & 0x7fffffff)) $(ls /proc/self/fd) $(env | grep -c 'Signature\|^LC_')` + out, "0 0 1 2 3 0"},
		"interpreter":          {"\n  \n#!/bin/sed 1d;w/command-output.txt\nfrom sed", "from sed"},
		"CRLF throughout":      {"\r\n#!/bin/bash\r\nif true; then\r\necho a" + out + "\r\nfi\r\n", "a"},
		"CRLF, last LF lost":   {"set -e\r\necho a" + out + "\r", "a"},
		"one line and a CR":    {"echo a" + out + "\r", "a"},
		"one CR on purpose":    {"echo 'a\r\nb'" + out + "\n", "a\r\nb"},
		"job holds the pipe":   {"sleep 300 & echo a" + out, "a"},
		"job still writes it":  {"exec > >(while read -r line; do sleep .5; printf $line; done" + out + "); seq 7", "1234567"},
		"daemon holds it":      {"setsid sleep 300 & sleep .1; echo a" + out, "a"},
		"kill 0":               {"trap '' TERM; kill 0; echo a" + out, "a"},
		"our files are erased": {"rm -rf /run/* /tmp/* /var/lib/* 2>/dev/null; echo erased; echo a" + out, "a"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want := job.Result{Output: c.want, Wrote: true}
			if name == "job holds the pipe" {
				want.Killed = "sleep"
			}
			equal(t, run(t, newJob(c.command)).result(t), want)
		})
	}
}

func TestFirstLine(t *testing.T) {
	const options = "\necho $- $(shopt -op pipefail) >/command-output.txt"
	for command, want := range map[string]string{
		"#!/bin/bash -e -u" + options:                                       "ehuB set +o pipefail",
		"#! /bin/bash\t-eu  -o pipefail " + options:                         "ehuB set -o pipefail",
		"#!/bin/bash" + strings.Repeat(" -e", 200) + " -u" + options:        "ehuB set +o pipefail",
		"#!/bin/bash -e # -u" + options:                                     "ehB set +o pipefail",
		"#!/usr/bin/env bash -e" + options:                                  "ehB set +o pipefail",
		"#!" + options:                                                      "hB set +o pipefail",
		"#!/usr/bin/env -S A='a  b' bash\necho \"$A\" >/command-output.txt": "a  b",
		"#!/bin/sed 1d;s/a b/c/;w/command-output.txt \na b":                 "c",
	} {
		equal(t, run(t, newJob(command)).result(t).Output, want)
	}
	if failure := run(t, newJob("#!/no/such -x")).failure(t); failure.ExitCode != 127 || !strings.Contains(failure.Tail, "/no/such") {
		t.Errorf("got %+v", failure)
	}
}

func TestDeleteIgnoresTheOutputFile(t *testing.T) {
	for _, command := range []string{"echo a >", "mkdir", "truncate -s 1T", `printf '\377' >`} {
		j := newJob(command + " /command-output.txt")
		j.Action = "Delete"
		equal(t, run(t, j).result(t), job.Result{})
	}
}

func TestRegionOfEitherNameCounts(t *testing.T) {
	type values = map[string]string
	for _, c := range []struct {
		environment, secrets values
		want                 string
	}{
		{values{"AWS_REGION": "a"}, nil, "a a"},
		{values{"AWS_DEFAULT_REGION": "b"}, nil, "b b"},
		{values{"AWS_REGION": "a", "AWS_DEFAULT_REGION": "b"}, nil, "a b"},
		{values{"AWS_REGION": ""}, nil, " eu-west-1"},
		{nil, values{"AWS_DEFAULT_REGION": "/region"}, "eu-west-1 fetched eu-west-1 fetched"},
		{values{"AWS_REGION": "a"}, values{"AWS_DEFAULT_REGION": "/region"}, "a eu-west-1 fetched"},
	} {
		j := newJob(`echo "$AWS_REGION $AWS_DEFAULT_REGION" >/command-output.txt`)
		j.Environment, j.Secrets = c.environment, c.secrets
		// The agent's own calls keep the stack's region.
		in := new(instance)
		in.IsPlain = func(job.SecretRef) bool { return true }
		in.Secret = func(ref job.SecretRef) (string, *endpoint.Error) { return ref.Region + " fetched", nil }
		equal(t, in.run(t, j).result(t).Output, c.want)
	}
}

func TestLargestVariable(t *testing.T) {
	j := newJob("echo ${#A} >/command-output.txt")
	j.Environment = map[string]string{"A": strings.Repeat("a", job.MaxVariable-len("A="))}
	equal(t, run(t, j).result(t).Output, "131069")
}

func TestCommandHasNoVariableOfTheStubs(t *testing.T) {
	j := newJob("#!/usr/bin/awk -f\nBEGIN { for (name in ENVIRON) if (name !~ /^AWK/) print name | \"sort >/command-output.txt\" }")
	in := &instance{prelude: `[[ $LANG ]] && exec env -i PATH="$PATH" COMMANDRUNNER_REHEARSAL=$COMMANDRUNNER_REHEARSAL $0`}
	equal(t, strings.Fields(in.run(t, j).result(t).Output), strings.Fields(`AWS_DEFAULT_REGION AWS_REGION
		COMMANDRUNNER_ACTION COMMANDRUNNER_ID COMMANDRUNNER_STACK_ID HOME LOGNAME PATH PWD PYTHONUNBUFFERED SHLVL USER`))
}

func TestNoOutputFile(t *testing.T) {
	equal(t, run(t, newJob("true")).result(t), job.Result{})
}

func TestOutputThatDoesNotCompress(t *testing.T) {
	in := run(t, newJob("head -c12288 /dev/urandom | base64 -w0 | tee /command-output.txt"))
	equal(t, len(in.log.String()), job.MaxOutput)
	equal(t, in.result(t).Output, in.log.String())
}

func TestOutputThatIsNotText(t *testing.T) {
	for command, want := range map[string]string{
		`printf 'ab\0'`:                          "offset 2",
		`printf 'é\377'`:                         "offset 2",
		`printf '\0'; head -c16383 /dev/urandom`: "offset 0",
	} {
		_, err := run(t, newJob("{ "+command+"; } >/command-output.txt")).decode(t)
		if !errors.Is(err, job.ErrNotText) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want ErrNotText at %s", command, err, want)
		}
	}
}

func TestFailures(t *testing.T) {
	const words = "table \"orders\" isn't\tin C:\\tmp: 100% \x1b[1mMalmö 🙂\nsecond $line"
	for name, c := range map[string]struct {
		command string
		want    job.Failure
	}{
		"last words":        {"cat >&2 <<'E'\n" + words + "\nE\nexit 37", job.Failure{Kind: job.Exited, ExitCode: 37, Tail: words}},
		"124 is no timeout": {"exit 124", job.Failure{Kind: job.Exited, ExitCode: 124}},
		"killed by itself":  {"kill -9 0", job.Failure{Kind: job.Exited, ExitCode: 137}},
		"binary words":      {`printf 'a\0\377b'; exit 1`, job.Failure{Kind: job.Exited, ExitCode: 1, Tail: "a b"}},
		"blank lines after": {"echo cause; yes ' ' | head -n 5000; exit 1", job.Failure{Kind: job.Exited, ExitCode: 1, Tail: "cause"}},
		"words by a tee":    {"exec > >(sleep .05; cat); echo late; exit 1", job.Failure{Kind: job.Exited, ExitCode: 1, Tail: "late"}},
		"one byte over":     {"printf '%16385s\n\n' x >/command-output.txt", job.Failure{Kind: job.OutputTooLong, Size: 16385}},
		"NUL past the end":  {`printf '%16384s\n\0' x >/command-output.txt`, job.Failure{Kind: job.OutputTooLong, Size: 16386}},
		"a terabyte":        {"truncate -s 1T /command-output.txt", job.Failure{Kind: job.OutputTooLong, Size: 1 << 40}},
		"FIFO":              {"mkfifo /command-output.txt", job.Failure{Kind: job.OutputNotFile}},
		"folder":            {"mkdir /command-output.txt", job.Failure{Kind: job.OutputNotFile}},
		"broken link":       {"ln -s /none /command-output.txt", job.Failure{Kind: job.OutputNotFile}},
		"device":            {"ln -s /dev/zero /command-output.txt", job.Failure{Kind: job.OutputNotFile}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.want.Attempts = 1
			in := run(t, newJob(c.command))
			equal(t, in.failure(t), c.want)
			if strings.Contains(in.console.String(), "orders") {
				t.Errorf("the command's output is on the console: %s", &in.console)
			}
		})
	}
}

func TestLongTailKeepsItsEnd(t *testing.T) {
	tail := run(t, newJob(`yes 'ö"\' | head -n 9999; echo end; exit 1`)).failure(t).Tail
	if !strings.HasSuffix(tail, strings.Repeat("ö\"\\\n", 50)+"end") {
		t.Errorf("tail = %q", tail)
	}
}

func TestEnvironmentIsExactAndDisturbsNothing(t *testing.T) {
	j := newJob("#!/bin/sh\n/bin/cat /proc/$$/environ | /usr/bin/tr '\\0' '|' >/command-output.txt")
	j.Environment = map[string]string{
		"PATH": "/none", "IFS": "e/", "BASH_ENV": "$(exit 1)", "http_proxy": "127.0.0.1:1", "HOME": "/x", "UID": "7", "SECONDS": "999",
		"PYTHONHOME": "/none", "PYTHONUNBUFFERED": "", "USER": "me", "LC_ALL": "POSIX", "AWS_REGION": "mine", "EMPTY": "", "TEXT": " it's \"$(a)\" `b` \\ * {{c}}\r\n\x01\x7fö\n\n",
	}
	for _, letter := range "abcdefghijklmnopqrstuvwxyz" {
		j.Environment[string(letter)] = "mine"
	}
	seen := strings.Split(run(t, j).result(t).Output, "|")
	for name, value := range j.Environment {
		if !slices.Contains(seen, name+"="+value) {
			t.Errorf("%s=%q is not in %q", name, value, seen)
		}
	}
}

func TestInheritedVariablesOfAnyNameReachTheCommand(t *testing.T) {
	in := new(instance)
	in.Env = []string{"PYTHONHOME=/none", "LONGER=1", "A=inherited", "B=2", "S=3", "e=4", "_a=5"}
	j := newJob("echo $LONGER $A $B $S $e $_a | tee /command-output.txt")
	j.Environment = map[string]string{"A": "declared"}
	equal(t, in.run(t, j).result(t).Output, "1 declared 2 3 4 5")
	equal(t, in.log.String(), "1 declared 2 3 4 5\n")
}

func TestBashIsFoundWithoutPath(t *testing.T) {
	j := newJob("echo $PATH >/command-output.txt")
	j.Environment = map[string]string{"PATH": "/none"}
	equal(t, run(t, j).result(t).Output, "/none")
}

func TestPreviousOutput(t *testing.T) {
	for _, previous := range []string{"", "it's\n\n$(a) \x01ö"} {
		j := newJob(`{ cat "$COMMANDRUNNER_PREVIOUS_OUTPUT_FILE" && echo .; } >/command-output.txt`)
		j.Previous = &previous
		equal(t, run(t, j).result(t).Output, previous+".")
	}
}

func TestSuccessCodes(t *testing.T) {
	for _, c := range []struct {
		code  string
		codes []string
		ok    bool
	}{
		{"1", []string{"0", "1"}, true}, {"0", []string{"1"}, false}, {"11", []string{"1", "10"}, false},
		{"255", []string{"255"}, true}, {"254", []string{"255"}, false}, {"77", []string{"*"}, true},
	} {
		j := newJob("exit " + c.code)
		j.SuccessCodes = c.codes
		if in := run(t, j); (len(in.results) == job.Signals) != c.ok {
			t.Errorf("exit %s with %v: got %+v", c.code, c.codes, in.results)
		} else if c.code == "255" {
			equal(t, in.result(t).ExitCode, 255)
		}
	}
}

func TestBackgroundJobThatIsKilledIsNamed(t *testing.T) {
	slow(t)
	const notice = "commandrunner: killed a background job that had not finished: sleep, tail\n"
	const jobs = "printf words; (sleep 20; echo done >/command-output.txt) >/dev/null 2>&1 & sleep .1; tail -f /dev/null &"
	in := run(t, logged(jobs))
	equal(t, in.result(t), job.Result{Notes: job.Notes{Killed: "sleep tail"}})
	equal(t, strings.Join(in.events(t), "\n")+"\n", "words\n"+notice)
	equal(t, run(t, newJob(jobs+" exit 3")).failure(t), job.Failure{Kind: job.Exited, ExitCode: 3, Attempts: 1, Tail: "words", Notes: job.Notes{Killed: "sleep tail"}})
	equal(t, newServer(t, setting{}).send(toRun("a", newJob(jobs))).result().Killed, "sleep tail")

	// One that ends within its grace is not, wherever its output goes.
	equal(t, run(t, newJob("(sleep .3; echo done >/command-output.txt) >/dev/null 2>&1 &")).result(t), job.Result{Output: "done", Wrote: true})
}

func TestLargeJobArrivesWhole(t *testing.T) {
	script, value, previous := noise(300_000), noise(100_000), noise(job.MaxOutput)
	j := newJob("s=" + script + `; echo ${#s} ${#V} $(wc -c <"$COMMANDRUNNER_PREVIOUS_OUTPUT_FILE") >/command-output.txt`)
	j.Environment, j.Previous = map[string]string{"V": value}, &previous
	equal(t, run(t, j).result(t).Output, "300000 100000 16384")
}
