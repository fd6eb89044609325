import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from brake._core import Prices
from brake.base import paths
from brake.base.money import DOLLAR
from brake.claude.protocol import HOOK_TIMEOUTS
from brake.cli import init
from brake.install.current import runtimes_folder
from brake.install.entries import hooks_in, our_hooks
from brake.state.ledger import open_ledger
from support import clones

THERMOSTAT = {"hooks": [{"type": "command", "command": "/opt/x/claude-thermostat.sh"}]}
LINT = {"hooks": [{"type": "command", "command": "find-import-cycles --thermostat"}]}


@pytest.fixture
def terminal(monkeypatch):
    monkeypatch.setattr(init, "_on_terminal", lambda: True)


def test_hooks_are_in_exec_form_on_every_tool(brake, local, shared):
    brake("init")
    [group] = local.read()["hooks"]["PreToolUse"]
    [entry] = group.pop("hooks")
    assert (group, entry["timeout"], entry["args"][-1]) == ({}, 5, "hook")
    assert local.read()["statusLine"]["refreshInterval"] >= 1
    assert not shared.path.exists()


def test_with_no_limit_given_a_loop_of_sessions_is_bounded_too(brake, config):
    config.write({"warn_at": 70})
    assert "brake chose these" in brake("init")
    limits = {"session": 25, "day": 50, "month": 500, "repeats": 10}
    assert config.read() == {"version": 1, "warn_at": 70, **limits}


def test_a_repositorys_null_is_no_choice_of_the_users(brake, machine, config):
    clones.commit(machine, {".brake/config.json": {"session": None}})
    brake("init")
    assert config.read()["day"] == 50


def test_one_init_upgrades_every_install(brake, machine, local, users, monkeypatch):
    other = machine.home / "other"
    other.mkdir()
    brake("init", "--session", 4, "--strict")
    brake("init", "--user", "--day", 9)
    current = local.read(), users.read()
    for file in (local, users):  # As 0.1 left them.
        file.write({name: file.read()[name] for name in ("hooks", "statusLine")})
    monkeypatch.chdir(other)
    assert brake("init").count("Also up to date") == 2
    assert (local.read(), users.read()) == current
    assert "Also" not in brake("init")


def test_user_covers_every_config_folder_and_off_undoes_it(brake, machine):
    work, fresh, broken, tool = (
        machine.home / f".claude-{name}" for name in ("work", "fresh", "broken", "tool")
    )
    for folder in (work / "projects", broken / "projects", fresh, tool):
        folder.mkdir(parents=True)
    (fresh / ".claude.json").write_text("{}")
    (work / "settings.json").write_text('{"model": "opus"}')
    (broken / "settings.json").write_text("{")
    assert f"{broken / 'settings.json'} are not up to date" in brake("init", "--user")
    for folder in (work, fresh):
        assert our_hooks(json.loads((folder / "settings.json").read_text())["hooks"])
    assert not os.listdir(tool)
    brake("off", "--user")
    assert (work / "settings.json").read_text() == '{"model": "opus"}'
    assert os.listdir(fresh) == [".claude.json"]
    assert not os.path.exists(runtimes_folder())


def test_the_default_never_overrides_the_users_own_limits(brake, config):
    brake("init", "--user", "--session", 4)
    assert "session $4.00" in brake("init")
    assert "session" not in config.read()


def test_running_again_keeps_budgets_and_adds_nothing_twice(brake, machine, local, config):
    brake("init", "--session", 4, "--fanout", 2)
    before = local.path.read_bytes()
    brake("init", "--fanout", "$3")
    assert config.read() == {"version": 1, "session": 4, "fanout": 3}
    assert local.path.read_bytes() == before
    assert (machine.project / ".gitignore").read_text() == ".brake/\n.claude/settings.local.json\n"


def test_a_narrowed_or_repeated_entry_is_put_right(brake, local):
    brake("init")
    sound, edited = local.read(), local.read()
    edited["hooks"]["PreToolUse"][0]["matcher"] = "Bash"
    edited["hooks"]["Stop"] *= 2
    local.write(edited)
    brake("init")
    assert local.read() == sound


def test_strict_blocks_when_a_gate_fails_and_follows_the_config(brake, local):
    def blocking():
        return [e for e, entry in our_hooks(local.read()["hooks"]).items() if "onFailure" in entry]

    brake("init", "--strict")
    brake("init")
    assert blocking() == ["PostToolBatch", "PreToolUse"]
    brake("set", "strict", "false")
    assert blocking() == []
    brake("set", "strict", "none")
    brake("set", "strict", "true", "--user")
    assert blocking() == ["PostToolBatch", "PreToolUse"]


def test_both_ways_of_installing_name_the_same_command(brake, machine, local, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(machine.home / "work"))
    brake("init", "--user")
    brake("init")
    assert json.loads((machine.home / "work" / "settings.json").read_text()) == local.read()
    assert not (machine.home / ".claude").exists()


def test_a_subfolder_installs_at_the_root(brake, machine, local, monkeypatch):
    (machine.project / "src").mkdir()
    monkeypatch.chdir(machine.project / "src")
    brake("init")
    assert local.path.exists()
    assert not os.listdir(machine.project / "src")


def test_antelier_stops_budgets_are_adopted(brake, machine, config):
    (machine.project / ".antelier").mkdir()
    (machine.project / ".antelier" / "stop.json").write_text('{"session": 7, "fanout": 3, "x": 1}')
    assert "Adopted" in brake("init", "--fanout", 2)
    assert config.read() == {"version": 1, "session": 7, "fanout": 2}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(
            b"dist", b"dist\n.brake/\n.claude/settings.local.json\n", id="no last newline"
        ),
        pytest.param(b"/.brake\r\n", b"/.brake\r\n.claude/settings.local.json\r\n", id="CRLF"),
    ],
)
def test_gitignore_gains_only_what_it_lacks(brake, machine, before, after):
    (machine.project / ".gitignore").write_bytes(before)
    brake("init")
    assert (machine.project / ".gitignore").read_bytes() == after


def test_nothing_but_gitignore_reaches_version_control(brake, machine):
    clones.git(machine, "init", "-q")
    brake("init")
    assert subprocess.check_output(["git", "status", "--porcelain"]) == b"?? .gitignore\n"


@pytest.mark.skipif(os.name == "nt", reason="needs modes")
def test_our_files_are_private(brake, local, config):
    brake("init")
    for path in (local.path, config.path, config.path.parent, Path(paths.state())):
        assert path.stat().st_mode & 0o077 == 0, path


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--session 4 --fanout 2 --per-subagent 0.75", "admit 2 subagents at once"),
        ("--session 1 --fanout 9 --per-subagent 1", "admit 1 subagent at once"),
        ("--session 9 --per-subagent 1 --subagents-at-once 3", "admit 3 subagents at once"),
        ("--session 9 --per-subagent 0", "admit 0 subagents at once"),
        ("--session 0.01", "session $0.01 is too small to admit a first request"),
        ("--user --day 0.01", "machine-wide day $0.01 is too small"),
        ("--per-subagent 0.01", "too small to admit a subagent's first request"),
    ],
)
def test_init_says_what_the_amounts_admit(brake, flags, said):
    assert said in brake("init", *flags.split())


@pytest.mark.parametrize("flags", ["--session 4", "--session 0.01 --lookahead off"])
def test_no_warning_when_a_first_request_gets_through(brake, flags):
    assert "too small" not in brake("init", *flags.split())


def test_init_warns_when_claude_code_would_not_run_the_hooks(brake, local):
    local.write({"model": 7})
    assert '"model" must be text' in brake("init")


def test_init_warns_when_a_projects_status_line_hides_ours(brake, shared):
    shared.write({"statusLine": {"type": "command", "command": "mine"}})
    assert "hides ours" in brake("init", "--user")
    assert "hides ours" not in brake("init")


def test_outside_git_nothing_is_ignored_and_subfolders_are_warned_of(brake, machine):
    (machine.project / ".git").rmdir()
    assert "Outside git" in brake("init")
    assert not (machine.project / ".gitignore").exists()


def test_a_period_counts_spend_from_before_init(brake, machine):
    machine.transcript().spend(3)
    brake("init", "--day", 10)
    assert sum(row.cost for row in open_ledger().usage_since(0, Prices())) == 3 * DOLLAR


def test_a_terminal_is_asked_until_the_answer_makes_sense(brake, config, terminal):
    assert "is negative" in brake("init", "--warn-at", 80, input="\nn\n-1\n4,50\n" + "\n" * 4)
    assert config.read().items() >= {"session": 4.5, "day": 50, "warn_at": 80}.items()


def test_subscribers_are_offered_the_plans_windows(brake, machine, config, terminal):
    (machine.home / ".claude.json").write_text('{"oauthAccount": {"accountUuid": "a"}}')
    brake("init", "--remove-others", input="\nn\n80\n" + "\n" * 4)
    assert config.read().items() >= {"plan_5h": 80, "plan_7d": 90}.items()


def test_other_tools_hooks_are_pointed_out_and_removed_only_when_asked(brake, users, shared):
    for file in (users, shared):
        file.write({"hooks": {"Stop": [LINT, THERMOSTAT]}})
    assert brake("init").count("has hooks of claude-thermostat") == 2
    assert users.read() == {"hooks": {"Stop": [LINT, THERMOSTAT]}}
    brake("init", "--remove-others")
    assert users.read() == {"hooks": {"Stop": [LINT]}}
    assert shared.read() == {"hooks": {"Stop": [LINT, THERMOSTAT]}}


@pytest.mark.parametrize(
    "entry",
    [
        {"command": "npx antelier-stop hook"},
        {"command": "node", "args": ["C:\\src\\cycles-claude-plugin\\hooks\\pre-tool-use.mjs"]},
    ],
)
def test_a_terminal_is_offered_their_removal(brake, local, terminal, entry):
    local.write({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", **entry}]}]}})
    brake("init", "--session", 4, input="y\n")
    brake("off")
    assert local.read() == {}


def test_inits_at_once_lose_no_budget_and_add_nothing_twice(machine, local, config):
    flags = [[], ["--session", 4], ["--fanout", 2], ["--per-subagent", 1]]
    with ThreadPoolExecutor(len(flags)) as pool:
        runs = list(pool.map(lambda more: machine.run("init", *more), flags))
    assert [run.returncode for run in runs] == [0] * len(flags), [run.stderr for run in runs]
    given = {"version": 1, "session": 4, "fanout": 2, "per_subagent": 1}
    assert config.read() in (given, given | {"day": 50, "month": 500, "repeats": 10})
    assert len(list(hooks_in(local.read()["hooks"]))) == len(HOOK_TIMEOUTS)


def test_init_for_the_user_states_the_users_limits(brake):
    brake("init", "--session", 4, "--mode", "warn")
    said = brake("init", "--user", "--session", 50, "--day", 80)
    assert "session $50.00, machine-wide day $80.00" in said
    assert "`warn`" not in said
    assert "In this project" in said


def test_show_says_when_the_runtime_is_gone(brake):
    brake("init")
    assert "nothing is stopped" not in brake("show")
    shutil.rmtree(runtimes_folder())
    assert "nothing is stopped" in brake("show")
