import time

import pytest

from support.claude_code import ClaudeCode
from support.places import needs_shell


def files_of(machine):
    paths = [machine.home, *machine.home.rglob("*")]
    return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in paths}


@pytest.mark.parametrize("theirs", [[], ["--with=echo MINE"]], ids=["alone", "beside the user's"])
@needs_shell
def test_an_idle_status_line_writes_nothing_and_misses_nothing(machine, theirs):
    claude = ClaudeCode(machine)
    machine.configure(session=4, day=50, month=500)
    transcript, other = machine.transcript(), machine.transcript()
    other.spend(0.01)
    transcript.spend(1)
    window = {"used_percentage": 5, "resets_at": int(time.time()) + 3600}

    def redraw(total=1.1):
        cost = {"total_cost_usd": total, "total_duration_ms": time.time_ns()}
        fields = {"cost": cost, "model": {"id": "x"}, "rate_limits": {"five_hour": window}}
        return claude.status_line(transcript, *theirs, **fields)

    assert any(redraw().count("\n") == 1 + len(theirs) for _ in range(100))
    other.spend(0.01)  # Other sessions are for the hooks to read.
    before = files_of(machine)
    assert "$1.10 / $4.00" in redraw()
    assert files_of(machine) == before

    assert "$1.20 / $4.00" in redraw(1.2)
    transcript.subagent("a1").spend(1)
    assert "$2." in redraw(1.2)
