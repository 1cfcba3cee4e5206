"""make package and make submit, in a copy of the project."""

import gzip
import io
import json
import os
import shutil
import stat
import struct
import subprocess
import uuid
import zipfile
from pathlib import Path

import pytest

from bed import ORIGINAL_TYPE_NAME, ROOT, TYPE_NAME
from bed.account import Account
from bed.handler import Json, new_handler

ROLE_STACK = "example-cloudformation-commandrunner-role-stack"
HANDLER_LOGS = "example-cloudformation-commandrunner-logs"
X86_64, AARCH64 = 62, 183
AGENTS = {"commandrunner-agent-amd64.gz": X86_64, "commandrunner-agent-arm64.gz": AARCH64}
BUILT = (".git", ".tools", "bin", "build", "dist", "*.zip", "rpdk.log*", "__pycache__", "node_modules")


@pytest.fixture(scope="module")
def project(tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("with a space") / "project"
    shutil.copytree(ROOT, folder, symlinks=True, ignore=shutil.ignore_patterns(*BUILT))
    (folder / ".tools").symlink_to(ROOT / ".tools")
    (folder / "bin").mkdir()
    (folder / "bin/stray").write_text("cfn submit would ship this")
    return folder


def make(project: Path, account: Account, *arguments: str, **variables: str) -> subprocess.CompletedProcess[str]:
    environment = account.environment() | variables
    command = ["make", *arguments]
    return subprocess.run(command, cwd=project, env=environment, text=True, stderr=subprocess.PIPE, check=False)


def submit(project: Path, account: Account, *arguments: str) -> list[dict]:
    """Returns the registry calls that make submit made."""
    calls = account.folder / "registry.jsonl"
    calls.unlink(missing_ok=True)
    done = make(project, account, "submit", *arguments)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in calls.read_text().splitlines()]


def uploaded(account: Account, registration: dict) -> zipfile.ZipFile:
    bucket, key = registration["SchemaHandlerPackage"].removeprefix("s3://").split("/", 1)
    return zipfile.ZipFile(io.BytesIO(account.client("s3").get_object(Bucket=bucket, Key=key)["Body"].read()))


def sources(project: Path) -> dict[Path, bytes]:
    """Returns every file but those that git ignores."""
    files = (path.relative_to(project) for path in project.rglob("*") if path.is_file())
    return {path: (project / path).read_bytes() for path in files if not any(map(Path(path.parts[0]).match, BUILT))}


def check_package(package: zipfile.ZipFile, type_name: str, runtime: str) -> zipfile.ZipFile:
    """Returns the package's handler, with its agents."""
    schema = json.loads((ROOT / "example-commandrunner.json").read_bytes())
    assert json.loads(package.read("schema.json")) == {**schema, "typeName": type_name}
    config = json.loads(package.read(".rpdk-config"))
    assert (config["typeName"], config["runtime"], config["entrypoint"]) == (type_name, runtime, "bootstrap")

    names = set(package.namelist())
    code = {name for name in names if name.startswith(("cmd/", "internal/")) and name.endswith((".go", ".sh", ".py"))}
    inputs = {f"inputs/{path.name}" for path in ROOT.glob("inputs/*.json")}
    rest = {".cfn_metadata.json", ".rpdk-config", "Makefile", "configuration-schema.json", "handler.zip", "schema.json"}
    assert names - code - inputs == rest
    assert not [name for name in code if name.endswith("_test.go") or "/test_" in name]
    return check_binaries(package)


def check_binaries(package: zipfile.ZipFile) -> zipfile.ZipFile:
    """Returns the package's handler, with its agents."""
    handler = zipfile.ZipFile(io.BytesIO(package.read("handler.zip")))
    assert sorted(handler.namelist()) == ["bootstrap", *AGENTS]
    for name, machine in AGENTS.items():
        assert is_static(gzip.decompress(handler.read(name)), machine)
    assert handler.getinfo("bootstrap").external_attr >> 16 & stat.S_IXOTH
    binary = handler.read("bootstrap")
    assert is_static(binary, X86_64)
    assert b"-tags=lambda.norpc,logging" in binary
    return handler


def unpack(account: Account, handler: zipfile.ZipFile) -> Path:
    """Lays a handler out as Lambda does, and returns its binary."""
    handler.extractall(account.folder / "task")
    path = account.folder / "task/bootstrap"
    path.chmod(0o755)
    return path


def is_static(elf: bytes, wanted: int) -> bool:
    dynamic, interpreter = 2, 3
    magic, machine, table, size, count = struct.unpack_from("<4s14xH12xQ14xHH", elf)
    segments = {struct.unpack_from("<I", elf, table + size * index)[0] for index in range(count)}
    return magic == b"\x7fELF" and machine == wanted and not segments & {dynamic, interpreter}


def read_original(account: Account, packed: zipfile.ZipFile) -> Json:
    """Asks a handler for a resource of the original's, which it serves under the original's name alone."""
    account.client("ssm").put_parameter(Name="abcdefghij", Type="SecureString", Value="200", Overwrite=True)
    with new_handler(account, unpack(account, packed)) as handler:
        assert handler.call("READ", {"Id": "abcdefghij"})["errorCode"] == "NotFound"  # since no stack holds it
        template = account.folder / "holder.json"
        resource = {"Type": ORIGINAL_TYPE_NAME, "Properties": {"Id": "abcdefghij"}}
        template.write_text(
            json.dumps({"Resources": {"R": resource}, "Outputs": {"Id": {"Value": {"Ref": "AWS::StackId"}}}})
        )
        handler.stack_id = account.deploy(f"holder-{uuid.uuid4().hex}", template)["Id"]
        return handler.call("READ", {"Id": "abcdefghij"})


def retention(account: Account, region: str) -> int:
    """Returns the days that the handler's log group keeps its events."""
    (group,) = account.client("logs", region).describe_log_groups(logGroupNamePrefix=HANDLER_LOGS)["logGroups"]
    return group["retentionInDays"]


def test_submit_registers_the_default_version(project: Path, account: Account) -> None:
    register, *_, set_default = submit(project, account, "REGION=eu-west-1")
    assert (register["Action"], register["TypeName"], register["Region"]) == ("RegisterType", TYPE_NAME, "eu-west-1")
    assert set_default["Action"] == "SetTypeDefaultVersion"
    assert set_default["Arn"].endswith("/Example-CloudFormation-CommandRunner/00000001")
    stacks = account.client("cloudformation", "eu-west-1")
    assert stacks.get_template(StackName=ROLE_STACK)["TemplateBody"] == (ROOT / "resource-role.yaml").read_text()
    (output,) = stacks.describe_stacks(StackName=ROLE_STACK)["Stacks"][0]["Outputs"]
    assert output["OutputValue"] == register["ExecutionRoleArn"]
    packed = check_package(uploaded(account, register), TYPE_NAME, "provided.al2023")
    assert read_original(account, packed)["errorCode"] == "NotFound"
    assert retention(account, "eu-west-1") == 90


@pytest.mark.parametrize("build", ["make build", "make -f makebuild", "cfn generate && make build"])
def test_plain_cfn_submit_is_a_whole_installation(project: Path, account: Account, build: str) -> None:
    region = {"make build": "eu-north-1", "make -f makebuild": "eu-west-2"}.get(build, "eu-west-3")
    shutil.rmtree(project / "bin")
    calls = account.folder / "registry.jsonl"
    environment = account.environment() | {"PATH": f"{ROOT}/.tools/venv/bin:{os.environ['PATH']}"}
    script = f"{build} && cfn submit --set-default --region {region}"
    subprocess.run(script, shell=True, cwd=project, env=environment, check=True)
    register = [call for call in map(json.loads, calls.read_text().splitlines()) if call["Action"] == "RegisterType"][
        -1
    ]
    check_binaries(uploaded(account, register))
    role = account.client("iam").get_role(RoleName=register["ExecutionRoleArn"].split("/")[-1])["Role"]
    assert role["Tags"] == [{"Key": "commandrunner:provider", "Value": "true"}]
    stack = account.client("cloudformation", region).get_template(StackName=ROLE_STACK)
    assert stack["TemplateBody"] == (ROOT / "resource-role.yaml").read_text()


def test_submit_with_the_scoped_role(project: Path, account: Account) -> None:
    role = account.deploy("scoped", ROOT / "scoped-role.yaml")["ExecutionRoleArn"]
    account.client("logs").create_log_group(logGroupName=HANDLER_LOGS)
    account.client("logs").put_retention_policy(logGroupName=HANDLER_LOGS, retentionInDays=7)
    register, *_ = submit(project, account, f"ROLE_ARN={role}")
    assert retention(account, "us-east-1") == 7
    assert register["ExecutionRoleArn"] == role
    stacks = account.client("cloudformation").describe_stacks()["Stacks"]
    assert not [stack for stack in stacks if stack["StackName"].endswith("-role-stack")]


def test_package_under_another_name(project: Path, account: Account) -> None:
    before = sources(project)
    # With no keys and no index to download from, this passes only if packaging is offline.
    offline = {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "GOPROXY": "off", "PIP_NO_INDEX": "1"}
    done = make(project, account, "package", f"TYPE={ORIGINAL_TYPE_NAME}", "RUNTIME=provided.al2", **offline)
    assert done.returncode == 0, done.stderr
    assert sources(project) == before
    package = zipfile.ZipFile(project / "awsutility-cloudformation-commandrunner.zip")
    packed = check_package(package, ORIGINAL_TYPE_NAME, "provided.al2")
    assert read_original(account, packed)["resourceModel"]["Output"] == "200"
    role = (project / "build/package/AWSUtility-CloudFormation-CommandRunner/resource-role.yaml").read_text()
    assert role == (ROOT / "resource-role.yaml").read_text().replace("/Example-", "/AWSUtility-")
    assert "type/resource/AWSUtility-CloudFormation-CommandRunner/*" in role


def test_package_refuses_a_malformed_name(project: Path, account: Account) -> None:
    done = make(project, account, "package", "TYPE=Acme::Runner")
    assert done.returncode != 0
    assert "Organization::Service::Resource" in done.stderr
