// Package account is AWS as the agent calls it, with the instance's own role.
package account

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/cloudwatchlogs"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
)

const (
	// CallLimit is the time limit of a call that has no large body.
	CallLimit = 30 * time.Second
	// Patience is how long a call that fails is made again. A new role takes a while to work.
	Patience = time.Minute
)

// Account makes each client when it is first used.
type Account struct {
	ECR     func() *ecr.Client
	Logs    func() *cloudwatchlogs.Client
	S3      func() *s3.Client
	Secrets func() *secretsmanager.Client
	SSM     func() *ssm.Client
}

// New returns the clients for a region. The endpoint is empty, except where something stands in for AWS.
func New(region, endpoint string, credentials aws.CredentialsProvider) *Account {
	c := aws.Config{Region: region, Credentials: aws.NewCredentialsCache(credentials), HTTPClient: HTTPClient(), Logger: logging.Nop{}}
	if endpoint != "" {
		c.BaseEndpoint = &endpoint
	}
	return &Account{
		ECR:     sync.OnceValue(func() *ecr.Client { return ecr.NewFromConfig(c) }),
		Logs:    sync.OnceValue(func() *cloudwatchlogs.Client { return cloudwatchlogs.NewFromConfig(c) }),
		S3:      sync.OnceValue(func() *s3.Client { return s3.NewFromConfig(c) }),
		Secrets: sync.OnceValue(func() *secretsmanager.Client { return secretsmanager.NewFromConfig(c) }),
		SSM:     sync.OnceValue(func() *ssm.Client { return ssm.NewFromConfig(c) }),
	}
}

// HTTPClient gives up soon on a connection, since a subnet without a route drops packets in silence.
var HTTPClient = sync.OnceValue(func() aws.HTTPClient {
	return awshttp.NewBuildableClient().
		WithDialerOptions(func(d *net.Dialer) { d.Timeout = 5 * time.Second }).
		WithTransportOptions(func(t *http.Transport) { t.ResponseHeaderTimeout = CallLimit }).
		Freeze()
})

// ErrNoCredentials is in the error of a call for which the instance has no role.
var ErrNoCredentials = errors.New("the instance has no AWS credentials")

// InstanceCredentials finds credentials as the SDK does, but in none of root's own files, which a command may write.
// Under Default Host Management the SSM Agent names a file. It replaces the keys in that, so it is read again.
func InstanceCredentials(ctx context.Context) (aws.Credentials, error) {
	const readAgainAfter = 5 * time.Minute
	files := []string{}
	if file := os.Getenv("AWS_SHARED_CREDENTIALS_FILE"); file != "" {
		files = append(files, file)
	} else {
		_ = os.Unsetenv("AWS_PROFILE") // it would name a profile in root's files
	}
	var found aws.Credentials
	c, err := config.LoadDefaultConfig(ctx, config.WithSharedConfigFiles([]string{}), config.WithSharedCredentialsFiles(files), config.WithLogger(logging.Nop{}))
	if err == nil {
		found, err = c.Credentials.Retrieve(ctx)
	}
	if err != nil {
		return found, fmt.Errorf("%w: %w", ErrNoCredentials, err)
	}
	if soon := time.Now().Add(readAgainAfter); !found.CanExpire || found.Expires.After(soon) {
		found.CanExpire, found.Expires = true, soon
	}
	return found, nil
}

// Insist makes a call every second until it succeeds, its error is hopeless, or it has failed after giveUp.
func Insist(ctx context.Context, giveUp time.Time, hopeless func(error) bool, call func() error) error {
	for {
		err := call()
		if err == nil || hopeless(err) || time.Now().After(giveUp) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(time.Second):
		}
	}
}

// Code is AWS's error code, or "" if AWS did not answer.
func Code(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return answer.ErrorCode()
	}
	return ""
}

// Is reports whether AWS answered with one of these codes.
func Is(err error, codes ...string) bool { return slices.Contains(codes, Code(err)) }

// Words says what went wrong with a call, without the SDK's wrappings.
func Words(err error) string {
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		return fmt.Sprintf("(%s) %s", answer.ErrorCode(), answer.ErrorMessage())
	}
	if call, ok := errors.AsType[*smithy.OperationError](err); ok {
		return call.Err.Error()
	}
	return err.Error()
}
