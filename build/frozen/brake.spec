# Makes the one-folder runtime and the one-file binary from the same parts. Run by release.py.
# Both carry the runtime's executable as `program`, so either can write a runtime.
import site
import sys
import zipfile
from importlib import metadata
from pathlib import Path

from PyInstaller.archive.writers import ZlibArchiveWriter

import brake
from brake.base.processes import PROGRAM
from brake.install.bundle import write_launcher

sys.path.append(str(Path(SPECPATH).parent))
from toolchain import files_in, fingerprint

# On Windows the MCP SDK imports pywin32, which only its `.pth` file makes importable.
site.addsitedir(str(metadata.distribution("mcp").locate_file("")))
WORK = Path(workpath)
PACKAGE = Path(brake.__file__).parent
STRIP = sys.platform == "linux"
UNUSED = [
    *("_pytest", "IPython", "PyInstaller", "pkg_resources", "setuptools", "distutils", "mypy"),
    *("curses", "dbm", "doctest", "lib2to3", "pdb", "pydoc", "readline", "tkinter", "unittest"),
    # A second SQLite in the process would break the ledger's locks.
    *("sqlite3", "_sqlite3"),
    "tzdata",  # See time_zones.
]


def package_contents():
    """Commands and steps are imported by name, so every module of ours goes in."""
    modules, data = [], []
    for path in files_in(PACKAGE):
        relative = path.relative_to(PACKAGE.parent)
        if path.suffix == ".py":
            modules.append(".".join(relative.with_suffix("").parts).removesuffix(".__init__"))
        elif not path.name.startswith("_core."):
            data.append((str(path), str(relative.parent)))
    return modules, data


def library_metadata():
    """The libraries' versions and licences."""
    folder = metadata.distribution("click").locate_file("")
    return [
        (str(path.relative_to(folder)), str(path), "DATA")
        for about in folder.glob("*.dist-info")
        for path in files_in(about)
        if path.name in ("METADATA", "entry_points.txt")
        or "licen" in str(path.relative_to(about)).lower()
    ]


def time_zones():
    """As one archive: the one-file binary would unpack 600 loose files at every start."""
    folder = metadata.distribution("tzdata").locate_file("tzdata")
    with zipfile.ZipFile(WORK / "tzdata.zip", "w") as archive:
        for path in files_in(folder):
            name = path.relative_to(folder.parent).as_posix()
            archive.writestr(zipfile.ZipInfo(name), path.read_bytes())
    return "tzdata.zip", str(WORK / "tzdata.zip"), "DATA"


modules, data = package_contents()
analysis = Analysis(
    [str(Path(SPECPATH, "start.py"))],
    hiddenimports=modules,
    datas=data,
    excludes=UNUSED,
)
program = [
    # The run-time hooks import `multiprocessing`, `inspect` and more, for uses that brake lacks.
    [script for script in analysis.scripts if script[0] == "start"],
    [("X utf8", None, "OPTION")],
]
compressed = PYZ(analysis.pure)
# Inflating its modules would be a seventh of the start of each session's process. The variable
# PYINSTALLER_ZLIB_COMPRESSION_LEVEL would also leave the download uncompressed.
ZlibArchiveWriter._COMPRESSION_LEVEL = 0
executable = EXE(PYZ(analysis.pure), *program, name=PROGRAM, exclude_binaries=True, upx=False)
parts = [
    *analysis.binaries,
    *(entry for entry in analysis.datas if ".dist-info" not in entry[0]),
    *library_metadata(),
    time_zones(),
    ("program", executable.name, "DATA"),
]
identity = fingerprint(Path(source) for _, source, kind in sorted(parts) if kind != "SYMLINK")
(WORK / "BUILD").write_text(identity[:12])
parts.append(("BUILD", str(WORK / "BUILD"), "DATA"))

runtime = COLLECT(executable, parts, name="runtime", strip=STRIP, upx=False)
write_launcher(Path(runtime.name))
EXE(compressed, *program, parts, name="brake", strip=STRIP, upx=False)
