"""`brake replay`."""

from functools import partial
from typing import Any

import click

from brake._core import Ledger
from brake.base.clock import timestamp
from brake.base.money import dollars, to_usd
from brake.base.text import plural, printable
from brake.budget.gauge import Policy
from brake.claude.folders import transcript_folders
from brake.cli.options import AMOUNT
from brake.cli.output import ProgressLine, json_option, print_json, print_lines, warn
from brake.config.load import checked_config
from brake.config.model import Config
from brake.config.prices import load_prices
from brake.reports.projects import project_transcripts
from brake.reports.replay import PastSessions, Replayed, ceilings_text
from brake.reports.sessions import SessionNames
from brake.reports.table import Column, Row, draw, paragraphs
from brake.state.periods import PERIODS
from brake.state.spend import estimated_models

_COLUMNS = (
    Column("Session", narrowest=16),
    Column("Cost", right=True),
    Column("With brake", right=True),
    Column("Where", narrowest=42),
)


@click.command("replay")
@click.argument("paths", nargs=-1, type=click.Path(exists=True), metavar="[PATH]...")
@click.option("--session", type=AMOUNT, help="The ceiling to try. Default: the config's.")
@click.option("--fanout", type=AMOUNT, help="Also try a ceiling for all subagents together.")
@click.option("--per-subagent", type=AMOUNT, help="Also try a ceiling for each subagent.")
@click.option("--hour", type=AMOUNT, help="A ceiling on these sessions' last 60 minutes.")
@click.option("--day", type=AMOUNT, help="A ceiling on their calendar day.")
@click.option("--week", type=AMOUNT, help="A ceiling on their calendar week.")
@click.option("--month", type=AMOUNT, help="A ceiling on their month.")
@click.option("--user", is_flag=True, help="Read the sessions of every project.")
@click.option("--lookahead", type=click.Choice(["safe", "tight", "off"], case_sensitive=False))
@json_option
def command(
    paths: tuple[str, ...], user: bool, lookahead: str | None, as_json: bool, **amounts: int | None
) -> None:
    """Show where past sessions would have stopped.

    PATH is a transcript or a folder of them; by default this project's. With no amount, the
    config's session ceiling and periods are tried.

    \b
    Examples:
      brake replay --session 4
      brake replay --user --day 30 --lookahead tight --json
    """
    config = checked_config()
    ceilings = _ceilings(config.machine if user else config, amounts)
    if user and paths:
        raise click.UsageError("Give a PATH or --user, not both.")
    ledger, prices, rule = Ledger(None), load_prices(config), lookahead or config.lookahead
    places = paths or (transcript_folders() if user else project_transcripts(config.root))
    source = "on this machine" if user else f"in {', '.join(paths) or config.root}"
    with ProgressLine() as progress:
        for problem in ledger.read_paths(places, progress=progress.reading).unreadable:
            warn(problem)
        ids = [known.id for known in reversed(ledger.sessions())]
        billing_day = (config.machine if user else config).billing_day
        past = PastSessions(ledger, ids, Policy(prices, rule), billing_day)
        found = past.under(ceilings, partial(progress.replaying, "given"))
    guessed = {one.session_id: estimated_models(ledger, prices, one.session_id) for one in found}
    if as_json:
        usd = {name: to_usd(amount) for name, amount in ceilings.items()}
        entries = [_entry(one) | {"estimated_models": guessed[one.session_id]} for one in found]
        tried = {"ceiling_usd": usd.get("session"), "ceilings_usd": usd, "lookahead": rule}
        print_json({**tried, "paths": places, "sessions": entries})
        return
    stopped, sessions = sum(one.stopped for one in found), plural(len(found), "session")
    notes = [f"With {ceilings_text(ceilings)}, brake would have stopped {stopped} of {sessions}."]
    if asked := sum(one.is_cut_short for one in found) - stopped:
        notes.append(f"It would have asked {asked} more to wrap up before the work was done.")
    if models := sorted({model for models in guessed.values() for model in models}):
        notes.append(f"Some costs are estimated: there is no price for {', '.join(models)}.")
    wider = "" if user or paths else " --user reads those of every project."
    notes.append(f"These are the sessions {source}.{wider}")
    names = SessionNames(ledger)
    table = draw(_COLUMNS, [_row(one, names) for one in found]) + paragraphs(notes)
    print_lines(table if found else [printable(f"No sessions were found {source}.{wider}")])


def _ceilings(config: Config, amounts: dict[str, int | None]) -> dict[str, int]:
    given = {name: amount for name, amount in amounts.items() if amount is not None}
    names = ("session",) if given else ("session", *PERIODS)
    configured = {n: amount for n in names if (amount := getattr(config, n)) is not None}
    if not (given or configured):
        raise click.UsageError("Give the ceiling to try, as in --session 4 or --day 30.")
    return configured | given


def _entry(one: Replayed) -> dict[str, Any]:
    played, asked = one.played, one.played.wrap_ups.get("")
    return {
        "session_id": one.session_id,
        "stopped": one.stopped,
        "stopped_by": played.stop and played.stop.gauge.name,
        "spent_usd": to_usd(played.spent),
        "total_cost_usd": to_usd(one.total),
        "requests": one.requests,
        "requests_allowed": played.requests,
        "stopped_at": timestamp(played.stopped_at_ms) if played.stop else None,
        "next_request_usd": to_usd(played.stop.estimate) if played.stop else None,
        "stopped_subagents": sorted(played.stopped_subagents),
        "told_to_wrap_up": [agent_id or "main" for agent_id in played.wrap_ups],
        "wrap_up": asked
        and {
            "at": timestamp(asked.at_ms),
            "requests": asked.requests,
            "spent_usd": to_usd(asked.spent),
        },
    }


def _row(one: Replayed, names: SessionNames) -> Row:
    played, where = one.played, []
    if asked := played.wrap_ups.get(""):
        where.append(f"asked to wrap up after request {asked.requests}")
    if played.stop:
        limit = played.stop.gauge.name
        whose = "" if limit == "session" else f"{limit} "
        where.append(f"{whose}stops after request {played.requests}")
    if where:
        where[-1] += f" of {one.requests}"
    if cut := len(played.stopped_subagents):
        where.append(f"{plural(cut, 'subagent')} stopped")
    if told := len(one.subagents_cut_short) - cut:
        where.append(f"{plural(told, 'subagent')} asked to wrap up")
    cells = [names.titled(one.session_id), dollars(one.total), dollars(played.spent)]
    return Row([*cells, ", ".join(where) or "runs to its end"])
