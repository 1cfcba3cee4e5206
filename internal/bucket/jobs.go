package bucket

import (
	"bytes"
	"context"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
)

// jobKey has the resource's id in it, so that a delete finds every job that an interrupted operation has left.
func jobKey(id, token string) string { return JobsPrefix + id + "/" + token }

// PutJob stores the job of the run with this token.
func (b *Bucket) PutJob(ctx context.Context, token string, j job.Job) error {
	_, err := b.put(ctx, s3.PutObjectInput{Key: aws.String(jobKey(j.ID, token)), Body: bytes.NewReader(j.Encode())})
	return err
}

// HasJob reports whether a run's job is there. An agent deletes it as the command starts.
func (b *Bucket) HasJob(ctx context.Context, id, token string) (bool, error) {
	found, err := b.list(ctx, jobKey(id, token))
	return len(found) > 0 && aws.ToString(found[0].Key) == jobKey(id, token), err
}

// DeleteJob removes a run's job, if it is there.
func (b *Bucket) DeleteJob(ctx context.Context, id, token string) error {
	return b.delete(ctx, jobKey(id, token))
}

// DeleteJobs removes all of a resource's jobs.
func (b *Bucket) DeleteJobs(ctx context.Context, id string) error {
	found, err := b.list(ctx, jobKey(id, ""))
	for _, object := range found {
		if err := b.delete(ctx, aws.ToString(object.Key)); err != nil {
			return err
		}
	}
	return unlessMissing(err)
}

func (b *Bucket) delete(ctx context.Context, key string) error {
	_, err := b.api.S3().DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.Name, ExpectedBucketOwner: &b.Account, Key: &key})
	return unlessMissing(err)
}

func unlessMissing(err error) error {
	if failure.Is(err, "NoSuchBucket") {
		return nil
	}
	return err
}
