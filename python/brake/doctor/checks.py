"""Every check, in the order shown. A check yields its findings and changes nothing."""

from collections.abc import Callable, Iterator

from brake._core import LedgerError
from brake.base.errors import BrakeError
from brake.doctor import (
    claude_code,
    config,
    counting,
    coverage,
    crashes,
    drift,
    folders,
    hooks,
    ledger,
    managed,
    prices,
    protection,
    runtime,
    settings,
    status_line,
    stop,
    team,
    tracked,
    trust,
    unbraked,
)
from brake.doctor.finding import Finding
from brake.doctor.subject import Subject

CHECKS: dict[str, Callable[[Subject], Iterator[Finding]]] = {
    "runtime": runtime.check,
    "claude_code": claude_code.check,
    "settings": settings.check,
    "managed": managed.check,
    "hooks": hooks.check,
    "stop": stop.check,
    "crashes": crashes.check,
    "protection": protection.check,
    "coverage": coverage.check,
    "sessions": unbraked.check,
    "folders": folders.check,
    "tracked": tracked.check,
    "config": config.check,
    "trust": trust.check,
    "status_line": status_line.check,
    "ledger": ledger.check,
    "counting": counting.check,
    "prices": prices.check,
    "drift": drift.check,
    "team": team.check,
}


def run_checks(launch_dir: str) -> Iterator[tuple[str, Finding]]:
    subject = Subject(launch_dir)
    for name, check in CHECKS.items():
        try:
            for finding in check(subject):
                yield name, finding
        except (BrakeError, LedgerError, OSError) as error:
            yield name, Finding("fail", f"The check broke off: {error}", "Remove that cause.")
