"""A bed for the built binaries: moto as AWS and aws-lambda-rie as Lambda, both on loopback."""

import os
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CLI = str(ROOT / "build/commandrunner")
TYPE_NAME = "Example::CloudFormation::CommandRunner"
ORIGINAL_TYPE_NAME = "AWSUtility::CloudFormation::CommandRunner"
REGION = "us-east-1"
ACCOUNT_ID = "123456789012"


def pause(seconds: float) -> None:
    """Waits before a callback. The handler asks for the time that AWS needs, and PAUSE may cut that to moto's."""
    time.sleep(min(seconds, float(os.environ.get("PAUSE") or seconds)))
