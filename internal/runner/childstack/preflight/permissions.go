package preflight

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/example/commandrunner/internal/failure"
)

const terminate = "ec2:TerminateInstances"

// permission is an action, and the ARN of what a run takes it on. IAM's policy simulator denies an
// action on every ARN whose type it doesn't take, so the resource is empty for one that takes none.
type permission struct{ action, resource string }

// vitalPermissions are those whose lack would otherwise show only after a launch:
// as a leak, a failure with no cause, or a command that ran for nothing. Termination comes first.
func (c checker) vitalPermissions(caller arn.ARN) []permission {
	resource := func(service, name string) string {
		return fmt.Sprintf("arn:%s:%s:%s:%s:%s", caller.Partition, service, c.api.Region, caller.AccountID, name)
	}
	var (
		instance = resource("ec2", "instance/i-00000000000000000")
		group    = resource("ec2", "security-group/sg-00000000000000000")
		stack    = resource("cloudformation", "stack/"+c.StackName+"/00000000-0000-0000-0000-000000000000")
	)
	vital := []permission{
		{terminate, instance}, {"ec2:RunInstances", instance},
		{"cloudformation:DeleteStack", stack}, {"cloudformation:DescribeStacks", stack}, {"cloudformation:DescribeStackResources", stack},
		{"ec2:DescribeInstances", ""},
	}
	if len(c.Spec.SecurityGroups) == 0 {
		vital = append(vital, permission{"ec2:CreateSecurityGroup", group}, permission{"ec2:DeleteSecurityGroup", group})
	}
	return vital
}

func (c checker) checkPermissions(ctx context.Context) error {
	if c.Spec.SkipPermissionCheck {
		return nil
	}
	principal, err := c.api.Principal(ctx)
	if err != nil {
		return c.optional(err)
	}
	missing, err := c.findMissing(ctx, principal)
	if err != nil || len(missing) == 0 {
		return c.optional(err)
	}
	code, risk := failure.AccessDenied, "which a run needs"
	if missing[0].action == terminate {
		code, risk = failure.InvalidRequest, "so the instance could not be cleaned up"
	}
	return failure.New(code, "The execution role %s is not allowed %s, %s. Nothing was launched.", principal, strings.Join(actionsOf(missing), ", "), risk).
		WithAdvice("Allow that to the role. If IAM's policy simulator is wrong about it, set DisableTerminateInstancesCheck to true.")
}

// findMissing asks about all resources ("*") first, which settles it for most roles. A role
// that is held to certain resources is denied that, so it is then asked about those of this run.
func (c checker) findMissing(ctx context.Context, principal arn.ARN) ([]permission, error) {
	suspects := c.vitalPermissions(principal)
	results, err := c.simulate(ctx, principal, actionsOf(suspects), nil)
	if err != nil {
		return nil, err
	}
	suspects = slices.DeleteFunc(suspects, func(p permission) bool { return !refused(results, permission{p.action, ""}) })
	var resources []string
	for _, p := range suspects {
		if p.resource != "" && !slices.Contains(resources, p.resource) {
			resources = append(resources, p.resource)
		}
	}
	if len(resources) == 0 {
		return suspects, nil
	}
	results, err = c.simulate(ctx, principal, actionsOf(suspects), resources)
	return slices.DeleteFunc(suspects, func(p permission) bool { return p.resource != "" && !refused(results, p) }), err
}

func actionsOf(permissions []permission) []string {
	actions := make([]string, len(permissions))
	for i, p := range permissions {
		actions[i] = p.action
	}
	return actions
}

// simulate reads one page. An action that is not on it counts as allowed.
func (c checker) simulate(ctx context.Context, principal arn.ARN, actions, resources []string) ([]types.EvaluationResult, error) {
	out, err := c.api.IAM().SimulatePrincipalPolicy(ctx, &iam.SimulatePrincipalPolicyInput{
		PolicySourceArn: aws.String(principal.String()), ActionNames: actions, ResourceArns: resources,
		// The scoped role may end only what belongs to a child stack.
		ContextEntries: []types.ContextEntry{{
			ContextKeyName: aws.String("aws:ResourceTag/aws:cloudformation:stack-name"),
			ContextKeyType: types.ContextKeyTypeEnumString, ContextKeyValues: []string{c.StackName},
		}},
	})
	if err != nil {
		return nil, err
	}
	return out.EvaluationResults, nil
}

// refused is true only if the answer names this very action and resource, and denies it beyond doubt.
// The simulator lacks the context of a real call, and doesn't say when a service control policy needed some.
func refused(results []types.EvaluationResult, p permission) bool {
	for _, result := range results {
		if !strings.EqualFold(aws.ToString(result.EvalActionName), p.action) {
			continue
		}
		if byOrganization := result.OrganizationsDecisionDetail; byOrganization != nil && !byOrganization.AllowedByOrganizations {
			return false
		}
		for _, one := range result.ResourceSpecificResults {
			if aws.ToString(one.EvalResourceName) == p.resource {
				return isDenial(one.EvalResourceDecision, one.MissingContextValues)
			}
		}
		// Older answers have a result of their own for each resource.
		if p.resource == "" || aws.ToString(result.EvalResourceName) == p.resource {
			return isDenial(result.EvalDecision, result.MissingContextValues)
		}
	}
	return false
}

func isDenial(decision types.PolicyEvaluationDecisionType, missingContext []string) bool {
	denied := decision == types.PolicyEvaluationDecisionTypeImplicitDeny || decision == types.PolicyEvaluationDecisionTypeExplicitDeny
	return denied && len(missingContext) == 0
}
