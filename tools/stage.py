"""Copies what `cfn generate` and `cfn submit` read to a folder, under a given type name.

Usage, from the project's root: stage.py TYPE RUNTIME FOLDER
"""

import json
import re
import shutil
import sys
from pathlib import Path

TYPE_NAME = re.compile(r"[A-Za-z0-9]{2,64}(::[A-Za-z0-9]{2,64}){2}")


def stage(type_name: str, runtime: str, folder: Path) -> None:
    """Replaces folder with a project that differs from this one in name and runtime alone."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    # go.mod also keeps the copied sources out of this project's ./...
    for name in ("go.mod", "go.sum", "Makefile"):
        shutil.copy(name, folder)
    ignore = shutil.ignore_patterns("*_test.go", "testdata", "__pycache__", ".*")
    for name in ("cmd", "internal", "inputs"):
        shutil.copytree(name, folder / name, ignore=ignore)

    config = json.loads(Path(".rpdk-config").read_bytes())
    schema = json.loads(Path(schema_file(config["typeName"])).read_bytes())
    schema["typeName"] = config["typeName"] = config["settings"]["type_name"] = type_name
    config["runtime"] = runtime
    (folder / ".rpdk-config").write_text(json.dumps(config, indent=4) + "\n")
    (folder / schema_file(type_name)).write_text(json.dumps(schema, indent=2) + "\n")


def schema_file(type_name: str) -> str:
    """Returns the file name in which cfn looks for the type's schema."""
    return type_name.replace("::", "-").lower() + ".json"


def main() -> None:
    """Checks the arguments and stages the project."""
    type_name, runtime, folder = sys.argv[1:]
    if not TYPE_NAME.fullmatch(type_name):
        sys.exit(f"TYPE must look like Organization::Service::Resource, in letters and digits, not {type_name!r}.")
    stage(type_name, runtime, Path(folder))


if __name__ == "__main__":
    main()
