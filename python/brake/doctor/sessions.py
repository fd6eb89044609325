"""Evidence where rules fall short: recent sessions that spent while no hook of ours saw them."""

import os
from collections import Counter
from collections.abc import Iterator

from brake._core import Ledger, Request
from brake.base.clock import DAY, now_ms
from brake.base.money import dollars
from brake.base.text import plural
from brake.config.prices import load_prices
from brake.doctor.finding import Finding
from brake.doctor.subject import Subject
from brake.install.locks import first_install_ms

_RECENT_MS = 7 * DAY
_MOST_READING_MS = 10_000
_MOST_NAMED = 5


def check(subject: Subject) -> Iterator[Finding]:
    since_ms = max(now_ms() - _RECENT_MS, first_install_ms())
    deadline_ms = now_ms() + _MOST_READING_MS
    prices, read = load_prices(subject.config), Ledger(None)
    transcripts = [
        path
        for path in subject.transcripts
        # Older versions of Claude Code keep subagents' files beside their sessions'.
        if path.name[:6] != "agent-" and os.path.getmtime(path) * 1000 >= since_ms - 2000
    ]
    unseen, checked = [], 0
    for path in transcripts:
        if (left_ms := deadline_ms - now_ms()) <= 0:
            break
        checked += 1
        known = subject.ledger.session(path.stem)
        seen_ms = known.seen_ms if known else 0
        if seen_ms >= os.path.getmtime(path) * 1000:
            continue
        read.read_session(str(path), path.stem, left_ms)
        later = [r for r in read.requests(path.stem, prices) if r.at_ms > max(seen_ms, since_ms)]
        spent = sum(request.cost for request in later)
        if spent and (not seen_ms or _went_on(later)):
            session = read.session(path.stem)
            unseen.append((spent, path.stem, session.project if session else str(path.parent)))
    if unseen:
        unseen.sort(reverse=True)
        named = [f"{name} ({dollars(spent)}) in {folder}" for spent, name, folder in unseen]
        more = f"; and {len(named) - _MOST_NAMED} more" if len(named) > _MOST_NAMED else ""
        yield Finding(
            "warn",
            f"{plural(len(unseen), 'recent session')} spent "
            f"{dollars(sum(spent for spent, _, _ in unseen))} while no hook of brake ran: "
            f"{'; '.join(named[:_MOST_NAMED])}{more}.",
            "Run `brake doctor` in that folder. If it passes, the launch left the hooks out, as "
            "--bare, --safe-mode, --restricted, --setting-sources and Claude Desktop do.",
        )
    elif checked:
        part = "" if checked == len(transcripts) else f", of {len(transcripts)} in all"
        yield Finding(
            "ok", f"Nothing was spent unseen in {plural(checked, 'recent session')}{part}."
        )


def _went_on(requests: list[Request]) -> bool:
    """As when resumed without hooks. Each agent may have had one request under way."""
    return any(n > 1 for n in Counter(r.agent_id for r in requests if not r.aside).values())
