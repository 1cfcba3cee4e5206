package preflight

import (
	"cmp"
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/example/commandrunner/internal/failure"
	"github.com/example/commandrunner/internal/parent"
	"github.com/example/commandrunner/internal/runner"
	"github.com/example/commandrunner/internal/spec"
)

// checkConsent keeps whoever can deploy from acting as any role. The execution role passes it
// to EC2, so nothing else looks at the deployer's rights. Unlike other checks, it is never skipped.
func (c checker) checkConsent(ctx context.Context, p profile) error {
	consent, unread := c.consentOf(ctx, p.role)
	covers, unplaced := consent.Covers(ctx, c.Stack)
	if covers {
		return nil
	}
	made, err := c.Stack.Made(ctx, parent.Resource{Type: "AWS::IAM::Role", PhysicalID: p.role}, &c.Origins.Role)
	if made {
		made, err = c.Stack.Made(ctx, parent.Resource{Type: "AWS::IAM::InstanceProfile", PhysicalID: p.name}, &c.Origins.Profile)
	}
	if made {
		return nil
	}
	if err = cmp.Or(err, unread, unplaced); err != nil {
		return err
	}
	tag := "Key=" + spec.ConsentTag + ",Value=" + consent.With(ctx, c.Stack)
	return failure.Invalid("The role %s has not consented to run this command, so nothing was started. "+
		"It consents if the same stack has made both it and its instance profile, or if its tag %s names the stack.", p.role, spec.ConsentTag).
		WithAdvice("The account's administrator can list the profile %s in the type configuration's AllowedRoles.", p.name).
		WithAdvice("Or the role's owner can add the tag where the role is declared, or run: %s",
			failure.Command(c.api.Region, "iam", "tag-role", "--role-name", p.role, "--tags", tag)).
		After(freshFor)
}

// consentOf needs one page, which takes twice the tags that a role can have.
func (c checker) consentOf(ctx context.Context, role string) (runner.Consent, error) {
	out, err := c.api.IAM().ListRoleTags(ctx, &iam.ListRoleTagsInput{RoleName: &role})
	if err != nil {
		return "", err
	}
	for _, tag := range out.Tags {
		if strings.EqualFold(aws.ToString(tag.Key), spec.ConsentTag) { // the keys of a role's tags ignore case
			return runner.Consent(aws.ToString(tag.Value)), nil
		}
	}
	return "", nil
}
