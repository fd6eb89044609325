"""`brake report`."""

from typing import Any

import click

from brake.base.clock import now_ms
from brake.base.text import printable
from brake.cli.output import print_lines, until_pipe_closes, warn
from brake.cli.report_options import history_of, scope_options
from brake.cli.session_argument import session_argument
from brake.overview.gauges import session_gauges
from brake.reports.destination import write_report
from brake.reports.sessions import choose_session

_READING_MS = 3000


@click.command("report")
@session_argument
@click.option(
    "--html",
    "file",
    required=True,
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Where to write the page; - for standard output.",
)
@scope_options
@click.option("--session-id", metavar="ID", help="The session to draw; by default the dearest.")
def command(file: str, session_id: str | None, **options: Any) -> None:
    """Write spend and advice as one offline web page.

    \b
    Examples:
      brake report --html spend.html
      brake report --html december.html --since 20261201 --project .
    """
    if not file:
        raise click.UsageError("Give --html a file's name, or - for standard output.")
    # The templates' library is slow to import, and `brake --help` loads every command.
    from brake.overview.page.build import report_page

    history = history_of(options)
    ledger, config = history.ledger, history.config
    current = choose_session(ledger, config.root) or ""
    gauges, errors = session_gauges(ledger, history.prices, config, current, _READING_MS)
    for error in errors:
        warn(f"A limit is left out: {printable(error)}")
    page = report_page(history, now_ms(), session_id, gauges).encode()
    if file == "-":
        with until_pipe_closes():
            click.echo(page)
        return
    write_report(file, page)
    print_lines([f"Wrote {printable(file)}."])
