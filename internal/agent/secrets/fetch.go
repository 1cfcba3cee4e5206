package secrets

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/example/commandrunner/internal/agent/account"
	"github.com/example/commandrunner/internal/job"
)

// Fetch returns the value of each of the job's Secrets, by its variable. Its error is a *job.Failure.
func (s Store) Fetch() (map[string]string, error) {
	values, giveUp := map[string]string{}, time.Now().Add(account.Patience)
	for _, name := range slices.Sorted(maps.Keys(s.Job.Secrets)) {
		value, err := s.valueOf(job.ParseSecretRef(s.Job.Secrets[name]), giveUp)
		if err != nil {
			return nil, &job.Failure{Kind: job.SecretUnavailable, Secret: name, Tail: account.Words(err)}
		}
		s.Masks.Add(value)
		values[name] = value
	}
	return values, nil
}

func (s Store) valueOf(ref job.SecretRef, giveUp time.Time) (value string, err error) {
	get := s.getParameter
	if ref.SecretsManager {
		get = s.getSecret
	}
	err = insist(giveUp, func(ctx context.Context) (err error) {
		value, err = get(ctx, ref)
		return err
	})
	if err == nil && ref.JSONKey != "" {
		value, err = pick(value, ref.JSONKey)
	}
	if strings.ContainsRune(value, 0) {
		return "", errors.New("it holds a NUL character, which no variable can")
	}
	return value, err
}

func (s Store) getParameter(ctx context.Context, ref job.SecretRef) (string, error) {
	inRegion := func(o *ssm.Options) { o.Region = cmp.Or(ref.Region, o.Region) }
	out, err := s.Account.SSM().GetParameter(ctx, &ssm.GetParameterInput{Name: &ref.ID, WithDecryption: aws.Bool(true)}, inRegion)
	if err != nil {
		return "", err
	}
	return aws.ToString(out.Parameter.Value), nil
}

// getSecret gives a binary secret in base64.
func (s Store) getSecret(ctx context.Context, ref job.SecretRef) (value string, err error) {
	err = s.byARNOrName(ref.ID, func(id string) error {
		in := &secretsmanager.GetSecretValueInput{SecretId: &id, VersionStage: ifSet(ref.VersionStage), VersionId: ifSet(ref.VersionID)}
		out, err := s.Account.Secrets().GetSecretValue(ctx, in, inRegionOf(ref))
		if err == nil {
			value = cmp.Or(aws.ToString(out.SecretString), base64.StdEncoding.EncodeToString(out.SecretBinary))
		}
		return err
	})
	return value, err
}

func inRegionOf(ref job.SecretRef) func(*secretsmanager.Options) {
	return func(o *secretsmanager.Options) { o.Region = cmp.Or(ref.Region, o.Region) }
}

func ifSet(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

var (
	jsonString = regexp.MustCompile(`(?s)"(?:\\.|[^"\\])*"`)
	control    = regexp.MustCompile(`[\x00-\x1f]`)
)

// pick returns a top-level field: a string's text, or any other value as it is written. It reads as far
// as the secret is JSON, and takes the line ends of a key that was pasted into a string as they are.
func pick(secret, key string) (value string, err error) {
	secret = jsonString.ReplaceAllStringFunc(strings.TrimPrefix(secret, "\ufeff"), func(text string) string {
		return control.ReplaceAllStringFunc(text, func(c string) string { return fmt.Sprintf(`\u%04x`, c[0]) })
	})
	err = errors.New("no such JSON key")
	fields := json.NewDecoder(strings.NewReader(secret))
	if start, _ := fields.Token(); start != json.Delim('{') {
		return "", err
	}
	for {
		var written json.RawMessage
		name, unreadable := fields.Token()
		if _, isName := name.(string); unreadable != nil || !isName || fields.Decode(&written) != nil {
			return value, err
		}
		if name == key {
			value, err = string(written), nil
			_ = json.Unmarshal(written, &value) // what is no string stays as it is written
		}
	}
}
