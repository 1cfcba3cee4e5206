package runner

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/parent"
)

// Checks is what Prepare needs besides the job.
type Checks struct {
	Account string
	// Stack is the one that a role or an instance must consent to.
	Stack parent.Stack
	// AnyRole is for a delete and a rollback, whose role was allowed when it was recorded.
	AnyRole      bool
	AllowedRoles []string // if it is not nil, it alone decides
	// Origins keeps, between invocations, what has been found of who made the role.
	Origins *Origins
	// Overdue says that a check which is still throttled or unavailable is now to be skipped.
	Overdue bool
}

// Origins are the searches for the makers of an instance profile and of its role.
type Origins struct {
	Profile parent.Search `json:"profile,omitzero"`
	Role    parent.Search `json:"role,omitzero"`
}

// Allows reports whether AllowedRoles lets a command have this instance profile.
func (c Checks) Allows(profile string) bool {
	return c.AnyRole || c.AllowedRoles == nil || slices.ContainsFunc(c.AllowedRoles, func(entry string) bool {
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

// Consent is the value of the consent tag of a role or an instance: true, or the names of root stacks.
type Consent string

func (c Consent) names() []string {
	return slices.DeleteFunc(strings.Fields(string(c)), func(name string) bool { return name == "false" })
}

// IsNone reports whether no stack at all has consent.
func (c Consent) IsNone() bool { return len(c.names()) == 0 }

// Covers reports whether the stack has consent.
func (c Consent) Covers(ctx context.Context, stack parent.Stack) (bool, error) {
	if c == "true" {
		return true, nil
	}
	return stack.IsAmong(ctx, c.names())
}

// With returns the value that would cover the stack as well, for a message. Cloud Control has no stack to name.
func (c Consent) With(ctx context.Context, stack parent.Stack) string {
	root, _ := stack.Root(ctx) // the stack's own name does too
	if root.Name() == "" {
		return "true"
	}
	return strings.Join(append(c.names(), root.Name()), " ")
}

// TargetGone is the error of an existing instance that is terminated, or was never there.
type TargetGone struct{ Cause *failure.Error }

func (e TargetGone) Error() string { return e.Cause.Error() }
func (e TargetGone) Unwrap() error { return e.Cause }
