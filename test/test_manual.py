"""What the manual shows with a plain moto."""

import os
import subprocess
import sys
from pathlib import Path

from moto.server import ThreadedMotoServer

from bed import CLI, ROOT
from bed.account import offline_environment


def test_a_command_reaches_a_mock_through_an_allowed_port(tmp_path: Path) -> None:
    section = (ROOT / "manual/testing.md").read_text().split("## A mock of AWS")[1]
    template, scenario = (block.split("```")[0] for block in section.split("```yaml\n")[1:])
    moto = ThreadedMotoServer("127.0.0.1", 0)
    moto.start()
    try:
        (tmp_path / "queue.yaml").write_text(template)
        (tmp_path / "queue.test.yaml").write_text(scenario.replace("5000", str(moto.get_host_and_port()[1])))
        done = subprocess.run(
            [CLI, "test", "queue.test.yaml"],
            cwd=tmp_path,
            env=offline_environment() | {"PATH": f"{Path(sys.executable).parent}:{os.defpath}"},  # it has the AWS CLI
            capture_output=True,
            text=True,
            timeout=120,
            check=False,
        )
    finally:
        moto.stop()
    assert done.returncode == 0, done.stderr + done.stdout
    assert "1 passed" in done.stdout
