package runner

import (
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/example/commandrunner/internal/failure"
)

// Checks is what Prepare needs besides the job.
type Checks struct {
	Account      string
	AllowedRoles []string // nil allows any
	// Overdue says that a check which is still throttled or unavailable is now to be skipped.
	Overdue bool
}

// Allows reports whether AllowedRoles lets a command have this instance profile.
func (c Checks) Allows(profile string) bool {
	return c.AllowedRoles == nil || slices.ContainsFunc(c.AllowedRoles, func(entry string) bool {
		if parsed, err := arn.Parse(entry); err == nil {
			if strings.HasPrefix(parsed.Resource, "role/") || c.Account != "" && parsed.AccountID != c.Account {
				return false
			}
			entry = path.Base(parsed.Resource)
		}
		return strings.EqualFold(entry, profile) // IAM's names ignore case
	})
}

// Refuse completes a sentence that ends in the name of a profile that is not allowed.
func (c Checks) Refuse(whose string) *failure.Error {
	return failure.Invalid("%s, which is not in the AllowedRoles of this account's type configuration:", whose).
		Showing("[" + strings.Join(c.AllowedRoles, ", ") + "].").
		WithAdvice("Use one of those, or ask the account's administrator to add it.")
}

// TargetGone is the error of an existing instance that is terminated, or was never there.
type TargetGone struct{ Cause *failure.Error }

func (e TargetGone) Error() string { return e.Cause.Error() }
func (e TargetGone) Unwrap() error { return e.Cause }
