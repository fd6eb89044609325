"""`brake doctor`"""

import os
import sys
from dataclasses import replace

import click

from brake.base.text import plural, printable
from brake.cli.output import json_option, print_json
from brake.doctor.checks import run_checks
from brake.doctor.inspection import CheckResult, Health
from brake.doctor.ledger import repair_ledger

_COLOURS = {Health.OK: "green", Health.WARN: "yellow", Health.FAIL: "red"}


@click.command()
@click.option("--repair", is_flag=True, help="Restore a damaged ledger first.")
@json_option
def command(repair: bool, as_json: bool) -> None:
    """Check that a runaway session would really stop.

    Checks that the hooks name this machine's runtime, and runs that on a made-up session over
    its budget. Exits 1 if a check fails, and 0 if there are only warnings.

    \b
    Examples:
      brake doctor
      brake doctor --json
    """
    if repair and (news := repair_ledger()):
        click.echo(printable(news), err=as_json)
    findings = []
    for name, found in run_checks(os.getcwd()):
        fix = found.fix and printable(found.fix)
        finding = replace(found, message=printable(found.message), fix=fix)
        findings.append({"check": name, **vars(finding)})
        if not as_json:
            _print(name, finding)
    failures = sum(finding["status"] is Health.FAIL for finding in findings)
    if as_json:
        print_json({"ok": not failures, "checks": findings})
    else:
        click.echo(f"\n{plural(failures, 'problem')} to fix." if failures else "\nNothing failed.")
    sys.exit(1 if failures else 0)


def _print(name: str, finding: CheckResult) -> None:
    status = click.style(f"{finding.status:<4}", fg=_COLOURS[finding.status])
    colour = False if os.environ.get("NO_COLOR") else None
    click.echo(f"{status}  {name:<11}  {finding.message}", color=colour)
    if finding.fix:
        click.echo(f"{'':<17}  Fix: {finding.fix}")
