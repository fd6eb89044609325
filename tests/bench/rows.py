"""The targets, and the workloads that they compare."""

from dataclasses import dataclass

from bench.round_trip import STEP, STEP_WITHOUT_MOD, WHOLE_RUN, in_last_release
from bench.workloads import EVERYTHING

_PYTHON = "`python -I -S -c pass`"
_PROCESS = "the process after 5,000 requests, 1 GB"
_SCREEN = "`brake`, a year of history"
_MANY = "1 GB of sessions"
_FIRST_CALL = "a new session's first call, 15,000 past sessions (processor)"
_NEW_AGENT = "a new agent's first call, 2,000 subagents (processor)"
_SUGGEST = "`brake suggest`, 15,000 sessions (processor)"
_BY_CAUSE = "`brake cost --all --by cause`, 15,000 sessions (processor)"
_DAILY = "`brake daily`, 15,000 sessions (processor)"

WORKLOADS = {
    _PYTHON: lambda shop: shop.python(),
    "call, 1 MB": lambda shop: shop.call("1 MB"),
    "call, 100 MB": lambda shop: shop.call("100 MB"),
    "call, 1 GB": lambda shop: shop.call("1 GB"),
    "call, 200 subagents": lambda shop: shop.call("200 subagents"),
    "call, a year of history": lambda shop: shop.call("1 MB", past="a year"),
    _FIRST_CALL: lambda shop: shop.among_past_sessions(15_000),
    _NEW_AGENT: lambda shop: shop.among_subagents(2_000),
    "the status line": lambda shop: shop.status_line(),
    _PROCESS: lambda shop: shop.after_requests("1 GB", 5_000),
    "call inside a team slice": lambda shop: shop.team_call("dollars"),
    "call with a reservation": lambda shop: shop.team_call("flat"),
    "PostToolBatch, 1 MB": lambda shop: shop.call("1 MB", EVERYTHING, "PostToolBatch"),
    "Stop, 100 MB": lambda shop: shop.call("100 MB", EVERYTHING, "Stop"),
    "`brake show`": lambda shop: shop.show(),
    _SCREEN: lambda shop: shop.screen(),
    in_last_release("`brake show`"): lambda shop: shop.of_last_release().show(),
    in_last_release(_SCREEN): lambda shop: shop.of_last_release().screen(),
    "first read, one 1 GB session": lambda shop: shop.read("1 GB", "cost", first=True),
    "first read, 1 GB in 800 files": lambda shop: shop.read(_MANY, "cost", first=True),
    "`brake daily`, first run": lambda shop: shop.read(_MANY, "daily", first=True),
    "`brake daily`, second run": lambda shop: shop.read(_MANY, "daily", first=False),
    _SUGGEST: lambda shop: shop.long_history("suggest"),
    in_last_release(_SUGGEST): lambda shop: shop.of_last_release().long_history("suggest"),
    _BY_CAUSE: lambda shop: shop.long_history("cost", "--all", "--by", "cause"),
    _DAILY: lambda shop: shop.long_history("daily"),
    "`cat`, one session": lambda shop: shop.cat("1 GB"),
    "`cat`, 800 files": lambda shop: shop.cat(_MANY),
    "`ccusage statusline`, 1 MB": lambda shop: shop.ccusage_statusline("1 MB"),
    "`ccusage statusline`, 100 MB": lambda shop: shop.ccusage_statusline("100 MB"),
    "`ccusage daily`": lambda shop: shop.ccusage_daily(_MANY),
    "tokscale, 1 MB": lambda shop: shop.tokscale("1 MB"),
}


@dataclass
class Row:
    """`work` takes `at_most` times `against`, or is `faster` times faster, or fits `megabytes`."""

    group: str
    work: str
    against: str = ""
    at_most: float = 0
    faster: float = 0
    megabytes: float = 0
    idles: bool = False
    """Its process takes no processor time between calls."""


ROWS = [
    Row("start", "call, 1 MB", _PYTHON, at_most=0.5),
    Row("start", "PostToolBatch, 1 MB", _PYTHON, at_most=0.5),
    Row("start", "the status line", _PYTHON, at_most=0.5),
    Row("cli", STEP, in_last_release(STEP), at_most=0.55),
    Row("cli", STEP_WITHOUT_MOD, in_last_release(STEP_WITHOUT_MOD), at_most=0.35),
    Row("cli", WHOLE_RUN, in_last_release(WHOLE_RUN), at_most=1.25),
    Row("process", _PROCESS, megabytes=60),
    Row("process", _PROCESS, idles=True),
    Row("peers", "call, 1 MB", "`ccusage statusline`, 1 MB", at_most=1),
    Row("peers", "call, 1 MB", "tokscale, 1 MB", at_most=1),
    Row("size", "call, 100 MB", "`ccusage statusline`, 100 MB", faster=40),
    Row("size", "call, 100 MB", _PYTHON, at_most=1.8),
    Row("huge", "call, 1 GB", _PYTHON, at_most=1.8),
    Row("subagents", "call, 200 subagents", _PYTHON, at_most=1.8),
    Row("year", "call, a year of history", _PYTHON, at_most=1.8),
    Row("sessions", _FIRST_CALL, _PYTHON, at_most=4.5),
    Row("agents", _NEW_AGENT, _PYTHON, at_most=4.5),
    Row("stop", "Stop, 100 MB", _PYTHON, at_most=3),
    Row("team", "call inside a team slice", _PYTHON, at_most=1.65),
    Row("team", "call with a reservation", _PYTHON, at_most=4.5),
    Row("show", "`brake show`", in_last_release("`brake show`"), at_most=3),
    Row("screen", _SCREEN, in_last_release(_SCREEN), at_most=3),
    Row("read", "first read, one 1 GB session", "`cat`, one session", at_most=3),
    Row("read", "first read, one 1 GB session", megabytes=150),
    Row("read", "first read, 1 GB in 800 files", "`cat`, 800 files", at_most=3),
    Row("daily", "`brake daily`, first run", "`ccusage daily`", faster=3),
    Row("daily", "`brake daily`, second run", "`ccusage daily`", faster=10),
    Row("daily", "`brake daily`, first run", megabytes=150),
    Row("suggest", _SUGGEST, in_last_release(_SUGGEST), faster=5),
    Row("causes", _BY_CAUSE, _DAILY, at_most=2),
]
