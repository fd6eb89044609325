"""Spend that no hook of brake's saw: evidence from transcripts, where the settings look right.

Whoever looks first, a session's start or bare `brake`, leaves the news for both to tell once.
"""

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from enum import StrEnum
from pathlib import Path

from brake._core import Ledger, Prices, Request, Session
from brake.base.clock import DAY, MINUTE, now_ms
from brake.base.money import CENT, dollars
from brake.base.text import plural, printable
from brake.claude.folders import desktop_sessions
from brake.claude.settings import settings_sources
from brake.config.prices import load_prices
from brake.config.roots import find_root
from brake.doctor.claude_code import check_managed, check_settings, check_subfolders
from brake.doctor.inspection import CheckResult, Health, Inspection
from brake.install.locks import first_install_ms
from brake.install.presence import covers_every_project, has_hooks, note_managed_start
from brake.install.registry import registered
from brake.install.scope import managed_settings_file
from brake.state.ledger import RECOVERED
from brake.state.session import MACHINE, Note, SessionState
from brake.state.sweep import read_recent

_RECENT_MS = 7 * DAY
_MOST_READING_MS = 10_000
_MOST_NAMED = 5
_LONGEST_AGO_MS = 31 * DAY
_READING_AT_START_MS = 250
# A resumed session's transcript can be found a minute late.
_OVERLAP_MS = 2 * MINUTE
_MOST_CAUSES = 3
_BY_THE_LAUNCH = (
    "The settings there are in order now. Either they were not then, or the launch left the hooks "
    "out, as --bare, --safe-mode and --setting-sources do."
)

_LOOKED: Note[int] = Note("unbraked-looked")
_COUNTED_UNTIL: Note[int] = Note("unbraked-until")
"""For a session: the time of its last request that has been counted as unbraked."""
_UNTOLD: Note[dict[str, int]] = Note("unbraked:")
"""By audience, then by place and cause, the amount. "" stands for further places."""


class Audience(StrEnum):
    SESSION = "session"
    TERMINAL = "terminal"


def news_for_session(ledger: Ledger, prices: Prices, now_ms: int) -> str | None:
    """At SessionStart, before the ledger notes that a hook saw the session: it may be resumed."""
    note_managed_start()
    news = unbraked_news(ledger, prices, Audience.SESSION, now_ms, _READING_AT_START_MS)
    return news and f"brake: {news}"


def unbraked_news(
    ledger: Ledger,
    prices: Prices,
    audience: Audience,
    now_ms: int,
    within_ms: int = _MOST_READING_MS,
) -> str | None:
    """What was spent with no brake where an install should hold, unless that has been told."""
    machine = SessionState(ledger, MACHINE)
    _look(ledger, prices, now_ms, within_ms)
    if sum((machine.get(_UNTOLD, audience) or {}).values()) < CENT // 2:
        return None
    with ledger.transaction():
        untold = machine.get(_UNTOLD, audience) or {}
        machine.set(_UNTOLD, None, audience)
    parts = [f"{dollars(amount)} {cause or 'elsewhere.'}" for cause, amount in untold.items()]
    total = f"{dollars(sum(untold.values()))} was spent with no brake, as its hooks did not load"
    if len(untold) == 1:
        return printable(f"{total} {next(iter(untold))}")
    return printable(f"{total}. {' '.join(parts)}") if untold else None


def _look(ledger: Ledger, prices: Prices, now: int, within_ms: int) -> None:
    machine, places = SessionState(ledger, MACHINE), _covered_places()
    looked_ms = machine.get(_LOOKED)
    since_ms = looked_ms - _OVERLAP_MS if looked_ms else min(places.values(), default=now)
    since_ms = min(now, max(since_ms, now - _LONGEST_AGO_MS))
    if not read_recent(ledger, since_ms, now, within_ms, whole=True).complete:
        return  # The next look goes on from there.
    last_ms: dict[str, int] = {}
    for row in ledger.usage_by_session(prices, since_ms):
        last_ms[row.session_id] = max(row.last_ms, last_ms.get(row.session_id, 0))
    sessions = filter(None, map(ledger.session, last_ms))
    suspects = [
        (session, max(since_ms, covered_ms))
        for session in sessions
        if session.seen_ms < last_ms[session.id]
        and (covered_ms := _covered_since(session, places)) is not None
    ]
    found: Counter[tuple[str, str]] = Counter()
    with ledger.transaction():
        machine.set(_LOOKED, now)
        for session, from_ms in suspects:
            spent = _count_once(ledger, prices, session, from_ms)
            # A ledger that was lost has forgotten which sessions had hooks.
            if spent and not machine.get(RECOVERED):
                found[session.project, str(Path(session.transcript).parent.parent.parent)] += spent
    if not found:
        return
    causes = Counter({"": found.total()})
    for (launch_dir, claude_folder), spent in found.most_common(_MOST_CAUSES):
        env = {**os.environ, "CLAUDE_CONFIG_DIR": claude_folder}
        causes[f"in {launch_dir}. {_why(launch_dir, env)}"] += spent
        causes[""] -= spent
    with ledger.transaction():
        for audience in Audience:
            untold = causes + Counter(machine.get(_UNTOLD, audience))
            machine.set(_UNTOLD, _dearest(untold), audience)


def _covered_places() -> dict[str | None, int]:
    """Since when each project's root has had an install; None stands for every project."""
    files = [(scope.root, scope.registration) for scope in registered().values()]
    places: dict[str | None, int] = {}
    for root, path in (*files, (None, managed_settings_file())):
        with suppress(OSError):
            made_ms = os.stat(path).st_mtime_ns // 1_000_000
            places[root] = min(made_ms, places.get(root, made_ms))
    return places


def _covered_since(session: Session, places: dict[str | None, int]) -> int | None:
    """None if no install should hold where the session ran."""
    if session.transcript.startswith(desktop_sessions()):
        return None  # Claude Desktop loads no hooks, and nothing can change that.
    starts = [places[place] for place in (None, find_root(session.project)) if place in places]
    is_covered = starts or covers_every_project(settings_sources(session.project))
    return min(starts, default=0) if is_covered else None


def _count_once(ledger: Ledger, prices: Prices, session: Session, since_ms: int) -> int:
    """What a session has spent unseen since then, and has not been counted for."""
    state = SessionState(ledger, session.id)
    after_ms = max(since_ms, state.get(_COUNTED_UNTIL) or 0)
    requests = _unseen(ledger.requests(session.id, prices), session.seen_ms, after_ms)
    if requests:
        state.set(_COUNTED_UNTIL, requests[-1].at_ms)
    return sum(request.cost for request in requests)


def _why(launch_dir: str, env: Mapping[str, str]) -> str:
    inspection = Inspection(launch_dir, env)
    for check in (check_settings, check_managed, check_subfolders):
        for finding in check(inspection):
            if finding.status is Health.FAIL:
                return f"{finding.message} {finding.fix}"
    if has_hooks(launch_dir, env):
        return _BY_THE_LAUNCH
    return (
        f"Neither that project nor the config folder {env['CLAUDE_CONFIG_DIR']} has them. "
        "Run `brake init --user`."
    )


def _dearest(causes: Counter[str]) -> dict[str, int]:
    named = dict([each for each in causes.most_common() if each[0]][:_MOST_CAUSES])
    rest = causes.total() - sum(named.values())
    return named | ({"": rest} if rest else {})


def check_sessions(inspection: Inspection) -> Iterator[CheckResult]:
    """For `doctor`: the last week, in any folder, and with no change to the ledger."""
    since_ms = max(now_ms() - _RECENT_MS, first_install_ms())
    deadline_ms = now_ms() + _MOST_READING_MS
    prices, read = load_prices(inspection.config), Ledger(None)
    transcripts = [
        path
        for path in inspection.transcripts
        # Older versions of Claude Code keep subagents' files beside their sessions'.
        if path.name[:6] != "agent-" and os.path.getmtime(path) * 1000 >= since_ms - 2000
    ]
    unseen, checked = [], 0
    for path in transcripts:
        if (left_ms := deadline_ms - now_ms()) <= 0:
            break
        checked += 1
        known = inspection.ledger.session(path.stem)
        seen_ms = known.seen_ms if known else 0
        if seen_ms >= os.path.getmtime(path) * 1000:
            continue
        read.read_session(str(path), path.stem, left_ms)
        later = _unseen(read.requests(path.stem, prices), seen_ms, since_ms)
        if spent := sum(request.cost for request in later):
            session = read.session(path.stem)
            unseen.append((spent, path.stem, session.project if session else str(path.parent)))
    if unseen:
        unseen.sort(reverse=True)
        named = [f"{name} ({dollars(spent)}) in {folder}" for spent, name, folder in unseen]
        more = f"; and {len(named) - _MOST_NAMED} more" if len(named) > _MOST_NAMED else ""
        yield CheckResult(
            Health.WARN,
            f"{plural(len(unseen), 'recent session')} spent "
            f"{dollars(sum(spent for spent, _, _ in unseen))} while no hook of brake ran: "
            f"{'; '.join(named[:_MOST_NAMED])}{more}.",
            "Run `brake doctor` in that folder. If it passes, the launch left the hooks out, as "
            "--bare, --safe-mode, --restricted, --setting-sources and Claude Desktop do.",
        )
    elif checked:
        part = "" if checked == len(transcripts) else f", of {len(transcripts)} in all"
        yield CheckResult(
            Health.OK, f"Nothing was spent unseen in {plural(checked, 'recent session')}{part}."
        )


def _unseen(requests: list[Request], seen_ms: int, since_ms: int) -> list[Request]:
    """When a session's last hook ran, each agent may still have had one request under way."""
    later = [request for request in requests if request.at_ms > seen_ms]
    by_agent = Counter(request.agent_id for request in later if not request.aside)
    if seen_ms and max(by_agent.values(), default=0) < 2:
        return []
    return [request for request in later if request.at_ms > since_ms]
