"""commandrunner package, Source and SecretOutputs with the real AWS CLI, under the permissions that the manual lists."""

import json
import os
import re
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from cfn_flip import load

from bed import CLI, ROOT
from bed.account import Account, policy_of
from bed.handler import Handler, Json
from test_handler import logged, succeed

AWS = str(Path(sys.prefix, "bin/aws"))

PARENT = """\
# The parent.
Resources:
  Inner:
    Type: AWS::CloudFormation::Stack
    Properties:
      TemplateURL: ./inner/app.yaml
"""

APP = """\
Resources:
  Job:
    Type: Example::CloudFormation::CommandRunner
    Properties:
      Role: {profile}
      Source: ./scripts  # beside this file
      Command: ./run.sh > /command-output.txt
      DeleteCommand: test -f 'data/é 1.txt'
      Queries: {{Value1: TEXT, Value2: FILES}}
"""

SCRIPT = """\
#!/bin/bash
echo "TEXT=$(cat latest)"
echo "FILES=$(ls -A | paste -sd,)"
"""


@pytest.fixture
def bucket(account: Account) -> str:
    name = f"artifacts-{uuid.uuid4().hex[:8]}"
    account.client("s3").create_bucket(Bucket=name)
    return name


def listed(page: str, action: str, but_not: str = "\0", **names: str) -> str:
    """Returns, as a policy, the one statement in a page of the manual that has that action. names replace its examples."""
    blocks = re.findall(r"```json\n(.*?)```", (ROOT / "manual" / page).read_text("utf-8"), re.DOTALL)
    (statement,) = [json.loads(block) for block in blocks if action in block and but_not not in block]
    statement["Resource"] = names.get("resource") or statement["Resource"].replace("my-artifacts", names["bucket"])
    return policy_of(statement)


def new_uploader(account: Account, bucket: str) -> dict[str, str]:
    """Returns the environment of a user who may do only what the manual lists for package."""
    return account.environment() | account.new_user(bucket, listed("files.md", "s3:PutObject", bucket=bucket))


def new_profile(account: Account, *policies: str) -> str:
    iam, name = account.client("iam"), f"command-{uuid.uuid4().hex[:8]}"
    trust = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "ec2.amazonaws.com"}}
    consent = {"Key": "commandrunner:allow", "Value": "true"}
    iam.create_role(RoleName=name, AssumeRolePolicyDocument=policy_of(trust), Tags=[consent])
    for number, policy in enumerate(policies):
        iam.put_role_policy(RoleName=name, PolicyName=f"policy{number}", PolicyDocument=policy)
    iam.create_instance_profile(InstanceProfileName=name)
    iam.add_role_to_instance_profile(InstanceProfileName=name, RoleName=name)
    return name


def reader(bucket: str) -> str:
    return listed("files.md", "s3:GetObject", but_not="s3:PutObject", bucket=bucket)


def write_app(folder: Path, profile: str) -> None:
    files = {"app.yaml": APP.format(profile=profile), "scripts/run.sh": SCRIPT, "scripts/data/é 1.txt": "Größe"}
    for name, text in {**files, "scripts/.git/HEAD": "main"}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    (folder / "scripts/latest").symlink_to("data/é 1.txt")


def run(folder: Path, environment: dict[str, str], program: str, arguments: str, status: int = 0) -> str:
    """Returns what the program printed: on stdout, and then on stderr."""
    command = [program, *arguments.split()]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=300, check=False)
    said = (done.stdout + done.stderr).decode()
    assert done.returncode == status, said
    return said


def test_package_deploy_and_run_a_folder(handler: Handler, account: Account, bucket: str, tmp_path: Path) -> None:
    write_app(tmp_path / "inner", new_profile(account, reader(bucket)))
    (tmp_path / "parent.yaml").write_text(PARENT)
    (tmp_path / "inner/scripts/noise").write_bytes(os.urandom(17 << 20))  # enough to go in parts
    uploader, admin = new_uploader(account, bucket), account.environment()
    package = f"package parent.yaml --bucket {bucket} -o first.yaml"
    assert "AccessDenied" in run(tmp_path, uploader, CLI, f"{package} --prefix elsewhere", status=1)
    assert "Uploading" in run(tmp_path, uploader, CLI, package)
    assert "Skipped" in run(tmp_path, uploader, CLI, package)

    again = f"--template-file first.yaml --s3-bucket {bucket} --output-template-file second.yaml"
    run(tmp_path, admin, AWS, f"cloudformation package {again}")
    run(tmp_path, admin, AWS, f"cloudformation deploy --template-file second.yaml --stack-name {bucket}")

    # moto calls no handlers, so the test hands on what the deployed stack holds.
    stacks = account.client("cloudformation")
    (inner,) = stacks.describe_stack_resources(StackName=bucket)["StackResources"]
    deployed, _ = load(stacks.get_template(StackName=inner["PhysicalResourceId"])["TemplateBody"])
    declared: Json = deployed["Resources"]["Job"]["Properties"]
    created = succeed(handler, "CREATE", declared)
    assert (created["Value1"], created["Value2"]) == ("Größe", "data,latest,noise,run.sh")

    account.client("s3").delete_object(Bucket=bucket, Key=declared["Source"].removeprefix(f"s3://{bucket}/"))
    refused = handler.call("DELETE", created)
    assert refused["status"] == "FAILED"
    assert "NoSuchKey" in refused["message"] and "outlive" in refused["message"]
    assert declared["Source"] in run(tmp_path, uploader, CLI, package)
    succeed(handler, "DELETE", created)


def test_try_uploads_for_a_real_account(account: Account, bucket: str, tmp_path: Path) -> None:
    write_app(tmp_path, new_profile(account, reader(bucket)))
    template = tmp_path / "app.yaml"
    template.write_text(re.sub(r".*DeleteCommand.*\n", "", template.read_text("utf-8")), "utf-8")
    assert "Add --bucket NAME" in run(tmp_path, account.environment(), CLI, "try app.yaml --aws", status=2)
    said = run(tmp_path, account.environment(), CLI, f"try app.yaml --aws --json --bucket {bucket}")
    report, _ = json.JSONDecoder().raw_decode(said)
    assert report["steps"][0]["resources"]["Job"]["attributes"]["Value1"] == "Größe"


def test_a_version_of_a_script_stores_a_secret(handler: Handler, account: Account, bucket: str) -> None:
    s3, secrets = account.client("s3"), account.client("secretsmanager")
    s3.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
    script = r"""#!/bin/bash
        printf 'wal%s "7"\r\nGröße\\\n\n' nut | tee "$COMMANDRUNNER_SECRETS_DIR/KEY"
        echo done"""
    version = s3.put_object(Bucket=bucket, Key="commandrunner/make", Body=script.encode())["VersionId"]
    s3.put_object(Bucket=bucket, Key="commandrunner/make", Body=b"#!/bin/false")
    secret = secrets.create_secret(Name=bucket)["ARN"]
    account.client("logs").create_log_group(logGroupName=bucket)
    logs = {"Effect": "Allow", "Action": ["logs:CreateLogStream", "logs:PutLogEvents"]}
    profile = new_profile(
        account,
        reader(bucket).replace("s3:GetObject", "s3:GetObjectVersion"),
        listed("recipes.md", "secretsmanager:PutSecretValue", resource=secret),
        policy_of({**logs, "Resource": "*"}),
    )
    declared = {
        "Role": profile,
        "LogGroup": bucket,
        "Source": f"s3://{bucket}/commandrunner/make?versionId={version}",
        "SecretOutputs": {"KEY": secret},
        "Command": "./make",
    }
    created = succeed(handler, "CREATE", declared)
    lines = logged(account, bucket, f"{created['Id']}/create")
    succeed(handler, "DELETE", created)
    assert secrets.get_secret_value(SecretId=secret)["SecretString"] == 'walnut "7"\r\nGröße\\\n\n'
    assert lines[-1] == "done"
    assert "walnut" not in "".join([*lines, json.dumps(created), handler.log(), account.log()])
