"""Setting a cache lifetime, for `suggest --apply` and as one of `init`'s questions."""

import click

from brake.base.clock import DAY, now_ms
from brake.base.money import dollars
from brake.cli.output import print_lines
from brake.config.model import Config
from brake.config.prices import load_prices
from brake.install.cache_lifetime import set_lifetime
from brake.install.proposal import RECENT_DAYS
from brake.install.scope import Scope
from brake.overview.savings import Saving, Savings
from brake.reports.history import History
from brake.reports.span import Span
from brake.reports.table import paragraphs
from brake.state.ledger import has_had_ledger, ledger_for_report


def apply_saving(saving: Saving) -> str:
    """Returns what to tell the user."""
    set_lifetime(saving.scope, saving.setting, saving.value, now_ms())
    if saving.goes_back:
        return f"Put {saving.setting} back as it was in {saving.scope.settings}."
    return (
        f"{saving.change} in {saving.scope.settings}. `brake` shows what it saves, and "
        f"`brake off{saving.scope.flag}` undoes it."
    )


def offer_savings(scope: Scope, config: Config, launch_dir: str) -> None:
    """The ledger must have read the history."""
    if not has_had_ledger():
        return
    span = Span(Span().day(now_ms() - RECENT_DAYS * DAY))
    history = History(config, ledger_for_report(), load_prices(config), span, scope.root, [])
    for saving in Savings(history, launch_dir).proposed:
        amount = f"That is {dollars(saving.amount)} of your recent spend, and no answer changes."
        print_lines(paragraphs([f"{saving.evidence} {amount}"]))
        if click.confirm(f"{saving.change}?", True):
            print_lines(paragraphs([apply_saving(saving)])[1:])
