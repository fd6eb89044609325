import os

from support.places import BRAKE, FROM_SOURCE


def test_the_demo_ends_in_a_refusal_and_a_receipt_and_leaves_nothing(machine):
    temporary = machine.root / "tmp"
    temporary.mkdir()
    before = set(machine.root.rglob("*"))
    env = {"TMPDIR": str(temporary), "XDG_DATA_HOME": str(temporary)}
    done = machine.run("demo", env=env, command=BRAKE if os.name == "nt" else FROM_SOURCE)
    assert done.returncode == 0, done.stderr
    played, _, ending = done.stdout.partition("Refused.")
    assert "wrap up" in played.lower()
    assert "$2.00" in ending
    assert "receipt" in ending.lower()
    assert set(machine.root.rglob("*")) == before
