"""bin/bootstrap under the role of resource-role.yaml, with the real AWS CLI on its instances."""

import base64
import json

import pytest
from botocore.exceptions import ClientError

from bed import ACCOUNT_ID, REGION, ROOT
from bed.account import Account
from bed.handler import Handler, Json


def succeed(handler: Handler, action: str, desired: Json, previous: Json | None = None, **data: Json) -> Json:
    event = handler.call(action, desired, previous, **data)
    assert event["status"] == "SUCCESS", event
    return event.get("resourceModel", {})


def logged(account: Account, group: str, stream: str) -> list[str]:
    page = account.client("logs").get_log_events(logGroupName=group, logStreamName=stream, startFromHead=True)
    return [event["message"] for event in page["events"]]


def test_life_cycle_under_the_generated_role(handler: Handler, account: Account) -> None:
    # Noise doesn't compress, so it takes every signal.
    noise = "head -c 12288 /dev/urandom | base64 -w0 > /command-output.txt"
    declared = {
        "Command": noise,
        "UpdateCommand": 'echo "$WORD" > /command-output.txt',
        "DeleteCommand": 'echo "deleting $WORD"',
        "Role": account.exports["ContractProfile"],
        "LogGroup": "life-cycle",
        "Environment": {"WORD": "first"},
        "Tags": [{"Key": "old", "Value": "1"}],
    }
    created = succeed(handler, "CREATE", declared, stackTags={"team": "storage"})
    identifier = {"Id": created["Id"]}
    assert len(base64.b64decode(created["Output"])) == 12288
    assert succeed(handler, "READ", identifier) == created
    assert identifier in handler.call("LIST", {})["resourceModels"]
    tags = {tag["Key"]: tag["Value"] for tag in account.instances()[-1]["Tags"]}
    assert tags.items() >= {"old": "1", "team": "storage"}.items()

    word = "'single' \"double\" $HOME {{braces}} \\ 😀"
    changed = {**declared, **identifier, "Environment": {"WORD": word}, "Tags": [{"Key": "new", "Value": "2"}]}
    updated = succeed(handler, "UPDATE", changed, created)
    assert (updated["Output"], updated["OutputLines"], updated["ExitCode"]) == (word, [word], "0")
    (record,) = account.stored("records/")
    with pytest.raises(ClientError, match=r"Access ?Denied"):  # even to an administrator
        account.client("s3").get_object(Bucket=f"commandrunner-{ACCOUNT_ID}-{REGION}-an", Key=record)

    succeed(handler, "DELETE", identifier)
    assert logged(account, "life-cycle", f"{created['Id']}/delete") == [f"deleting {word}"]


def test_moto_holds_the_role_to_its_policy(account: Account) -> None:
    keys = account.client("sts").assume_role(RoleArn=account.role, RoleSessionName="test")["Credentials"]
    ssm = account.session.client(
        "ssm",
        REGION,
        endpoint_url=account.endpoint,
        aws_access_key_id=keys["AccessKeyId"],
        aws_secret_access_key=keys["SecretAccessKey"],
        aws_session_token=keys["SessionToken"],
    )
    assert ssm.get_parameter(Name="/contract/token")["Parameter"]
    with pytest.raises(ClientError, match="not authorized to perform: ssm:DescribeParameters"):
        ssm.describe_parameters()


def test_role_that_may_not_terminate_launches_nothing(handler: Handler, account: Account) -> None:
    template = account.folder / "lesser-role.yaml"
    template.write_text((ROOT / "resource-role.yaml").read_text().replace('- "ec2:TerminateInstances"', ""))
    role, launched = account.deploy_role("lesser-role", template), len(account.instances())
    event = handler.call("CREATE", {"Command": "true"}, role=role)
    assert (event["status"], event["errorCode"]) == ("FAILED", "InvalidRequest")
    assert "ec2:TerminateInstances" in event["message"]
    assert len(account.instances()) == launched


def test_role_without_the_tag_launches_nothing(handler: Handler, account: Account) -> None:
    template = account.folder / "untagged-role.yaml"
    template.write_text((ROOT / "resource-role.yaml").read_text().replace("commandrunner:provider", "other"))
    role, launched = account.deploy_role("untagged-role", template), len(account.instances())
    event = handler.call("CREATE", {"Command": "true"}, role=role)
    assert (event["status"], event["errorCode"]) == ("FAILED", "AccessDenied")
    assert "lacks the tag commandrunner:provider=true" in event["message"]
    assert len(account.instances()) == launched


def test_log_streams_in_order(handler: Handler, account: Account) -> None:
    odd = 'quote " backslash \\ tab \t Größe'
    command = """
        for batch in 0 1 2; do
          for line in {0..299}; do echo "out $batch $line"; echo "err $batch $line" >&2; done
          sleep 1
        done
        echo "$ODD"
        printf 'no newline'
    """
    declared = {"Command": command, "Environment": {"ODD": odd}, "Role": account.exports["ContractProfile"]}
    created = succeed(handler, "CREATE", declared)
    lines = logged(account, "cloudformation-commandrunner-log-group", f"{created['Id']}/create")
    succeed(handler, "DELETE", created)
    numbered = [f"{stream} {batch} {line}" for batch in range(3) for line in range(300) for stream in ("out", "err")]
    assert lines == [*numbered, odd, "no newline"]


def test_secrets_arrive_exactly_and_show_nowhere(handler: Handler, account: Account) -> None:
    values = {"PARAMETER": "hunter2 'a' $b", "WHOLE": "line-one-7f3a\nline-two-9c1e\n", "FIELD": 'pa"ss\\wörd-41'}
    account.client("ssm").put_parameter(Name="/db/password", Type="SecureString", Value=values["PARAMETER"])
    secrets = account.client("secretsmanager")
    whole = secrets.create_secret(Name="whole", SecretString=values["WHOLE"])["ARN"]
    fields = secrets.create_secret(Name="fields", SecretString=json.dumps({"port": 1, "password": values["FIELD"]}))
    command = """
        printf '%s|' "$PARAMETER" "$WHOLE" "$FIELD" | od -An -v -tx1 > /command-output.txt
        printf 'parameter %s\\nwhole %sfield %s\\n' "$PARAMETER" "$WHOLE" "$FIELD"
        echo done
    """
    declared = {
        "Command": command,
        "Role": account.exports["ContractProfile"],
        "LogGroup": "secrets",
        "Secrets": {"PARAMETER": "/db/password", "WHOLE": whole, "FIELD": f"{fields['ARN']}:password::"},
    }
    created = succeed(handler, "CREATE", declared)
    lines = logged(account, "secrets", f"{created['Id']}/create")
    succeed(handler, "DELETE", created)
    assert bytes.fromhex(created["Output"]).decode() == "".join(f"{value}|" for value in values.values())
    assert lines == ["parameter ***", "whole ***", "***", "field ***", "done"]
    for piece in ("hunter2", "line-one", "line-two", "wörd-41"):
        assert piece not in handler.log() + account.log()


@pytest.mark.parametrize(
    ("reference", "told", "untold"),
    [
        pytest.param("/contract/token", ["37", "rejected ***"], "not-much-of-a-secret", id="command fails"),
        pytest.param("/no/such", ["/no/such", "ParameterNotFound"], "rejected", id="secret is missing"),
    ],
)
def test_failure_names_its_cause(
    handler: Handler, account: Account, reference: str, told: list[str], untold: str
) -> None:
    declared = {
        "Command": 'echo "rejected $TOKEN" >&2; exit 37',
        "Role": account.exports["ContractProfile"],
        "Secrets": {"TOKEN": reference},
    }
    event = handler.call("CREATE", declared)
    assert event["status"] == "FAILED"
    assert [words for words in told if words not in event["message"]] == [], event["message"]
    assert untold not in event["message"] + handler.log()


def test_container_image_gets_the_ecs_optimized_machine(handler: Handler, account: Account) -> None:
    """The bed's instances have no Docker, so the run gets as far as the agent's search for it."""
    parameter = "/aws/service/ecs/optimized-ami/amazon-linux-2023/recommended/image_id"
    expected = account.client("ssm").get_parameter(Name=parameter)["Parameter"]["Value"]
    event = handler.call("CREATE", {"Command": "true", "ContainerImage": "registry.test/tool:1"})
    assert event["status"] == "FAILED"
    assert "Use an ImageId that has Docker" in event["message"]
    assert account.instances()[-1]["ImageId"] == expected
