"""The cfn command, with STS at AWS_ENDPOINT_URL. cfn itself would call the real one."""

import os

from rpdk.core import boto_helpers, cli
from rpdk.core.contract import resource_client

from . import pause

boto_helpers.get_service_endpoint = lambda service, region: os.environ["AWS_ENDPOINT_URL"]
resource_client.sleep = pause
cli.main()
