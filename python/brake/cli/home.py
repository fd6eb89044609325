"""Bare `brake`."""

import os

from brake.base.clock import now_ms
from brake.cli.output import ProgressLine, print_lines
from brake.config.load import load_for_process
from brake.config.prices import load_prices
from brake.doctor.glance import hooks_state, hooks_trouble
from brake.doctor.unbraked import Audience, unbraked_news
from brake.overview.home import home_lines
from brake.reports.table import paragraphs
from brake.state.ledger import ledger_for_report


def show_home() -> None:
    config, ledger = load_for_process(os.getcwd()), ledger_for_report()
    trouble = hooks_trouble(hooks_state(os.getcwd()), config.root)
    with ProgressLine() as progress:
        lines = home_lines(ledger, config, trouble, progress.reading)
    if news := unbraked_news(ledger, load_prices(config), Audience.TERMINAL, now_ms()):
        lines += paragraphs([news])
    ledger.finish()
    print_lines(lines)
