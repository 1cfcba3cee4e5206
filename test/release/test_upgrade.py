"""A resource that the last release's handler made, under this one."""

import subprocess
from pathlib import Path

import pytest

from bed import ROOT
from bed.account import Account
from bed.handler import new_handler
from test_handler import logged, succeed

RELEASE = "8c6a88d"


@pytest.fixture(scope="module")
def released() -> Path:
    """Builds that release's handler, once for a checkout."""
    folder = ROOT / "build/released" / RELEASE
    if not (folder / "bin/bootstrap").exists():
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=False)
        if archive.returncode:
            pytest.skip("this checkout lacks the release's commit")
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
        subprocess.run(["make", "build", "HANDLER_ARCH=$(shell go env GOHOSTARCH)"], cwd=folder, check=True)
    return folder / "bin/bootstrap"


def test_a_released_resource_lives_on(account: Account, released: Path) -> None:
    declared = {
        "Command": "head -c 4500 /dev/urandom | base64 -w0 > /command-output.txt",  # a record in parts
        "UpdateCommand": 'wc -c < "$COMMANDRUNNER_PREVIOUS_OUTPUT_FILE" > /command-output.txt',
        "DeleteCommand": 'cat "$COMMANDRUNNER_PREVIOUS_OUTPUT_FILE"',
        "Role": account.exports["ContractProfile"],
        "LogGroup": "upgrade",
        "Tags": [{"Key": "team", "Value": "data"}],
    }
    with new_handler(account, released) as old:  # under the new role, as during an upgrade
        created = succeed(old, "CREATE", declared)
    identifier = {"Id": created["Id"]}
    assert len([name for name in account.leftovers() if name.startswith("/commandrunner/")]) > 1

    with new_handler(account) as new:
        assert succeed(new, "READ", identifier) == created
        assert identifier in new.call("LIST", {})["resourceModels"]
        assert succeed(new, "UPDATE", {**declared, **identifier, "Triggers": ["2"]}, created)["Output"] == "6000"
        assert not [name for name in account.leftovers() if name.startswith("/commandrunner/")]
        assert new.call("LIST", {})["resourceModels"].count(identifier) == 1
        succeed(new, "DELETE", identifier)
    assert logged(account, "upgrade", f"{created['Id']}/delete") == ["6000"]
