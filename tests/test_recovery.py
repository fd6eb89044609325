import json
import os
import shutil
import sqlite3
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from brake._core import Ledger, LedgerDamaged, Prices
from brake.base import mounts, paths
from brake.base.clock import now_ms
from brake.state.ledger import back_up, backup_path, ledger_path, open_ledger
from support.in_process import as_json
from support.places import FROM_SOURCE
from support.replies import stops

PAGE = 2048
DAY = 86_400


def sql(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement).fetchall()


def contents(path):
    tables = sql(path, "SELECT name FROM sqlite_schema WHERE type = 'table'")
    return {name: set(sql(path, f"SELECT * FROM {name}")) for [name] in tables}


def spoil(table, path=None):
    path = path or ledger_path()
    [[page]] = sql(path, f"SELECT rootpage FROM sqlite_schema WHERE name = '{table}'")
    with open(path, "r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(b"\xa5" * PAGE)


def delete():
    for path in Path(paths.state()).glob("ledger.db*"):
        path.unlink()


def start_anew():
    """As an older brake does with a damaged one."""
    delete()
    Ledger(ledger_path()).close()


def put_back_an_earlier_one():
    sql(ledger_path(), "DELETE FROM period_totals")
    sql(ledger_path(), "UPDATE notes SET value = CAST('1' AS BLOB) WHERE key = 'backed-up'")


LOSSES = {
    "a bad page": lambda: spoil("period_totals"),
    "emptied": lambda: os.truncate(ledger_path(), 0),
    "deleted": delete,
    "started anew": start_anew,
    "an earlier one": put_back_an_earlier_one,
}


def total():
    return as_json("monthly")["totals"]["total_cost_usd"]


@pytest.fixture
def later(machine):
    """$20 that only the ledger knows, $1 that it and a transcript know, and $2 that is unread."""
    machine.configure(month=21)
    kept, gone = machine.transcript(), machine.transcript()
    kept.spend(1)
    machine.hook("SessionEnd", kept)
    gone.spend(20)
    machine.hook("SessionEnd", gone)
    gone.path.unlink()
    kept.spend(2)
    return machine.transcript()


@pytest.mark.parametrize("loss", LOSSES)
def test_a_lost_ledger_comes_back_and_the_stop_holds(machine, later, loss):
    LOSSES[loss]()
    replies = [machine.hook(event, later) for event in ("SessionStart", "UserPromptSubmit")]
    assert "$23.00 of the $21.00" in replies[1]["stopReason"]
    assert json.dumps(replies).count("restored from its backup") == 1
    assert total() == 23


@pytest.mark.parametrize("loss", LOSSES)
def test_repair_brings_it_back_and_says_so(machine, later, loss):
    LOSSES[loss]()
    assert "restored from its backup" in machine.run("doctor", "--repair").stdout
    assert total() == 23


def test_a_command_that_meets_damage_brings_it_back(machine, later):
    spoil("requests")
    done = machine.run("monthly")
    assert (done.returncode, "restored from its backup" in done.stderr) == (1, True), done.stderr
    assert total() == 23


@pytest.mark.parametrize("loss", ["a bad page", "emptied", "started anew"])
def test_a_running_session_is_still_stopped(machine, later, loss):
    LOSSES[loss]()
    reply = machine.hook("UserPromptSubmit", later)
    assert "$23.00 of the $21.00" in reply["stopReason"]
    assert "restored from its backup" in reply["systemMessage"]


@pytest.mark.parametrize(("backup", "usd"), [("missing", 3), ("damaged", 23)])
def test_with_no_sound_backup_the_loss_is_told(machine, later, backup, usd):
    os.unlink(backup_path()) if backup == "missing" else spoil("requests", backup_path())
    os.truncate(ledger_path(), 0)
    assert "cannot be rebuilt" in machine.hook("UserPromptSubmit", later)["systemMessage"]
    assert total() == usd
    assert machine.hook("SessionStart", machine.transcript()) == {}


@pytest.mark.parametrize("first", ["hook", "monthly", "doctor"])
def test_a_ledger_that_is_gone_with_its_backup_is_told_by_hooks_and_commands(machine, later, first):
    for path in Path(paths.state()).glob("*.db*"):
        path.unlink()
    tellers = {
        "hook": lambda: json.dumps(machine.hook("UserPromptSubmit", later)),
        "doctor": lambda: machine.run("doctor").stdout,
        "monthly": lambda: machine.run("monthly").stderr,
    }
    for name in dict.fromkeys([first, "hook", "monthly"]):
        assert "The ledger was deleted. There is no backup" in tellers[name]()
    assert not any("was deleted" in tell() for tell in tellers.values())


def test_a_first_ledger_is_no_loss_and_init_backs_it_up(machine):
    main = machine.transcript()
    main.spend(450)
    done = machine.run("init", "--month", "500")
    assert (done.returncode, "ledger" in done.stderr) == (0, False), done.stderr
    main.path.unlink()
    delete()
    assert total() == 450


@pytest.mark.parametrize("table", ["requests", "keys", "session_totals", "period_totals"])
def test_damage_never_reaches_the_backup(later, table):
    before = contents(backup_path())
    spoil(table)
    with pytest.raises(LedgerDamaged):
        back_up(open_ledger(), now_ms() + 1)
    assert contents(backup_path()) == before


@pytest.mark.parametrize("table", ["notes", "keys"])
def test_a_damaged_backup_is_made_again(later, table):
    spoil(table, backup_path())
    assert back_up(open_ledger(), now_ms() + 1)
    assert contents(backup_path()) == contents(ledger_path())


def test_the_backup_follows_new_changed_and_deleted_rows(machine):
    main = machine.transcript()
    inodes = set()
    for step in range(6):
        line = main.request(output=5)
        for output in (5, 900):
            line["message"]["usage"]["output_tokens"] = output
            with main.path.open("a") as file:
                file.write(json.dumps(line) + "\n")
            ledger = open_ledger()
            ledger.set_note("session", f"note-{step % 2}", step if step % 3 else None)
            ledger.read_session(str(main.path), main.session_id)
            assert back_up(ledger, now_ms() + 10_000)
            ledger.close()  # Two copies of SQLite in a process must not share a file.
            backed_up, current = contents(backup_path()), contents(ledger_path())
            assert backed_up == current
            inodes.add(os.stat(backup_path()).st_ino)
    assert len(inodes) == 1
    assert len(current["requests"]) == 6


@pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's resource limits")
def test_a_ledger_that_cannot_be_written_still_has_its_history(machine, later):
    no_room = ["/bin/sh", "-c", 'trap "" XFSZ; ulimit -f 0; exec "$@"', "sh", *FROM_SOURCE]
    done = machine.run("hook", stdin=json.dumps(later.event("UserPromptSubmit")), command=no_room)
    assert "cannot be written" in done.stdout
    assert "$23.00 of the $21.00" in done.stdout


def test_pruning_forgets_what_is_of_no_use_and_keeps_spend(machine):
    ledger, long_ago = open_ledger(), time.time() - 40 * DAY
    gone, resumable, recent = (machine.transcript(name) for name in ("gone", "kept", "recent"))
    for session, at in ((gone, long_ago), (resumable, long_ago), (recent, time.time())):
        session.spend(1, at=at)
        name = session.session_id
        ledger.read_session(str(session.path), name)
        ledger.see_session(name, str(session.path), str(machine.project), int(at * 1000))
        ledger.set_note(name, "model", "sonnet")
        ledger.count_attempt(name, "toolu_1", "Bash")
    gone.path.unlink()
    recent.path.unlink()
    os.mkdir(paths.state("warned"))
    for name, at in (("old", long_ago), ("new", time.time())):
        Path(paths.state("warned", name)).touch()
        os.utime(paths.state("warned", name), (at, at))

    assert machine.hook("SessionStart", machine.transcript()) == {}

    for name, is_kept in (("gone", False), ("kept", True), ("recent", True)):
        assert bool(ledger.notes(name)) == bool(ledger.attempts(name)) == is_kept
        assert ledger.session_spend(name, Prices()) == {"": 10**12}
    assert total() == 3
    assert sql(ledger_path(), "SELECT path FROM files") == [(str(resumable.path),)]
    assert os.listdir(paths.state("warned")) == ["new"]


def test_a_backup_copied_to_a_new_state_folder_brings_the_history(machine, later):
    local = machine.root / "local"
    local.mkdir()
    shutil.copy(backup_path(), local)
    assert stops(machine.hook("UserPromptSubmit", later, env={"BRAKE_HOME": str(local)}))


@pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's table of mounts")
@pytest.mark.parametrize(
    ("below", "warned"),
    [
        ("", True),
        ("/dev/sdb {}/.local ext4 rw 0 0\n", False),
        ("/dev/sdb {}/.lo xfs rw 0 0\n", True),
    ],
    ids=["a home on NFS", "a local disk inside it", "a local disk beside the ledger"],
)
def test_doctor_says_what_to_set_on_a_network_file_system(machine, monkeypatch, below, warned):
    from brake.doctor.ledger import check_ledger

    home, table = machine.root / "my home", machine.root / "mounts"
    point = str(home).replace(" ", "\\040")
    table.write_text(f"/dev/sda / ext4 rw 0 0\nfs:/h {point} nfs4 rw 0 0\n{below.format(point)}")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setattr(mounts, "_LINUX_TABLE", str(table))
    assert any("BRAKE_HOME" in (finding.fix or "") for finding in check_ledger(None)) == warned
