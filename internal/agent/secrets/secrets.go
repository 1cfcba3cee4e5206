// Package secrets fetches a job's Secrets, and collects and stores its SecretOutputs.
package secrets

import (
	"context"
	"regexp"
	"time"

	"github.com/example/commandrunner/internal/agent/account"
	"github.com/example/commandrunner/internal/agent/mask"
	"github.com/example/commandrunner/internal/job"
)

// Store is Parameter Store and Secrets Manager, for one job. It masks every value that it handles.
type Store struct {
	Job     job.Job
	Account *account.Account
	Masks   *mask.Set
}

// insist makes a call until giveUp. Waiting brings no secret that doesn't exist, and restores none that was deleted.
func insist(giveUp time.Time, call func(context.Context) error) error {
	hopeless := func(err error) bool {
		return account.Is(err, "ResourceNotFoundException", "ParameterNotFound", "ParameterVersionNotFound", "InvalidRequestException")
	}
	return account.Insist(context.Background(), giveUp, hopeless, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), account.CallLimit)
		defer cancel()
		return call(ctx)
	})
}

var endsLikeWholeARN = regexp.MustCompile(`^arn:[^:]+:secretsmanager:[^:]+:(\d+):secret:(.+-\w{6})$`)

// byARNOrName calls with a secret's ARN, and then perhaps with its name. Secrets Manager takes the end of a partial ARN
// such as ...:secret:db-secret for the six letters that it adds itself. A name means a secret of the caller's own account.
func (s Store) byARNOrName(arn string, call func(id string) error) error {
	err := call(arn)
	parts := endsLikeWholeARN.FindStringSubmatch(arn)
	if parts == nil || parts[1] != s.Job.Account || !account.Is(err, "ResourceNotFoundException", "AccessDeniedException") {
		return err
	}
	switch second := call(parts[2]); {
	case second == nil:
		return nil
	case account.Is(second, "ResourceNotFoundException"):
		return err
	case account.Is(second, "AccessDeniedException") && account.Is(err, "AccessDeniedException"):
		return err
	default:
		return second
	}
}
