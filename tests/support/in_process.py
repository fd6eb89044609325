"""Run commands without starting a process, for tests that run many."""

import json
from datetime import datetime

from click.testing import CliRunner

from brake.cli import brake


def printed(*arguments) -> str:
    """What a command that succeeds prints. A BrakeError is raised as it is."""
    result = CliRunner().invoke(brake, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def as_json(*arguments):
    return json.loads(printed(*arguments, "--json"))


def at(moment: str) -> float:
    """Unix seconds of a UTC time such as `2026-03-08 07:00`."""
    return datetime.fromisoformat(moment + "+00:00").timestamp()
