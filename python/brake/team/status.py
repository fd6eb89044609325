"""Settings, budgets and what the server lacks: `brake team status`, as JSON and for people."""

import os
from collections.abc import Mapping
from typing import Any

from brake._core import Ledger, LedgerError
from brake.base.clock import MINUTE, Clock, local_time, now_ms
from brake.base.errors import BrakeError
from brake.base.money import MICROCENT, to_usd
from brake.base.text import plural
from brake.config.keys import DOLLAR_UNIT
from brake.config.model import Config
from brake.config.team import api_key
from brake.state.ledger import open_ledger
from brake.team.balances import (
    Balance,
    amount_text,
    binds,
    fetch_all,
    level_warnings,
    refusal_now,
    require_budget,
    save_tightest,
    scope_of,
)
from brake.team.books import Books, other_teams
from brake.team.client import CyclesError, connect, settings
from brake.team.connection import TeamConnection, explain
from brake.team.meter import SessionMeter
from brake.team.records import (
    DAMAGED,
    METER,
    charges_in,
    is_charge,
    listed,
    session_folders,
    shortfalls,
    team_path,
)
from brake.team.settling import Backlog
from brake.team.sync import sync

_AMOUNTS = ("allocated", "spent", "reserved", "debt", "remaining")
_SYNC_MS = 2 * MINUTE


def team_status(config: Config, env: Mapping[str, str]) -> dict[str, Any]:
    """Sends what is pending first."""
    if config.team is None:
        return {"state": "dormant", "problems": []}
    if problem := config.team["problem"]:
        return {"state": "invalid", "problems": [f"{problem} Every tool call is refused."]}
    team, accounts = _settle_accounts(config, env)
    status: dict[str, Any] = {
        "state": "active",
        "problems": [],
        "warnings": [],
        "url": team["url"],
        "subject": team["subject"],
        "routing_identity": team["routing"],
        **{name: team[name] for name in ("mode", "unit", "fail_closed", "ttl_ms", "skip_tools")},
        "cost": team["cost"] if team["mode"] == "flat" else None,
        "slice_usd": to_usd(team["slice"]) if team["mode"] == "dollars" else None,
        "offline_usd": None if team["offline_usd"] is None else to_usd(team["offline_usd"]),
        "key_set": False,
        "reachable": None,
        "refusal": None,
        "balances": [],
        **accounts,
    }
    try:
        status["key_set"] = bool(api_key(team["url"], config.root, env))
        client = connect(config, env)
        everyones = fetch_all(client, team["subject"])
        balances = [balance for balance in everyones if binds(balance.scope, team["subject"])]
        status |= {"reachable": True, "balances": [balance_row(b) for b in balances]}
        require_budget(balances, team)
        save_tightest(
            team, [balance for balance in balances if balance.unit == team["unit"]], now_ms()
        )
        status["warnings"] = level_warnings(everyones, team, env)
        status["refusal"] = refusal_now(client, team) or None
    except CyclesError as error:
        status["reachable"] = error.status > 0 and not error.outage
        status["problems"].append(f"The team server cannot be used: {explain(error)}")
    except BrakeError as error:
        status["problems"].append(str(error))
    return status


def send_pending(config: Config, env: Mapping[str, str]) -> dict[str, Any]:
    """Returns what is still `pending` and the `shortfall`. Raises BrakeError with no team."""
    return _settle_accounts(config, env)[1]


def _settle_accounts(
    config: Config, env: Mapping[str, str]
) -> tuple[Mapping[str, Any], dict[str, Any]]:
    """The settings, with a mode that may have been learnt just now, and the accounts."""
    try:
        return _send_pending(config, env, open_ledger())
    except (LedgerError, OSError):
        # Transcripts hold the same spend, and the records say how much of it is booked.
        return _send_pending(config, env, Ledger(None))


def _send_pending(
    config: Config, env: Mapping[str, str], ledger: Ledger
) -> tuple[Mapping[str, Any], dict[str, Any]]:
    team = settings(config)
    clock = Clock()
    books, backlog = Books(ledger, config, clock, clock.now_ms() + _SYNC_MS), Backlog()
    failure: Exception | None = None
    try:
        server = TeamConnection(config, clock, _SYNC_MS, command_env=env)
        server.learn_unit()
        team = server.team
        sync(server, books, backlog)
    except (BrakeError, OSError) as error:
        failure = error
    failure = failure or next(iter(backlog.failures), None)
    why = explain(failure) if isinstance(failure, CyclesError) else failure and str(failure)
    short = shortfalls(team)
    total = sum(each.amount for each in short)
    elsewhere = sum(_pending(other, books)["charges"] for other in other_teams(team))
    pending = _pending(team, books)
    pending |= {"amount_usd": _usd(pending["amount"], team["unit"]), "elsewhere": elsewhere}
    return team, {
        "pending": pending | {"failure": why if pending["charges"] or pending["holds"] else None},
        "shortfall": {
            "amount": total,
            "amount_usd": _usd(total, team["unit"]),
            "last_ms": max((each.at_ms for each in short), default=None),
        },
    }


def balance_row(balance: Balance) -> dict[str, Any]:
    amounts = {name: getattr(balance, name) for name in _AMOUNTS}
    return {
        "scope": balance.scope,
        "unit": balance.unit,
        **amounts,
        **{f"{name}_usd": _usd(amount, balance.unit) for name, amount in amounts.items()},
        "percent_left": balance.percent_left,
        "over_limit": balance.over_limit,
    }


def _usd(amount: int, unit: str) -> float | None:
    return to_usd(amount * MICROCENT) if unit == DOLLAR_UNIT else None


def _pending(team: Mapping[str, Any], books: Books) -> dict[str, Any]:
    """What a running session has spent from its slices counts as one charge."""
    records, running = [], []
    folders = session_folders(team)
    for folder in folders:
        records += list(charges_in(folder).values())
        if meter := SessionMeter.load(os.path.join(folder, METER)):
            records += meter.owed + meter.slices
            if unbooked := meter.unbooked(books.owed_up_to(meter)):
                running.append(unbooked)
    owed = [record["amount"] for record in records if is_charge(record)] + running
    return {
        "charges": len(owed),
        "amount": sum(owed),
        "holds": sum(not is_charge(r) and bool(r["reservation_id"]) for r in records),
        "damaged": [
            path
            for folder in (team_path(team), *folders)
            for path in listed(folder)
            if path.endswith(DAMAGED)
        ],
    }


def status_lines(status: Mapping[str, Any]) -> list[str]:
    if status["state"] == "dormant":
        rows = [
            ("State", "dormant: no server and subject are set, so no request is made"),
            ("To start", "brake team connect URL"),
            ("Or set", "CYCLES_BASE_URL, CYCLES_API_KEY and CYCLES_DEFAULT_TENANT"),
        ]
    else:
        idle = ", but NOT enforced here" if status.get("hooks") is False else ""
        rows = [("State", status["state"] + idle), *(_active(status) if "url" in status else [])]
    rows += [("Problem", problem) for problem in status["problems"]]
    rows += [("Warning", warning) for warning in status.get("warnings", ())]
    return [f"{label:<10}{text}" for label, text in rows]


def account_lines(accounts: Mapping[str, Any], unit: str) -> list[str]:
    return [f"{label:<10}{text}" for label, text in _accounts(accounts, unit)]


def pending_text(pending: Mapping[str, Any], unit: str) -> str:
    return f"{plural(pending['charges'], 'charge')} ({amount_text(pending['amount'], unit)})"


def shortfall_text(shortfall: Mapping[str, Any], unit: str) -> str:
    day = local_time(shortfall["last_ms"], "%Y-%m-%d")
    amount = amount_text(shortfall["amount"], unit)
    return f"{amount} was spent here that the budget was too empty to pay, last on {day}"


def elsewhere_text(charges: int) -> str:
    return (
        f"{plural(charges, 'charge')} made under another server, subject or unit. "
        "Run `brake team sync` with those settings."
    )


def balance_line(row: Mapping[str, Any]) -> str:
    def amount(name: str) -> str:
        return amount_text(row[name], row["unit"])

    left = f"{row['scope']}: {amount('remaining')} left"
    if row["percent_left"] is not None:
        left += f" of {amount('allocated')} ({row['percent_left']:.0f}%)"
    rest = [f"{amount(name)} {name}" for name in ("spent", "reserved", "debt") if row[name]]
    return ", ".join([left, *rest, *(["over its limit"] if row["over_limit"] else [])])


def _active(status: Mapping[str, Any]) -> list[tuple[str, str]]:
    reach = {True: " (reachable)", False: " (unreachable)", None: ""}[status["reachable"]]
    if status["mode"] == "flat":
        charge = f"flat, {status['cost']:,} {status['unit']} per tool call"
    else:
        charge = f"real spend in {status['unit']}, up to ${status['slice_usd']:.2f} reserved ahead"
    if status["fail_closed"]:
        outage = "refuse calls (fail closed)"
    elif status["offline_usd"] is None:
        outage = "go on with no bound (fail open); set team.offline_usd"
    else:
        outage = f"go on for up to ${status['offline_usd']:,.2f} (fail open)"
    return [
        ("Server", status["url"] + reach),
        ("Subject", scope_of(status["subject"])),
        ("Identity", status["routing_identity"]),
        ("API key", "set" if status["key_set"] else "not set"),
        ("Charging", charge),
        ("Outage", outage),
        ("TTL", f"{status['ttl_ms']:,} ms"),
        ("Skipped", status["skip_tools"]),
        *(
            ("Budget", balance_line(row))
            for row in status["balances"]
            if row["unit"] == status["unit"]
        ),
        *([("Refusing", status["refusal"])] if status["refusal"] else []),
        *_accounts(status, status["unit"]),
    ]


def _accounts(accounts: Mapping[str, Any], unit: str) -> list[tuple[str, str]]:
    pending, shortfall = accounts["pending"], accounts["shortfall"]
    reservations = plural(pending["holds"], "open reservation")
    rows = [
        ("Pending", f"{pending_text(pending, unit)} to settle, {reservations}"),
        ("Unsent", pending["failure"]),
        ("Elsewhere", pending["elsewhere"] and elsewhere_text(pending["elsewhere"])),
        ("Shortfall", shortfall["amount"] and shortfall_text(shortfall, unit)),
        *(("Damaged", path) for path in pending["damaged"]),
    ]
    return [(label, text) for label, text in rows if text]
