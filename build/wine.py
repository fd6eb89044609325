"""Freeze brake.exe and test it under Wine, on x86-64 Linux. Other arguments go to pytest.

It needs root and Debian's debootstrap and gcc-mingw-w64-x86-64-win32.
"""

import argparse
import os
import shutil
import sys

import _python_check  # noqa: F401
from freeze import Build
from platforms import MINGW, WINDOWS
from toolchain import PYPROJECT, ROOT, TARGET, enter_release_tools, place_extension, run, step

# Debian 13 has Wine 10. Neither pydantic nor Claude Code loads on Wine 8.
_DEBIAN = ("--variant=minbase", "--include=wine,wine64", "trixie")
_STOPS = "tests/e2e/test_platform.py"
# Wine's own processes get no pipe of ours, or it would never close. They end with the namespace.
_ENTER = """
mkdir -p "$1$PWD" && mount --bind "$PWD" "$1$PWD" && mount --rbind /dev "$1/dev" &&
mount -t proc proc "$1/proc" && mount -t tmpfs tmpfs "$1/tmp" && mount -t tmpfs tmpfs "$1/run" &&
exec chroot "$@"
"""
_START = '{ wineserver -p && wineboot; } </dev/null >/dev/null 2>&1; wine "$@"'


class WineBuild(Build):
    cross_options = (f"--target={MINGW}",)

    def run_python(self, *arguments: str, env: dict[str, str]) -> None:
        prefix = self.install_python()
        # Windows would take this for `Lib`.
        shutil.rmtree(prefix / "lib", ignore_errors=True)
        home = self.folder / "home"
        first_boot = "wineboot >/dev/null 2>&1 && wineserver -w"
        step("Setting up Wine", home, _DEBIAN, lambda: self._in_debian(first_boot, env={}))
        env = {"WINEPATH": f"Z:{prefix};Z:{prefix}/Library/bin"} | env
        self._in_debian(_START, str(prefix / "python.exe"), *arguments, env=env)

    def _in_debian(self, script: str, *arguments: str, env: dict[str, str]) -> None:
        debian = self.folder / "debian"
        step("Installing Wine", debian, _DEBIAN, lambda: run("debootstrap", *_DEBIAN, debian))
        env = env | {"HOME": str(self.folder / "home"), "PATH": "/usr/bin", "LANG": "C.UTF-8"}
        env |= {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml="}
        variables = [f"{name}={value}" for name, value in env.items()]
        private = ["unshare", "--mount", "--pid", "--kill-child", "sh", "-c", _ENTER, "sh"]
        inside = ["env", "-i", f"--chdir={ROOT}", *variables, "sh", "-c", script, "sh"]
        run(*private, debian, *inside, *arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stops", action="store_true", help="run only the real CLI's stops")
    options, chosen = parser.parse_known_args()
    if sys.platform != "linux" or os.geteuid():
        sys.exit("Run this as root on Linux: it keeps Wine in a chroot under target/.")
    if not shutil.which("x86_64-w64-mingw32-gcc"):
        sys.exit("Install gcc-mingw-w64-x86-64-win32, then run this again.")
    enter_release_tools()
    run("rustup", "--quiet", "target", "add", MINGW)
    build = WineBuild(WINDOWS, TARGET / "wine")
    # Tests' children have no variable of Python's, so a `.pth` file names their libraries.
    tools_path = build.install_python() / "Lib" / "site-packages" / "test-tools.pth"
    tools_path.unlink(missing_ok=True)  # The freeze would take libraries from there too.
    binary = build.freeze(build.plain_wheel()) / WINDOWS.executable
    place_extension(build.stages / "package")
    requirements = PYPROJECT["project"]["dependencies"] + PYPROJECT["dependency-groups"]["test"]
    tools = build.install_packages("test-tools", requirements)
    tools_path.write_text(f"import site; site.addsitedir({f'Z:{tools}'!a})\n", encoding="ascii")
    arguments = ["-m", "pytest", "--quiet", "-ra", *([_STOPS] if options.stops else []), *chosen]
    build.run_python(*arguments, env=build.test_variables(binary))


if __name__ == "__main__":
    main()
