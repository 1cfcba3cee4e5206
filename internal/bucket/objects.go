package bucket

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/url"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/example/commandrunner/internal/failure"
)

// Object is one as it was read.
type Object struct {
	Content []byte
	ETag    string
}

// Get returns nil only if it is certain that there is no such object.
func (b *Bucket) Get(ctx context.Context, key string) (*Object, error) {
	out, err := b.api.S3().GetObject(ctx, &s3.GetObjectInput{Bucket: &b.Name, ExpectedBucketOwner: &b.Account, Key: &key})
	switch {
	case err == nil:
		content, err := io.ReadAll(out.Body)
		return &Object{content, aws.ToString(out.ETag)}, err
	case failure.Is(err, "NoSuchKey", "NoSuchBucket"):
		return nil, nil
	case !failure.IsDenied(err) || failure.IsKeyRefusal(err):
		return nil, err
	}
	// The policy hides objects, but not their names. So a role that it has kept from storing anything can still roll back.
	if isThere, unlisted := b.Has(ctx, key); unlisted == nil && !isThere {
		return nil, nil
	}
	if err = b.explain(ctx, err); b.isTaken {
		return nil, nil
	}
	return nil, err
}

// Has reports whether there is an object, without reading it.
func (b *Bucket) Has(ctx context.Context, key string) (bool, error) {
	found, err := b.list(ctx, key)
	return len(found) > 0 && aws.ToString(found[0].Key) == key, err
}

// ErrChanged says that a write did nothing, because the object is not as it was read, or another write was under way.
var ErrChanged = errors.New("the object has changed")

// Replace writes an object only if it has this ETag or, with none, if it doesn't exist. keyID is a KMS key's, or empty.
// No content makes it a tombstone, which expires.
func (b *Bucket) Replace(ctx context.Context, key, etag string, content []byte, keyID string) (newETag string, err error) {
	in := s3.PutObjectInput{Key: &key, Body: bytes.NewReader(content)}
	if len(content) == 0 {
		in.Tagging = aws.String(url.Values{TombstoneTag: {"true"}}.Encode())
	}
	if etag == "" {
		in.IfNoneMatch, err = aws.String("*"), b.Ensure(ctx)
	} else {
		in.IfMatch = &etag
	}
	if err == nil {
		newETag, err = b.put(ctx, in, keyID)
	}
	if failure.Is(err, "PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey") {
		return "", ErrChanged
	}
	return newETag, err
}

// put without a KMS key uses S3's own, whatever the bucket's default.
func (b *Bucket) put(ctx context.Context, in s3.PutObjectInput, keyID string) (etag string, err error) {
	in.Bucket, in.ExpectedBucketOwner, in.ServerSideEncryption = &b.Name, &b.Account, types.ServerSideEncryptionAes256
	if keyID != "" {
		in.ServerSideEncryption, in.SSEKMSKeyId = types.ServerSideEncryptionAwsKms, &keyID
	}
	out, err := b.api.S3().PutObject(ctx, &in)
	if err != nil {
		return "", b.explain(ctx, err)
	}
	return aws.ToString(out.ETag), nil
}

// Page lists up to a thousand objects under a prefix, after a key, and says whether there are more.
func (b *Bucket) Page(ctx context.Context, prefix, after string) (found []types.Object, hasMore bool, err error) {
	in := &s3.ListObjectsV2Input{Bucket: &b.Name, ExpectedBucketOwner: &b.Account, Prefix: &prefix}
	if after != "" {
		in.StartAfter = &after
	}
	out, err := b.api.S3().ListObjectsV2(ctx, in)
	if err != nil {
		return nil, false, unlessMissing(err)
	}
	return out.Contents, aws.ToBool(out.IsTruncated), nil
}

func (b *Bucket) list(ctx context.Context, prefix string) ([]types.Object, error) {
	found, _, err := b.Page(ctx, prefix, "")
	return found, err
}

func unlessMissing(err error) error {
	if failure.Is(err, "NoSuchBucket") {
		return nil
	}
	return err
}
