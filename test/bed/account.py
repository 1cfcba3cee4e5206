"""An AWS account in moto, with IAM enforced."""

import contextlib
import json
import os
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import boto3

from . import ACCOUNT_ID, REGION, ROOT
from .process import running

ADMINISTRATOR = f"arn:aws:iam::{ACCOUNT_ID}:user/admin"
RUN_COMMENT = "commandrunner run "


def offline_environment() -> dict[str, str]:
    """Returns this process's environment, less anything that could lead to a real account."""
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(("AWS_", "MAKE", "MFLAGS"))},
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_SAM_LOCAL": "true",  # or the Go plugin sends metrics to the real CloudWatch
        "AWS_REGION": REGION,
        "AWS_DEFAULT_REGION": REGION,
        "PYTHONPATH": str(ROOT / "test"),
        "no_proxy": "127.0.0.1",
    }


class Account:
    """Holds an administrator's keys, the stack of account.yaml and the role of resource-role.yaml."""

    def __init__(self, endpoint: str, folder: Path) -> None:
        self.endpoint, self.folder = endpoint, folder
        self.session = boto3.Session("setup", "setup", region_name=REGION)
        self.keys = self.new_user("admin", policy_of({"Effect": "Allow", "Action": "*", "Resource": "*"}))
        self.session = boto3.Session(*self.keys.values(), region_name=REGION)
        self.exports = self.deploy("account", ROOT / "test/bed/account.yaml")
        self.server = self.exports["ContractServer"]
        self.role = self.deploy_role("role", ROOT / "resource-role.yaml")
        self._enforce_iam()

    def client(self, service: str, region: str = REGION) -> Any:
        """Returns an administrator's client."""
        return self.session.client(service, region, endpoint_url=self.endpoint)

    def environment(self) -> dict[str, str]:
        """Returns the environment of a program that acts as the administrator."""
        return {**offline_environment(), **self.keys, "AWS_ENDPOINT_URL": self.endpoint}

    def new_user(self, name: str, policy: str) -> dict[str, str]:
        """Returns, as variables, the keys of a new user who has just this policy."""
        iam = self.client("iam")
        iam.create_user(UserName=name)
        iam.put_user_policy(UserName=name, PolicyName="only", PolicyDocument=policy)
        key = iam.create_access_key(UserName=name)["AccessKey"]
        return {"AWS_ACCESS_KEY_ID": key["AccessKeyId"], "AWS_SECRET_ACCESS_KEY": key["SecretAccessKey"]}

    def deploy(self, name: str, template: Path) -> dict[str, str]:
        """Creates a stack and returns its outputs."""
        stacks = self.client("cloudformation")
        stacks.create_stack(StackName=name, TemplateBody=template.read_text(), Capabilities=["CAPABILITY_IAM"])
        outputs = stacks.describe_stacks(StackName=name)["Stacks"][0]["Outputs"]
        return {output["OutputKey"]: output["OutputValue"] for output in outputs}

    def deploy_role(self, name: str, template: Path) -> str:
        """Returns the ARN of a new execution role, which trusts the administrator in CloudFormation's place."""
        arn = self.deploy(name, template)["ExecutionRoleArn"]
        trust = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": ADMINISTRATOR}}
        self.client("iam").update_assume_role_policy(RoleName=arn.split("/")[-1], PolicyDocument=policy_of(trust))
        return arn

    def leftovers(self) -> list[str]:
        """Returns the child stacks, instances, security groups, jobs and records that exist, and the results on the server."""
        ec2 = self.client("ec2")
        stacks = [stack["StackName"] for stack in self.client("cloudformation").describe_stacks()["Stacks"]]
        groups = [group["GroupName"] for group in ec2.describe_security_groups()["SecurityGroups"]]
        records = self.client("ssm").get_parameters_by_path(Path="/commandrunner", Recursive=True)["Parameters"]
        return [
            *(name for name in stacks + groups if name.startswith("commandrunner-")),
            *(record["Name"] for record in records),
            *self.stored("jobs/"),
            *self.stored("records/"),
            *(each["InstanceId"] for each in self.instances() if each["State"]["Name"] != "terminated"),
            *(self.on_server("find /var/lib/commandrunner -name last.result").split() if self.runs_on_server() else []),
        ]

    def stored(self, prefix: str) -> list[str]:
        """Returns the keys under a prefix, in every bucket of the provider's, less tombstones."""
        s3 = self.client("s3")
        names = [each["Name"] for each in s3.list_buckets()["Buckets"] if each["Name"].endswith("-an")]
        pages = [s3.list_objects_v2(Bucket=name, Prefix=prefix) for name in names]
        return [each["Key"] for page in pages for each in page.get("Contents", []) if each["Size"]]

    def instances(self) -> list[dict[str, Any]]:
        """Returns every instance that was ever launched, other than the server."""
        reservations = self.client("ec2").describe_instances()["Reservations"]
        return [each for group in reservations for each in group["Instances"] if each["InstanceId"] != self.server]

    def runs_on_server(self) -> list[str]:
        """Returns the command id of every job that was sent to the server."""
        pages = self.client("ssm").get_paginator("list_commands").paginate(InstanceId=self.server)
        return [each["CommandId"] for each in pages.search("Commands") if each["Comment"].startswith(RUN_COMMENT)]

    def on_server(self, script: str) -> str:
        """Runs a script on the server, and returns what it printed."""
        ssm = self.client("ssm")
        parameters = {"commands": [script], "executionTimeout": ["120"]}
        sent = ssm.send_command(DocumentName="AWS-RunShellScript", InstanceIds=[self.server], Parameters=parameters)
        invocation = {"CommandId": sent["Command"]["CommandId"], "InstanceId": self.server}
        deadline = time.monotonic() + 150
        while (shown := ssm.get_command_invocation(**invocation))["Status"] == "InProgress":
            if time.monotonic() > deadline:
                break
            time.sleep(0.1)
        if shown["Status"] != "Success":
            raise RuntimeError(f"{script}: {shown['Status']}: {shown['StandardErrorContent']}")
        return shown["StandardOutputContent"]

    def log(self) -> str:
        """Returns moto's errors and the consoles of its instances."""
        return (self.folder / "moto.log").read_text(errors="replace")

    def _enforce_iam(self) -> None:
        """From here on moto checks each call's signature, and its action against the caller's policies."""
        request = urllib.request.Request(f"{self.endpoint}/moto-api/reset-auth", b"0", {"Content-Type": "text/plain"})
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).close()


def policy_of(statement: dict[str, Any]) -> str:
    """Returns an IAM policy that has this one statement."""
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


@contextlib.contextmanager
def new_account(folder: Path) -> Iterator[Account]:
    """Runs a moto of its own, which keeps its files in folder."""
    with (
        open(folder / "moto.log", "w") as log,
        running(
            [sys.executable, "-m", "bed.extension"],
            cwd=folder,
            env=offline_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
        ) as moto,
    ):
        assert moto.stdin and moto.stdout
        endpoint = moto.stdout.readline().strip()
        if not endpoint.startswith("http://127.0.0.1:"):
            raise RuntimeError(f"moto did not start:\n{(folder / 'moto.log').read_text()}")
        yield Account(endpoint, folder)
        moto.stdin.close()
        moto.wait(timeout=30)
