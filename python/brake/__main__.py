"""Send Claude Code's calls to the hooks, and everything else to the command line.

Each of these ways in loads only its own modules, since loading is most of a start.
"""

import gc
import os
import stat
import sys

# As the settings spell them: see install/status_line.
_STATUS_OPTIONS = ("--with=", "--every=", "--into=")


def main() -> None:
    # Most runs are over before there is garbage worth looking for.
    gc.set_threshold(50_000)
    from brake.base.processes import keep_libraries_from_children

    keep_libraries_from_children()
    if not sys.flags.utf8_mode:
        _speak_utf8()
    arguments = sys.argv[1:] or (["hook"] if _is_run_as_hook() else [])
    if len(arguments) == 2 and arguments[0] == "--process":
        from brake.process.server import serve

        serve(arguments[1])
    elif _is_from_claude_code(arguments):
        from brake.process.single import answer_once

        answer_once(arguments)
    else:
        from brake.cli import run_cli

        try:
            run_cli()
        finally:
            gc.freeze()  # Python would search every module for garbage on its way out.


def _is_from_claude_code(arguments: list[str]) -> bool:
    if arguments[:1] == ["status"]:
        return all(word.startswith(_STATUS_OPTIONS) for word in arguments[1:])
    return arguments[:1] == ["hook"] and "--help" not in arguments


def _speak_utf8() -> None:
    """As the frozen program does. On Windows a pipe would get the system's code page."""
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure") and stream.encoding != "utf-8":
            stream.reconfigure(encoding="utf-8", errors=stream.errors)


def _is_run_as_hook() -> bool:
    """An old Claude Code leaves out a hook's `args`, and a usage error would block every prompt."""
    if sys.stdin is None or "CLAUDE_PROJECT_DIR" not in os.environ:
        return False
    return not stat.S_ISCHR(os.fstat(0).st_mode)  # A terminal, or /dev/null.


if __name__ == "__main__":
    if not __package__ and not getattr(sys, "frozen", False):
        # Run as `python path/to/brake`: the package's parent belongs on the path, not the package.
        package = os.path.dirname(os.path.abspath(__file__))
        sys.path[:] = [
            os.path.dirname(package),
            *(p for p in sys.path if os.path.abspath(p) != package),
        ]
    main()
