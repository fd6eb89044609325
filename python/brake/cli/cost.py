"""`brake cost`."""

import click

from brake.cli.output import json_option, print_json, warn
from brake.cli.report_output import print_lines
from brake.config.checked import checked_config
from brake.reports.cost import Cost, total_cost
from brake.reports.model import Group, Report, by_model
from brake.reports.span import Span
from brake.reports.views.spend_table import spend_table
from brake.text import plural, printable


@click.command("cost")
@click.argument("places", nargs=-1, metavar="[PATH]...", type=click.Path())
@click.option("--session-id", metavar="ID", help="One session. The start of its id is enough.")
@json_option
def command(places: tuple[str, ...], session_id: str | None, as_json: bool) -> None:
    """Total transcripts, by default this project's.

    A PATH is a transcript, which brings its subagents, or a folder of transcripts.

    \b
    Examples:
      brake cost
      brake cost --session-id 7c1e90ab --json
      brake cost ~/.claude/projects
    """
    config = checked_config()
    cost = total_cost(config, places, session_id)
    for message in cost.scan.unreadable:
        warn(f"Left out: {printable(message)}")
    if places and cost.scan.files and not cost.rows:
        warn("Found no request there. A transcript is UTF-8, with one JSON object on each line.")
    if as_json:
        print_json(cost.as_json())
    elif cost.scan.files:
        print_lines(spend_table(_by_model(cost)))
    else:
        where = ", ".join(places or [config.root])
        print_lines([f"No transcripts found {'in' if places else 'for'} {printable(where)}."])


def _by_model(cost: Cost) -> Report:
    requests = plural(sum(row.requests for row in cost.rows), "request")
    notes = [f"{requests} in {plural(cost.scan.files, 'file')}, at prices of {cost.prices.as_of}."]
    if cost.scan.broken_lines:
        notes.append(f"Skipped {plural(cost.scan.broken_lines, 'broken line')}.")
    groups = [Group((model,), rows) for model, rows in by_model(cost.rows).items()]
    return Report("models", ("model",), {"model": "Model"}, groups, Span(), notes)
