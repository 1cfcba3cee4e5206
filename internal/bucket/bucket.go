// Package bucket is the provider's own bucket in S3, one for each account and region.
// It makes the bucket when that is missing, and hands agents and jobs to instances through it.
package bucket

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/example/commandrunner/internal/awsapi"
	"github.com/example/commandrunner/internal/job"
)

// The folders of the bucket.
const (
	AgentsPrefix  = "agents/"
	JobsPrefix    = "jobs/"
	RecordsPrefix = "records/"
)

// Options say whose bucket it is, and what goes into it.
type Options struct {
	Account string
	Agents  Agents
	// UserID is empty for the provider. A rehearsal in a real account has no execution role, so it gives
	// the aws:userid of its user or role, less any session's name, and gets a bucket for that one alone.
	UserID string
}

// Bucket is the bucket as one invocation sees it.
type Bucket struct {
	Options
	Name string
	api  *awsapi.API
	// made says that the bucket is known to have its policy, and stocked that it has the agents too.
	made, stocked bool
}

// New calls nothing.
func New(api *awsapi.API, options Options) *Bucket {
	return &Bucket{Options: options, Name: options.name(api.Region), api: api}
}

// withoutNamespace are the regions that have no account-regional namespace. One stays
// on this list even if it gets that, or its buckets' names would change under their records.
var withoutNamespace = []string{"me-central-1", "me-south-1"}

func hasNamespace(region string) bool { return !slices.Contains(withoutNamespace, region) }

func (o Options) name(region string) string {
	name := "commandrunner"
	if o.UserID != "" {
		name += "-try-" + job.Digest([]byte(o.UserID))[:8]
	}
	name = fmt.Sprintf("%s-%s-%s", name, o.Account, region)
	if hasNamespace(region) {
		name += "-an"
	}
	return name
}

// list returns the first thousand objects under a prefix.
func (b *Bucket) list(ctx context.Context, prefix string) ([]types.Object, error) {
	out, err := b.api.S3().ListObjectsV2(ctx, &s3.ListObjectsV2Input{Bucket: &b.Name, ExpectedBucketOwner: &b.Account, Prefix: &prefix})
	if err != nil {
		return nil, err
	}
	return out.Contents, nil
}

// put stores an object, unless the bucket is half made. It is encrypted with S3's own key, whatever the bucket's default.
func (b *Bucket) put(ctx context.Context, in s3.PutObjectInput) (etag string, err error) {
	if err := b.ensure(ctx); err != nil {
		return "", err
	}
	in.Bucket, in.ExpectedBucketOwner, in.ServerSideEncryption = &b.Name, &b.Account, types.ServerSideEncryptionAes256
	out, err := b.api.S3().PutObject(ctx, &in)
	if err != nil {
		return "", b.explain(ctx, err)
	}
	return aws.ToString(out.ETag), nil
}
