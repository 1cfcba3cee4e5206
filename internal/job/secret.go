package job

import (
	"regexp"
	"strings"
	"sync"
)

// SecretRef is a reference in Secrets, taken apart.
type SecretRef struct {
	// ID is a parameter's name or ARN, or a secret's ARN without ECS's endings.
	ID             string
	SecretsManager bool
	Region         string // of an ARN
	JSONKey        string
	VersionStage   string
	VersionID      string
}

// ParseSecretRef reads a parameter's name or ARN, or a Secrets Manager ARN that
// may end in ":json-key:version-stage:version-id" as in ECS. Whether the
// reference names anything is left to AWS.
func ParseSecretRef(ref string) SecretRef {
	const service, region, endings = 2, 3, 7 // positions in an ARN
	parts := strings.SplitN(ref, ":", endings+3)
	if parts[0] != "arn" || len(parts) <= region {
		return SecretRef{ID: ref}
	}
	if parts[service] != "secretsmanager" {
		return SecretRef{ID: ref, Region: parts[region]}
	}
	id := strings.Join(parts[:min(len(parts), endings)], ":")
	parts = append(parts, make([]string, endings+3-len(parts))...)
	return SecretRef{
		ID: id, SecretsManager: true, Region: parts[region],
		JSONKey: parts[endings], VersionStage: parts[endings+1], VersionID: parts[endings+2],
	}
}

var secretFile = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\w[\w.-]{0,127}$`) })

// IsSecretFile reports whether a key of SecretOutputs may have that name.
func IsSecretFile(name string) bool { return secretFile().MatchString(name) }

// Service is the one that keeps the secret, as its endpoint is named.
func (r SecretRef) Service() string {
	if r.SecretsManager {
		return "secretsmanager"
	}
	return "ssm"
}
