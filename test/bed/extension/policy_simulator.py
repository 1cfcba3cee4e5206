"""IAM's policy simulator, which moto lacks.

Like the real one, it denies an action on any ARN whose type the action doesn't take, whatever the policies say.
"""

from typing import Any

from moto.core.responses import ActionResult
from moto.iam.access_control import IAMPolicy, PermissionResult
from moto.iam.responses import IamResponse

# The actions that take each type of ARN, from AWS's Service Authorization Reference. Most that describe take none.
ACTIONS_OF_TYPE = {
    "cloudformation:stack": {"DeleteStack", "DescribeStackResources", "DescribeStacks"},
    "ec2:instance": {"RunInstances", "TerminateInstances"},
    "ec2:security-group": {"CreateSecurityGroup", "DeleteSecurityGroup", "RunInstances"},
    "ssm:parameter": {"AddTagsToResource", "DeleteParameter", "GetParameter", "GetParametersByPath", "PutParameter"},
}


def takes(action: str, arn: str) -> bool:
    """Reports whether the action can be taken on that type of resource."""
    _, _, service, _, _, resource = arn.split(":", 5)
    names = ACTIONS_OF_TYPE.get(f"{service}:{resource.partition('/')[0]}", set())
    return action in {f"{service}:{name}" for name in names}


def decision(allowed: bool) -> str:
    """Returns the simulator's word for a decision."""
    return "allowed" if allowed else "implicitDeny"


def evaluate(action: str, policies: list[IAMPolicy], arns: list[str]) -> dict[str, Any]:
    """Returns a decision for each resource, and the strictest of them for the action as a whole."""

    def granted(arn: str) -> bool:
        return any(policy.is_action_permitted(action, arn) == PermissionResult.PERMITTED for policy in policies)

    allowed = {arn: granted(arn) and takes(action, arn) for arn in arns}
    return {
        "EvalActionName": action,
        "EvalResourceName": "*",
        "EvalDecision": decision(all(allowed.values()) if arns else granted("*")),
        "ResourceSpecificResults": [
            {"EvalResourceName": arn, "EvalResourceDecision": decision(allowed[arn])} for arn in arns
        ],
    }


def simulate_principal_policy(call: IamResponse) -> ActionResult:
    """Asks moto's own policy engine about the inline policies of a role or user, which it finds by name."""
    kind, *_, name = call._get_param("PolicySourceArn").split(":")[-1].split("/")
    principal = call.backend.get_role(name) if kind == "role" else call.backend.get_user(name)
    policies = [IAMPolicy(document) for document in principal.policies.values()]
    arns = call._get_param("ResourceArns") or []
    results = [evaluate(action, policies, arns) for action in call._get_param("ActionNames")]
    return ActionResult({"EvaluationResults": results, "IsTruncated": False})


IamResponse.simulate_principal_policy = simulate_principal_policy
