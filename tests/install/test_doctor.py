import json
import os
import shutil
import socket
import time
import traceback
from datetime import date
from pathlib import Path

import pytest

from brake.base import paths
from brake.base.errors import BrakeError
from brake.base.money import DOLLAR
from brake.doctor import runtime, spend
from brake.install import bundle
from brake.install.current import runtimes_folder, stable_link
from brake.state.ledger import ledger_path, open_ledger
from support.places import is_usual_on_windows


@pytest.fixture
def doctor(brake):
    """The findings that are not `ok`, as one text for each check, after a sound install."""
    brake("init", "--session", 4)

    def run(exit_code=0):
        report = json.loads(brake("doctor", "--json", exit_code=exit_code))
        assert report["ok"] is (exit_code == 0)
        found = {}
        for finding in report["checks"]:
            if finding["status"] != "ok" and not is_usual_on_windows(finding["message"]):
                assert finding["fix"]
                said = f"{finding['status']}: {finding['message']} {finding['fix']}\n"
                found[finding["check"]] = found.get(finding["check"], "") + said
        return found

    return run


@pytest.fixture(autouse=True)
def prices_never_age(monkeypatch):
    monkeypatch.setattr(spend, "_STALE_DAYS", (date.max - date.min).days)


def test_a_sound_install_stops_and_the_ledger_is_untouched(brake, doctor, machine):
    said = brake("doctor")
    assert "stopped at UserPromptSubmit, PostToolBatch, PreToolUse" in said
    assert "from source" in said
    assert said.count("Fix") == (os.name == "nt")  # There, subfolders need `init --user`.
    assert open_ledger().sessions() == []
    assert not (machine.project / ".brake" / "receipts").exists()


def test_no_install_fails(brake, doctor):
    brake("off")
    assert doctor(1).keys() == {"runtime", "hooks"}


def test_a_missing_runtime_fails(doctor):
    shutil.rmtree(runtimes_folder())
    found = doctor(1)
    assert "missing" in found["runtime"]
    assert "brake init" in found["stop"]


@pytest.mark.parametrize(
    ("program", "fault"),
    [
        pytest.param("", "let the session go on", id="silent"),
        pytest.param("print('hello')", "not a JSON object", id="chatter"),
        pytest.param("raise SystemExit(2)", "exited with 2", id="crash"),
        pytest.param("print('{\"continue\": false}')", "no receipt", id="refuses blindly"),
    ],
)
def test_the_hook_is_really_run(doctor, program, fault):
    Path(stable_link(), "brake").write_text(program)
    found = doctor(1)
    assert "damaged" in found["runtime"]
    assert fault in found["stop"]


def test_an_older_runtime_warns(doctor, monkeypatch):
    monkeypatch.setattr(runtime, "VERSION", "99.0.0")
    assert "warn: The hooks run an older runtime" in doctor()["runtime"]


@pytest.mark.parametrize("level", ["local", "shared", "users"])
def test_disabled_hooks_fail(doctor, request, local, level):
    file = request.getfixturevalue(level)
    file.write(local.read() | {"disableAllHooks": True})
    assert str(file.path) in doctor(1)["settings"]


def test_a_stronger_file_turns_hooks_on_again(doctor, local, users):
    users.write({"disableAllHooks": True})
    local.update(disableAllHooks=False)
    assert doctor() == {}


@pytest.mark.parametrize(
    ("name", "policy"),
    [
        ("managed-settings.json", {"allowManagedHooksOnly": True}),
        ("managed-settings.json", {"disableAllHooks": True}),
        ("managed-settings.d/10-lock.json", {"strictPluginOnlyCustomization": ["hooks"]}),
    ],
)
def test_managed_settings_that_shut_us_out_fail(doctor, managed, name, policy):
    (managed / name).parent.mkdir(exist_ok=True)
    (managed / name).write_text(json.dumps(policy))
    assert "administrator" in doctor(1)["settings"]


@pytest.mark.parametrize(
    ("added", "fault"),
    [
        pytest.param("// mine", "line 1 column 2", id="comment"),
        pytest.param('"permissions": {"allow": "Bash"},', "must be a list", id="wrong type"),
    ],
)
def test_a_file_that_claude_code_would_ignore_fails(doctor, local, added, fault):
    local.path.write_text("{" + added + local.path.read_text()[1:])
    assert fault in doctor(1)["settings"]


def test_a_narrowed_hook_fails(doctor, local):
    edited = local.read()
    edited["hooks"]["PreToolUse"][0]["matcher"] = "Bash"
    local.write(edited)
    assert "PreToolUse" in doctor(1)["hooks"]


def test_a_hidden_status_line_warns(doctor, local):
    local.update(statusLine={"type": "command", "command": "mine"})
    assert doctor().keys() == {"status_line"}


@pytest.mark.parametrize(
    ("values", "exit_code", "said"),
    [
        ({"session": -1}, 1, "negative"),
        ({"sesion": 1}, 1, "unknown key"),
        ({"session": 1, "mode": "warn"}, 0, "nothing is stopped"),
        ({}, 0, "No limit is set"),
    ],
)
def test_a_config_that_would_not_stop_is_named(doctor, config, values, exit_code, said):
    config.write(values)
    assert said in doctor(exit_code)["config"]


def test_a_damaged_ledger_fails_until_it_is_repaired(brake, doctor):
    Path(ledger_path()).write_bytes(b"not a ledger" * 500)
    assert "brake doctor --repair" in doctor(1)["ledger"]
    assert Path(ledger_path()).read_bytes() == b"not a ledger" * 500
    brake("doctor", "--repair")


def test_an_estimated_model_warns(doctor, machine):
    machine.transcript().request(output=10, model="claude-sonnet-99")
    assert "estimated for claude-sonnet-99" in doctor()["prices"]


def test_stale_prices_warn(doctor, monkeypatch):
    monkeypatch.setattr(spend, "_STALE_DAYS", -(10**6))
    assert "stale" in doctor()["prices"]


@pytest.mark.parametrize(
    ("counted", "theirs", "resumed", "drifts"),
    [
        pytest.param(1, 1.05, False, False, id="a few side requests"),
        pytest.param(1, 2, False, True, id="too little"),
        pytest.param(0, 2, False, True, id="nothing understood"),
        pytest.param(2, 1, False, True, id="too much"),
        pytest.param(1, 1, True, False, id="resumed since"),
    ],
)
def test_drift_from_claude_codes_total_warns(doctor, machine, counted, theirs, resumed, drifts):
    transcript = machine.transcript()
    transcript.prompt()
    transcript.spend(counted)
    transcript.append("cost-state", totalCostUSD=theirs)
    if resumed:
        transcript.spend(5)
    assert ("drift" in doctor()) is drifts


def test_drift_from_the_status_lines_total_warns(doctor, machine):
    transcript = machine.transcript()
    transcript.spend(1)
    ledger = open_ledger()
    ledger.see_session(transcript.session_id, str(transcript.path), "", int(time.time() * 1000))
    ledger.report_total(transcript.session_id, 3 * DOLLAR, 0)
    assert "$1.00 against $3.00" in doctor()["drift"]


def test_an_unreachable_team_server_fails(doctor, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("CYCLES_BASE_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("CYCLES_API_KEY", "key")
        monkeypatch.setenv("CYCLES_DEFAULT_TENANT", "acme")
        assert doctor(1).keys() == {"team"}


def test_a_team_server_that_the_settings_name_is_checked(doctor, users):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        users.write({"env": {"CYCLES_BASE_URL": url, "CYCLES_DEFAULT_TENANT": "acme"}})
        assert url in doctor(1)["team"]


@pytest.mark.parametrize(
    ("file", "name", "fails"),
    [
        ("users", "CLAUDE_CODE_SIMPLE", True),
        ("users", "CLAUDE_CODE_SAFE_MODE", True),
        ("shared", "CLAUDE_CODE_SKIP_PROMPT_HISTORY", True),
        pytest.param("shared", "CLAUDE_CODE_SIMPLE", False, id="a project's comes too late"),
    ],
)
def test_a_variable_in_settings_that_blinds_the_hooks_fails(doctor, request, file, name, fails):
    settings = request.getfixturevalue(file)
    settings.write({"env": {name: "1"}})
    assert (str(settings.path) in doctor(int(fails)).get("settings", "")) is fails


def test_the_config_is_judged_as_the_hooks_get_it(brake, doctor, shared):
    shared.write({"env": {"BRAKE_SESSION": "none"}})
    brake("trust", "--yes")
    said = doctor()["config"]
    assert str(shared.path) in said
    assert "No limit is set" in said


def test_a_pause_warns(brake, doctor):
    brake("pause")
    assert "brake resume" in doctor()["config"]


def test_a_ledger_that_cannot_be_made_fails(doctor, monkeypatch):
    state, can = os.path.dirname(ledger_path()), os.access
    for name in ("ledger.db", "ledger.db-queue", "backup.db", "recovery.lock"):
        os.unlink(os.path.join(state, name))
    # Permissions do not bind root, which CI may run as.
    monkeypatch.setattr(os, "access", lambda path, mode: path != state and can(path, mode))
    assert "cannot be made" in doctor(1)["ledger"]


def log_crash(error, hours_ago=0, name="brake.log"):
    at = time.strftime("%Y-%m-%dT%H:%M:%S%z", time.localtime(time.time() - hours_ago * 3600))
    try:
        raise error
    except type(error):
        entry = f"{at} Stop id: A check failed.\n{traceback.format_exc()}"
    Path(paths.state(name)).write_text(entry)


@pytest.mark.skipif(os.name == "nt", reason="sets the time of a link")
@pytest.mark.parametrize(
    ("error", "hours_ago", "name", "fails"),
    [
        pytest.param(IndexError("no such cause"), 23, "brake.log", True, id="lately"),
        pytest.param(IndexError("no such cause"), 1, "brake.log.1", True, id="in the older log"),
        pytest.param(IndexError("no such cause"), 25, "brake.log", False, id="over a day ago"),
        pytest.param(BrakeError("a mistake"), 1, "brake.log", False, id="the user's mistake"),
    ],
)
def test_a_recent_crash_fails_until_another_build_is_installed(
    brake, doctor, monkeypatch, error, hours_ago, name, fails
):
    os.utime(stable_link(), (0, 0), follow_symlinks=False)
    log_crash(error, hours_ago, name)
    brake("init")
    assert ("IndexError: no such cause" in doctor(int(fails)).get("crashes", "")) is fails
    monkeypatch.setattr(bundle, "build_id", lambda: "another")
    brake("init")
    assert doctor() == {}
    os.remove(paths.state(name))
