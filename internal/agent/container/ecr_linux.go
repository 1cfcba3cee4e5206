package container

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"

	"github.com/example/commandrunner/internal/agent/account"
	"github.com/example/commandrunner/internal/job"
)

// loginFolder is Docker's configuration for one pull. It is in memory, and leaves root's own alone.
const loginFolder = "/run/commandrunner-login"

// logIn writes the role's login to loginFolder. A token is for one region, and for every account there that
// lets the role in.
func (d Docker) logIn(ctx context.Context, host string, registry job.ECR) error {
	ctx, cancel := context.WithTimeout(ctx, account.CallLimit)
	defer cancel()
	out, err := d.Account.ECR().GetAuthorizationToken(ctx, &ecr.GetAuthorizationTokenInput{}, endpointOf(registry))
	if err == nil && len(out.AuthorizationData) == 0 {
		err = errors.New("ECR gave no token")
	}
	if err != nil {
		return &job.Failure{Kind: job.ImageUnavailable, Cause: loginCause(err), Tail: account.Words(err)}
	}
	type login struct {
		Auth string `json:"auth"`
	}
	config, _ := json.Marshal(struct { // strings always encode
		Auths map[string]login `json:"auths"`
	}{map[string]login{host: {aws.ToString(out.AuthorizationData[0].AuthorizationToken)}}})
	err = cmp.Or(os.MkdirAll(loginFolder, 0o700), os.WriteFile(loginFolder+"/config.json", config, 0o600))
	if err != nil {
		return notStarted(err.Error())
	}
	return nil
}

// endpointOf picks the API's endpoint that goes with the registry's.
func endpointOf(registry job.ECR) func(*ecr.Options) {
	return func(o *ecr.Options) {
		o.Region = registry.Region
		if registry.FIPS && o.BaseEndpoint == nil {
			o.EndpointOptions.UseFIPSEndpoint = aws.FIPSEndpointStateEnabled
		}
		if registry.DualStack && o.BaseEndpoint == nil {
			o.EndpointOptions.UseDualStackEndpoint = aws.DualStackEndpointStateEnabled
		}
	}
}

func loginCause(err error) job.Cause {
	switch {
	case errors.Is(err, account.ErrNoCredentials):
		return job.Denied
	case account.Code(err) == "", account.Is(err, "ServerException"):
		return job.Unreachable
	case account.Is(err, "ThrottlingException"):
		return job.Throttled
	}
	return job.Denied
}
