package cloud

import (
	"bytes"
	"crypto/md5"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/example/commandrunner/internal/bucket"
)

// Object is one in a bucket.
type Object struct {
	Key, ETag string
	Content   []byte
	Tags      map[string]string
	KeyID     string // of the KMS key that encrypts it, if one does
	Written   time.Time
}

// Put stores an object as an administrator would, whatever the policy.
func (b *Bucket) Put(key string, content []byte) *Object {
	b.objects[key] = &Object{Key: key, ETag: fmt.Sprintf(`"%x"`, md5.Sum(content)), Content: content, Written: b.cloud.Clock.Now()}
	return b.objects[key]
}

// Remove deletes an object likewise.
func (b *Bucket) Remove(key string) { delete(b.objects, key) }

// Object returns nil if there is none. One expires at the earliest time that a rule allows.
func (b *Bucket) Object(key string) *Object {
	o := b.objects[key]
	if o == nil || slices.ContainsFunc(b.Rules, func(rule types.LifecycleRule) bool { return o.expiresBy(rule, b.cloud.Clock.Now()) }) {
		return nil
	}
	return o
}

func (o *Object) expiresBy(rule types.LifecycleRule, now time.Time) bool {
	tag := rule.Filter.Tag
	return strings.HasPrefix(o.Key, aws.ToString(rule.Filter.Prefix)) && (tag == nil || o.Tags[*tag.Key] == *tag.Value) &&
		now.Sub(o.Written) >= time.Duration(*rule.Expiration.Days)*24*time.Hour
}

// Objects lists those under a prefix, by key.
func (b *Bucket) Objects(prefix string) (found []*Object) {
	for key := range maps.Keys(b.objects) {
		if strings.HasPrefix(key, prefix) && b.Object(key) != nil {
			found = append(found, b.objects[key])
		}
	}
	slices.SortFunc(found, func(a, b *Object) int { return strings.Compare(a.Key, b.Key) })
	return found
}

func (c *Cloud) putObject(call *Call, in *s3.PutObjectInput) (*s3.PutObjectOutput, error) {
	content, err := io.ReadAll(in.Body)
	if err == nil && strings.HasPrefix(*in.Key, bucket.AgentsPrefix) {
		err = call.wait(call.ctx, c.vary(agentTransferTime))
	}
	if err != nil {
		return nil, err
	}
	b, err := call.bucketFor(call.Action, in.Bucket, in.ExpectedBucketOwner, *in.Key)
	if err == nil {
		err = b.checkWrite(call, in)
	}
	if err != nil {
		return nil, err
	}
	o := b.Put(*in.Key, content)
	tags, _ := url.ParseQuery(aws.ToString(in.Tagging)) // what it can't read, it leaves out
	for name := range tags {
		o.Tags = map[string]string{name: tags.Get(name)}
	}
	if o.KeyID = aws.ToString(in.SSEKMSKeyId); o.KeyID != "" { // the ETag is then no digest
		o.ETag = fmt.Sprintf(`"%016x"`, c.random.Uint64())
	}
	return &s3.PutObjectOutput{ETag: &o.ETag}, nil
}

// checkWrite applies a write's further permissions, its key and its condition.
func (b *Bucket) checkWrite(call *Call, in *s3.PutObjectInput) error {
	for action, isNeeded := range map[string]bool{"s3:PutObjectTagging": in.Tagging != nil, "s3:GetObject": in.IfMatch != nil} {
		if err := call.need(action); isNeeded && err != nil {
			return err
		}
	}
	if err := call.useKeyInS3(aws.ToString(in.SSEKMSKeyId), "kms:GenerateDataKey"); err != nil {
		return err
	}
	switch there := b.Object(*in.Key); {
	case in.IfMatch != nil && there == nil:
		return noSuchKey()
	case in.IfMatch != nil && there.ETag != *in.IfMatch, in.IfNoneMatch != nil && there != nil:
		return Error(http.StatusPreconditionFailed, "PreconditionFailed", "At least one of the pre-conditions you specified did not hold")
	}
	return nil
}

// useKeyInS3 passes KMS's refusals on as S3 does. The policy of Parameter Store's own key admits no other service.
func (s *Session) useKeyInS3(key, action string) error {
	switch c := s.cloud; {
	case key == "":
		return nil
	case c.keyARN(key) == c.keyARN(defaultKey):
		return accessDenied(fmt.Sprintf("User: %s is not authorized to perform: %s on this resource because no resource-based policy allows the %[2]s action", c.callerARN(), action))
	case !c.named[c.keyARN(key)]:
		return refuse("KMS.NotFoundException", "Invalid keyId '%s'", key)
	case slices.Contains(c.DisabledKeys, key):
		return refuse("KMS.DisabledException", "%s is disabled.", c.keyARN(key))
	}
	return s.needIn("s3", action)
}

func noSuchKey() error {
	return response(http.StatusNotFound, &types.NoSuchKey{Message: new("The specified key does not exist.")})
}

func (c *Cloud) getObject(call *Call, in *s3.GetObjectInput) (*s3.GetObjectOutput, error) {
	o, err := call.read(in.Bucket, in.ExpectedBucketOwner, *in.Key)
	if err != nil {
		return nil, err
	}
	return &s3.GetObjectOutput{Body: io.NopCloser(bytes.NewReader(o.Content)), ETag: &o.ETag, ContentLength: new(int64(len(o.Content)))}, nil
}

// read tells only a caller who may list the bucket that a key is missing.
func (s *Session) read(name, expectedOwner *string, key string) (*Object, error) {
	b, err := s.bucketFor("s3:GetObject", name, expectedOwner, key)
	if err != nil {
		return nil, err
	}
	if o := b.Object(key); o != nil {
		return o, s.useKeyInS3(o.KeyID, "kms:Decrypt")
	}
	if err := s.need("s3:ListBucket"); err != nil {
		return nil, err
	}
	return nil, noSuchKey()
}

func (c *Cloud) deleteObject(call *Call, in *s3.DeleteObjectInput) (*s3.DeleteObjectOutput, error) {
	return &s3.DeleteObjectOutput{}, call.remove(in.Bucket, in.ExpectedBucketOwner, *in.Key)
}

func (s *Session) remove(name, expectedOwner *string, key string) error {
	b, err := s.bucketFor("s3:DeleteObject", name, expectedOwner, key)
	if err == nil {
		b.Remove(key)
	}
	return err
}

func (c *Cloud) listObjects(call *Call, in *s3.ListObjectsV2Input) (*s3.ListObjectsV2Output, error) {
	const perPage = 1000
	b, err := call.bucketFor(call.Action, in.Bucket, in.ExpectedBucketOwner, "")
	if err != nil {
		return nil, err
	}
	out := &s3.ListObjectsV2Output{IsTruncated: new(false)}
	for _, o := range b.Objects(aws.ToString(in.Prefix)) {
		if o.Key <= aws.ToString(in.StartAfter) {
			continue
		}
		if len(out.Contents) == perPage {
			out.IsTruncated = new(true)
			break
		}
		out.Contents = append(out.Contents, types.Object{Key: &o.Key, ETag: &o.ETag, Size: new(int64(len(o.Content)))})
	}
	return out, nil
}
