import os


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
