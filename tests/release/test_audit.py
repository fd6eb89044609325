import subprocess
import sys

import pytest

from support.places import REPOSITORY

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="audits ELF files")


@pytest.fixture
def elf_problems(monkeypatch):
    pytest.importorskip("elftools")
    monkeypatch.syspath_prepend(REPOSITORY / "build")
    from audit import elf_problems

    return elf_problems


def library(folder, name, source, *flags):
    path = folder / name
    compiler = ["cc", "-shared", "-fPIC", "-o", path, "-xc", "-", *flags]
    subprocess.run(compiler, input=source, text=True, check=True)
    return path


@pytest.mark.parametrize(
    ("glibc", "problems"),
    [("2.28", []), ("2.25", []), ("2.24", ["needs GLIBC_2.25"])],
)
def test_a_symbol_newer_than_the_oldest_glibc_is_found(elf_problems, tmp_path, glibc, problems):
    source = "#include <sys/random.h>\nlong f(void *p) { return getrandom(p, 1, 0); }"
    assert elf_problems(library(tmp_path, "libf.so", source), set(), glibc) == problems


def test_a_library_that_is_not_shipped_is_found(elf_problems, tmp_path):
    library(tmp_path, "libg.so", "int g(void) { return 1; }")
    user = library(tmp_path, "libf.so", "int g(); int f() { return g(); }", f"-L{tmp_path}", "-lg")
    assert elf_problems(user, set()) == ["needs libg.so, which is not shipped"]
    assert elf_problems(user, {"libg.so"}) == []


def test_a_macos_build_fails_unless_every_executable_is_signed(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(REPOSITORY / "build")
    from audit import audit

    codesign, runtime = tmp_path / "codesign", tmp_path / "runtime"
    codesign.write_text('#!/bin/sh\n[ "$1" = --verify ] && grep -q signed "$2"\n')
    codesign.chmod(0o700)
    monkeypatch.setenv("PATH", f"{tmp_path}:/usr/bin:/bin")
    runtime.mkdir()
    (runtime / "BUILD").write_text("no executable")
    (runtime / "brake-python").write_bytes(b"\xcf\xfa\xed\xfe signed")
    audit(runtime)
    (runtime / "brake").write_bytes(b"\xcf\xfa\xed\xfe")
    with pytest.raises(SystemExit, match="/brake has no valid signature"):
        audit(runtime)
