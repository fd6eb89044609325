import json
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from brake.base.errors import BrakeError
from brake.claude import folders
from brake.cli import brake as cli
from brake.install import bundle, setup
from support.places import FROM_SOURCE


@pytest.fixture(autouse=True)
def managed(machine, monkeypatch):
    """The folder of managed settings, moved into the scratch machine."""
    folder = machine.root / "managed"
    folder.mkdir()
    monkeypatch.setattr(folders, "managed_folder", lambda: str(folder))
    return folder


@pytest.fixture
def brake(monkeypatch):
    """Runs a command in this process. Its runtime is a script that runs the checkout.

    Copying a real runtime and trying it take a second, so only the tests of that do it.
    """

    def write_runtime(destination):
        script = Path(destination, "brake")
        source = str(Path(FROM_SOURCE[1]).parent)
        script.write_text(
            f"import sys\nsys.path[0] = {source!r}\nfrom brake.__main__ import main\nmain()\n"
        )
        return [sys.executable, str(script)]

    monkeypatch.setattr(bundle, "write_runtime", write_runtime)
    monkeypatch.setattr(bundle, "build_id", lambda: "build")
    monkeypatch.setattr(setup, "check_runtime", lambda command: None)

    def run(*arguments, input=None, exit_code=0):
        result = CliRunner().invoke(cli, list(map(str, arguments)), input=input)
        if isinstance(result.exception, BrakeError):
            assert exit_code == 1, result.exception
            return str(result.exception)
        if not isinstance(result.exception, SystemExit | None):
            raise result.exception
        assert result.exit_code == exit_code, result.output
        return result.output

    return run


class JsonFile:
    def __init__(self, path):
        self.path = path

    def read(self):
        return json.loads(self.path.read_bytes())

    def write(self, value):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_bytes(value if isinstance(value, bytes) else json.dumps(value).encode())

    def update(self, **values):
        self.write(self.read() | values)


@pytest.fixture
def local(machine):
    return JsonFile(machine.project / ".claude" / "settings.local.json")


@pytest.fixture
def shared(machine):
    return JsonFile(machine.project / ".claude" / "settings.json")


@pytest.fixture
def users(machine):
    return JsonFile(machine.home / ".claude" / "settings.json")


@pytest.fixture
def config(machine):
    return JsonFile(machine.project / ".brake" / "config.json")
