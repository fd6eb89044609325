"""Freeze brake for Linux arm64, and have it stop the real CLI under qemu, on x86-64 Linux.

It needs Linux 6.7 or later, and Debian's qemu-user and binutils-aarch64-linux-gnu. The CLI is
this machine's. Other arguments go to pytest.
"""

import argparse
import os
import shlex
import shutil
import sys
from pathlib import Path

import _python_check  # noqa: F401
import conda
from audit import audit
from freeze import Build
from platforms import GLIBC, LINUX_ARM64, LINUX_X86_64
from toolchain import TARGET, development_tools, enter_release_tools, place_extension, run

_STOPS = "tests/e2e/test_platform.py"
_ZLIB = "1.3.1"
_BINUTILS = Path("/usr/aarch64-linux-gnu/bin")
# The header of a 64-bit arm program, and which of its bits must match.
_HEADER = r"\x7fELF\x02\x01\x01" + r"\x00" * 9 + r"\x02\x00\xb7\x00"
_MASK = r"\xff" * 7 + r"\x00" + r"\xff" * 8 + r"\xfe\xff\xff\xff"
# A user namespace has a table of formats of its own, so the machine's stays as it is.
_ENTER = """
mount -t binfmt_misc binfmt_misc "$1" && printf %s "$2" >"$1/register" && shift 2 && exec "$@"
"""


class ArmBuild(Build):
    cross_options = (f"--target={LINUX_ARM64.rust}",)

    def run_python(self, *arguments: str, env: dict[str, str]) -> None:
        prefix = self.install_python()
        path = os.pathsep.join([str(self.folder / "bin"), str(_BINUTILS), os.environ["PATH"]])
        env = {"LD_LIBRARY_PATH": str(prefix / "lib"), "PATH": path} | env
        self.run_emulated(prefix / "bin" / "python", *arguments, env=env)

    def run_emulated(self, *command: str | Path, env: dict[str, str]) -> None:
        """Run a command, and any arm64 program that it starts, on our oldest glibc."""
        system = self._install_system()
        qemu = shlex.join([str(shutil.which("qemu-aarch64")), "-cpu", "cortex-a72", "-L", system])
        loader = shlex.quote(f"{system}/lib/ld-linux-aarch64.so.1")
        self._write_script("ldd", f'{qemu} -E LD_TRACE_LOADED_OBJECTS=1 {loader} "$1"')
        rule = f":arm64:M::{_HEADER}:{_MASK}:" + self._write_script("emulate", f'{qemu} "$@"') + ":"
        formats = self.folder / "formats"
        formats.mkdir(exist_ok=True)
        private = ["unshare", "--map-root-user", "--mount", "sh", "-c", _ENTER, "sh"]
        run(*private, formats, rule, *command, env=env)

    def _install_system(self) -> str:
        """All that a runtime may take from the user's machine: glibc and zlib."""
        glibc = conda.install("sysroot_linux-aarch64", GLIBC, self.platform, self.folder)
        zlib = conda.install("libzlib", _ZLIB, self.platform, self.folder)
        system = glibc / "aarch64-conda-linux-gnu" / "sysroot"
        if not (system / "lib64" / "libz.so.1").exists():
            shutil.copy(zlib / "lib" / "libz.so.1", system / "lib64")
        return str(system)

    def _write_script(self, name: str, line: str) -> str:
        script = self.folder / "bin" / name
        script.parent.mkdir(exist_ok=True)
        script.write_text(f"#!/bin/sh\nexec {line}\n", encoding="utf-8")
        script.chmod(0o755)
        return str(script)


def main() -> None:
    _, chosen = argparse.ArgumentParser(description=__doc__).parse_known_args()
    if not (shutil.which("qemu-aarch64") and (_BINUTILS / "strip").exists()):
        sys.exit("Install qemu-user and binutils-aarch64-linux-gnu, then run this again.")
    enter_release_tools()
    run("rustup", "--quiet", "target", "add", LINUX_ARM64.rust)
    build = ArmBuild(LINUX_ARM64, TARGET / "arm64")
    frozen = build.freeze(build.plain_wheel())
    audit(frozen)
    native = Build(LINUX_X86_64)  # The tests themselves import brake.
    place_extension(native.unpack(native.plain_wheel()))
    pytest = [str(development_tools() / "pytest"), "--quiet", *(chosen or [_STOPS])]
    build.run_emulated(*pytest, env={"BRAKE_TEST_BINARY": str(frozen / LINUX_ARM64.executable)})


if __name__ == "__main__":
    main()
