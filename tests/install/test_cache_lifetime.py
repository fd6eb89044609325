"""Setting the cache's lifetime with consent, its result, and undoing it to the byte."""

import json
import time

import pytest

from brake.cli import init, savings
from support.in_process import as_json
from support.pauses import work

ORIGINALS = [
    None,
    b"",
    b"{ }\n",
    b'\xef\xbb\xbf{\r\n    "model" : "opus"\r\n}',
    b'{"promptCacheTtl" :"5m"}',
]


@pytest.fixture(autouse=True)
def history(machine):
    main, start = machine.transcript(), time.time() - 3 * 86_400
    work(main, "5m", 10, start)
    work(main.subagent("a1"), "5m", 10, start)


def content(file):
    return file.path.read_bytes() if file.path.exists() else None


@pytest.mark.parametrize("original", ORIGINALS)
@pytest.mark.parametrize("steps", ["apply", "init apply", "apply init"])
def test_off_leaves_the_settings_as_they_were(brake, users, original, steps):
    if original is not None:
        users.write(original)
    for step in steps.split():
        brake(*{"apply": ("suggest", "--apply"), "init": ("init", "--user", "--day", 9)}[step])
    assert users.read()["promptCacheTtl"] == users.read()["subagentPromptCacheTtl"] == "1h"
    assert as_json("suggest")["savings"] == []

    assert "Put promptCacheTtl back" in brake("off", "--user")

    assert content(users) == original


def test_only_apply_changes_a_file_and_a_project_gets_its_own(brake, users, local):
    brake("suggest")
    assert content(users) is None
    brake("suggest", "--project", ".", "--apply")
    assert (content(users), local.read()["promptCacheTtl"]) == (None, "1h")
    brake("off")
    assert content(local) is None


def test_the_last_off_also_undoes_it_in_settings_that_had_no_hooks(brake, users):
    brake("init", "--session", 9)
    brake("suggest", "--apply")
    brake("off")
    assert content(users) is None


def test_a_value_that_the_user_has_changed_since_stays(brake, users):
    brake("suggest", "--apply")
    users.update(promptCacheTtl="5m")
    brake("off", "--user")
    assert users.read() == {"promptCacheTtl": "5m"}


def test_settings_that_cannot_be_edited_are_left_alone(brake, users):
    users.write(b"{// mine\n}")
    assert "is not valid JSON" in brake("suggest", "--apply", exit_code=1)
    assert content(users) == b"{// mine\n}"
    assert as_json("suggest")["results"] == []


@pytest.fixture
def applied_yesterday(brake, monkeypatch):
    yesterday = time.time() - 86_400
    with monkeypatch.context() as patch:
        patch.setattr(savings, "now_ms", lambda: int(yesterday * 1000))
        brake("suggest", "--apply")
    return yesterday + 1


def test_afterwards_it_shows_what_it_has_saved(brake, machine, applied_yesterday):
    work(machine.transcript(), "1h", 10, applied_yesterday)

    suggestion = as_json("suggest")

    saved = {result["setting"]: result["saved_usd"] for result in suggestion["results"]}
    assert saved == {"promptCacheTtl": 1.92, "subagentPromptCacheTtl": 0}
    assert suggestion["savings"] == []
    assert '`"promptCacheTtl": "1h"` has saved $1.92 since' in brake()


def test_when_it_loses_it_proposes_going_back_and_then_stays_there(
    brake, machine, users, applied_yesterday
):
    work(machine.transcript(), "1h", 90, applied_yesterday)

    (back,) = as_json("suggest")["savings"]
    assert (back["value"], back["saving_usd"], back["goes_back"]) == ("5m", 1.5, True)
    assert "has lost $1.50" in brake()
    brake("suggest", "--apply")

    assert users.read() == {"subagentPromptCacheTtl": "1h"}
    machine.transcript().request(cache_write_5m=1000)
    assert as_json("suggest")["savings"] == []


@pytest.mark.parametrize("answer", ["y", "n", None])
def test_init_asks_and_without_a_terminal_sets_nothing(brake, users, monkeypatch, answer):
    monkeypatch.setattr(init, "_on_terminal", lambda: answer is not None)
    monkeypatch.setattr(init, "check_stop", lambda subject: [])
    monkeypatch.setattr(init, "place_on_path", lambda: None)

    said = brake("init", "--user", input=f"api\ny\n{answer}\nn\n")

    assert ("That is $1.92" in " ".join(said.split())) is (answer is not None)
    assert [key for key in json.loads(content(users)) if "Ttl" in key] == ["promptCacheTtl"] * (
        answer == "y"
    )


def test_suggest_and_replay_write_nothing_but_the_ledger(brake, machine):
    def files():
        found = (path for path in machine.home.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in found if "ledger.db" not in path.name}

    brake("init", "--user", "--session", 50)
    before = files()
    assert "promptCacheTtl" in brake("suggest")
    assert "would have stopped 1" in brake("replay", "--session", 1)
    assert files() == before
