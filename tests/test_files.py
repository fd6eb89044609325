import os
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from brake.base import files
from support.machine import Machine


@pytest.mark.parametrize(("refusals", "written"), [(3, True), (99, False)])
def test_windows_waits_for_a_file_that_is_open_elsewhere(tmp_path, monkeypatch, refusals, written):
    left, replace, path = iter(range(refusals)), os.replace, tmp_path / "file"

    def refusing(source, target):
        if next(left, None) is not None:
            raise PermissionError
        replace(source, target)

    path.write_bytes(b"old")
    monkeypatch.setattr(files, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(files, "time", SimpleNamespace(sleep=lambda seconds: None))
    monkeypatch.setattr(os, "replace", refusing)
    if written:
        files.write_atomic(str(path), b"new")
    else:
        with pytest.raises(PermissionError):
            files.write_atomic(str(path), b"new")
    assert (path.read_bytes(), os.listdir(tmp_path)) == (b"new" if written else b"old", ["file"])


@pytest.mark.skipif(os.name == "nt", reason="no file name holds an escape there")
def test_no_message_carries_a_terminal_escape_from_a_path(tmp_path):
    machine = Machine(tmp_path / "a\x1b[2J\x9b\x07b")
    machine.configure(session=1, day=1)
    transcript = machine.transcript()
    transcript.spend(2)
    reply = machine.hook("PreToolUse", transcript)
    (machine.project / ".claude").mkdir()
    (machine.project / ".claude" / "settings.local.json").write_text("{")
    texts = [reply["stopReason"], reply.get("systemMessage", ""), machine.run("init").stderr]
    assert "settings.local.json" in texts[-1]
    assert [text for text in texts if set(text) & set("\x1b\x9b\x07")] == []


def test_threads_of_one_process_can_replace_one_file_at_once(tmp_path):
    path, contents = tmp_path / "shared", [bytes([n]) * 50_000 for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda data: files.write_atomic(str(path), data), contents * 8))
    assert path.read_bytes() in contents
