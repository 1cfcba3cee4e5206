package bucket

import (
	"bytes"
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/example/commandrunner/internal/job"
)

// JobLife is how long a job surely stays, if nothing deletes it.
const JobLife = 23 * time.Hour

// jobKey has the resource's id in it, so that a delete finds every job that an interrupted operation has left.
func jobKey(id, token string) string { return JobsPrefix + id + "/" + token }

// PutJob stores the job of the run with this token. keyID is a KMS key's, or empty.
func (b *Bucket) PutJob(ctx context.Context, token string, j job.Job, keyID string) error {
	err := b.Ensure(ctx)
	if err == nil {
		_, err = b.put(ctx, s3.PutObjectInput{Key: aws.String(jobKey(j.ID, token)), Body: bytes.NewReader(j.Encode())}, keyID)
	}
	return err
}

// TryKey writes and reads an empty job of the resource's, since a role may be allowed to encrypt with a key and not to decrypt.
func (b *Bucket) TryKey(ctx context.Context, id, token, keyID string) error {
	if err := b.PutJob(ctx, token, job.Job{ID: id}, keyID); err != nil {
		return err
	}
	_, err := b.Get(ctx, jobKey(id, token))
	_ = b.DeleteJob(ctx, id, token) // one that stays holds nothing, and expires
	return err
}

// HasJob reports whether a run's job is there. An agent deletes it as the command starts.
func (b *Bucket) HasJob(ctx context.Context, id, token string) (bool, error) {
	return b.Has(ctx, jobKey(id, token))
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
	return err
}

func (b *Bucket) delete(ctx context.Context, key string) error {
	_, err := b.api.S3().DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.Name, ExpectedBucketOwner: &b.Account, Key: &key})
	return unlessMissing(err)
}
