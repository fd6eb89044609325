"""What people learn of the team's budget outside the session."""

import json
import os
import platform
import shlex
import shutil

import pytest

from brake.config.load import load_config
from brake.team.balances import last_balance
from support.cycles_double import Canned, CyclesDouble
from support.manual import recipe
from support.places import FROM_SOURCE, needs_shell
from support.processes import eventually
from support.team import DOLLAR, DOLLARS_MODE, USD, Member


@needs_shell
def test_a_low_balance_and_an_outage_each_notify_once(machine, double):
    log = machine.root / "notified"
    machine.env |= {"BRAKE_NOTIFY": f"cat >> '{log}'", "LOGNAME": "ana"}
    double.fund(100 * DOLLAR, USD).spent = 90 * DOLLAR
    member = Member(machine, double, **DOLLARS_MODE)
    member.hook("UserPromptSubmit")
    member.spend(1.5)
    double.down()
    member.spend(2)
    member.spend(2)
    eventually(lambda: log.exists() and log.read_text().count("\n") >= 2)
    told = [json.loads(line) for line in log.read_text().splitlines()]
    assert sorted((n["event"], n["user"], n["host"], n["scope"]) for n in told) == [
        (event, "ana", platform.node(), "tenant:acme") for event in ("low_balance", "outage")
    ]


@pytest.mark.skipif(not all(map(shutil.which, ("jq", "curl"))), reason="needs jq and curl")
def test_the_manuals_slack_alert_names_the_user_the_host_and_the_scope(machine, double):
    machine.env["LOGNAME"] = "ana"
    with CyclesDouble(validate=False) as slack:
        slack.before = lambda request: Canned(200)
        script = recipe("reference/teams.md", "sh", "slack")
        script = script.replace("https://hooks.slack.com", slack.url)
        script = script.replace("brake", shlex.join(map(str, FROM_SOURCE)), 1)
        done = machine.run(command=["sh", "-ec", script])
        assert done.returncode == 0, done.stderr
        double.down()
        Member(machine, double).ask()
        eventually(lambda: slack.received)
    assert (
        slack.received[0]
        .body["text"]
        .startswith(f"ana@{platform.node()}: The team budget tenant:acme cannot be checked")
    )


def test_the_tightest_balance_is_known_without_the_server(machine, double, monkeypatch):
    double.fund(100 * DOLLAR, USD)
    double.fund(10 * DOLLAR, USD, below="agent:ana")
    machine.env["BRAKE_HOME"] = str(machine.home)
    member = Member(machine, double, CYCLES_DEFAULT_AGENT="ana", **DOLLARS_MODE)
    for name, value in (member.env | {"BRAKE_HOME": str(machine.home)}).items():
        monkeypatch.setenv(name, value)
    config = load_config(str(machine.project), os.environ)
    assert last_balance(config) is None
    member.hook("UserPromptSubmit")
    member.spend(2.5)
    member.hook("Stop")
    double.down()
    known = last_balance(config)
    assert (known.scope, str(known)) == ("tenant:acme/agent:ana", "$7.50 left of $10.00")
