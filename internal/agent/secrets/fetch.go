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
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/example/commandrunner/internal/agent/account"
	"github.com/example/commandrunner/internal/agent/mask"
	"github.com/example/commandrunner/internal/job"
)

// Fetched is a job's Secrets, by their variables.
type Fetched struct {
	Values map[string]string
	// credentials are what Output must not hold.
	credentials map[string][]string
}

// Fetch also masks each variable of Environment that is named as a credential, and the password in any. Its error is a *job.Failure.
func (s Store) Fetch() (Fetched, error) {
	const longestSetting = 5 // such as false or v2, which would only make the log unreadable
	for name, value := range s.Job.Environment {
		found := mask.Passwords(value)
		if mask.IsCredential(name) {
			found = append(found, value)
		}
		for _, credential := range found {
			if len(credential) > longestSetting {
				s.Masks.Add(credential)
			}
		}
	}
	fetched, giveUp := Fetched{map[string]string{}, map[string][]string{}}, time.Now().Add(account.Patience)
	for _, name := range slices.Sorted(maps.Keys(s.Job.Secrets)) {
		ref := job.ParseSecretRef(s.Job.Secrets[name])
		value, isPlain, err := s.valueOf(ref, giveUp)
		if err != nil {
			return Fetched{}, &job.Failure{Kind: job.SecretUnavailable, Secret: name, Tail: account.Words(err)}
		}
		fetched.Values[name] = value
		if !mask.IsAddress(ref.JSONKey) {
			s.Masks.Add(value)
		}
		if !isPlain {
			fetched.credentials[name] = credentialsOf(ref, value)
		}
	}
	return fetched, nil
}

func credentialsOf(ref job.SecretRef, value string) []string {
	if ref.JSONKey != "" && !mask.IsCredential(ref.JSONKey) {
		return mask.Credentials(value)
	}
	return append(mask.Credentials(value), value)
}

// valueOf says too whether it is a parameter that is not encrypted.
func (s Store) valueOf(ref job.SecretRef, giveUp time.Time) (value string, isPlain bool, err error) {
	err = insist(giveUp, func(ctx context.Context) (err error) {
		if ref.SecretsManager {
			value, err = s.getSecret(ctx, ref)
		} else {
			value, isPlain, err = s.getParameter(ctx, ref)
		}
		return err
	})
	if err == nil && ref.JSONKey != "" {
		value, err = pick(value, ref.JSONKey)
	}
	if strings.ContainsRune(value, 0) {
		return "", false, errors.New("it holds a NUL character, which no variable can")
	}
	return value, isPlain, err
}

func (s Store) getParameter(ctx context.Context, ref job.SecretRef) (value string, isPlain bool, err error) {
	inRegion := func(o *ssm.Options) { o.Region = cmp.Or(ref.Region, o.Region) }
	out, err := s.Account.SSM().GetParameter(ctx, &ssm.GetParameterInput{Name: &ref.ID, WithDecryption: aws.Bool(true)}, inRegion)
	if err != nil {
		return "", false, err
	}
	kind := out.Parameter.Type
	return aws.ToString(out.Parameter.Value), kind == types.ParameterTypeString || kind == types.ParameterTypeStringList, nil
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
