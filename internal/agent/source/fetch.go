// Package source fetches a job's Source, and unpacks it in the command's working folder.
package source

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/example/commandrunner/internal/agent/account"
	"github.com/example/commandrunner/internal/job"
)

// timeLimit is for fetching and unpacking. It comes out of the time that the handler allows beyond Timeout.
const timeLimit = 7 * time.Minute

// API is the part of the SDK's client that Prepare calls.
type API interface {
	GetObject(context.Context, *s3.GetObjectInput, ...func(*s3.Options)) (*s3.GetObjectOutput, error)
}

// Prepare makes the folder, with the object's files in it. See Unpack for unzip. Its error is a *job.Failure.
func Prepare(api API, ref job.SourceRef, folder string, unzip bool) error {
	ctx, cancel := context.WithTimeout(context.Background(), timeLimit)
	defer cancel()
	path := filepath.Join(folder, ref.FileName())
	f := fetcher{api: api, ref: ref}
	err := os.MkdirAll(folder, 0o755)
	if err == nil {
		err = account.Insist(ctx, time.Now().Add(account.Patience), hopeless, func() error { return f.fetch(ctx, path) })
	}
	if err != nil {
		return failure(ctx, job.SourceUnavailable, err)
	}
	if err := Unpack(ctx, path, unzip); err != nil {
		return failure(ctx, job.SourceUnusable, err)
	}
	return nil
}

type fetcher struct {
	api    API
	ref    job.SourceRef
	region string // the bucket's, once S3 has said that it is another
}

func (f *fetcher) fetch(ctx context.Context, path string) error {
	in := &s3.GetObjectInput{Bucket: &f.ref.Bucket, Key: &f.ref.Key}
	if f.ref.VersionID != "" {
		in.VersionId = &f.ref.VersionID
	}
	out, err := f.api.GetObject(ctx, in, func(o *s3.Options) { o.Region = cmp.Or(f.region, o.Region) })
	// Unlike the AWS CLI, the SDK follows no redirect to the bucket's region.
	if refusal, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && f.region == "" {
		if f.region = refusal.Response.Header.Get("X-Amz-Bucket-Region"); f.region != "" {
			return f.fetch(ctx, path)
		}
	}
	if err != nil {
		return err
	}
	defer func() { _ = out.Body.Close() }()
	return write(path, os.O_TRUNC, 0o755, out.Body)
}

func write(path string, flag int, mode os.FileMode, content io.Reader) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|flag, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return cmp.Or(err, file.Close())
}

// hopeless knows that waiting brings no object, version or room, and no object back from Glacier.
func hopeless(err error) bool {
	cause := causeOf(err)
	return cause == job.Missing || cause == job.Archived || cause == job.DiskFull
}

func causeOf(err error) job.Cause {
	_, unsafe := errors.AsType[unsafeEntry](err)
	switch {
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT):
		return job.DiskFull
	case unsafe:
		return job.Unsafe
	case account.Is(err, "NoSuchKey", "NoSuchBucket", "NoSuchVersion", "InvalidArgument"):
		return job.Missing
	case account.Is(err, "InvalidObjectState"):
		return job.Archived
	case account.Is(err, "AccessDenied", "Forbidden", "KMS.DisabledException", "KMS.NotFoundException", "KMS.KMSInvalidStateException"):
		return job.Denied
	}
	return ""
}

func failure(ctx context.Context, kind job.Kind, err error) *job.Failure {
	if ctx.Err() != nil {
		return &job.Failure{Kind: kind, Cause: job.TooSlow, Tail: "timed out"}
	}
	return &job.Failure{Kind: kind, Cause: causeOf(err), Tail: account.Words(err)}
}
