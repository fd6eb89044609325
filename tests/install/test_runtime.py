import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from brake._core import VERSION
from brake.install import bundle, manifest, runtime
from brake.install.current import runtime_command, runtimes_folder, stable_link
from brake.install.entries import command_of, our_hooks
from brake.install.spelling import brake_command
from brake.state.ledger import open_ledger
from support.places import needs_shell, not_under_wine

linked = not_under_wine("has no junctions")


@pytest.fixture
def become(monkeypatch):
    def change(version):
        for module in (runtime, manifest):
            monkeypatch.setattr(module, "VERSION", version)

    return change


@pytest.fixture
def other_project(machine):
    (machine.home / "other" / ".git").mkdir(parents=True)
    return machine.home / "other"


def current():
    return Path(stable_link()).resolve()


def test_an_upgrade_moves_the_link_and_leaves_running_hooks_their_files(brake, local, become):
    become("0.9.0")
    brake("init")
    old, settings = current(), local.path.read_bytes()
    become("0.10.0")
    brake("init")
    assert runtime.version_at(runtime.stable_link()) == "0.10.0"
    assert manifest.find_damage(str(old)) is None
    assert local.path.read_bytes() == settings


@linked
def test_a_runtime_replaced_long_ago_is_removed(brake, become):
    brake("init")
    old = current()
    become("9.0.0")
    brake("init")
    for folder in (old, current()):
        os.utime(folder, (0, 0))
    brake("init")
    assert not old.exists()
    assert current().exists()


def test_an_older_brake_downgrades_neither_runtime_nor_entries(brake, local, become):
    become("9.0.0")
    brake("init")
    newer = local.read()
    newer["hooks"]["Stop"][0]["hooks"][0]["timeout"] = 99
    local.write(newer)
    become(VERSION)
    assert "newer runtime was kept" in brake("init")
    assert runtime.version_at(runtime.stable_link()) == "9.0.0"
    assert local.read() == newer


@pytest.mark.parametrize(
    "damage",
    [
        pytest.param(lambda: (current() / "brake").write_text("x"), id="changed file"),
        pytest.param(lambda: (current() / "brake").unlink(), id="missing file"),
        pytest.param(lambda: (current() / "runtime.json").write_text("[]"), id="bad manifest"),
        pytest.param(lambda: shutil.rmtree(current()), id="link to nowhere"),
        pytest.param(lambda: os.unlink(stable_link()), id="no link", marks=linked),
    ],
)
def test_init_repairs_a_damaged_runtime(brake, damage):
    brake("init")
    damage()
    assert manifest.find_damage(stable_link())
    brake("init")
    assert manifest.find_damage(stable_link()) is None


@linked
def test_a_damaged_runtime_does_not_copy_itself(brake, monkeypatch):
    brake("init")
    (current() / "brake").write_text("x")
    monkeypatch.setattr(runtime, "__file__", str(current() / "runtime.py"))
    assert "Download or install brake again" in brake("init", exit_code=1)


def test_every_install_follows_a_runtime_that_starts_differently(
    brake, local, other_project, monkeypatch
):
    def write_frozen(destination):
        Path(destination, "brake").touch(0o700)
        return [os.path.join(destination, "brake")]

    brake("init", "--strict")
    monkeypatch.setattr(bundle, "write_runtime", write_frozen)
    monkeypatch.setattr(bundle, "build_id", lambda: "frozen")
    monkeypatch.chdir(other_project)
    brake("init")
    entry = our_hooks(local.read()["hooks"])["PreToolUse"]
    assert command_of(entry) == [os.path.join(stable_link(), "brake"), "hook", "--strict"]


def test_off_removes_the_runtime_with_the_last_install(brake, machine, other_project, monkeypatch):
    for project in (machine.project, other_project):
        monkeypatch.chdir(project)
        brake("init")
    assert "The runtime stays" in brake("off")
    assert runtime_command()
    monkeypatch.chdir(machine.project)
    brake("off")
    assert not os.path.exists(runtimes_folder())


def test_a_copied_project_that_hooks_have_seen_keeps_the_runtime(brake, machine):
    brake("init")
    copy = shutil.copytree(machine.project, machine.home / "copy")
    open_ledger().see_session("session", "", str(copy), 1_000_000)
    brake("off")
    assert runtime_command()


def test_the_plugin_keeps_the_runtime(brake, users):
    users.write({"enabledPlugins": {"brake@brake": True}})
    brake("init")
    brake("off")
    assert runtime_command()


def test_a_running_command_keeps_the_runtime(brake):
    brake("init")
    runtime.ensure_runtime()
    brake("off")
    assert runtime_command()


def test_what_a_killed_init_left_is_cleaned_by_the_next(brake, local):
    brake("init")
    staging = Path(runtimes_folder(), "0.0.1-x.staging")
    staging.mkdir()
    temporary = local.path.with_name(".settings.local.json.99999999.brake-tmp")
    temporary.touch()
    os.utime(temporary, (0, 0))
    brake("init")
    assert not staging.exists()
    assert not temporary.exists()


@needs_shell
def test_brake_is_spelled_plainly_only_when_on_path(brake, machine, monkeypatch):
    brake("init")
    monkeypatch.setenv("PATH", str(machine.root))
    assert stable_link() in brake_command()
    (machine.root / "brake").touch(0o700)
    assert brake_command() == "brake"


@needs_shell
def test_a_real_runtime_refuses_and_raises_under_an_awkward_path(machine, local):
    env = {"BRAKE_HOME": str(machine.home / "it's $HOME `id` é"), "PATH": str(machine.root)}
    assert machine.run("init", "--session", 1, env=env).returncode == 0
    transcript = machine.transcript()
    transcript.spend(2)
    hook = command_of(our_hooks(local.read()["hooks"])["PreToolUse"])
    event = json.dumps(transcript.event("PreToolUse"))
    reason = json.loads(machine.run(command=hook, stdin=event, env=env).stdout)["stopReason"]

    def shell(line, stdin=""):
        return subprocess.check_output(
            line, shell=True, input=stdin, env=machine.env | env, text=True
        )

    line = local.read()["statusLine"]["command"]
    assert "$2.00 / $1.00" in shell(line, event)
    spelled = line.removesuffix(" status")
    assert f"{spelled} raise" in reason
    shell(f"{spelled} raise 5")
    assert "stopReason" not in machine.run(command=hook, stdin=event, env=env).stdout
