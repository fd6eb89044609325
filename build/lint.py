"""Run every formatter and linter in checking mode."""

import argparse
import sys

import conda
from toolchain import ROOT, development_tools, enter_release_tools, run

ACTIONLINT = "1.7.12"


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    enter_release_tools()
    tools = development_tools()
    run(tools / "ruff", "check")
    run(tools / "ruff", "format", "--check")
    run(tools / "mypy")
    run(tools / "lint-imports", env={"PYTHONPATH": str(ROOT / "python")})
    run("cargo", "fmt", "--check")
    clippy = ["cargo", "clippy", "--locked", "--quiet", "--all-targets", "--all-features"]
    run(*clippy, "--", "--deny=warnings", env={"PYO3_PYTHON": sys.executable})
    run(conda.install("actionlint", ACTIONLINT) / "bin" / "actionlint")


if __name__ == "__main__":
    main()
