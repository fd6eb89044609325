import json
import os

import pytest

from support.cycles_double import CyclesDouble
from support.team import DOLLAR, USD, Member, state_files


def connect(machine, server, *flags, key=None):
    return machine.run("team", "connect", server.url, *flags, stdin=key or server.key + "\n")


def user_config(machine):
    return machine.home / ".config" / "brake" / "config.json"


@pytest.fixture(autouse=True)
def one_layout_on_every_system(machine):
    machine.env["BRAKE_HOME"] = str(user_config(machine).parent)


@pytest.mark.parametrize(
    ("unit", "saved"),
    [(USD, {"mode": "dollars"}), ("TOKENS", {"mode": "flat", "unit": "TOKENS"})],
)
def test_connect_finds_the_tenant_and_the_mode_and_hooks_then_charge(machine, server, unit, saved):
    budget = server.fund(50 * DOLLAR, unit)
    done = connect(machine, server, key=f"\ufeff{server.key}\r\n")
    assert done.returncode == 0, done.stderr
    team = json.loads(user_config(machine).read_text())["team"]
    assert team == {"url": server.url, "tenant": server.tenant, "offline_usd": 5, **saved}
    assert budget.reserved == 0
    member = Member(machine, server)
    member.env = {}
    member.ask()
    assert budget.reserved > 0


def test_the_key_is_saved_privately_and_never_shown(machine, server):
    server.fund(50 * DOLLAR, USD)
    connected = connect(machine, server, "--project", "--slice", "$0.25", "--fail-closed")
    shown = machine.run("team", "status")
    assert "$50.00 left of $50.00 (100%)" in shown.stdout
    status = machine.json("team", "status")
    assert (status["slice_usd"], status["fail_closed"], status["key_set"]) == (0.25, True, True)
    assert status["balances"][0]["remaining_usd"] == 50
    assert server.key not in repr((connected, shown, status))
    files = [path for path in machine.home.rglob("*") if path.is_file()]
    [keys] = [path for path in files if server.key.encode() in path.read_bytes()]
    assert machine.project not in keys.parents
    assert os.name == "nt" or keys.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("flags", "key", "cause"),
    [
        pytest.param([], "cyc_live_wrong", "UNAUTHORIZED", id="wrong key"),
        pytest.param([], " ", "No API key", id="no key"),
        pytest.param([], "two words", "holds a space", id="not a key"),
        pytest.param(["--tenant", "rival"], None, "FORBIDDEN", id="another tenant"),
        pytest.param(["--agent", "a/b"], None, "`team.agent` must be", id="bad name"),
        pytest.param(["--mode", "dollars"], None, "It has one in CREDITS", id="another unit"),
    ],
)
def test_connect_saves_nothing_that_would_not_work(machine, server, flags, key, cause):
    server.fund(100)
    done = connect(machine, server, *flags, key=key)
    assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
    assert not user_config(machine).exists()
    assert state_files(machine) == []


def test_connecting_again_keeps_the_key_and_earlier_choices(machine, server):
    server.fund(100)
    connect(machine, server, "--cost", "4")
    assert connect(machine, server, "--agent", "ana", key="\n").returncode == 0
    status = machine.json("team", "status")
    assert (status["cost"], status["subject"]["agent"], status["problems"]) == (4, "ana", [])


@pytest.mark.parametrize("below", ["", "agent:ci"])
def test_an_inner_level_alone_is_put_under_the_keys_tenant(machine, server, below):
    server.fund(100, below=below)
    assert connect(machine, server, "--agent", "ci").returncode == 0
    assert machine.json("team", "status")["subject"] == {"tenant": server.tenant, "agent": "ci"}


def test_variables_set_for_another_server_stay_away_from_this_one(machine, server):
    server.fund(100)
    with CyclesDouble("other", "cyc_live_of_the_other") as other:
        refused = machine.run("team", "connect", server.url, stdin="", env=other.env)
        assert (refused.returncode, server.received) == (1, [])
        done = machine.run("team", "connect", server.url, stdin=server.key, env=other.env)
    assert done.returncode == 0, done.stderr
    assert {request.headers["x-cycles-api-key"] for request in server.received} == {server.key}


def test_no_flag_is_dropped_in_silence(machine, server):
    server.fund(50 * DOLLAR, USD)
    server.fund(100)
    connect(machine, server)
    assert connect(machine, server, "--mode", "dollars", "--unit", "TOKENS").returncode == 2
    connect(machine, server, "--cost", "4")
    assert machine.json("team", "status")["cost"] == 4
    assert "fail_closed" in connect(machine, server, "--project", "--fail-closed").stderr


def test_disconnect_forgets_the_server_and_the_key(machine, server):
    server.fund(100)
    connect(machine, server)
    assert machine.run("team", "disconnect").returncode == 0
    assert machine.json("team", "status") == {"state": "dormant", "problems": []}
    assert all(server.key not in path.read_text() for path in state_files(machine))


def test_status_takes_variables_from_claude_codes_settings(machine, server):
    server.fund(100)
    env = {"CYCLES_BASE_URL": server.url, "CYCLES_DEFAULT_TENANT": server.tenant}
    users, shared = (top / ".claude" / "settings.json" for top in (machine.home, machine.project))
    for file in (users, shared):
        file.parent.mkdir(exist_ok=True)
    users.write_text(json.dumps({"env": env | {"CYCLES_API_KEY": server.key}}))
    status = machine.json("team", "status")
    assert (status["problems"], status["balances"][0]["remaining"]) == ([], 100)

    users.write_text(json.dumps({"env": {"CYCLES_API_KEY": server.key}}))
    shared.write_text(json.dumps({"env": env}))
    assert machine.json("team", "status")["state"] == "dormant"
    machine.run("trust", "--yes")
    status = machine.json("team", "status")
    assert status["reachable"] is None
    assert "on a project's word alone" in status["problems"][0]


def test_status_names_an_unreachable_server(machine, server):
    server.down()
    status = Member(machine, server).status()
    assert status["reachable"] is False
    assert server.url in status["problems"][0]


@pytest.mark.parametrize(
    ("flags", "env", "warning"),
    [
        pytest.param(["--agent", "ana"], {}, "", id="as meant"),
        pytest.param(["--agent", "anna"], {}, "agent:anna has no budget of its own", id="mistyped"),
        pytest.param(
            ["--agent", "ana"],
            {"CYCLES_DEFAULT_APP": "shop"},
            "agent:ana has one, which does NOT apply",
            id="a level in between",
        ),
        pytest.param(
            ["--agent", "ana"],
            {"CYCLES_DEFAULT_AGENT": "bob"},
            "check CYCLES_DEFAULT_AGENT",
            id="a variable wins over the flag",
        ),
    ],
)
def test_connect_and_status_list_the_budgets_that_apply(machine, server, flags, env, warning):
    server.fund(50 * DOLLAR, USD)
    own = server.fund(5 * DOLLAR, USD, below="agent:ana")
    machine.env |= env
    for done in (connect(machine, server, *flags), machine.run("team", "status")):
        said = done.stdout + done.stderr
        assert "$50.00 left" in said
        assert (f"{own.scope}: $5.00 left" in said) == (not warning)
        assert ("no budget of its own" in said, warning in said) == (bool(warning), True)


def test_connect_keeps_an_offline_bound_that_was_chosen(machine, server):
    server.fund(50 * DOLLAR, USD)
    connect(machine, server, "--offline-usd", "0.50")
    connect(machine, server)
    assert machine.json("team", "status")["offline_usd"] == 0.5


def test_status_says_when_no_hook_enforces_the_team(machine, server):
    server.fund(100)
    assert "NOT enforced" in machine.run("team", "status", env=server.env).stdout
    (machine.home / ".claude").mkdir(exist_ok=True)
    plugin = {"enabledPlugins": {"brake@brake": True}}
    (machine.home / ".claude" / "settings.json").write_text(json.dumps(plugin))
    assert machine.json("team", "status", env=server.env)["hooks"] is True
