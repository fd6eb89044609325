import os
import subprocess
import sys

import pytest


def test_a_session_removes_the_temporary_files_of_the_dead_alone(machine):
    machine.configure(session=4)
    receipts = machine.project / ".brake" / "receipts"
    receipts.mkdir()
    dead, living = (receipts / f".a.json.{pid}.brake-tmp" for pid in (99999999, os.getpid()))
    dead.touch()
    living.touch()
    if os.name == "nt":  # There a writer's death shows only by its file's age.
        os.utime(dead, (0, 0))
    machine.hook("SessionStart", machine.transcript(), source="startup")
    assert list(receipts.iterdir()) == [living]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows a zombie in /proc")
def test_a_writer_is_dead_before_anyone_has_reaped_it(machine):
    machine.configure(session=4)
    program = machine.project / "a) S (b"
    program.symlink_to(sys.executable)
    with subprocess.Popen([program, "-c", ""], env={}) as writer:
        os.waitid(os.P_PID, writer.pid, os.WEXITED | os.WNOWAIT)
        left = machine.project / ".brake" / f".config.json.{writer.pid}.brake-tmp"
        left.touch()
        machine.hook("SessionStart", machine.transcript(), source="startup")
    assert not left.exists()
