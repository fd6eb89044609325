"""Bare `brake`."""

import os

from brake.cli.progress import Progress
from brake.cli.report_output import print_lines
from brake.config.load import load_for_process
from brake.doctor.glance import hooks_state, hooks_trouble
from brake.overview.home import home_lines
from brake.reports.read_only import ledger_for_report


def show_home() -> None:
    ledger, config = ledger_for_report(), load_for_process(os.getcwd())
    trouble = hooks_trouble(hooks_state(os.getcwd()), config.root)
    with Progress() as progress:
        lines = home_lines(ledger, config, trouble, progress.reading)
    ledger.finish()
    print_lines(lines)
