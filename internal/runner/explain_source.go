package runner

import (
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
	"github.com/example/commandrunner/internal/spec"
)

// says reports whether the command's last words hold any of the words.
func says(f job.Failure, words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(f.Tail, word) })
}

func (e Explainer) sourceFailure(verb string, f job.Failure) *failure.Error {
	return Failure("The Source (%s) could not be %s %s, so %s did not start.", e.Run.Spec.Source, verb, e.Place, e.Run.Script.Kind).Showing(f.Tail)
}

func (e Explainer) sourceUnavailable(f job.Failure) *failure.Error {
	ref, _ := job.ParseSource(e.Run.Spec.Source)
	action := "s3:GetObject"
	if ref.VersionID != "" {
		action = "s3:GetObjectVersion"
	}
	err := e.sourceFailure("fetched", f)
	switch f.Cause {
	case job.DiskFull:
		return e.withRoomAdvice(err)
	case job.Missing:
		err = err.WithAdvice("Check the bucket, the key and any version.")
	case job.Archived:
		err = err.WithAdvice("The object is archived. Restore it, or upload it again.")
	case job.Denied:
		err = err.WithAdvice("Check that %s is allowed %s on it, and kms:Decrypt if a KMS key encrypts it. "+
			"S3 also denies a role without s3:ListBucket an object that doesn't exist.", e.Role, action)
	default:
		err = err.WithAdvice("Check that %s is allowed %s on it, and that the subnet has NAT, or a VPC endpoint for S3 in the bucket's region that allows the bucket. %s",
			e.Role, action, sourceTime)
	}
	if e.Run.Action == spec.Delete && (f.Cause == job.Missing || f.Cause == job.Denied) {
		err = err.WithAdvice("DeleteCommand needs the object to outlive the resource. If it is gone, upload it there again, and delete the stack again.")
	}
	return err
}

const sourceTime = "Fetching and unpacking may take 7 minutes at most."

func (e Explainer) sourceUnusable(f job.Failure) *failure.Error {
	err := e.sourceFailure("unpacked", f)
	switch f.Cause {
	case job.DiskFull:
		return e.withRoomAdvice(err)
	case job.TooSlow:
		return err.WithAdvice("%s Let the command fetch what is larger.", sourceTime)
	case job.Unsafe:
		return err.WithAdvice("An archive may hold only files, folders and links. No name may start with /, hold .. or pass through a link.")
	}
	return err.WithAdvice("The archive is damaged, or of a kind that can't be read. Make it again as zip or tar, with no password, and upload it.")
}

func (e Explainer) withRoomAdvice(err *failure.Error) *failure.Error {
	return err.WithAdvice("The disk is full: %s must hold the object and its files at once. %s", job.SourceFolder, e.roomAdvice())
}

// withSourceHints adds why a command may not have found its files, or could not start one. The words are bash's and env's.
func (e Explainer) withSourceHints(err *failure.Error, f job.Failure) *failure.Error {
	ref, _ := job.ParseSource(e.Run.Spec.Source)
	switch {
	case ref.LooksLikeOtherArchive() && says(f, "No such file or directory"):
		return err.WithAdvice("%s", job.OtherArchiveAdvice(ref.FileName()))
	case f.ExitCode == cannotRun && says(f, "Permission denied"):
		return err.WithAdvice("A file of the Source may lack its run bit, as all do in a zip made on Windows. Start a script with bash FILE.")
	case says(f, "^M: bad interpreter", "required file not found", `\r'`, `\r’`):
		return err.WithAdvice("A script of the Source may have Windows line ends. Save it with LF, and check that the instance has the interpreter of its #! line.")
	}
	return err
}
