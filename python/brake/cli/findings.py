"""What `doctor` would find, said by the command that brings it about."""

from collections.abc import Iterable

from brake.base.text import printable
from brake.cli.output import warn
from brake.doctor.finding import Finding


def warn_of(findings: Iterable[Finding]) -> None:
    for finding in findings:
        if finding.status != "ok":
            warn(printable(f"warning: {finding.message} {finding.fix}"))
