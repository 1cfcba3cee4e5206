"""make dist and install.yaml, from a copy of the project to a command that the registered handler runs."""

import hashlib
import json
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from botocore.parsers import ResponseParserError
from test_package import check_package, make, project, unpack, uploaded  # noqa: F401

from bed import REGION, ROOT
from bed.account import Account, new_account
from bed.handler import new_handler
from test_handler import succeed

TYPE = "Acme::Tools::Shell"
ZIP = "acme-tools-shell-1.2.3.zip"
COMMAND_LOGS = "cloudformation-commandrunner-log-group"


@pytest.fixture
def account(tmp_path: Path) -> Iterator[Account]:
    """An account for one test, since the template's log groups have fixed names."""
    with new_account(tmp_path) as fresh:
        fresh.client("s3").create_bucket(Bucket="releases")
        yield fresh
        print(fresh.log())


def install(
    account: Account, template: Path, region: str = REGION, name: str = "install", **parameters: str
) -> dict[str, str]:
    stacks = account.client("cloudformation", region)
    given = {"PackageBucket": "releases", "PackageKey": ZIP, **parameters}
    stack = stacks.create_stack(
        StackName=name,
        TemplateBody=template.read_text(),
        Capabilities=["CAPABILITY_IAM"],
        Parameters=[{"ParameterKey": key, "ParameterValue": value} for key, value in given.items()],
    )
    (described,) = stacks.describe_stacks(StackName=stack["StackId"])["Stacks"]
    return {output["OutputKey"]: output["OutputValue"] for output in described["Outputs"]}


def registry_calls(account: Account) -> list[dict]:
    calls = account.folder / "registry.jsonl"
    return [json.loads(line) for line in calls.read_text().splitlines()] if calls.exists() else []


def retentions(account: Account, region: str = REGION) -> dict[str, int | None]:
    groups = account.client("logs", region).describe_log_groups()["logGroups"]
    return {group["logGroupName"]: group.get("retentionInDays") for group in groups}


def test_a_release_under_another_name_installs_and_runs(project: Path, account: Account) -> None:  # noqa: F811
    done = make(project, account, "dist", f"TYPE={TYPE}", "VERSION=1.2.3", "PLATFORMS=linux/amd64")
    assert done.returncode == 0, done.stderr
    dist, archive = project / "dist", "commandrunner-1.2.3-linux-amd64.tar.gz"
    sums = {name: digest for digest, name in map(str.split, (dist / "SHA256SUMS").read_text().splitlines())}
    assert sums == {
        name: hashlib.sha256((dist / name).read_bytes()).hexdigest() for name in (ZIP, archive, "install.yaml")
    }
    assert {path.name for path in dist.iterdir()} == {*sums, "SHA256SUMS"}
    with tarfile.open(dist / archive) as files:
        assert "commandrunner-1.2.3-linux-amd64/commandrunner" in files.getnames()
    assert f"    Default: {TYPE}\n    AllowedPattern: {TYPE}\n" in (dist / "install.yaml").read_text()

    account.client("s3").put_object(Bucket="releases", Key=ZIP, Body=(dist / ZIP).read_bytes())
    outputs = install(account, dist / "install.yaml")
    register, set_default = registry_calls(account)
    assert (register["TypeName"], register["ExecutionRoleArn"]) == (TYPE, outputs["ExecutionRoleArn"])
    assert (set_default["Action"], set_default["Arn"]) == ("SetTypeDefaultVersion", outputs["VersionArn"])
    assert register["LoggingConfig"]["LogGroupName"] == outputs["HandlerLogGroup"]
    assert retentions(account) == {COMMAND_LOGS: 90, "/commandrunner/Acme-Tools-Shell/handler": 90}

    binary = unpack(account, check_package(uploaded(account, register), TYPE, "provided.al2023"))
    # moto can't hold most calls to a resource, so the handler runs under the wide role.
    with new_handler(account, binary) as handler:
        created = succeed(handler, "CREATE", {"Command": "echo installed > /command-output.txt"})
        assert created["Output"] == "installed"
        assert account.stored("records/") == [f"records/Acme-Tools-Shell/{created['Id']}"]
        assert handler.call("DELETE", {"Id": created["Id"]})["status"] == "SUCCESS"
    assert account.leftovers() == []


def test_installing_where_make_submit_and_a_run_have_left_groups(account: Account) -> None:
    account.client("s3").put_object(Bucket="releases", Key=ZIP, Body=b"zip")
    before = {COMMAND_LOGS: None, "example-cloudformation-commandrunner-logs": None}
    for name in before:
        account.client("logs").create_log_group(logGroupName=name)
    with pytest.raises(ResponseParserError, match="already exists"):  # moto passes on the JSON of CloudWatch Logs
        install(account, ROOT / "install.yaml", name="refused")
    assert registry_calls(account) == []

    group = install(account, ROOT / "install.yaml", CreateCommandLogGroup="false", LogDays="7")["HandlerLogGroup"]
    assert retentions(account) == {**before, group: 7}
    account.client("cloudformation").delete_stack(StackName="install")
    assert retentions(account) == before


def test_one_account_in_several_regions(account: Account) -> None:
    account.client("s3").create_bucket(Bucket="releases-eu-north-1")
    for bucket in ("releases", "releases-eu-north-1"):
        account.client("s3").put_object(Bucket=bucket, Key=ZIP, Body=b"zip")
    install(account, ROOT / "install.yaml", "eu-west-1")
    install(account, ROOT / "install.yaml", "eu-north-1", BucketPerRegion="true")
    first, _, second, _ = registry_calls(account)
    assert first["SchemaHandlerPackage"] == f"s3://releases/{ZIP}"
    assert second["SchemaHandlerPackage"] == f"s3://releases-eu-north-1/{ZIP}"
    assert first["ExecutionRoleArn"] != second["ExecutionRoleArn"]
    assert first["LoggingConfig"]["LogRoleArn"] != second["LoggingConfig"]["LogRoleArn"]


def test_a_change_of_the_scoped_role_makes_the_template_stale(project: Path) -> None:  # noqa: F811
    def make_here(target: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(["make", target], cwd=project, capture_output=True, text=True, check=False)

    role = project / "scoped-role.yaml"
    role.write_text(
        role.read_text().replace("- ec2:DescribeVpcs\n", "- ec2:DescribeVpcs\n              - ec2:DescribeTags\n")
    )
    assert "install.yaml is stale" in make_here("lint-stale").stderr
    assert make_here("install-template").returncode == 0
    assert "ec2:DescribeTags" in (project / "install.yaml").read_text()
