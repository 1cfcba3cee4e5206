//go:build linux

package agent_test

import (
	"testing"

	"github.com/example/commandrunner/internal/job"
)

func TestAFailingLineEndsTheScript(t *testing.T) {
	const cut = "yes | head -1\n"
	for _, c := range []struct {
		script, log string
		code, line  int
	}{
		{"echo a\nfalse\necho b", "a\n", 1, 2},
		{"(exit 3) | sort\necho b", "", 3, 1},
		{"f() {\n false\n echo b\n}\nf", "", 1, 2},
		{"printf '\\n\\n\\nfalse' >own\n. ./own\necho b", "", 1, 2},
		{"echo a\nset +e\nfalse\nexit 4", "a\n", 4, 0},
		{"bash -c 'false; false | true; echo ${BASH_ENV-none} $?'", "none 0\n", 0, 0},

		{"#!/bin/bash\nfalse\necho b\nfalse | true", "b\n", 0, 0},
		{"set +o errexit\nfalse | true", "", 0, 0},
		{"# as it was\n\nset +e\nfalse\necho b\nfalse | true", "b\n", 0, 0},

		// A writer that its reader cuts off is no failure, wherever it stands.
		{cut + "echo b\n" + cut, "y\nb\ny\n", 0, 0},
		{"set -euo pipefail\nw=$(tr -dc a-z </dev/urandom | head -c 3)\necho ${#w}", "3\n", 0, 0},
		{"f() { " + cut + "}\ng() { f; }\ng\necho $(f)\ng", "y\ny\ny\n", 0, 0},
		{"for i in 1 2; do " + cut + "done", "y\ny\n", 0, 0},
		{"(" + cut + ")\n{ " + cut + "} | cat\neval '" + cut + "'", "y\ny\ny\n", 0, 0},
		{"trap 'echo bye $?' EXIT\nx=$(" + cut + ")\n" + cut, "y\nbye 0\n", 0, 0},
		{"[[ ab =~ (b) ]]; set -- p\n" + cut + "echo ${BASH_REMATCH[1]} $1", "y\nb p\n", 0, 0},
		{"set -x\nyes 2>&- | { set +x; } 2>&-\n", "", 0, 0},

		// It hides no failure beside it, or after it.
		{cut + "false\necho b", "y\n", 1, 2},
		{cut + "(false; echo b)\necho b", "y\n", 1, 2},
		{cut + "exit 3", "y\n", 3, 0},
		{"trap 'echo bye $?' EXIT\n" + cut + "false", "y\nbye 1\n", 1, 3},
		{"trap 'exit 4' EXIT\n" + cut, "y\n", 4, 0},
		{"false | " + cut + "echo b", "y\n", 141, 1},
		{cut + "sh -c 'kill -PIPE $$'\necho b", "y\n", 141, 2},
		{"exec 2>&-\n" + cut + "if then", "y\n", 2, 0},
	} {
		t.Run(c.script, func(t *testing.T) {
			t.Parallel()
			in := run(t, newJob(c.script))
			var got job.Failure
			if c.code == 0 {
				got.Notes = in.result(t).Notes
			} else {
				got = in.failure(t)
			}
			equal(t, []int{got.ExitCode, got.Line}, []int{c.code, c.line})
			if c.script[:6] != "set -x" {
				equal(t, in.log.String(), c.log)
			} else if len(in.log.String()) > len("+ yes\n+ set +x\n") {
				t.Errorf("the trace shows the prelude:\n%s", &in.log)
			}
		})
	}
}

func TestALenientJobGoesOn(t *testing.T) {
	j := newJob("false; false | true; echo $?" + toOutput)
	j.Lenient = true
	equal(t, run(t, j).result(t).Output, "0")
}

func TestTheUsersOwnBashEnvStillCounts(t *testing.T) {
	j := newJob(`echo $OWN $(unset OWN; bash -c 'echo $OWN')` + toOutput)
	j.Environment = map[string]string{"BASH_ENV": "/own"}
	equal(t, (&instance{prelude: "echo OWN=read >/own"}).run(t, j).result(t).Output, "read read")
}
