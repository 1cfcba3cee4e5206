// Package awsapi makes the SDK clients of one invocation, or of one reading of the
// history, with a time limit and retries around every call.
package awsapi

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/example/commandrunner/internal/clock"
)

// staleFor is the pause before asking again for something that a read said is absent.
const staleFor = time.Second

// MaxClockSkew is more than the handler's clock can differ from AWS's, which would refuse its signatures.
const MaxClockSkew = 15 * time.Minute

// API is AWS as one invocation sees it. A client is made when it is first used.
type API struct {
	Region string
	Clock  clock.Clock
	Random *rand.Rand // as safe for concurrent use as its source
	// Config gives the same limit and retries to a client that the handler doesn't need.
	Config aws.Config

	CloudFormation func() *cloudformation.Client
	EC2            func() *ec2.Client
	IAM            func() *iam.Client
	S3             func() *s3.Client
	SSM            func() *ssm.Client
	STS            func() *sts.Client
}

// New returns the clients of an invocation, which may be one that can ask for a callback.
func New(config aws.Config, clock clock.Clock, random rand.Source, canCallBack bool) *API {
	return NewWithRetries(config, clock, random, retriesOfInvocation(canCallBack))
}

// NewWithRetries returns clients for a caller with a patience of its own. Without a source of randomness, it takes the process's.
func NewWithRetries(config aws.Config, clock clock.Clock, random rand.Source, retries Retries) *API {
	if random == nil {
		random = processRandom{}
	}
	api := &API{Region: config.Region, Clock: clock, Random: rand.New(random)}
	// The SDK's own retries sleep on the wall clock and put no limit on a call that hangs.
	config.Retryer = func() aws.Retryer { return aws.NopRetryer{} }
	config.RetryMaxAttempts = 0 // or a profile's max_attempts would bring them back
	config.APIOptions = append(slices.Clip(config.APIOptions), (&retrier{Retries: retries, api: api}).install)
	api.Config = config

	api.CloudFormation = sync.OnceValue(func() *cloudformation.Client { return cloudformation.NewFromConfig(config) })
	api.EC2 = sync.OnceValue(func() *ec2.Client { return ec2.NewFromConfig(config) })
	api.IAM = sync.OnceValue(func() *iam.Client { return iam.NewFromConfig(config) })
	api.S3 = sync.OnceValue(func() *s3.Client {
		return s3.NewFromConfig(config, func(o *s3.Options) {
			o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired // or a presigned GET needs a header
		})
	})
	api.SSM = sync.OnceValue(func() *ssm.Client { return ssm.NewFromConfig(config) })
	api.STS = sync.OnceValue(func() *sts.Client { return sts.NewFromConfig(config) })
	return api
}

// processRandom is seeded by the system, and safe for concurrent use.
type processRandom struct{}

func (processRandom) Uint64() uint64 { return rand.Uint64() }

// Jitter returns between a half and one and a half of d, so that resources that
// were turned away together don't come back together.
func (a *API) Jitter(d time.Duration) time.Duration {
	return time.Duration(float64(d) * (0.5 + a.Random.Float64()))
}

// CatchUp gives an eventually consistent read time to catch up.
func (a *API) CatchUp(ctx context.Context) error {
	return a.Clock.Sleep(ctx, staleFor)
}
