package bucket

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/example/commandrunner/internal/failure"
)

const (
	// newFor is how long a new bucket may be missing from calls about it.
	newFor = 2 * time.Minute
	// tagReachesIAM is how long a role's new tag may stay invisible.
	tagReachesIAM = 15 * time.Second
)

// Ensure makes what is missing of the bucket. Many handlers may do so at once, and any may die between
// two calls. So each call is safe to repeat, the policy is last, and a bucket without one is half made.
func (b *Bucket) Ensure(ctx context.Context) error {
	if b.made {
		return nil
	}
	_, err := b.api.S3().GetBucketPolicy(ctx, &s3.GetBucketPolicyInput{Bucket: &b.Name, ExpectedBucketOwner: &b.Account})
	switch {
	case failure.Is(err, "NoSuchBucket", "NoSuchBucketPolicy"):
		err = b.make(ctx, failure.Is(err, "NoSuchBucket"))
	case failure.IsDenied(err) || failure.Is(err, "MethodNotAllowed"):
		err = b.explain(ctx, err)
	}
	b.made = err == nil
	return err
}

func (b *Bucket) make(ctx context.Context, isMissing bool) error {
	if err := b.checkTag(ctx); err != nil {
		return err
	}
	var err error
	if isMissing {
		err = b.create(ctx)
	}
	if err == nil {
		_, err = b.api.S3().PutBucketLifecycleConfiguration(ctx, &s3.PutBucketLifecycleConfigurationInput{
			Bucket: &b.Name, ExpectedBucketOwner: &b.Account, LifecycleConfiguration: &types.BucketLifecycleConfiguration{Rules: expiryRules()},
		})
	}
	if err == nil {
		_, err = b.api.S3().PutBucketPolicy(ctx, &s3.PutBucketPolicyInput{Bucket: &b.Name, ExpectedBucketOwner: &b.Account, Policy: aws.String(b.Policy())})
	}
	switch {
	case failure.Is(err, "NoSuchBucket"):
		return failure.From(err).After(newFor)
	case failure.Is(err, "BucketAlreadyExists"):
		return b.taken()
	case failure.IsDenied(err):
		cause := failure.From(err)
		cause.What = "The provider's bucket " + b.Name + " could not be made, so nothing was started. " + cause.What
		return cause.WithAdvice("Or have an administrator deploy bucket.yaml, which makes the same bucket.")
	}
	return err
}

// create relies on S3's defaults for a new bucket: public access is blocked, ACLs are off, and there are no versions.
func (b *Bucket) create(ctx context.Context) error {
	in := &s3.CreateBucketInput{Bucket: &b.Name}
	if hasNamespace(b.api.Region) {
		in.BucketNamespace = types.BucketNamespaceAccountRegional
	}
	if b.api.Region != "us-east-1" { // which refuses its own name here
		in.CreateBucketConfiguration = &types.CreateBucketConfiguration{LocationConstraint: types.BucketLocationConstraint(b.api.Region)}
	}
	if _, err := b.api.S3().CreateBucket(ctx, in); !failure.Is(err, "BucketAlreadyOwnedByYou") {
		return err
	}
	return nil
}

func (b *Bucket) taken() error {
	b.isTaken = true
	return failure.New(failure.AccessDenied, "The bucket %s belongs to another account, so the provider can't have it, and nothing was stored there or started.", b.Name).
		WithAdvice("Ask AWS Support to free the name. Until then, deploy in another region or account.")
}

// checkTag tells a role that the bucket's policy will lock it out. A check that can't be made refuses nothing.
func (b *Bucket) checkTag(ctx context.Context) error {
	if b.UserID != "" {
		return nil
	}
	principal, err := b.api.Principal(ctx)
	role, isRole := strings.CutPrefix(principal.Resource, "role/")
	var out *iam.ListRoleTagsOutput
	if err == nil && isRole {
		out, err = b.api.IAM().ListRoleTags(ctx, &iam.ListRoleTagsInput{RoleName: &role})
	}
	if err != nil || !isRole {
		return nil //nolint:nilerr // the bucket's policy still decides
	}
	for _, tag := range out.Tags {
		if strings.EqualFold(aws.ToString(tag.Key), ProviderTag) && aws.ToString(tag.Value) == "true" {
			return nil
		}
	}
	return failure.New(failure.AccessDenied, "The execution role %s lacks the tag %s=true, without which it may not use the provider's bucket %s. Nothing was started.", role, ProviderTag, b.Name).
		WithAdvice("Add the tag where the role is declared, or: aws iam tag-role --role-name %s --tags Key=%s,Value=true", failure.Quote(role), ProviderTag).
		After(tagReachesIAM)
}

// explain finds the cause of a refusal, which S3 words alike for a missing permission, a missing tag and a stranger's bucket.
func (b *Bucket) explain(ctx context.Context, err error) error {
	if !failure.IsDenied(err) && !failure.Is(err, "MethodNotAllowed") || failure.IsKeyRefusal(err) {
		return err
	}
	if untagged, isKnown := errors.AsType[*failure.Error](b.checkTag(ctx)); isKnown {
		return untagged
	}
	// Only outside the namespace can another account take the name, and only CreateBucket says that one has.
	if !b.made && !hasNamespace(b.api.Region) && failure.Is(b.create(ctx), "BucketAlreadyExists") {
		return b.taken()
	}
	cause := failure.From(err)
	cause.What = "The provider's bucket " + b.Name + " could not be used. " + cause.What
	if b.UserID != "" {
		return cause
	}
	return cause.WithAdvice("The bucket's own policy admits only a role with the tag %s=true.", ProviderTag)
}
