import json
import subprocess
import sys
from pathlib import Path

import pytest

from brake import _core
from brake.install.bundle import build_id, write_runtime


@pytest.fixture(scope="module")
def runtime(tmp_path_factory):
    """Written in one place and moved to another, as `init` does."""
    staged = tmp_path_factory.mktemp("staged")
    command = write_runtime(str(staged))
    final = staged.rename(staged.with_name("final $HOME `runtime`"))
    return [word.replace(str(staged), str(final)) for word in command]


def python_in(runtime, code):
    """Run code with only what the runtime can import."""
    library = Path(runtime[-1]).parent / "site-packages"
    prelude = f"import site; site.addsitedir({str(library)!r})\n"
    python = [sys._base_executable, "-I", "-S"]
    return subprocess.check_output([*python, "-c", prelude + code], text=True)


def test_a_source_runtime_runs_outside_the_virtual_environment(machine, runtime):
    python = Path(runtime[0]).with_name("PYTHON").read_text()
    assert sys.prefix == sys.base_prefix or sys.prefix not in python
    assert machine.run("--version", command=runtime).stdout == f"brake {_core.VERSION}\n"


def test_a_source_runtime_starts_the_mcp_server(machine, runtime):
    done = machine.run("mcp", command=runtime, stdin="")
    assert (done.returncode, done.stderr) == (0, "")


def test_a_source_runtime_holds_every_dependency_and_no_test_tool(runtime):
    code = "import click, dotenv, jinja2, mcp.server, orjson, rich.table, importlib.util as u\n"
    assert python_in(runtime, code + "print(u.find_spec('pytest'))") == "None\n"


def test_a_runtime_writes_a_runtime_of_the_same_build(machine, runtime, tmp_path):
    code = "import json\nfrom brake.install.bundle import build_id, write_runtime\n"
    code += f"print(json.dumps([build_id(), write_runtime({str(tmp_path)!r})]))"
    identity, command = json.loads(python_in(runtime, code))
    assert identity == build_id()
    assert machine.run("--version", command=command).returncode == 0


def test_an_edit_to_the_package_changes_the_build(tmp_path, monkeypatch):
    monkeypatch.setattr("brake.install.bundle._PACKAGE", tmp_path)
    (tmp_path / "a.py").write_text("one")
    before = build_id()
    (tmp_path / "__pycache__").mkdir()
    (tmp_path / "__pycache__" / "a.pyc").write_text("compiled")
    assert build_id() == before
    (tmp_path / "a.py").write_text("two")
    assert build_id() != before
