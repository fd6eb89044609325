"""Every check, in the order shown. A check yields its findings and changes nothing."""

from collections.abc import Callable, Iterator

from brake._core import LedgerError
from brake.base.errors import BrakeError
from brake.doctor.claude_code import (
    check_claude_code,
    check_coverage,
    check_managed,
    check_settings,
)
from brake.doctor.config import check_config, check_trust
from brake.doctor.hooks import (
    check_hooks,
    check_protection,
    check_status_line,
    check_stop,
    check_tracked,
)
from brake.doctor.inspection import CheckResult, Health, Inspection
from brake.doctor.ledger import check_ledger
from brake.doctor.runtime import check_crashes, check_folders, check_runtime
from brake.doctor.spend import check_counting, check_drift, check_prices
from brake.doctor.team import check_team
from brake.doctor.unbraked import check_sessions

CHECKS: dict[str, Callable[[Inspection], Iterator[CheckResult]]] = {
    "runtime": check_runtime,
    "claude_code": check_claude_code,
    "settings": check_settings,
    "managed": check_managed,
    "hooks": check_hooks,
    "stop": check_stop,
    "crashes": check_crashes,
    "protection": check_protection,
    "coverage": check_coverage,
    "sessions": check_sessions,
    "folders": check_folders,
    "tracked": check_tracked,
    "config": check_config,
    "trust": check_trust,
    "status_line": check_status_line,
    "ledger": check_ledger,
    "counting": check_counting,
    "prices": check_prices,
    "drift": check_drift,
    "team": check_team,
}


def run_checks(launch_dir: str) -> Iterator[tuple[str, CheckResult]]:
    inspection = Inspection(launch_dir)
    for name, check in CHECKS.items():
        try:
            for finding in check(inspection):
                yield name, finding
        except (BrakeError, LedgerError, OSError) as error:
            yield (
                name,
                CheckResult(Health.FAIL, f"The check broke off: {error}", "Remove that cause."),
            )
