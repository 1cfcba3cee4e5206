package cloud

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// Bucket is one that a handler made, or that a test added.
type Bucket struct {
	Name, Owner string
	Policy      string
	Rules       []types.LifecycleRule

	cloud   *Cloud
	objects map[string]*Object
	// busyUntil is the end of the last call that changed the bucket itself. Another before then conflicts with it.
	busyUntil time.Time
	// statements are those of the policy that they were parsed from.
	statements []statement
	parsedFrom string
}

// AddBucket adds an empty bucket of that account's.
func (c *Cloud) AddBucket(name, owner string) *Bucket {
	c.buckets[name] = &Bucket{Name: name, Owner: owner, cloud: c, objects: map[string]*Object{}}
	return c.buckets[name]
}

// Buckets lists the buckets, by name.
func (c *Cloud) Buckets() []*Bucket {
	return slices.SortedFunc(maps.Values(c.buckets), func(a, b *Bucket) int { return strings.Compare(a.Name, b.Name) })
}

func accessDenied(message string) error { return Error(http.StatusForbidden, "AccessDenied", message) }

// bucketFor finds a bucket, and applies its policy to an action on it or, with a key, on an object. It insists on
// ExpectedBucketOwner, which AWS doesn't. A stranger's bucket gives no reason for its refusal.
func (s *Session) bucketFor(action string, name, expectedOwner *string, key string) (*Bucket, error) {
	b := s.cloud.buckets[aws.ToString(name)]
	switch {
	case expectedOwner == nil:
		return nil, unsupported("%s without ExpectedBucketOwner", action)
	case b == nil:
		return nil, response(http.StatusNotFound, &types.NoSuchBucket{Message: new("The specified bucket does not exist")})
	case b.Owner != *expectedOwner:
		return nil, accessDenied("Access Denied")
	}
	return b, b.checkPolicy(s, action, key)
}

// change refuses a call that overlaps another's change of the bucket.
func (b *Bucket) change() error {
	now := b.cloud.Clock.Now()
	if now.Before(b.busyUntil) {
		return Error(http.StatusConflict, "OperationAborted", "A conflicting conditional operation is currently in progress against this resource. Please try again.")
	}
	b.busyUntil = now.Add(callTime / 2)
	return nil
}

func (c *Cloud) checkNewBucket(call *Call, in *s3.CreateBucketInput) error {
	var location string
	if in.CreateBucketConfiguration != nil {
		location = string(in.CreateBucketConfiguration.LocationConstraint)
	}
	inNamespace := in.BucketNamespace == types.BucketNamespaceAccountRegional
	switch {
	case len(*in.Bucket) > 63 || inNamespace != strings.HasSuffix(*in.Bucket, "-"+call.Account+"-"+c.Region+"-an"):
		return refuse("InvalidBucketName", "The specified bucket is not valid.")
	case inNamespace && (c.Region == "me-south-1" || c.Region == "me-central-1"):
		return unsupported("the account regional namespace in %s, as AWS doesn't", c.Region)
	case location == "us-east-1":
		return refuse("InvalidLocationConstraint", "The specified location-constraint is not valid")
	case cmp.Or(location, "us-east-1") != c.Region:
		return refuse("IllegalLocationConstraintException", "The unspecified location constraint is incompatible for the region specific endpoint this request was sent to.")
	}
	return nil
}

func (c *Cloud) createBucket(call *Call, in *s3.CreateBucketInput) (*s3.CreateBucketOutput, error) {
	if err := c.checkNewBucket(call, in); err != nil {
		return nil, err
	}
	switch b := c.buckets[*in.Bucket]; {
	case b == nil:
		return &s3.CreateBucketOutput{}, c.AddBucket(*in.Bucket, call.Account).change()
	case b.Owner != call.Account:
		return nil, response(http.StatusConflict, &types.BucketAlreadyExists{Message: new("The requested bucket name is not available.")})
	case c.Clock.Now().Before(b.busyUntil):
		return nil, b.change()
	}
	return nil, response(http.StatusConflict, &types.BucketAlreadyOwnedByYou{Message: new("Your previous request to create the named bucket succeeded and you already own it.")})
}

func (c *Cloud) getBucketPolicy(call *Call, in *s3.GetBucketPolicyInput) (*s3.GetBucketPolicyOutput, error) {
	b, err := call.bucketFor(call.Action, in.Bucket, in.ExpectedBucketOwner, "")
	switch {
	case err != nil:
		return nil, err
	case b.Policy == "":
		return nil, Error(http.StatusNotFound, "NoSuchBucketPolicy", "The bucket policy does not exist")
	}
	return &s3.GetBucketPolicyOutput{Policy: &b.Policy}, nil
}

func (c *Cloud) putBucketPolicy(call *Call, in *s3.PutBucketPolicyInput) (*s3.PutBucketPolicyOutput, error) {
	b, err := call.bucketFor(call.Action, in.Bucket, in.ExpectedBucketOwner, "")
	if err != nil {
		return nil, err
	}
	if _, err := b.readPolicy(*in.Policy); err != nil {
		return nil, err
	}
	if err := b.change(); err != nil {
		return nil, err
	}
	b.Policy = *in.Policy
	return &s3.PutBucketPolicyOutput{}, nil
}

func (c *Cloud) putLifecycle(call *Call, in *s3.PutBucketLifecycleConfigurationInput) (*s3.PutBucketLifecycleConfigurationOutput, error) {
	b, err := call.bucketFor(call.Action, in.Bucket, in.ExpectedBucketOwner, "")
	if err == nil {
		err = b.change()
	}
	if err != nil {
		return nil, err
	}
	b.Rules = in.LifecycleConfiguration.Rules
	return &s3.PutBucketLifecycleConfigurationOutput{}, nil
}

func (c *Cloud) deleteBucket(call *Call, in *s3.DeleteBucketInput) (*s3.DeleteBucketOutput, error) {
	b, err := call.bucketFor(call.Action, in.Bucket, in.ExpectedBucketOwner, "")
	switch {
	case err != nil:
		return nil, err
	case len(b.Objects("")) > 0:
		return nil, Error(http.StatusConflict, "BucketNotEmpty", "The bucket you tried to delete is not empty")
	}
	delete(c.buckets, b.Name)
	return &s3.DeleteBucketOutput{}, nil
}
