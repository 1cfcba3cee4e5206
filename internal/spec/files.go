package spec

import (
	"maps"
	"slices"
	"strings"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/job"
)

var isSecretARN = form(`arn:[a-z-]+:secretsmanager:[a-z0-9-]+:\d{12}:secret:[\w/+=.@!-]+`)

func (s Spec) checkSource() error {
	ref, valid := job.ParseSource(s.Source)
	switch {
	case s.Source == "":
		return nil
	case job.IsLocalSource(s.Source):
		return failure.Invalid("Source is the local path %q, and an instance can fetch only from S3.", s.Source).
			WithAdvice("Upload it, and deploy the template that this prints: commandrunner package TEMPLATE --bucket NAME")
	case strings.HasPrefix(strings.ToLower(strings.TrimSpace(s.Source)), "http"), !valid && strings.Contains(s.Source, "?X-Amz-"): // not quoted, since it may hold a credential
		return failure.Invalid("Source must be s3://BUCKET/KEY, with an optional ?versionId=ID, not a web address.").
			WithAdvice("The instance fetches the object with its role, so it needs no presigned URL.")
	case !valid:
		return failure.Invalid("Source must be s3://BUCKET/KEY, with an optional ?versionId=ID, not %q.", s.Source)
	case strings.HasSuffix(ref.Key, "/"):
		return failure.Invalid("Source must name one object, and %q is a prefix.", s.Source).
			WithAdvice("Name a zip or tar archive of those files. To make one of a local folder: commandrunner package TEMPLATE --bucket NAME")
	case !s.hasRole():
		return failure.Invalid("Source needs a Role, with which the instance fetches it.").
			WithAdvice("Set Role to an instance profile that may read the object.")
	}
	return nil
}

// checkSecretOutputs never quotes what is not an ARN: it may be the secret itself.
func (s Spec) checkSecretOutputs() error {
	nameOf := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(s.SecretOutputs)) {
		secret := s.SecretOutputs[name]
		switch {
		case !job.IsSecretFile(name):
			return failure.Invalid("SecretOutputs has the name %q. It names a file: up to 128 letters, digits and _.- that don't start with . or -.", name)
		case !isSecretARN(secret):
			return failure.Invalid("%s in SecretOutputs must be the ARN of a Secrets Manager secret, with no :json-key:: ending.", name).
				WithAdvice("Ref of an AWS::SecretsManager::Secret gives it.")
		case nameOf[secret] != "":
			return failure.Invalid("%s and %s in SecretOutputs name the same secret, so one would overwrite the other.", nameOf[secret], name).
				WithAdvice("Give each a secret of its own, or write both values to one file as JSON.")
		}
		nameOf[secret] = name
	}
	if len(s.SecretOutputs) > 0 && !s.hasRole() {
		return failure.Invalid("SecretOutputs needs a Role, with which the instance stores them.").
			WithAdvice("Set Role to an instance profile that has secretsmanager:PutSecretValue on them.")
	}
	return nil
}
