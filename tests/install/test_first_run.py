import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

from brake.base import paths
from brake.claude.folders import remember_folder
from brake.cli import init
from brake.doctor import hooks
from brake.install import purge
from brake.install.current import runtimes_folder
from support.places import REPOSITORY

ENTER = "\n" * 9
SIGNED_IN = {"oauthAccount": {"accountUuid": "a", "billingType": "stripe_subscription"}}
posix = pytest.mark.skipif(sys.platform == "win32", reason="The command is a shell script here")


@pytest.fixture(autouse=True)
def terminal(monkeypatch):
    monkeypatch.setattr(init, "_on_terminal", lambda: True)


@pytest.fixture
def unproven(monkeypatch):
    """Proving a stop starts three hooks, which one test does."""
    monkeypatch.setattr(init, "check_stop", lambda subject: [])


def chosen():
    return json.loads(Path(paths.user_config()).read_text())


def spend_on_days(machine, *days):
    for ago, usd in enumerate(days, 1):
        main = machine.transcript()
        for _ in range(usd * 2):
            main.request(output=50_000, at=time.time() - ago * 86_400)


def test_enter_covers_the_machine_shows_the_spend_and_proves_a_stop(brake, machine, users, local):
    spend_on_days(machine, 60, *[4] * 11)

    said = " ".join(brake("init", input=ENTER).split())

    assert chosen() == {"version": 1, "session": 10, "day": 20, "month": 400, "repeats": 10}
    assert (bool(users.read()["hooks"]), local.path.exists()) == (True, False)
    assert "12 sessions on this machine cost $104.00" in said
    assert "would have cut short 1 of your 12 sessions" in said
    assert re.search(r"stopped a made-up session over its budget\..* Next: (?:[^:]|:[\\/])*$", said)


def test_a_stop_that_fails_is_an_error(brake, monkeypatch):
    monkeypatch.setattr(hooks, "first_fault", lambda gates: "It did not stop.")
    assert "It did not stop." in brake("init", input=ENTER, exit_code=1)


@pytest.mark.usefixtures("unproven")
class TestLimits:
    def test_past_runaways_make_no_room_for_another_night_of_300(self, brake, machine):
        spend_on_days(machine, 3200, 300)
        brake("init", input=ENTER)
        assert 2 * chosen()["day"] < 300
        assert chosen()["month"] <= 31 * chosen()["day"]

    def test_a_subscriber_gets_plan_limits_and_no_dollar_ceiling(self, brake, machine):
        (machine.home / ".claude.json").write_text(json.dumps(SIGNED_IN))
        note = "paid by the token, as with an API key, stops at session $25.00, day $50.00"
        assert note in brake("init", input=ENTER)
        assert note in brake("doctor")
        assert chosen().items() >= {"plan_5h": 90, "plan_7d": 90, "extra_usage": 0}.items()
        assert chosen().keys().isdisjoint(("session", "day", "month"))

    @pytest.mark.parametrize(("answer", "key"), [("Max", "plan_5h"), ("cloud ", "day")])
    def test_the_words_of_the_question_are_answers(self, brake, answer, key):
        brake("init", input=answer + ENTER)
        assert chosen().keys() & {"plan_5h", "day"} == {key}

    @pytest.mark.parametrize(
        ("state", "settings", "variable"),
        [
            ({"primaryApiKey": "k"}, {}, None),
            ({"customApiKeyResponses": {"approved": ["k"]}}, {}, None),
            ({"oauthAccount": {"billingType": "prepaid"}}, {}, None),
            ({"oauthAccount": {"billingType": "stripe_subscription_contracted"}}, {}, None),
            ({"oauthAccount": None}, {}, None),
            ({}, {"apiKeyHelper": "true"}, None),
            ({}, {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}, None),
            ({}, {}, "ANTHROPIC_API_KEY"),
            ({}, {}, "ANTHROPIC_AUTH_TOKEN"),
            ({}, {}, "ANTHROPIC_PROFILE"),
            ({}, {}, "CLAUDE_CODE_USE_MANTLE"),
            ({}, {}, "CLAUDE_CODE_USE_ANTHROPIC_AWS"),
            ({}, {}, "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD"),
            ({}, {}, "CLAUDE_CODE_USE_GATEWAY"),
        ],
    )
    def test_any_sign_of_paying_by_the_token_brings_dollar_ceilings(
        self, brake, machine, users, monkeypatch, state, settings, variable
    ):
        (machine.home / ".claude.json").write_text(json.dumps(SIGNED_IN | state))
        users.write(settings)
        if variable:
            monkeypatch.setenv(variable, "k")
        brake("init", input=ENTER)
        assert chosen()["day"] == 50

    def test_one_project_with_figures_of_ones_own(self, brake, config, users):
        brake("init", input="api\nn\nn\n7\nnone\n\n\nn\n")
        assert config.read() == {
            "version": 1,
            "session": 7,
            "day": None,
            "month": 500,
            "repeats": 10,
        }
        assert not users.path.exists()

    def test_giving_up_installs_nothing(self, brake, users):
        brake("init", input="\n\n", exit_code=1)
        assert not users.path.exists()
        assert not os.path.exists(paths.user_config())

    @pytest.mark.parametrize("signed_in", [{}, SIGNED_IN])
    def test_without_a_terminal_the_project_gets_the_same_limits(
        self, brake, machine, config, monkeypatch, signed_in
    ):
        spend_on_days(machine, 60, *[4] * 11)
        (machine.home / ".claude.json").write_text(json.dumps(signed_in))
        with monkeypatch.context() as patch:
            patch.setattr(init, "_on_terminal", lambda: False)
            brake("init")
        monkeypatch.chdir(machine.root)
        brake("init", input=ENTER)
        assert config.read() == chosen()

    def test_a_second_run_asks_and_enter_keeps_everything(self, brake, local):
        brake("init", "--user", "--session", 7, "--fanout", 2)
        before = chosen()
        assert "Keep these limits?" in brake("init", input=ENTER)
        brake("init", input="\n\nn" + ENTER)
        assert (chosen(), local.path.exists()) == (before, False)
        brake("init", input="\n\nn\n\nnone\n30" + ENTER)
        assert chosen() == {"version": 1, "session": 7, "day": 30}

    def test_a_limit_set_before_init_is_kept_and_the_machine_covered(self, brake, config, users):
        brake("set", "session", 4)
        brake("init", input=ENTER)
        assert (config.read()["session"], chosen()["session"], chosen()["day"]) == (4, 4, 50)
        assert users.read()["hooks"]

    def test_enter_keeps_an_install_in_one_project(self, brake, config, users):
        brake("init", "--session", 4)
        brake("init", input=ENTER)
        assert (config.read(), users.path.exists()) == ({"version": 1, "session": 4}, False)


@posix
@pytest.mark.usefixtures("unproven")
class TestPathCommand:
    def test_it_runs_the_runtime_and_outlasts_off_but_not_off_all(self, brake, machine):
        command = machine.home / ".local" / "bin" / "brake"
        assert f"Add {command.parent} to PATH" in " ".join(brake("init", input=ENTER).split())
        brake("off", "--user")
        done = subprocess.run([command, "--version"], capture_output=True, text=True, check=True)
        assert done.stdout.startswith("brake ")

        brake("off", "--all")
        assert not command.exists()
        assert not os.path.exists(runtimes_folder())

    def test_a_folder_on_path_is_preferred(self, brake, machine, monkeypatch):
        monkeypatch.setenv("PATH", f"{machine.home / 'bin'}:{os.environ['PATH']}")
        assert "Next: run `brake`" in brake("init", input=ENTER)
        assert shutil.which("brake") == str(machine.home / "bin" / "brake")

    def test_another_program_of_that_name_is_left_alone(self, brake, machine):
        theirs = machine.home / ".local" / "bin" / "brake"
        theirs.parent.mkdir(parents=True)
        theirs.write_text("theirs")
        brake("init", input=ENTER)
        brake("off", "--all")
        assert theirs.read_text() == "theirs"


class TestOffAll:
    @pytest.fixture(autouse=True)
    def installed(self, brake, machine, monkeypatch):
        self.other = machine.home / "other"
        self.other.mkdir()
        for folder in (self.other, machine.project):
            monkeypatch.chdir(folder)
            brake("init", "--session", 4)
        brake("init", "--user", "--day", 9)

    def test_every_install_goes_and_the_data_stays(self, brake, machine, config):
        brake("off", "--all")
        assert list(machine.home.rglob("settings*.json")) == []
        assert not os.path.exists(runtimes_folder())
        assert (config.read()["session"], chosen()["day"]) == (4, 9)

    def test_one_broken_file_does_not_keep_the_others_on(self, brake, local, users, config):
        local.write(b"{")
        assert "No data was deleted" in brake("off", "--all", "--purge", input="y\n", exit_code=1)
        assert (users.path.exists(), config.path.exists()) == (False, True)

    @pytest.mark.parametrize("answer", ["\n", "n\n", ""])
    def test_purge_changes_nothing_without_a_yes(self, brake, local, config, answer):
        brake("off", "--all", "--purge", input=answer, exit_code=1)
        assert (local.path.exists(), config.path.exists()) == (True, True)

    def test_purge_leaves_only_what_is_not_brakes(self, brake, machine):
        main = machine.transcript()
        main.spend(5)
        machine.hook("PreToolUse", main)
        theirs = Path(paths.state("notes.txt"))
        theirs.write_text("theirs")

        brake("off", "--all", "--purge", input="y\n")

        files = {path for path in machine.home.rglob("*") if path.is_file()}
        assert files == {theirs, main.path, machine.project / ".gitignore"}


def test_purge_also_empties_the_usual_state_folder_of_a_moved_install(brake, machine, monkeypatch):
    monkeypatch.setenv("BRAKE_HOME", str(machine.root / "moved"))
    brake("init", "--user", "--day", 9)
    remember_folder(str(machine.root / "client"), for_every_ledger=True)
    brake("off", "--all", "--purge", input="y\n")
    assert [path for path in machine.home.rglob("*") if path.is_file()] == []


def test_purge_knows_everything_that_is_put_in_the_state_folder():
    """And the config snapshots that 0.2 left there."""
    source = "".join(path.read_text("utf-8") for path in (REPOSITORY / "python").rglob("*.py"))
    named = set(re.findall(r'paths\.state\("([^"]+)"', source))
    assert named | {"snapshots"} == set(purge.STATE_NAMES)
