package runner_test

import (
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

func jobWithBoth() runner.Run {
	return runner.Run{
		Action: spec.Create, Script: spec.Script{Kind: spec.Command},
		Spec: spec.Spec{Source: "s3://bucket/app.zip", SecretOutputs: map[string]string{"KEY": "arn:aws:secretsmanager:eu-west-1:123456789012:secret:key-AbCdEf"}},
	}
}

func TestEachCauseGetsItsOwnAdvice(t *testing.T) {
	for _, c := range []struct {
		kind         job.Kind
		cause, words string // the cause is a report's Cause, or for a secret its Tail
		change       func(*runner.Run)
	}{
		{job.SourceUnavailable, "denied", "Role r is allowed s3:GetObject on it", nil},
		{job.SourceUnavailable, "denied", "s3:GetObjectVersion", func(j *runner.Run) { j.Spec.Source += "?versionId=1" }},
		{job.SourceUnavailable, "missing", "Check the bucket, the key", nil},
		{job.SourceUnavailable, "missing", "outlive the resource", func(j *runner.Run) { j.Action = spec.Delete }},
		{job.SourceUnavailable, "archived", "Restore it", nil},
		{job.SourceUnavailable, "unreachable", "VPC endpoint for S3", nil},
		{job.SourceUnavailable, "full", "Raise VolumeSize", nil},
		{job.SourceUnusable, "full", "Make room on", func(j *runner.Run) { j.Spec.UsesServer = true }},
		{job.SourceUnusable, "slow", "7 minutes", nil},
		{job.SourceUnusable, "unsafe", "No name may start with /", nil},
		{job.SourceUnusable, "damaged", "The archive is damaged", nil},
		{job.OutputMisplaced, "", "with the leading slash", nil},
		{job.OutputHoldsSecret, "", "The secret was stored", nil},
		{job.SecretNotStored, job.SecretNotWritten, "Only UpdateCommand may leave one out", nil},
		{job.SecretNotStored, job.SecretEmpty, "no regular file", nil},
		{job.SecretNotStored, job.SecretTooLarge, "65536 bytes", nil},
		{job.SecretNotStored, job.SecretNotText, "base64", nil},
		{job.SecretNotStored, "An error occurred (AccessDeniedException)", "Role r is allowed secretsmanager:PutSecretValue", nil},
	} {
		run, reported, effect := jobWithBoth(), job.Failure{Kind: c.kind, Cause: job.Cause(c.cause), Tail: c.cause}, job.NotStarted
		if c.change != nil {
			c.change(&run)
		}
		if c.kind != job.SourceUnavailable && c.kind != job.SourceUnusable {
			reported.Attempts, reported.Secret, effect = 1, "KEY", job.Applied
		}
		outcome := runner.Explainer{Run: run, Place: "in stack s", Role: "Role r"}.Reported(reported)
		if message := outcome.Failure.Error(); outcome.Effect != effect || !strings.Contains(message, c.words) {
			t.Errorf("%s, %s: got %s and %s", c.kind, c.cause, outcome.Effect, message)
		}
	}
}

func TestACommandThatCannotUseItsSourceIsToldWhy(t *testing.T) {
	for _, c := range []struct {
		key         string
		code        int
		tail, words string
	}{
		{"v1/app.TAR.lz4", 127, "line 1: ./run.sh: No such file or directory", "app.TAR.lz4 is not unpacked"},
		{"app.zip", 126, "line 1: ./run.sh: Permission denied", "bash FILE"},
		{"app.zip", 126, "./run.sh: /bin/bash^M: bad interpreter: No such file or directory", "Windows line ends"},
		{"app.zip", 127, "line 1: ./run.sh: cannot execute: required file not found", "Windows line ends"},
		{"app.zip", 127, `/usr/bin/env: ‘bash\r’: No such file or directory`, "Windows line ends"},
		{"app.zip", 2, `run.sh: line 2: $'\r': command not found`, "Windows line ends"},
		{"app.zip", 127, "line 1: ./run.sh: No such file or directory", "directory\nFull log"},
		{"app.7z", 1, "psql: Permission denied", "denied\nFull log"},
	} {
		run := jobWithBoth()
		run.Spec.Source, run.Spec.SuccessCodes = "s3://bucket/"+c.key, []string{"0"}
		outcome := runner.Explainer{Run: run, Place: "in stack s", Role: "Role r"}.Reported(job.Failure{Kind: job.Exited, Attempts: 1, ExitCode: c.code, Tail: c.tail})
		if message := outcome.Failure.Error(); !strings.Contains(message, c.words) {
			t.Errorf("%s, %s: got %s", c.key, c.tail, message)
		}
	}
}

func TestABrokenPipeIsExplainedOnlyWhereTheScriptStoppedAtIt(t *testing.T) {
	run := jobWithBoth()
	run.Spec.SuccessCodes = []string{"0"}
	for line, want := range map[int]bool{0: false, 3: true} {
		reported := job.Failure{Kind: job.Exited, Attempts: 1, ExitCode: 255, Tail: "[Errno 32] Broken pipe"}
		reported.Line = line
		message := runner.Explainer{Run: run}.Reported(reported).Failure.Error()
		if strings.Contains(message, "cut off by its reader") != want {
			t.Errorf("at line %d: got %s", line, message)
		}
	}
}
