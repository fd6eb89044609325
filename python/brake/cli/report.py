"""`brake report`."""

import os
from typing import Any

import click

from brake.cli.report_options import history_of, scope_options
from brake.cli.report_output import print_lines, until_pipe_closes
from brake.clock import now_ms
from brake.errors import BrakeError
from brake.files import write_atomic
from brake.text import printable


@click.command("report")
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
    from brake.reports.page.build import report_page

    page = report_page(history_of(options), now_ms(), session_id).encode()
    if file == "-":
        with until_pipe_closes():
            click.echo(page)
        return
    try:
        _write(file, page)
    except OSError as error:
        raise BrakeError(f"Cannot write {printable(file)}: {error.strerror}.") from None
    print_lines([f"Wrote {printable(file)}."])


def _write(file: str, page: bytes) -> None:
    if os.path.exists(file) and not os.path.isfile(file):
        # A device or a pipe, such as /dev/null, must be written to and not replaced.
        with open(file, "wb") as stream:
            stream.write(page)
    else:
        write_atomic(file, page)
