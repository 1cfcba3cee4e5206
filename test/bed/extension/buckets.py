"""Holds a presigned URL to its signer's policies, and judges the conditions of a bucket's policy.

moto fails on the first once IAM is enforced, and takes every condition to hold. A presigned URL's
signature and expiry are not checked here: make test-s3 has a real server do that.
"""

import json
from fnmatch import fnmatchcase
from typing import Any
from urllib.parse import parse_qsl, urlparse

from moto import settings
from moto.core.authorization import ActionAuthenticatorMixin
from moto.iam.access_control import AssumedRoleAccessKey, PermissionResult, S3IAMRequest
from moto.s3.exceptions import S3AccessDeniedError
from moto.s3.models import FakeBucket
from moto.s3.responses import S3Response

moto_authorize = S3Response._authenticate_and_authorize_s3_action


def authorize(response: Any, bucket_name: str | None = None, key_name: str | None = None) -> None:
    if ActionAuthenticatorMixin.request_count < settings.INITIAL_NO_AUTH_ACTION_COUNT:
        return
    resource = "/".join(filter(None, [f"arn:aws:s3:::{bucket_name}", key_name]))
    headers, query = response.headers, dict(parse_qsl(urlparse(response.uri).query))
    if "X-Amz-Credential" in query:
        headers = {**query, "Authorization": f"Credential={query['X-Amz-Credential']},"}
    else:
        moto_authorize(response, bucket_name, key_name)
    request = S3IAMRequest(response.current_account, "", "", response.data, b"", headers, response._get_iam_action())
    if "X-Amz-Credential" in query:
        request.check_action_permitted(resource)
    bucket = response.backend.buckets.get(bucket_name)
    statements = json.loads(bucket.policy)["Statement"] if bucket and bucket.policy else []
    if any(denies(statement, request._action, resource, context_of(request)) for statement in statements):
        raise S3AccessDeniedError()


def context_of(request: S3IAMRequest) -> dict[str, str]:
    """Returns the request's condition keys. This server's loopback counts as TLS."""
    key = request._access_key
    if isinstance(key, AssumedRoleAccessKey):
        role = request.backend.get_role(key._owner_role_name)
        tags = {f"aws:PrincipalTag/{tag['Key']}": tag["Value"] for tag in role.tags}
        return {"aws:SecureTransport": "true", "aws:userid": f"{role.id}:{key._session_name}", **tags}
    return {"aws:SecureTransport": "true", "aws:userid": request.backend.get_user(key._owner_user_name).id}


def denies(statement: dict[str, Any], action: str, resource: str, context: dict[str, str]) -> bool:
    def matches(value: str | None, patterns: list[str]) -> bool:
        return value is not None and any(fnmatchcase(value, pattern) for pattern in patterns)

    return (
        statement["Effect"] == "Deny"
        and matches(action, statement["Action"])
        and matches(resource, statement["Resource"])
        and all(
            matches(context.get(name), values) != ("Not" in operator)
            for operator, keys in statement.get("Condition", {}).items()
            for name, values in keys.items()
        )
    )


S3Response._authenticate_and_authorize_s3_action = authorize
FakeBucket.get_permission = lambda *_: PermissionResult.NEUTRAL
