package runner

import (
	"cmp"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/spec"
)

func (e Explainer) imageFailure(verb string, f job.Failure) *failure.Error {
	return Failure("The ContainerImage (%s) could not be %s %s, so %s did not start.",
		e.Run.Spec.ContainerImage, verb, e.Place, e.Run.Script.Kind).Showing(f.Tail)
}

func (e Explainer) imageUnavailable(f job.Failure) *failure.Error {
	ref, _ := job.ParseImage(e.Run.Spec.ContainerImage)
	err := e.imageFailure("pulled", f)
	switch f.Cause {
	case job.Missing:
		err = err.WithAdvice("The registry has no such image or tag. Check the name, " +
			"and push the image before you deploy.")
		if e.Run.Script.Kind == spec.DeleteCommand {
			err = err.WithAdvice("DeleteCommand needs the image to outlive the resource. Push it again, " +
				"and delete the stack again.")
		}
		return err
	case job.Denied:
		return e.withPullRights(err, ref)
	case job.Throttled:
		return err.WithAdvice("The registry limits pulls from one address. Copy the image to ECR, " +
			"or deploy again later.")
	case job.DiskFull:
		return err.WithAdvice("The disk is too small: Docker needs room for the image, packed and unpacked. %s",
			e.roomAdvice())
	case job.TooSlow:
		return err.WithAdvice("A pull may take %.0f minutes at most. Use a smaller image, or one in this region's ECR.",
			job.PullLimit.Minutes())
	case job.Unreachable:
		return e.withPullRoute(err, ref)
	}
	return err.WithAdvice("Check that docker pull works with that name.")
}

func (e Explainer) withPullRights(err *failure.Error, ref job.ImageRef) *failure.Error {
	const hidden = "A registry also denies an image that doesn't exist, so check the name."
	registry, inECR := ref.ECR()
	switch {
	case !inECR && e.Run.Spec.UsesServer:
		return err.WithAdvice("%s If it is private, run docker login as root on the instance.", hidden)
	case !inECR:
		return err.WithAdvice("%s A new instance has no login, so copy a private image to ECR.", hidden)
	}
	err = err.WithAdvice("Check that %s is allowed ecr:GetAuthorizationToken on *, "+
		"and ecr:BatchGetImage and ecr:GetDownloadUrlForLayer "+
		"on the repository, and that any S3 endpoint's policy allows the bucket "+
		"prod-%s-starport-layer-bucket.", e.Role, registry.Region)
	if registry.Account != e.Run.Origin.Account {
		err = err.WithAdvice("The repository is in the account %s, so its own policy must allow the role too.",
			registry.Account)
	}
	return err
}

func (e Explainer) withPullRoute(err *failure.Error, ref job.ImageRef) *failure.Error {
	if registry, inECR := ref.ECR(); inECR && registry.Region == e.Run.Origin.Region {
		return err.WithAdvice("The subnet needs a route to ECR: NAT, a public address, " +
			"or VPC endpoints for ecr.api, ecr.dkr and S3.")
	}
	return err.WithAdvice("The subnet needs a route to %s: NAT or a public address. With only VPC endpoints, "+
		"copy the image to this region's ECR.",
		cmp.Or(ref.Registry, "Docker Hub"))
}

func (e Explainer) imageUnusable(f job.Failure) *failure.Error {
	err := e.imageFailure("run", f)
	switch f.Cause {
	case job.NoDocker:
		if e.Run.Spec.UsesServer {
			return err.WithAdvice("Install Docker on the instance and start it, or remove ContainerImage.")
		}
		return err.WithAdvice("Use an ImageId that has Docker, " +
			"or leave it out to get the ECS-optimized Amazon Linux 2023.")
	case job.WrongPlatform:
		err = err.WithAdvice("Build the image for the instance's architecture, " +
			"with docker build --platform linux/amd64 or linux/arm64.")
		if !e.Run.Spec.UsesServer {
			err = err.WithAdvice("Or set an InstanceType of the image's: t3.medium is amd64, and t4g.medium is arm64.")
		}
		return err
	case job.NoShell:
		return err.WithAdvice("Use an image that has a shell, such as a -debug or -alpine variant, " +
			"or name an interpreter that it has in a #! line.")
	case job.NoUser:
		return err.WithAdvice("Add the image's USER to its /etc/passwd and /etc/group, or give it as a number.")
	case job.DiskFull:
		return err.WithAdvice("The disk is too small for the container. %s", e.roomAdvice())
	}
	return err.WithAdvice("Check that root can docker run the image there, "+
		"with the host's network and a mount from %s.", job.Folder)
}
