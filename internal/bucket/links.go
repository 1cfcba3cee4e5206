package bucket

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/example/commandrunner/internal/clock"
	"github.com/example/commandrunner/internal/job"
)

// AgentLinks returns fresh links to the agents, which it first puts into the bucket if they are not there.
func (b *Bucket) AgentLinks(ctx context.Context) (job.Links, error) {
	l, err := b.linksToAgents(ctx)
	return l.Links, err
}

// JobLinks is AgentLinks with those to a job, which is for PutJob to store.
func (b *Bucket) JobLinks(ctx context.Context, token string, j job.Job) (job.Links, error) {
	l, err := b.linksToAgents(ctx)
	if err != nil {
		return job.Links{}, err
	}
	key := jobKey(j.ID, token)
	l.Job = l.download(ctx, key, job.Digest(j.Encode()))
	l.DeleteJob = l.keep(l.client.PresignDeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.Name, ExpectedBucketOwner: &b.Account, Key: &key}))
	return l.Links, l.err
}

// linker keeps the first error.
type linker struct {
	job.Links
	bucket *Bucket
	client *s3.PresignClient
	err    error
}

func (b *Bucket) linksToAgents(ctx context.Context) (*linker, error) {
	l := &linker{bucket: b}
	if err := b.Prepare(ctx); err != nil {
		return l, err
	}
	l.client = s3.NewPresignClient(b.api.S3(), func(o *s3.PresignOptions) {
		o.Expires, o.Presigner = job.LinkLife, presigner{b.api.Clock}
		// Signing calls nothing, so it needs none of what surrounds a call.
		o.ClientOptions = append(o.ClientOptions, func(o *s3.Options) { o.APIOptions = nil })
	})
	pair, _ := b.Agents() // Prepare has had them
	l.AMD64, l.ARM64 = l.download(ctx, pair.AMD64.key(), pair.AMD64.SHA256), l.download(ctx, pair.ARM64.key(), pair.ARM64.SHA256)
	return l, l.err
}

func (l *linker) download(ctx context.Context, key, digest string) job.Download {
	if digest == "" {
		return job.Download{}
	}
	in := &s3.GetObjectInput{Bucket: &l.bucket.Name, ExpectedBucketOwner: &l.bucket.Account, Key: &key}
	return job.Download{URL: l.keep(l.client.PresignGetObject(ctx, in)), SHA256: digest}
}

// keep returns a URL without its session token. A signature doesn't depend on the order of the query.
func (l *linker) keep(signed *v4.PresignedHTTPRequest, err error) string {
	const parameter = "&X-Amz-Security-Token="
	if err == nil && len(signed.SignedHeader) > 1 {
		err = fmt.Errorf("the SDK has signed headers beside Host, which an instance doesn't send: %v", signed.SignedHeader)
	}
	if l.err = cmp.Or(l.err, err); err != nil {
		return ""
	}
	before, rest, hasSession := strings.Cut(signed.URL, parameter)
	if !hasSession {
		return before
	}
	token, after, _ := strings.Cut(rest, "&")
	l.Session = parameter + token
	return strings.TrimSuffix(before+"&"+after, "&")
}

// presigner is the SDK's, on the handler's clock.
type presigner struct{ clock clock.Clock }

func (p presigner) PresignHTTP(ctx context.Context, credentials aws.Credentials, r *http.Request,
	payloadHash, service, region string, _ time.Time, options ...func(*v4.SignerOptions),
) (string, http.Header, error) {
	signer := v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })
	return signer.PresignHTTP(ctx, credentials, r, payloadHash, service, region, p.clock.Now(), options...)
}
