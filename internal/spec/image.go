package spec

import (
	"strings"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
)

func (s Spec) checkContainerImage() error {
	const form = "ContainerImage must be an image's name, as docker pull takes it: " +
		"[REGISTRY/]NAME[:TAG][@sha256:DIGEST]"
	ref, valid := job.ParseImage(s.ContainerImage)
	_, inECR := ref.ECR()
	switch {
	case s.ContainerImage == "":
		return nil
	case !valid && strings.Contains(strings.ReplaceAll(s.ContainerImage, "@sha256:", ""), "@"):
		// It is not quoted, since it may hold a password.
		return failure.Invalid("%s. It takes no user or password.", form)
	case !valid:
		return failure.Invalid("%s, with NAME in lower case, not %q.", form, s.ContainerImage)
	case inECR && !s.hasRole():
		return failure.Invalid("ContainerImage is in ECR, and needs a Role, with which the instance pulls it.").
			WithAdvice("Set Role to an instance profile that has the policy AmazonEC2ContainerRegistryPullOnly.")
	}
	return nil
}
