"""A ledger that one process keeps open over many events."""

import json
import os
import platform
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from brake._core import Ledger, LedgerError, Prices

posix = pytest.mark.skipif(os.name == "nt", reason="Windows protects an open file")


@pytest.fixture
def path(tmp_path):
    path = str(tmp_path / "ledger.db")
    ledger = Ledger(path)
    ledger.set_note("", "kept", 1)
    ledger.close()
    return path


def replace(path):
    os.replace(shutil.copy(path, path + ".new"), path)


def empty(path):
    os.truncate(path, 0)


@posix
@pytest.mark.parametrize(
    ("suffix", "change"),
    [
        *((suffix, change) for suffix in ("", "-wal", "-shm") for change in (os.remove, replace)),
        ("", empty),
        ("-shm", empty),
    ],
)
def test_it_is_stale_once_a_file_is_no_longer_its_own(path, suffix, change):
    ledger = Ledger(path)
    assert not ledger.is_stale()
    change(path + suffix)
    assert ledger.is_stale()
    ledger.finish()
    ledger.close()
    assert not Ledger(path).is_stale()


@pytest.mark.parametrize("name", ["ledger.db", "new.db"])
def test_the_work_of_others_does_not_make_it_stale(path, name):
    path = str(Path(path).with_name(name))
    ledger, other = Ledger(path), Ledger(path)
    other.set_note("", "long", "x" * 2_000_000)
    other.finish()
    assert os.path.getsize(path + "-wal") == 0
    other.close()
    assert not ledger.is_stale()
    assert len(ledger.note("", "long")) == 2_000_000


def test_it_is_stale_once_closed_or_copied_but_not_for_being_in_memory(path):
    ledger = Ledger(path)
    ledger.close()
    assert ledger.is_stale()
    assert Ledger.snapshot(path).is_stale()
    assert not Ledger(None).is_stale()


def test_it_is_stale_once_a_newer_brake_has_migrated_it(path):
    ledger = Ledger(path)
    migrate = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).execute('PRAGMA user_version=99')"
    subprocess.run([sys.executable, "-c", migrate, path], check=True)
    assert ledger.is_stale()


@posix
def test_closing_a_stale_ledger_writes_nothing_into_an_emptied_file(path):
    ledger = Ledger(path)
    ledger.set_note("", "long", "x" * 2_000_000)
    empty(path)
    ledger.finish()
    ledger.close()
    assert os.path.getsize(path) == 0


def test_damage_between_two_events_is_not_hidden_by_a_cache(path):
    ledger = Ledger(path)
    assert ledger.note("", "kept") == 1
    ledger.finish()
    with open(path, "r+b") as file:
        file.write(b"\xff" * os.path.getsize(path))
    assert ledger.is_stale()


def test_other_threads_run_while_it_waits_and_a_deadline_ends_with_its_event(path):
    ledger, other = Ledger(path), Ledger(path)
    asking = threading.Event()

    def write():
        asking.set()
        ledger.set_note("", "kept", ledger.note("", "kept") + 1)

    with ThreadPoolExecutor(1) as pool:
        with other.transaction():
            ledger.give_up_after(0)
            with pytest.raises(LedgerError, match="locked"):
                ledger.set_note("", "kept", 0)
            assert ledger.is_stale()
            ledger.finish()
            written = pool.submit(write)
            asking.wait()
            time.sleep(0.1)
        written.result()
    assert other.note("", "kept") == 2


@posix
def test_a_process_that_is_frozen_between_events_keeps_nobody_waiting(machine, path):
    fcntl = pytest.importorskip("fcntl")
    main = machine.transcript()
    main.spend(1)
    work = """
import os, signal, sys
from brake._core import Ledger, Prices
ledger = Ledger(sys.argv[1])
ledger.read_recent([sys.argv[2]], 0, 1, 5000)
with ledger.reading():
    ledger.usage_since(0, Prices())
with ledger.transaction():
    ledger.set_note("", "kept", 2)
ledger.is_stale()
os.kill(os.getpid(), signal.SIGSTOP)
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", work, path, str(main.path.parent.parent)]
    with subprocess.Popen(command, env=environment) as frozen:
        try:
            assert os.WIFSTOPPED(os.waitpid(frozen.pid, os.WUNTRACED)[1])
            for line in ("-queue", "-walk"):
                with open(path + line) as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            with closing(sqlite3.connect(path, timeout=0)) as db:
                db.executescript("BEGIN IMMEDIATE; DELETE FROM notes; COMMIT")
                assert db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone() == (0, 0, 0)
        finally:
            frozen.send_signal(signal.SIGKILL)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_thousands_of_events_take_no_more_memory_files_or_threads(machine, path):
    main, ledger, prices = machine.transcript(), Ledger(path), Prices()

    def use_after(events):
        for _ in range(events):
            main.request(output=100)
            assert not ledger.is_stale()
            ledger.give_up_after(5000)
            ledger.read_session(str(main.path), main.session_id)
            with ledger.transaction():
                ledger.set_note(main.session_id, "spent", ledger.usage_since(0, prices)[0].requests)
            ledger.finish()
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
        return resident, len(os.listdir("/proc/self/fd")), len(os.listdir("/proc/self/task"))

    before, after = use_after(300), use_after(2000)
    assert ledger.note(main.session_id, "spent") == 2300
    assert after[0] - before[0] < 2 << 20
    assert after[1] <= before[1]
    assert after[2] <= before[2]


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="measures glibc's allocator")
def test_the_memory_of_a_long_read_is_given_back(machine, path):
    main = machine.transcript()
    line = json.dumps(main.request(output=100) | {"uuid": "@", "requestId": "@", "requestRef": "@"})
    main.path.write_text("".join(line.replace("@", f"{n:032}") + "\n" for n in range(60_000)))
    work = """
import os, sys
from brake._core import Ledger, Prices
def resident():
    return int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
ledger = Ledger(sys.argv[1])
before = resident()
ledger.read_session(sys.argv[2], "s", 60_000)
held = resident() - before
ledger.finish()
print(held, resident() - before, ledger.usage_since(0, Prices())[0].requests)
"""
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", work, path, str(main.path)]
    held, kept, requests = map(int, subprocess.check_output(command, env=environment).split())
    assert requests == 60_000
    assert held - kept > 5 << 20
