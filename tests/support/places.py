"""What tests need from outside, read before the environment is emptied."""

import ctypes
import os
import sys
from pathlib import Path

import pytest


def _path_in(variable: str) -> str | None:
    return (named := os.environ.get(variable)) and os.path.abspath(named)


REPOSITORY = Path(__file__).resolve().parents[2]
SHARED = Path(os.environ.get("BRAKE_TEST_SHARED", REPOSITORY.parent / "shared"))
BINARY = _path_in("BRAKE_TEST_BINARY")
"""The frozen binary to test, if one was built."""
FROM_SOURCE = [sys.executable, str(REPOSITORY / "python" / "brake")]
BRAKE = [named] if (named := _path_in("BRAKE_TEST_RUNTIME") or BINARY) else FROM_SOURCE
"""For tests of what brake does. The binary would take a second to unpack itself at each start."""
RELEASES = {
    version: [sys.executable, str(REPOSITORY / f"target/release-{version}-source/installed/brake")]
    for version in ("0.1", "0.2")
}
"""The command of each earlier release, as build/check.py built it, unless a binary is named."""
if named := _path_in("BRAKE_TEST_LAST_RELEASE"):
    RELEASES["0.2"] = [named]
OUTER_ENVIRONMENT = dict(os.environ)


def needs_release(version: str):
    reason = f"brake {version} is not built: run build/check.py in a clone with history"
    return pytest.mark.skipif(not os.path.exists(RELEASES[version][-1]), reason=reason)


needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the reference data is absent")
needs_shell = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")
needs_root_settings = pytest.mark.skipif(
    os.name == "nt", reason="on Windows a subfolder never loads the project's hooks"
)


def is_usual_on_windows(message: str) -> bool:
    """What `doctor` says of every project's install there."""
    return "in its subfolders" in message and "because this is Windows" in message


def not_under_wine(lack: str):
    under_wine = os.name == "nt" and hasattr(ctypes.windll.ntdll, "wine_get_version")
    return pytest.mark.skipif(under_wine, reason=f"Wine {lack}")
