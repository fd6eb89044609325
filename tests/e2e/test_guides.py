"""Follow each guide in an empty HOME: its commands work, and print the words that it shows."""

import calendar
import json
import re
import shlex
import subprocess
import time

import pytest

from rig import scenarios
from rig.plan import Plan
from support.cycles_double import CyclesDouble
from support.manual import DOCS, blocks
from support.system import System
from support.terminal import on_terminal

CLAUDE = re.compile(r'claude -p "[^"]*"')
# test_ci_recipes.py and test_team.py run these.
ELSEWHERE = ("docker run", "trap 'brake team sync'")
# What depends on the day, or on whose history it is.
VARYING = re.compile(
    r"about \S+ by its end.*|\b([a-f]{8}|midnight|shop|project:|master|main|"
    + "|".join([*calendar.month_name[1:], *calendar.month_abbr[1:], *calendar.day_abbr])
    + r")(?!\w)"
)


def commands(guide):
    """Each command, and the sample of its output."""
    for language, text in blocks(f"guides/{guide}"):
        if language == "console":
            yield from re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE)
        elif language == "sh" and not any(words in text for words in ELSEWHERE):
            yield from ((line, "") for line in text.splitlines())


def words(text):
    """Not figures, paths or ids."""
    found = (word.strip(".,:;?()[]`") for word in VARYING.sub("", text).split())
    return "".join(f" {word}" for word in found if word.isalpha())


def assert_shows(output, sample):
    """A sample may leave lines out, and wrap them elsewhere."""
    rest = words(output)
    for line in filter(words, sample.splitlines()):
        _, found, rest = rest.partition(words(line))
        assert found, f"{line}\nis not in\n{output}"


def shell(rig, command, sample="", wrap=(), **options):
    done = subprocess.run(
        [*wrap, "sh", "-c", command],
        env=rig.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        **{"input": ""} | options,
    )
    assert done.returncode == 0, f"{command}\n{done.stdout}"
    assert_shows(done.stdout, sample)
    return done.stdout


def around_claude(command):
    """For the rig, which adds the CLI and its arguments."""
    return ["sh", "-c", CLAUDE.sub('"$@"', command), "sh"]


def make_history(machine):
    """Twelve days of small sessions, and one that ran away."""
    for days_ago, usd in enumerate([4] * 12 + [60]):
        session = machine.transcript("7c1e90ab-0000-4000-8000-000000000000" if usd == 60 else None)
        for _ in range(usd * 2):
            session.request(output=50_000, at=time.time() - days_ago * 86_400, gitBranch="fix-1")


@pytest.fixture(autouse=True)
def installed(rig):
    rig.put_brake_on_path()


def test_every_guide_is_followed():
    for guide in (DOCS / "guides").glob("*.md"):
        assert f"test_{guide.stem.replace('-', '_')}" in globals()


def test_get_started(rig, machine):
    make_history(machine)
    (first, sample), *rest = commands("get-started.md")
    enter = [("Plan (", lambda press: press("\n" * 5))]
    code, shown = on_terminal(["sh", "-c", first], rig.env, enter)
    assert code == 0, shown
    assert_shows(shown, sample)
    for command, sample in rest:
        shell(rig, command, sample)
    assert not (machine.home / ".claude" / "settings.json").exists()


def test_stopped(rig):
    rig.brake("init", "--session", 0.35, "--day", 30)
    stopped = rig.run("runaway", lifelike=True)
    for command, sample in commands("stopped.md"):
        shell(rig, command, sample)
    assert rig.run(scenarios.done, resume=stopped.session_id).requests


def test_subscription(rig):
    (first, _), *rest, (overnight, _) = commands("subscription.md")
    shell(rig, first)
    plan = Plan(80, 4)
    rig.run("runaway", plan=plan)
    assert (plan.percent, plan.overage_requests) == (92, 0)
    for command, sample in rest:
        shell(rig, command, sample)
    # test_plan.py has a job wait for the reset.
    assert rig.run(scenarios.done, plan=Plan(0, 1), wrap=around_claude(overnight)).exit_code == 0


def test_spend(rig, machine):
    make_history(machine)
    for command, sample in commands("spend.md"):
        assert shell(rig, command, sample) or ">" in command
    assert "$108.00" in (machine.project / "spend.html").read_text("utf-8")


def test_ci(rig, machine):
    [(command, sample)] = commands("ci.md")
    outcome = rig.run("runaway", lifelike=True, wrap=around_claude(command))
    assert_shows(outcome.stderr, sample)
    receipt = json.loads((machine.project / "receipt.json").read_bytes())
    assert (outcome.exit_code, receipt["total_cost_usd"]) == (3, float(outcome.billed))
    assert outcome.billed <= receipt["budget_usd"]


def test_teams(rig):
    with CyclesDouble() as server:
        server.fund(50 * 10**8, "USD_MICROCENTS")
        server.fund(10 * 10**8, "USD_MICROCENTS", "agent:ana")
        for command, sample in commands("teams.md"):
            if "--managed" not in command:
                command = command.replace("https://cycles.example.com", shlex.quote(server.url))
                shell(rig, command, sample, input=server.key)
        assert len(rig.json("team", "status")["balances"]) == 2


def test_teams_managed_install(rig, tmp_path):
    system = System(tmp_path)
    managed = [command for command, _ in commands("teams.md") if "--managed" in command]
    said = [shell(rig, command.removeprefix("sudo "), wrap=system.wrap) for command in managed]
    assert "is on for every user" in said[0]
    assert "is out of the managed settings" in said[-1]
