"""The plugin, installed from this repository by Claude Code itself."""

import json
import shutil

import pytest

from rig.scenarios import ToolCall, script
from support.cycles_double import CyclesDouble
from support.places import REPOSITORY

TOOL = "mcp__plugin_brake_brake__"


def install_plugin(rig, folder):
    marketplace = rig.machine.root / folder
    for name in (".claude-plugin", "plugin"):
        shutil.copytree(REPOSITORY / name, marketplace / name)
    for step in (("marketplace", "add", marketplace), ("install", "brake@brake")):
        done = rig.claude("plugin", *step)
        assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def plugged(rig):
    install_plugin(rig, "it's a $market `place`")
    return rig


@pytest.mark.parametrize("folder", [".", "plugin"])
def test_claude_code_finds_nothing_wrong_with_it(rig, folder):
    done = rig.claude("plugin", "validate", "--strict", REPOSITORY / folder)
    assert done.returncode == 0, done.stdout + done.stderr


def test_without_brake_it_says_once_how_to_get_it_and_blocks_nothing(plugged):
    outcome = plugged.interact("five-commands")
    assert outcome.tools_run == 5
    assert outcome.stdout.count("cannot find the brake program") == 1
    assert "hook error" not in outcome.stdout


def test_alone_it_stops_a_runaway_and_answers_commands(plugged):
    plugged.put_brake_on_path()
    plugged.machine.configure(session=0.01, lookahead="off", at_limit="wrap_up")
    terminal = plugged.terminal("runaway")
    for line in ("Run the checks.", "/brake raise 0.004", "/brake:brake raise 0.004", "Go on."):
        terminal.enter(line)
    assert len(terminal.finish().requests) == 5
    assert plugged.receipts()[-1]["protection"] == "gated"  # Without look-ahead nothing is capped.


def test_beside_init_nothing_is_counted_said_or_charged_twice(plugged):
    plugged.brake("init", "--session", "0.018", "--lookahead", "off")
    with CyclesDouble() as server:
        budget = server.fund(100)
        stopped = plugged.run("runaway", env=server.env)
    assert (len(stopped.requests), stopped.tools_run, budget.spent) == (5, 4, 4)
    assert plugged.receipts()[-1]["by_tool"] == {"Bash": 5}

    raised = plugged.run(prompt="/brake raise 0.004", resume=stopped.session_id)
    assert len(plugged.run("runaway", resume=stopped.session_id).requests) == 1
    for outcome in (stopped, raised):
        replies = [json.dumps(reply) for reply in outcome.hook_replies()]
        assert len(replies) == len(set(replies))


def test_it_does_the_work_when_claude_code_ignores_the_hooks_from_init(plugged):
    plugged.brake("init", "--session", "0.01", "--lookahead", "off")
    assert len(plugged.run("runaway", args=["--setting-sources", "user"]).requests) == 3


def test_the_budget_command_reads_both_budgets_without_asking_or_charging(plugged):
    plugged.brake("init", "--session", "4")
    model = script(*(ToolCall(TOOL + name, {}) for name in ("brake_spend", "cycles_check_balance")))
    with CyclesDouble() as server:
        server.fund(100).spent = 95
        env = server.env | {"CYCLES_DEFAULT_AGENT": "ana", "BRAKE_TEAM_MODE": "flat"}
        outcome = plugged.run(model, prompt="/brake:budget", env=env)
    asked, local, team = (request.newest for request in outcome.requests)
    assert "under 20% left" in asked
    assert outcome.session_id in local
    assert '"ceiling_usd":4' in local
    assert '"scopePath":"tenant:acme"' in team
    assert "tenant:acme has 5% of its budget left" in team
    assert server.kinds() == ["balances"] * 2


def test_the_doctor_command_gives_the_model_both_reports(rig):
    # Claude Code keeps a plugin off PATH if its folder's name has characters special to a shell.
    install_plugin(rig, "a marketplace")
    rig.brake("init", "--session", "4")
    with CyclesDouble() as server:
        server.fund(100)
        (request,) = rig.run("answer", prompt="/brake:doctor", env=server.env).requests
    assert rig.brake("doctor").stdout.splitlines()[0] in request.newest
    assert "tenant:acme" in request.newest
    assert server.key not in request.newest
