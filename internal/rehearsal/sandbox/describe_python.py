"""Prints, as JSON, where the Python that runs this is installed: what a sandbox must show to run it too."""

import json
import os
import site
import sys
import urllib.request  # noqa: F401  It loads the libraries that programs mostly need, so they are in the memory map.
import zlib  # noqa: F401

# A package's libraries are found through links all over these.
STORES = ["/nix/store", "/gnu/store", "/home/linuxbrew/.linuxbrew"]


def interpreter() -> str:
    """Returns the program itself, behind any link or virtual environment."""
    return os.path.realpath(getattr(sys, "_base_executable", sys.executable))


def needs() -> "list[str]":
    """Returns parts of the prefixes and never the whole, since a prefix may be a home folder."""
    prefixes = [sys.prefix, sys.base_prefix, os.path.dirname(os.path.dirname(interpreter()))]
    paths = [os.path.join(prefix, part) for prefix in prefixes for part in ("bin", "lib", "lib64", "pyvenv.cfg")]
    paths += [path for path in sys.path if os.path.isabs(path)]
    with open("/proc/self/maps") as maps:
        paths += [os.path.dirname(line[line.index("/") :]) for line in maps if "/" in line and ".so" in line]
    paths += [store for store in STORES if interpreter().startswith(store)]
    return [path for path in paths if os.path.exists(path)]


if sys.hexversion < 0x03060000:
    sys.exit("it is version " + sys.version.split()[0])
print(json.dumps({"Program": interpreter(), "Needs": needs(), "UserBase": site.getuserbase()}))
