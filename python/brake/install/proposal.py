"""The limits that `init` proposes, from how Claude Code is paid for and what it has cost."""

import os
from collections.abc import Callable
from enum import StrEnum
from typing import Any

from brake._core import Ledger
from brake.base import paths
from brake.base.clock import DAY, now_ms
from brake.base.money import to_usd
from brake.claude.files import read_claude_state
from brake.claude.folders import transcript_folders
from brake.claude.settings import hook_environment, settings_sources
from brake.config.editing import current_document
from brake.config.keys import DEFAULT_CEILINGS, LIMITS
from brake.config.layers import user_layer
from brake.config.load import checked_config
from brake.config.prices import load_prices
from brake.config.trust import Unapproved
from brake.install.other_tools import adopted_values
from brake.install.scope import Scope
from brake.reports.history import History, read_history
from brake.reports.span import Span
from brake.reports.suggest import FEW_SESSIONS, RECOMMENDED, Past
from brake.state.ledger import ledger_path
from brake.state.plan import has_key

RECENT_DAYS = 60
DEFAULT_DOLLARS = {name: round(to_usd(amount)) for name, amount in DEFAULT_CEILINGS.items()}
_LEAST = {"session": 10, "day": 20, "month": 100}
# A night spans two days, and history may hold the very runaways that brake is wanted for.
_MOST_A_DAY = 100
_FOR_A_PLAN = {"plan_5h": 90, "plan_7d": 90, "extra_usage": 0}
_REPEATS = 10
# A Console login and an enterprise contract sign in too, and may pay by the token.
_FLAT_RATES = ("stripe_subscription", "apple_subscription", "google_play_subscription")


class Billing(StrEnum):
    API = "api"
    SUBSCRIPTION = "subscription"
    BOTH = "both"


def likely_billing(launch_dir: str) -> Billing:
    """`subscription` only with no sign of paying by the token. No login token is read."""
    env, state = hook_environment(launch_dir), read_claude_state()
    account, answers = state.get("oauthAccount"), state.get("customApiKeyResponses")
    account = account if isinstance(account, dict) else {}
    if not (account or env.get("CLAUDE_CODE_OAUTH_TOKEN")):
        return Billing.API
    signs = [
        has_key(env),
        *(source.read().get("apiKeyHelper") for source in settings_sources(launch_dir)),
        state.get("primaryApiKey"),
        isinstance(answers, dict) and answers.get("approved"),  # A key from another shell.
        account.get("billingType") not in (None, *_FLAT_RATES),
        account.get("organizationType") == "claude_enterprise",
    ]
    return Billing.BOTH if any(signs) else Billing.SUBSCRIPTION


def recent_history(launch_dir: str, progress: Callable[[int, int], None]) -> History:
    """The machine's last weeks, or all of its history if those have few sessions."""
    span = Span(Span().day(now_ms() - RECENT_DAYS * DAY))
    config = checked_config(launch_dir)
    if not any(map(os.path.exists, (ledger_path(), *transcript_folders()))):
        return History(config, Ledger(None), load_prices(config), Span(), None, [])
    history = read_history(config, span, None, progress)
    return history if len(Past(history).sessions) >= FEW_SESSIONS else history._replace(span=Span())


def proposed_limits(billing: Billing, past: Past) -> dict[str, Any]:
    """As a config holds them."""
    limits = {} if billing is Billing.SUBSCRIPTION else _dollar_limits(past)
    if billing is not Billing.API:
        limits |= _FOR_A_PLAN
    return limits | {"repeats": _REPEATS}


def chosen_limits(scope: Scope, *, approved: bool = False) -> dict[str, Any]:
    """Those that are set for a scope. A project has the user's, under its own.

    A repository's `null` lifts nothing, and with `approved` its figures are left out too.
    """
    values = user_layer().values
    if scope.root:
        arrived = Unapproved(scope.root, scope.root, {})
        own = arrived.project.values or adopted_values(scope.root)[0]
        waiting = [name for name in arrived.values if approved or own.get(name) is None]
        values = values | {name: value for name, value in own.items() if name not in waiting}
    return {name: values[name] for name in LIMITS if name in values}


def needs_limits(scope: Scope, given: dict[str, Any]) -> bool:
    """Whether none is set or given. `none` is a choice too, and a team's budget is a limit."""
    configs = map(current_document, (scope.config, paths.user_config()))
    has_team = any(config.get("team") for config in configs)
    return not (given.keys() & LIMITS or has_team or chosen_limits(scope))


def _dollar_limits(past: Past) -> dict[str, int]:
    fitted = past.ceilings(RECOMMENDED)
    least = DEFAULT_DOLLARS if len(past.sessions) < FEW_SESSIONS else _LEAST
    limits = {name: max(round(to_usd(fitted.get(name, 0))), usd) for name, usd in least.items()}
    return {n: min(usd, _MOST_A_DAY * (31 if n == "month" else 1)) for n, usd in limits.items()}
