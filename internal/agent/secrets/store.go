package secrets

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/example/commandrunner/internal/agent/account"
	"github.com/example/commandrunner/internal/agent/mask"
	"github.com/example/commandrunner/internal/job"
)

// Put stores the files that the command has written, by their names. It stores all that it can before it
// reports a problem, since the command's work is done and the values have no copy. Its error is a *job.Failure.
func (s Store) Put(written map[string]string) error {
	var first error
	giveUp := time.Now().Add(account.Patience)
	for _, name := range slices.Sorted(maps.Keys(s.Job.SecretOutputs)) {
		if problem := s.put(name, written, giveUp); problem != "" && first == nil {
			first = &job.Failure{Kind: job.SecretNotStored, Secret: name, Tail: problem}
		}
	}
	return first
}

// put returns why that secret was not stored, if it should have been.
func (s Store) put(name string, written map[string]string, giveUp time.Time) (problem string) {
	value, isWritten := written[name]
	switch {
	case !isWritten && s.Job.SecretsRequired:
		return job.SecretNotWritten
	case !isWritten:
		return ""
	case strings.TrimSpace(value) == "":
		return job.SecretEmpty
	case len(value) > job.MaxSecret:
		return job.SecretTooLarge
	case !utf8.ValidString(value) || strings.ContainsRune(value, 0):
		return job.SecretNotText
	}
	ref := job.ParseSecretRef(s.Job.SecretOutputs[name])
	// With one token, a call that is made again adds no second version, which would displace AWSPREVIOUS.
	token := rand.Text() + rand.Text()
	err := insist(giveUp, func(ctx context.Context) error {
		return s.byARNOrName(ref.ID, func(id string) error {
			in := &secretsmanager.PutSecretValueInput{SecretId: &id, SecretString: &value, ClientRequestToken: &token}
			_, err := s.Account.Secrets().PutSecretValue(ctx, in, inRegionOf(ref))
			return err
		})
	})
	if err != nil {
		return s.Masks.HideText(account.Words(err))
	}
	return ""
}

// CheckOutput refuses an output that holds one of the values, or a credential from one. It allows a
// value's other fields and single lines, since a user's name may be meant for Output. Its error is a *job.Failure.
func (s Store) CheckOutput(output string, written map[string]string, fetched Fetched) error {
	holds := func(credential string) bool { return mask.Holds(output, credential) }
	for _, name := range slices.Sorted(maps.Keys(written)) {
		if holds(written[name]) || slices.ContainsFunc(mask.Credentials(written[name]), holds) {
			return &job.Failure{Kind: job.OutputHoldsSecret, Secret: name, Tail: "refused"}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(fetched.credentials)) {
		if !s.Job.Lenient && slices.ContainsFunc(fetched.credentials[name], holds) {
			return &job.Failure{Kind: job.OutputHoldsSecret, Secret: name, Tail: job.SecretFetched}
		}
	}
	return nil
}
