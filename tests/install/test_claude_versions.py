"""`init`, `doctor` and `run` know what each version of Claude Code can do."""

import json
import time

import pytest

from brake.claude.versions import parse_version
from support.places import needs_root_settings, needs_shell

DAY = 24 * 3600


@pytest.fixture
def findings(brake):
    def run(exit_code=0):
        checks = json.loads(brake("doctor", "--json", exit_code=exit_code))["checks"]
        ours = [found for found in checks if found["check"] == "claude_code"]
        return [f"{found['status']}: {found['message']} {found['fix']}" for found in ours]

    return run


def session(machine, version, entrypoint="claude-vscode", ago=0.0, project=None):
    transcript = machine.transcript(project=project)
    transcript.append("user", time.time() - ago, version=version, entrypoint=entrypoint)
    transcript.append("last-prompt")


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("2.1.92 (Claude Code)", (2, 1, 92)),
        ("2.1.358-dev.20261224", (2, 1, 358)),
        ("2.1", None),
        ("2.1." + "9" * 5000, None),
        (2, None),
    ],
    ids=["printed", "pre-release", "short", "endless", "a number"],
)
def test_versions_are_read_as_numbers(text, version):
    assert parse_version(text) == version


@pytest.mark.parametrize(
    ("version", "flags", "needed"),
    [
        ("2.1.92", [], "2.1.139"),
        ("2.1.138", ["--user"], "2.1.139"),
        ("2.1.294", ["--strict"], "2.1.295"),
    ],
)
def test_init_refuses_with_the_version_needed(brake, machine, version, flags, needed):
    machine.pretend_claude(version)
    before = set(machine.home.rglob("*"))
    said = brake("init", *flags, exit_code=1)
    assert version in said
    assert needed in said
    assert set(machine.home.rglob("*")) == before


@pytest.mark.parametrize(("version", "flags"), [("2.1.139", []), ("2.1.295", ["--strict"])])
def test_the_version_needed_is_enough(brake, findings, machine, version, flags):
    machine.pretend_claude(version)
    assert "Claude Code 2" not in brake("init", "--user", *flags)
    [found] = findings()
    assert found.startswith(f"ok: Claude Code {version}")


def test_doctor_fails_after_a_downgrade(brake, findings, machine):
    brake("init", "--strict")
    machine.pretend_claude("2.1.294")
    [found] = findings(exit_code=1)
    assert found.startswith("fail")
    assert "2.1.295" in found


def test_an_editors_copy_is_known_from_its_transcripts(brake, findings, machine):
    machine.pretend_claude("2.1.358")
    session(machine, "2.1.138", ago=DAY)
    assert "2.1.138 (claude-vscode" in brake("init")
    assert "2.1.139" in findings(exit_code=1)[1]
    session(machine, "2.1.358")
    assert [found[:2] for found in findings()] == ["ok", "ok"]


def test_init_keeps_hooks_from_a_copy_that_would_drop_the_file(brake, machine):
    elsewhere = machine.home / "elsewhere"
    session(machine, "2.1.100", project=elsewhere)
    assert "deny rules" in brake("init", "--user", exit_code=1)
    assert "2.1.100" not in brake("init")


@pytest.mark.parametrize(
    ("entrypoint", "ago"), [("cli", 60), ("sdk-cli", 60), ("claude-vscode", 8 * DAY)]
)
def test_a_copy_that_was_replaced_or_is_long_unused_is_left_out(brake, machine, entrypoint, ago):
    session(machine, "2.1.92", entrypoint, ago)
    machine.pretend_claude("2.1.358")
    assert "2.1.92" not in brake("init")


@needs_root_settings
def test_before_2_1_211_a_subfolder_has_no_hooks(brake, findings, machine, monkeypatch):
    machine.pretend_claude("2.1.210")
    assert "subfolder" in brake("init")
    assert findings()[0].startswith("warn")
    (machine.project / "src").mkdir()
    monkeypatch.chdir(machine.project / "src")
    assert findings(exit_code=1)[0].startswith("fail")


@pytest.mark.parametrize(
    ("version", "env", "needed"),
    [
        ("2.1.138", {}, "2.1.139"),
        ("2.1.279", {}, "2.1.280"),
        ("2.1.294", {"BRAKE_STRICT": "true"}, "2.1.295"),
    ],
)
def test_a_run_refuses_with_the_version_needed(machine, version, env, needed):
    machine.pretend_claude(version)
    done = machine.run("run", "--budget", 5, "claude", env=env)
    assert (done.returncode, done.stdout) == (1, "")
    assert needed in done.stderr


@needs_shell
def test_a_run_warns_of_an_sdks_own_copy(machine):
    session(machine, "2.1.279", "sdk-py")
    assert "2.1.280" in machine.run("run", "--budget", 5, "true").stderr


def test_the_bare_command_answers_a_hook(machine):
    machine.configure(session=1)
    transcript = machine.transcript()
    transcript.spend(2)
    stdin = json.dumps(transcript.event("UserPromptSubmit", prompt="Go on."))
    done = machine.run(stdin=stdin, env={"CLAUDE_PROJECT_DIR": str(machine.project)})
    assert (done.returncode, json.loads(done.stdout)["continue"]) == (0, False)
