"""Build everything, then run the Rust and Python tests. Other arguments go to pytest."""

import argparse
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import _python_check  # noqa: F401
import conda
import older
from agent_sdk import install_agent_sdk
from freeze import Build
from lint_mod import TYPESCRIPT
from platforms import LINUX_X86_64, this_platform
from toolchain import (
    DIST,
    EXECUTABLE,
    ROOT,
    STAGES,
    development_tools,
    enter_release_tools,
    place_extension,
    run,
)

POWERSHELL = "7.6.6"


def main() -> None:
    _, chosen = argparse.ArgumentParser(description=__doc__).parse_known_args()
    enter_release_tools()
    # Most of the release's build uses one core.
    with ThreadPoolExecutor() as pool:
        release = pool.submit(run, sys.executable, ROOT / "build" / "release.py")
        install_what_tests_run()
        if not chosen:
            run("cargo", "test", "--locked", "--quiet")
        release.result()
    place_extension(STAGES / "package")
    pytest = development_tools() / "pytest"
    # The tests of the real CLI spend a third of their time waiting.
    workers = min((os.cpu_count() or 1) + 1, 4)
    options = chosen or ["--quiet", f"--numprocesses={workers}", "--dist=worksteal"]
    run(pytest, *options, env=Build(this_platform()).test_variables(DIST / EXECUTABLE))


def install_what_tests_run() -> None:
    older.install_older_claudes()
    install_agent_sdk()
    if sys.platform != "win32":
        conda.install("typescript", TYPESCRIPT)  # Its Node runs the tests of the mod.
    for version in older.RELEASES if older.has_releases() else ():
        older.release_package(version)
    if this_platform() == LINUX_X86_64:
        conda.install("powershell", POWERSHELL)  # For the tests of install.ps1.


if __name__ == "__main__":
    main()
