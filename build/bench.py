"""Build the binary, then run the benchmark in tests/bench with the arguments given."""

import sys

import _python_check  # noqa: F401
import older
from toolchain import ROOT, STAGES, development_tools, place_extension, run

_BESIDE_IT = {"cli", "show", "screen", "suggest"}
"""The groups of rows that need the last release."""


def main() -> None:
    arguments = sys.argv[1:]
    given = {argument.partition("=")[0] for argument in arguments}
    if not {"-h", "--help"} & given:
        if "--binary" not in given:
            run(sys.executable, ROOT / "build" / "release.py")
            place_extension(STAGES / "package")
        if "--last-release" not in given and (_BESIDE_IT & given or "--only" not in given):
            arguments.append(f"--last-release={older.last_release_binary()}")
    python = development_tools() / "python"
    run(python, "-m", "bench", *arguments, env={"PYTHONPATH": str(ROOT / "tests")})


if __name__ == "__main__":
    main()
