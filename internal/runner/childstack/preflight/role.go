package preflight

import (
	"context"
	"path"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/example/commandrunner/internal/failure"
)

// iamName is what Role refers to.
type iamName struct {
	name          string
	profile, role bool // what it may be; a bare name may be either
	foreign       bool // its ARN is in another account
}

func (c checker) parseName(text string) iamName {
	parsed, err := arn.Parse(text)
	if err != nil {
		return iamName{name: text, profile: true, role: true}
	}
	role := strings.HasPrefix(parsed.Resource, "role/")
	return iamName{
		name: path.Base(parsed.Resource), profile: !role, role: role,
		foreign: c.Account != "" && parsed.AccountID != c.Account,
	}
}

// profile is an instance profile, and the role in it.
type profile struct{ name, role string }

// findProfile returns the name of the instance profile that Role stands for.
func (c checker) findProfile(ctx context.Context) (string, error) {
	if c.Spec.Role == "" {
		return "", nil
	}
	wanted := c.parseName(c.Spec.Role)
	if wanted.foreign {
		return "", failure.Invalid("Role %s is in another account, and an instance profile must be in this one, %s.", c.Spec.Role, c.Account).
			WithAdvice("Name a profile of this account, and let the command assume the other role.")
	}
	needsConsent := !c.AnyRole && c.AllowedRoles == nil
	found, err := c.lookUp(ctx, wanted)
	if failure.IsDenied(err) && !needsConsent {
		found, err = profile{name: wanted.name}, nil // the launch will tell
	}
	switch {
	case err != nil:
		return "", err
	case needsConsent:
		return found.name, c.checkConsent(ctx, found)
	case !c.Allows(found.name):
		return "", c.Refuse("Role names the instance profile " + found.name)
	}
	return found.name, nil
}

func (c checker) lookUp(ctx context.Context, wanted iamName) (profile, error) {
	if wanted.profile {
		out, err := c.api.IAM().GetInstanceProfile(ctx, &iam.GetInstanceProfileInput{InstanceProfileName: &wanted.name})
		switch {
		case err == nil && len(out.InstanceProfile.Roles) == 0:
			return profile{}, failure.Invalid("The instance profile %s, named by Role, holds no role.", wanted.name).
				WithAdvice("Add one to its Roles.").After(freshFor)
		case err == nil:
			return profileOf(*out.InstanceProfile), nil
		case !failure.Is(err, "NoSuchEntity", "ValidationError"):
			return profile{}, err
		}
	}
	if wanted.role {
		found, err := c.profileOfRole(ctx, wanted.name)
		if !failure.Is(err, "NoSuchEntity", "ValidationError") {
			return found, err
		}
	}
	return profile{}, failure.Invalid("Role %s is neither an instance profile nor a role of this account.", c.Spec.Role).
		WithAdvice("Set Role to the Ref of an AWS::IAM::InstanceProfile, or pick one from: %s",
			failure.Command(c.api.Region, "iam", "list-instance-profiles", "--query", "InstanceProfiles[].InstanceProfileName")).
		After(freshFor)
}

func (c checker) profileOfRole(ctx context.Context, role string) (profile, error) {
	var names []string
	var found profile
	// IAM may end a page early, however few profiles there are.
	for pages := iam.NewListInstanceProfilesForRolePaginator(c.api.IAM(), &iam.ListInstanceProfilesForRoleInput{RoleName: &role}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return profile{}, err
		}
		for _, listed := range page.InstanceProfiles {
			found = profileOf(listed)
			names = append(names, found.name)
		}
	}
	switch len(names) {
	case 0:
		return profile{}, failure.Invalid("Role %s is in no instance profile, and an instance can only be given a profile.", role).
			WithAdvice("Add an AWS::IAM::InstanceProfile that holds the role, and set Role to its Ref. " +
				"That also keeps the profile until DeleteCommand has run; if it is gone already, create one by hand.").After(freshFor)
	case 1:
		return found, nil
	}
	return profile{}, failure.Invalid("Role %s is in %d instance profiles:", role, len(names)).Showing(strings.Join(names, ", ") + ".").
		WithAdvice("Set Role to the one that you mean.")
}

// profileOf takes the names as IAM spells them, which is how a stack lists them.
func profileOf(described types.InstanceProfile) profile {
	p := profile{name: aws.ToString(described.InstanceProfileName)}
	for _, role := range described.Roles { // it holds one at most
		p.role = aws.ToString(role.RoleName)
	}
	return p
}
