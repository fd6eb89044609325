"""The flags that spend reports share, and what they do."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from brake.base.errors import BrakeError
from brake.base.text import printable
from brake.cli.output import ProgressLine, print_json, print_lines, until_pipe_closes, warn
from brake.config.load import checked_config
from brake.reports.history import History, read_history
from brake.reports.model import Report
from brake.reports.span import Span, parse_span
from brake.reports.spend_text import spend_csv, spend_table

_Function = TypeVar("_Function", bound=Callable[..., None])

_DATES = (
    click.option("-s", "--since", metavar="DATE", help="The first day: 2026-12-01, monday or 7d."),
    click.option("-u", "--until", metavar="DATE", help="The last day, included."),
    click.option("-z", "--timezone", metavar="ZONE", help="Such as UTC or Asia/Tokyo."),
)
_PROJECT = click.option("-p", "--project", metavar="NAME", help="One project: its name or path.")
_VIEW = (
    click.option("-b", "--breakdown", is_flag=True, help="Add a line for each model."),
    click.option(
        "-o",
        "--order",
        type=click.Choice(["asc", "desc"], case_sensitive=False),
        help="Oldest first (asc) or newest first (desc).",
    ),
    click.option("-j", "--json", "as_json", is_flag=True, help="Print JSON."),
    click.option("--csv", "as_csv", is_flag=True, help="Print CSV."),
    # Reports are always offline; scripts written for ccusage pass this.
    click.option("-O", "--offline", is_flag=True, hidden=True, expose_value=False),
)


def date_options(command: _Function) -> _Function:
    for option in reversed(_DATES):
        command = option(command)
    return command


def span_of(options: dict[str, Any]) -> Span:
    try:
        return parse_span(options["since"], options["until"], options["timezone"])
    except BrakeError as error:
        raise click.UsageError(str(error)) from None


def scope_options(command: _Function) -> _Function:
    return date_options(_PROJECT(command))


def report_options(command: _Function) -> _Function:
    for option in reversed(_VIEW):
        command = option(command)
    return scope_options(command)


def history_of(options: dict[str, Any], span: Span | None = None) -> History:
    if options.get("as_json") and options.get("as_csv"):
        raise click.UsageError("Give --json or --csv, not both.")
    span = span or span_of(options)
    with ProgressLine() as progress:
        history = read_history(checked_config(), span, options["project"], progress.reading)
    for message in history.unreadable:
        warn(f"Left out: {printable(message)}")
    return history


@until_pipe_closes()
def print_report(report: Report, options: dict[str, Any], nothing: str | None = None) -> None:
    if options["order"] == "desc":
        report.groups.reverse()
    if options["as_json"]:
        print_json(report.as_json())
    elif options["as_csv"]:
        click.echo(spend_csv(report, breakdown=options["breakdown"]), nl=False)
    elif report.groups:
        print_lines(spend_table(report, breakdown=options["breakdown"]))
    else:
        print_lines([nothing or no_spend(options)])


def no_spend(options: dict[str, Any]) -> str:
    when = " on those days" if any(map(options.get, ("since", "until", "last"))) else ""
    if options["project"] is None:
        return f"No spend found{when}."
    return f"No spend found in that project{when}. `brake monthly -i` lists projects."
