"""An install, ledger and config made by an earlier release work on, before and after `init`."""

import json
import os

import pytest

from support.installed import decision, runtime_command, settings, wait_for
from support.places import BRAKE, FROM_SOURCE, RELEASES, needs_release

pytestmark = pytest.mark.skipif(os.name == "nt", reason="runs the status line in sh")
THEIRS = b'{\r\n\t"statusLine": {"type": "command", "command": "echo MINE"}\r\n}'


def succeed(machine, brake, *arguments, **options) -> str:
    done = machine.run(*arguments, command=brake, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def denied(machine, command, transcript) -> bool:
    reply = succeed(machine, command, "hook", stdin=json.dumps(transcript.event("PreToolUse")))
    return '"deny"' in reply


@pytest.mark.parametrize("flags", [[], ["--user"]], ids=["project", "user"])
@pytest.mark.parametrize("version", [pytest.param(v, marks=needs_release(v)) for v in RELEASES])
def test_what_a_release_made_works_on(machine, version, flags):
    old = RELEASES[version]
    new = BRAKE if flags or len(old) == 1 else FROM_SOURCE
    claude = (machine.home if flags else machine.project) / ".claude"
    file = claude / ("settings.json" if flags else "settings.local.json")
    claude.mkdir()
    file.write_bytes(THEIRS)
    notified = machine.root / "notified"
    limits = ["--session", 4, "--month", 900, "--notify", f"touch {notified}"]
    succeed(machine, old, "init", *flags, *limits)
    config = machine.home / ".config" / "brake" if flags else machine.project / ".brake"
    as_made = (config / "config.json").read_bytes()
    hook = runtime_command(machine, file)
    line = settings(machine, file)["statusLine"]["command"]

    raised, deleted = machine.transcript(), machine.transcript()
    raised.spend(5)
    deleted.spend(7)
    assert denied(machine, hook, raised)
    assert denied(machine, hook, deleted)
    succeed(machine, old, "raise", 20, "--session-id", raised.session_id)
    deleted.path.unlink()  # Now only the ledger knows of it.
    receipts = {path: path.read_bytes() for path in machine.project.glob(".brake/receipts/*")}
    assert receipts
    spent = 12

    def check():
        nonlocal spent
        assert not denied(machine, hook, raised)
        assert decision(machine, hook, usd=0.5) is None
        wait_for(notified).unlink()
        assert decision(machine, hook, usd=5) == "deny"
        wait_for(notified)
        spent += 5.5
        report = json.loads(succeed(machine, new, "monthly", "--json"))
        assert report["totals"]["total_cost_usd"] == spent
        stdin = json.dumps(raised.event("Status"))
        shown = (succeed(machine, ["/bin/sh", "-c"], line, stdin=stdin) for _ in range(30))
        assert any(text.startswith("MINE\n") and "$5.00 / $24.00" in text for text in shown)
        assert {path: path.read_bytes() for path in receipts} == receipts

    succeed(machine, new, "show")  # The new brake has now opened the ledger under the old hooks.
    check()
    other = machine.home / "other"
    (other / ".git").mkdir(parents=True)
    old_runtime = os.path.realpath(hook[-1])
    succeed(machine, new, "init", "--session", 1, cwd=other)
    assert os.path.realpath(hook[-1]) != old_runtime
    assert (config / "config.json").read_bytes() == as_made
    assert runtime_command(machine, file) == hook
    line = settings(machine, file)["statusLine"]["command"]
    check()
    succeed(machine, new, "doctor")

    succeed(machine, new, "init", *flags)
    hook = runtime_command(machine, file)
    line = settings(machine, file)["statusLine"]["command"]
    check()
    succeed(machine, new, "off", *flags)
    assert file.read_bytes() == THEIRS
