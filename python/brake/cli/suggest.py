"""`brake suggest`."""

import os
from collections.abc import Sequence
from typing import Any

import click

from brake.base.clock import now_ms
from brake.cli.output import ProgressLine, json_option, print_json, print_lines
from brake.cli.report_options import history_of, no_spend, scope_options
from brake.cli.savings import apply_saving
from brake.install.proposal import Billing, likely_billing
from brake.overview.advice import Advice, apply_command, findings, ranked_advice
from brake.overview.savings import Savings
from brake.reports.plan_limits import SuggestedPlanLimits, has_plan_readings
from brake.reports.suggest import SuggestedCeilings, suggest, suggestion_lines
from brake.reports.table import paragraphs

_MOST_ADVICE = 4
_NOTHING_TO_APPLY = "No other cache lifetime would clearly save money, so nothing was changed."


@click.command("suggest")
@scope_options
@click.option("--apply", is_flag=True, help="Set the proposed cache lifetimes in Claude Code.")
@json_option
def command(apply: bool, **options: Any) -> None:
    """Propose limits and savings from your own history.

    Each proposal is replayed over your past sessions to show what it would have stopped or saved.
    It reads the whole machine, or one --project. Only --apply changes anything.

    \b
    Examples:
      brake suggest
      brake suggest --apply
      brake suggest --project . --since 30d --json
    """
    history = history_of(options)
    savings = Savings(history, os.getcwd())
    said = [apply_saving(saving) for saving in savings.proposed] if apply else []
    if apply and not options["as_json"]:
        print_lines(paragraphs(said or [_NOTHING_TO_APPLY])[1:])
        return
    suggestion: SuggestedCeilings | SuggestedPlanLimits
    pays_flat_rate = likely_billing(os.getcwd()) is Billing.SUBSCRIPTION
    if pays_flat_rate or has_plan_readings(history.ledger, now_ms()):
        suggestion = SuggestedPlanLimits(history)
    else:
        with ProgressLine() as progress:
            suggestion = suggest(history, progress.replaying)
    found = findings(history, suggestion.sessions)
    advice = ranked_advice(savings, found, suggestion.names, apply_command(history))
    if options["as_json"]:
        print_json(
            suggestion.as_json()
            | {
                "savings": [saving.as_json() | {"applied": apply} for saving in savings.proposed],
                "results": [result.as_json() for result in savings.results],
                "advice": [each.as_json() for each in advice],
                "sessions_examined": len(found),
            }
        )
    elif suggestion.choices:
        results = paragraphs(result.sentence(history) for result in savings.results)
        more = [*_advice_lines(advice), *results]
        if isinstance(suggestion, SuggestedPlanLimits):
            print_lines(suggestion.lines(more))
        else:
            print_lines(suggestion_lines(suggestion, more))
    else:
        print_lines([no_spend(options)])


def _advice_lines(advice: Sequence[Advice]) -> list[str]:
    priced = [each for each in advice if each.saving][:_MOST_ADVICE]
    lines = ["", "What would have been cheaper:"] if priced else []
    indent = " " * max((len(each.amount) + 4 for each in priced), default=0)
    for each in priced:
        first, *rest = paragraphs([each.evidence, each.action], indent)[1:]
        lines += [f"{each.amount}  ".rjust(len(indent)) + first.lstrip(), *rest]
    return lines
