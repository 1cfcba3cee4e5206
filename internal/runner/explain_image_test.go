package runner_test

import (
	"strings"
	"testing"

	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

func TestAnImageThatStartsNothingSaysWhatToDo(t *testing.T) {
	const (
		ownECR   = "123456789012.dkr.ecr.eu-west-1.amazonaws.com/app"
		otherECR = "210987654321.dkr.ecr.us-east-2.amazonaws.com/app"
	)
	for _, c := range []struct {
		kind     job.Kind
		cause    job.Cause
		image    string
		onServer bool
		words    string
	}{
		{job.ImageUnavailable, job.Missing, "app", false, "no such image or tag"},
		{job.ImageUnavailable, job.Denied, ownECR, false, "Role r is allowed ecr:GetAuthorizationToken"},
		{job.ImageUnavailable, job.Denied, otherECR, false, "account 210987654321, so its own policy"},
		{job.ImageUnavailable, job.Denied, "app", false, "copy a private image to ECR"},
		{job.ImageUnavailable, job.Denied, "app", true, "docker login as root"},
		{job.ImageUnavailable, job.Unreachable, ownECR, false, "VPC endpoints for ecr.api, ecr.dkr and S3"},
		{job.ImageUnavailable, job.Unreachable, otherECR, false, "NAT or a public address"},
		{job.ImageUnavailable, job.Throttled, "app", false, "limits pulls"},
		{job.ImageUnavailable, job.TooSlow, "app", false, "10 minutes"},
		{job.ImageUnavailable, job.DiskFull, "app", false, "Raise VolumeSize"},
		{job.ImageUnusable, job.DiskFull, "app", true, "Make room"},
		{job.ImageUnusable, job.WrongPlatform, "app", false, "t4g.medium is arm64"},
		{job.ImageUnusable, job.NoShell, "app", false, "has a shell"},
		{job.ImageUnusable, job.NoUser, "app", false, "as a number"},
		{job.ImageUnusable, job.NoDocker, "app", true, "Install Docker"},
		{job.ImageUnusable, job.NoDocker, "app", false, "an ImageId that has Docker"},
	} {
		run := runner.Run{
			Script: spec.Script{Kind: spec.Command},
			Origin: runner.Origin{Account: "123456789012", Region: "eu-west-1"},
			Spec:   spec.Spec{ContainerImage: c.image, UsesServer: c.onServer},
		}
		sent := &job.Failure{Kind: c.kind, Cause: c.cause, Tail: "the evidence"}
		reported, _ := job.ParseFailure(sent.Reason())
		outcome := runner.Explainer{Run: run, Place: "in stack s", Role: "Role r"}.Reported(reported)
		message := outcome.Failure.Error()
		if outcome.Effect != job.NotStarted || !strings.Contains(message, c.words) ||
			!strings.Contains(message, sent.Tail) {
			t.Errorf("%s, %s: got %s and %s", c.kind, c.cause, outcome.Effect, message)
		}
	}
}
