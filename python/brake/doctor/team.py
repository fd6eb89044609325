"""The team's server, if there is one, takes our key and has heard of all our spend."""

from collections.abc import Iterator

from brake.base.clock import DAY, now_ms
from brake.claude.settings import adopt_network_variables
from brake.doctor.inspection import CheckResult, Health, Inspection
from brake.team.status import elsewhere_text, pending_text, shortfall_text, team_status

# An older shortfall belongs to an earlier month's budget. `team status` still shows it.
_RECENT_MS = 31 * DAY


def check_team(inspection: Inspection) -> Iterator[CheckResult]:
    if not inspection.config.team:
        return

    adopt_network_variables(inspection.launch_dir)
    status = team_status(inspection.config, inspection.env)
    for problem in status["problems"]:
        yield CheckResult(Health.FAIL, problem, "`brake team status` tells more.")
    if not status["problems"]:
        yield CheckResult(Health.OK, "The team server answers and knows the budget.")
    if status["state"] != "active":
        return
    if status["refusal"]:
        yield CheckResult(
            Health.WARN, f"The server refuses calls at present ({status['refusal']})."
        )
    for warning in status["warnings"]:
        yield CheckResult(Health.WARN, warning)
    pending, shortfall, unit = status["pending"], status["shortfall"], status["unit"]
    if pending["charges"] and pending["failure"]:
        unsent = f"{pending_text(pending, unit)} could not be sent: {pending['failure']}"
        yield CheckResult(Health.WARN, unsent, "Run `brake team sync` once that is mended.")
    if pending["elsewhere"]:
        yield CheckResult(Health.WARN, elsewhere_text(pending["elsewhere"]))
    for path in pending["damaged"]:
        yield CheckResult(
            Health.WARN, f"{path} is a record that cannot be sent.", "Read it, then delete it."
        )
    if shortfall["amount"] and now_ms() - shortfall["last_ms"] < _RECENT_MS:
        fix = "Tell the budget's owner: the server's `spent` leaves it out."
        yield CheckResult(Health.WARN, f"A shortfall: {shortfall_text(shortfall, unit)}.", fix)
