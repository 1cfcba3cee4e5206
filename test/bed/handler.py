"""bin/bootstrap under aws-lambda-rie."""

import contextlib
import json
import socket
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import ACCOUNT_ID, REGION, ROOT, TYPE_NAME, pause
from .account import Account, offline_environment
from .process import running

# The emulator answers 404 to any other name.
FUNCTION_NAME = "function"

# In seconds, for one operation with all of its callbacks.
TIME_LIMIT = 180

Json = dict[str, Any]


class Handler:
    """Calls the handler as CloudFormation does, under the account's execution role."""

    def __init__(self, account: Account, endpoint: str) -> None:
        self.account, self.endpoint = account, endpoint
        self.stack_id = f"arn:aws:cloudformation:{REGION}:{ACCOUNT_ID}:stack/parent/1"

    def call(self, action: str, desired: Json, previous: Json | None = None, role: str = "", **data: Json) -> Json:
        """Returns the operation's last progress event. data adds to the request's requestData."""
        function = self.account.session.client("lambda", endpoint_url=self.endpoint)
        request: Json = {
            "action": action,
            "awsAccountId": ACCOUNT_ID,
            "region": REGION,
            "resourceType": TYPE_NAME,
            "bearerToken": "token",
            "stackId": self.stack_id,
            "requestData": {"resourceProperties": desired, "previousResourceProperties": previous, **data},
        }
        deadline = time.monotonic() + TIME_LIMIT
        while True:
            request["requestData"]["callerCredentials"] = self._assume(role or self.account.role)
            answer = function.invoke(FunctionName=FUNCTION_NAME, Payload=json.dumps(request))
            event: Json = json.load(answer["Payload"])
            if event["status"] != "IN_PROGRESS":
                return event
            if time.monotonic() > deadline:
                raise TimeoutError(f"{action} is still in progress: {event['message']}")
            pause(event.get("callbackDelaySeconds", 0))
            request["callbackContext"] = event["callbackContext"]
            request["requestData"]["resourceProperties"] = event["resourceModel"]

    def log(self) -> str:
        """Returns what the handler and the emulator have printed."""
        return (self.account.folder / "handler.log").read_text(errors="replace")

    def _assume(self, role: str) -> dict[str, str]:
        keys = self.account.client("sts").assume_role(RoleArn=role, RoleSessionName="handler")["Credentials"]
        return {name[0].lower() + name[1:]: keys[name] for name in ("AccessKeyId", "SecretAccessKey", "SessionToken")}


@contextlib.contextmanager
def new_handler(account: Account, binary: Path = ROOT / "bin/bootstrap") -> Iterator[Handler]:
    """Runs the handler with no keys of its own, so that it can only use the caller's."""
    front, runtime = _free_ports()
    command = [
        str(ROOT / ".tools/bin/aws-lambda-rie"),
        f"--runtime-interface-emulator-address=127.0.0.1:{front}",
        f"--runtime-api-address=127.0.0.1:{runtime}",
        str(binary),
    ]
    environment = {**offline_environment(), "AWS_ENDPOINT_URL": account.endpoint}
    with (
        open(account.folder / "handler.log", "w") as log,
        running(command, cwd=account.folder, env=environment, stdout=log, stderr=subprocess.STDOUT) as emulator,
    ):
        handler = Handler(account, f"http://127.0.0.1:{front}")
        while not _listening(front):
            if emulator.poll() is not None:
                raise RuntimeError(f"aws-lambda-rie did not start:\n{handler.log()}")
            time.sleep(0.05)
        yield handler


def _free_ports() -> tuple[int, int]:
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        return one.getsockname()[1], other.getsockname()[1]


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
