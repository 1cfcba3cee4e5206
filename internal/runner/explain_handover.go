package runner

import (
	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
)

// Handover says why an instance did not get the agent or its job, and what to do. The sentence ends in the consequence.
func (e Explainer) Handover(f job.Failure, consequence string) *failure.Error {
	what := "the agent"
	if f.Kind == job.JobUnavailable {
		what = "the job"
	}
	err := Failure("The provider could not hand %s over %s, so %s.", what, e.Place, consequence).Showing(f.Tail)
	switch f.Cause {
	case job.Denied:
		return err.WithAdvice("The instance fetches from the bucket %s by a presigned URL, which acts as the execution role from inside your VPC. "+
			"Allow that role s3:GetObject, s3:DeleteObject and s3:ListBucket on the bucket in the policy of the VPC's S3 endpoint, "+
			"and in any service control policy that names principals or networks.", e.Bucket)
	case job.Expired:
		return err.WithAdvice("Its URL lasts 15 minutes at most, and the instance got to it later. Check that the instance is not overloaded, and deploy again.")
	case job.Missing:
		return err.WithAdvice("It is gone from the bucket %s. Check that nothing else deletes objects there.", e.Bucket)
	case job.Damaged:
		return err.WithAdvice("What arrived was cut short or altered. Check any proxy on the way, and who can write to the bucket %s. Then deploy again.", e.Bucket)
	case job.DiskFull:
		return err.WithAdvice("The agent needs 20 MB in %s, which must be writable. %s", job.Folder, e.roomAdvice())
	case job.NoDownloader:
		return err.WithAdvice("The instance has nothing to download with. Use an image that has curl, wget or python3.")
	case job.Unrunnable:
		return err.WithAdvice("The agent needs Linux on x86_64 or arm64, gzip, and leave to run programs from %s or from /.commandrunner.", job.Folder)
	}
	return err.WithAdvice("The subnet needs a route to S3: NAT, a public address, or an S3 gateway endpoint whose policy allows the bucket %s.", e.Bucket)
}

func (e Explainer) roomAdvice() string {
	if e.Run.Spec.UsesServer {
		return "Make room on that disk."
	}
	return "Raise VolumeSize."
}
