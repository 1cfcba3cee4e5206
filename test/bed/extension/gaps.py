"""Smaller things that AWS documents and moto lacks."""

import json
from typing import Any, Self

from moto.cloudformation import models, parsing, utils
from moto.core.common_models import CloudFormationModel
from moto.iam.models import Role
from moto.ssm.responses import SimpleSystemManagerResponse

moto_clean_json, moto_validate_outputs = parsing.clean_json, parsing.ResourceMap.validate_outputs


def put_policy(role: Role, name: str, document: Any) -> None:
    """Keeps a template's inline policy as text, the only form in which moto can enforce it."""
    role.policies[name] = document if isinstance(document, str) else json.dumps(document)


def validate_outputs(resources: parsing.ResourceMap) -> None:
    """Reads the dotted form of Fn::GetAtt, which resource-role.yaml has in its output."""
    for output in (resources._template.get("Outputs") or {}).values():
        value: Any = output["Value"]
        if isinstance(value, dict) and isinstance(value.get("Fn::GetAtt"), str):
            value["Fn::GetAtt"] = value["Fn::GetAtt"].split(".", 1)
    moto_validate_outputs(resources)


def clean_json(value: Any, resources: parsing.ResourceMap) -> Any:
    """Drops AWS::NoValue from a list, which scoped-role.yaml relies on."""
    value = moto_clean_json(value, resources)
    return [item for item in value if item is not None] if isinstance(value, list) else value


def read_nested_template(template_url: str, account_id: str, partition: str) -> str:
    """The AWS CLI puts the bucket in the path of this server's address, which moto expects only under this name."""
    return utils.get_stack_from_s3_url(template_url.replace("127.0.0.1", "localhost"), account_id, partition)


def parameter_arn(call: SimpleSystemManagerResponse) -> str:
    """Names the parameter that a call writes, so that a policy can be held to a path. moto would ask about "*"."""
    if call._get_action() not in {"PutParameter", "AddTagsToResource", "RemoveTagsFromResource"}:
        return "*"
    name = call._get_param("Name") or call._get_param("ResourceId")
    return f"arn:aws:ssm:{call.region}:{call.current_account}:parameter/{name.lstrip('/')}"


class OriginalResource(CloudFormationModel):
    """A resource that AWS's Java provider made, as its stack lists it."""

    def __init__(self, identifier: str) -> None:
        self.physical_resource_id = identifier
        self.cf_resource_type = self.cloudformation_type()

    @staticmethod
    def cloudformation_type() -> str:
        return "AWSUtility::CloudFormation::CommandRunner"

    @classmethod
    def create_from_cloudformation_json(cls, _: str, resource: dict[str, Any], *__: str, **___: str) -> Self:
        return cls(resource["Properties"]["Id"])


SimpleSystemManagerResponse._determine_resource = parameter_arn
models.get_stack_from_s3_url = read_nested_template
parsing.ResourceMap.validate_outputs = validate_outputs
Role.put_policy = put_policy
parsing.clean_json = clean_json
