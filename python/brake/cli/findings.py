"""What `doctor` would find, said by the command that brings it about."""

from collections.abc import Iterable

from brake.base.text import printable
from brake.cli.output import warn
from brake.doctor.inspection import CheckResult, Health


def warn_of(findings: Iterable[CheckResult]) -> None:
    for finding in findings:
        if finding.status is not Health.OK:
            warn(printable(f"warning: {finding.message} {finding.fix}"))
