"""Checks of the limits that are set."""

from collections.abc import Iterator

from brake.base.money import dollars
from brake.claude.settings import Level
from brake.config.kinds import shown
from brake.config.model import Config
from brake.doctor.inspection import CheckResult, Health, Inspection
from brake.install.advice import limits_in_force
from brake.limits.rules import default_ceilings
from brake.state.controls import is_paused


def check_config(inspection: Inspection) -> Iterator[CheckResult]:
    """The config is valid and sets something to stop at."""
    config = inspection.config
    mistakes = [*config.problems, *config.unknown_keys]
    for mistake in mistakes:
        yield CheckResult(
            Health.FAIL, mistake, "Correct it. Until then hooks use the last good values."
        )
    for warning in config.warnings:
        if warning not in (*mistakes, *config.ignored):
            yield CheckResult(Health.WARN, warning, "Correct or remove that setting.")
    for name, (value, source) in inspection.overrides.items():
        if name in config.unapproved_variables or source.level is Level.MANAGED:
            continue
        message = f'{name} is {shown(value)} under "env" in {source.path}, and outranks the config.'
        yield CheckResult(Health.WARN, message, "Remove it there, and use `brake set`.")
    if is_paused():
        yield CheckResult(
            Health.WARN, "Every session on this machine is paused.", "Run `brake resume`."
        )
    limits = limits_in_force(config)
    if config.mode == "warn":
        message = "The mode is `warn`, so nothing is stopped."
        yield CheckResult(Health.WARN, message, "Run `brake set mode enforce`.")
    elif not limits and not config.team:
        yield CheckResult(
            Health.WARN, "No limit is set, so nothing is stopped.", "Run `brake set session 25`."
        )
    elif not mistakes:
        listed = ", ".join(limits) or "those of the team"
        yield CheckResult(Health.OK, f"Limits: {listed}. {default_ceilings_note(config)}".strip())


def default_ceilings_note(config: Config) -> str:
    """Empty unless only plan limits are set."""
    if not (ceilings := default_ceilings(config)):
        return ""
    listed = ", ".join(f"{name} {dollars(amount)}" for name, amount in ceilings.items())
    return (
        f"Work that is paid by the token, as with an API key, stops at {listed}. "
        f"`brake set {next(iter(ceilings))} none --user` turns one off."
    )


def check_trust(inspection: Inspection) -> Iterator[CheckResult]:
    """Nothing that came with the project waits for approval."""
    for sentence in inspection.config.ignored:
        message, _, fix = sentence.rpartition(". ")
        yield CheckResult(Health.WARN, f"{message}.", fix)
