"""`session`, `fanout` and `per_subagent`, and the `session` of those that started this one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from brake._core import Hold
from brake.base.money import dollars
from brake.base.text import printable
from brake.budget.facts import Action
from brake.budget.gauge import Ceiling
from brake.config.load import load_config
from brake.config.prices import load_prices
from brake.context import Context
from brake.limits.limit import Checkpoint, Limit, Subject, by_raising
from brake.limits.rules import Rule, rules_of, under_its_own_rules
from brake.state import controls
from brake.state.nesting import ancestors, read_family
from brake.state.paid import by_token_in_family, is_billed
from brake.state.plan import pays_by_token
from brake.state.session import CHILD, PARENT
from brake.state.spend import OfAgent, OfFamily, OfSubagents, family, spent

BY_TOKEN = " on money paid by the token"
"""Ends the title of a default ceiling."""


class SessionCeilings(Limit):
    KEYS = controls.CEILINGS

    def prepare(self) -> None:
        context = self.context
        self._raised = controls.raises(context.session_id)
        if not self.is_view and context.state.all(CHILD):
            read_family(context.ledger, context.session_id)

    def gauges(self, point: Checkpoint) -> Iterator[Ceiling]:
        context, subject = self.context, self.subject
        has_shares = subject.agent_id or subject.action in (None, Action.SPAWN)
        for rule in self.rules() if has_shares else self.rules("session"):
            if rule.by_token and not is_billed(context.ledger, context.session_id):
                continue
            raised = self._raised.get(rule.key, 0)
            used, holds = self._standing(rule, point)
            yield Ceiling(
                rule.key,
                rule.policy,
                rule.amount + raised,
                used,
                self.lifter(rule.key, raised),
                title=f"{rule.key} ceiling{BY_TOKEN * rule.by_token}",
                holds=holds,
                subagents_only=rule.key != "session",
                own=rule.key == "per_subagent",
                raised=raised,
                add=self.raiser(context.session_id, rule.key),
            )

    def _standing(self, rule: Rule, point: Checkpoint) -> tuple[int, Sequence[Hold]]:
        """What is spent of a ceiling, and what other agents hold of it."""
        ledger, session_id, prices = (
            self.context.ledger,
            self.context.session_id,
            rule.policy.prices,
        )
        if rule.key == "session":
            return _family_standing(self.context, rule, point)
        if rule.key == "fanout":
            holds = [hold for hold in self.session_holds(point) if hold.agent_id]
            return spent(ledger, prices, OfSubagents(session_id)).total, holds
        if self.is_view:
            by_thread = ledger.session_spend(session_id, prices)
            return max([cost for thread, cost in by_thread.items() if thread], default=0), ()
        if self.subject.action == Action.SPAWN:
            return 0, ()
        return spent(ledger, prices, OfAgent(session_id, point.thread_id)).total, ()


class ParentCeilings(Limit):
    @classmethod
    def applies(cls, subject: Subject) -> bool:
        return bool(subject.context.state.get(PARENT))

    def prepare(self) -> None:
        context = self.context
        self._ceilings: list[tuple[Context, Rule, int]] = []
        for session in ancestors(context.ledger, context.session_id):
            config = load_config(session.root, {})
            parent = under_its_own_rules(
                Context(
                    session_id=session.id,
                    config=config,
                    prices=load_prices(config),
                    ledger=context.ledger,
                    clock=context.clock,
                    deadline_ms=context.deadline_ms,
                )
            )
            raised = controls.raises(session.id).get("session", 0)
            for rule in rules_of(parent.config, parent.prices).get("session", ()):
                self._ceilings.append((parent, replace(rule, value=rule.value + raised), raised))
        if self._ceilings and not self.is_view:
            read_family(context.ledger, self._ceilings[-1][0].session_id)

    def gauges(self, point: Checkpoint) -> Iterator[Ceiling]:
        for parent, rule, raised in self._ceilings:
            if rule.by_token and not is_billed(parent.ledger, self.context.session_id):
                continue
            used, holds = _family_standing(parent, rule, point)
            name = printable(parent.session_id[:8])
            yield Ceiling(
                "parent_session",
                rule.policy,
                rule.amount,
                used,
                partial(by_raising, parent, "session", raised=raised),
                title=f"ceiling of the parent session {name}{BY_TOKEN * rule.by_token}",
                holds=holds,
                period=parent.session_id,
            )


def default_ceilings_notice(subject: Subject) -> str:
    """Empty unless the session meets any."""
    context = subject.context
    rules = [rule for own in subject.rules.values() for rule in own if rule.by_token]
    if not (rules and pays_by_token(context.ledger, context.session_id)):
        return ""
    listed = ", ".join(f"{rule.key} {dollars(rule.amount)}" for rule in rules)
    return (
        "brake: this session is paid by the token and not by your plan, so it meets these "
        f"ceilings: {listed}. Set your own with `brake set {rules[0].key} AMOUNT --user`; "
        "`none` for the amount turns one off."
    )


def _family_standing(head: Context, rule: Rule, point: Checkpoint) -> tuple[int, list[Hold]]:
    ledger = head.ledger
    members = {member.session_id for member in family(ledger, head.session_id)}
    holds = [hold for hold in point.holds if hold.session_id in members]
    if rule.by_token:
        paid = [hold for hold in holds if is_billed(ledger, hold.session_id)]
        return by_token_in_family(ledger, head.session_id), paid
    return spent(ledger, rule.policy.prices, OfFamily(head.session_id)).total, holds
