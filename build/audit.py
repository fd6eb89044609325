"""Check that a runtime will work on other machines, and says nothing of this one."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from platforms import GLIBC
from toolchain import ROOT, files_in

# Every glibc system has these; the bootloader also takes zlib from the system.
_SYSTEM_LIBRARIES = {"ld-linux-x86-64", "ld-linux-aarch64", "libc", "libdl", "libm"}
_SYSTEM_LIBRARIES |= {"libpthread", "librt", "libutil", "libz"}
_MACH_O = b"\xcf\xfa\xed\xfe"


def audit(*places: Path) -> None:
    files = [path for place in places for path in files_in(place)]
    shipped = {path.name for path in files}
    problems = []
    for path in files:
        data = path.read_bytes()
        if data.startswith(b"\x7fELF"):
            problems += [f"{path} {problem}" for problem in elf_problems(path, shipped)]
        if data.startswith(_MACH_O) and not _is_signed(path):
            problems.append(f"{path} has no valid signature, so macOS may refuse to run it")
        if os.fsencode(ROOT / "target") in data or os.fsencode(ROOT / "rust") in data:
            print(f"warning: {path} holds a path of this machine", file=sys.stderr)
    if problems:
        sys.exit("\n".join(problems))


def _is_signed(path: Path) -> bool:
    """The linker signs the launcher ad hoc, and PyInstaller the rest. A later edit breaks that."""
    return subprocess.run(["codesign", "--verify", path], check=False).returncode == 0


def elf_problems(path: Path, shipped: set[str], glibc: str = GLIBC) -> list[str]:
    from elftools.elf.elffile import ELFFile

    problems = []
    with path.open("rb") as file:
        elf: Any = ELFFile(file)
        for section in elf.iter_sections("SHT_GNU_verneed"):
            for _, versions in section.iter_versions():
                names = (version.name for version in versions)
                problems += [f"needs {name}" for name in names if _is_newer(name, glibc)]
        for section in elf.iter_sections("SHT_DYNAMIC"):
            for tag in section.iter_tags("DT_NEEDED"):
                if tag.needed not in shipped and tag.needed.split(".")[0] not in _SYSTEM_LIBRARIES:
                    problems.append(f"needs {tag.needed}, which is not shipped")
    return problems


def _is_newer(symbol_version: str, glibc: str) -> bool:
    library, _, version = symbol_version.partition("_")
    if library != "GLIBC":
        return False
    # Named versions, such as GLIBC_ABI_DT_RELR, are all recent or private.
    return not version[0].isdigit() or _numbers(version) > _numbers(glibc)


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
