"""The books of the Cycles double: budgets, reservations and events, as the protocol keeps them."""

import time
import uuid
from dataclasses import dataclass, field

LEVELS = ("tenant", "workspace", "app", "workflow", "agent", "toolset")


class Refusal(Exception):
    def __init__(self, status, code, message="", details=None):
        self.status = status
        self.body = {"error": code, "message": message or code, "request_id": str(uuid.uuid4())}
        if details:
            self.body["details"] = details


@dataclass
class Budget:
    scope: str
    unit: str
    allocated: int
    spent: int = 0
    reserved: int = 0
    debt: int = 0
    status: str = "ACTIVE"
    over_limit: bool = False
    caps: dict = field(default_factory=dict)

    @property
    def remaining(self):
        return self.allocated - self.spent - self.reserved - self.debt

    def balance(self):
        amounts = ("allocated", "spent", "reserved", "remaining", "debt")
        return {
            "scope": self.scope.rpartition("/")[2],
            "scope_path": self.scope,
            "is_over_limit": self.over_limit,
            **{name: {"unit": self.unit, "amount": getattr(self, name)} for name in amounts},
        }


def scopes_of(subject):
    segments = [f"{level}:{subject[level]}" for level in LEVELS if level in subject]
    return ["/".join(segments[: depth + 1]) for depth in range(len(segments))]


def _page(name, rows, query):
    start = int(query.get("cursor", 0))
    end = start + int(query.get("limit", 50))
    more = {"next_cursor": str(end)} if end < len(rows) else {}
    return {name: rows[start:end], "has_more": bool(more), **more}


class Books:
    def __init__(self):
        self.budgets = {}
        self.reservations = {}
        self.longest_ttl_ms = 3_600_000
        self.skew_ms = 0
        self._terms = {}

    def now_ms(self):
        return int(time.time() * 1000) + self.skew_ms

    def expire(self):
        for held in self.reservations.values():
            _, grace_ms = self._terms[held["reservation_id"]]
            if held["status"] == "ACTIVE" and self.now_ms() > held["expires_at_ms"] + grace_ms:
                self._finalize(held, "EXPIRED")

    def decide(self, body):
        scopes = {"affected_scopes": scopes_of(body["subject"])}
        try:
            budgets = self._admit(body)
        except Refusal as refusal:
            if refusal.status != 409:
                raise
            return {"decision": "DENY", "reason_code": refusal.body["error"], **scopes}
        if caps := budgets[-1].caps:
            return {"decision": "ALLOW_WITH_CAPS", "caps": caps, **scopes}
        return {"decision": "ALLOW", **scopes}

    def reserve(self, body):
        if body.get("dry_run"):
            return self.decide(body)
        budgets = self._admit(body)
        decision = self.decide(body)
        ttl_ms = min(body.get("ttl_ms", 60_000), self.longest_ttl_ms)
        held = {
            "reservation_id": str(uuid.uuid4()),
            "reserved": body["estimate"],
            "expires_at_ms": self.now_ms() + ttl_ms,
            "scope_path": decision["affected_scopes"][-1],
            "affected_scopes": decision["affected_scopes"],
        }
        self.reservations[held["reservation_id"]] = {
            "status": "ACTIVE",
            "created_at_ms": self.now_ms(),
            **{name: body[name] for name in ("idempotency_key", "subject", "action")},
            **held,
        }
        self._terms[held["reservation_id"]] = (budgets, body.get("grace_period_ms", 5_000))
        for budget in budgets:
            budget.reserved += body["estimate"]["amount"]
        return decision | held | {"remaining_ttl_ms": ttl_ms} | self._balances(budgets)

    def commit(self, reservation_id, body):
        held = self._active(reservation_id)
        if body["actual"]["unit"] != held["reserved"]["unit"]:
            raise Refusal(400, "UNIT_MISMATCH")
        budgets = self._finalize(held, "COMMITTED")
        held["committed"] = self._charge(budgets, body["actual"])
        return {"status": "COMMITTED", "charged": held["committed"]} | self._balances(budgets)

    def release(self, reservation_id, body):
        held = self._active(reservation_id)
        budgets = self._finalize(held, "RELEASED")
        return {"status": "RELEASED", "released": held["reserved"]} | self._balances(budgets)

    def extend(self, reservation_id, body):
        held = self._active(reservation_id)
        held["expires_at_ms"] += body["extend_by_ms"]
        return {"status": "ACTIVE", "expires_at_ms": held["expires_at_ms"]}

    def event(self, body):
        budgets = self._open_budgets(body["subject"], body["actual"]["unit"])
        charged = self._charge(budgets, body["actual"])
        short = {"charged": charged} if charged != body["actual"] else {}
        return (
            {"status": "APPLIED", "event_id": str(uuid.uuid4())} | short | self._balances(budgets)
        )

    def list_balances(self, query):
        wanted = {f"{level}:{query[level]}" for level in LEVELS if level in query}
        if not wanted:
            raise Refusal(400, "INVALID_REQUEST", "At least one subject filter is required")
        rows = [b.balance() for b in self.budgets.values() if wanted <= set(b.scope.split("/"))]
        return _page("balances", rows, query)

    def list_reservations(self, query):
        rows = [
            held
            for held in self.reservations.values()
            if all(
                (held | held["subject"]).get(name) == query[name]
                for name in (*LEVELS, "status", "idempotency_key")
                if name in query
            )
        ]
        return _page("reservations", rows, query)

    def reservation(self, reservation_id):
        if reservation_id not in self.reservations:
            raise Refusal(404, "NOT_FOUND", "Reservation not found")
        if self.reservations[reservation_id]["status"] == "EXPIRED":
            raise Refusal(410, "RESERVATION_EXPIRED")
        return self.reservations[reservation_id]

    def _active(self, reservation_id):
        held = self.reservation(reservation_id)
        if held["status"] != "ACTIVE":
            raise Refusal(409, "RESERVATION_FINALIZED")
        return held

    def _open_budgets(self, subject, unit):
        found = [
            b for scope in scopes_of(subject) for b in self.budgets.values() if b.scope == scope
        ]
        if not found:
            raise Refusal(404, "NOT_FOUND", "Budget not found for provided scope")
        budgets = [budget for budget in found if budget.unit == unit]
        if not budgets:
            raise Refusal(400, "UNIT_MISMATCH", details={"expected_units": [found[0].unit]})
        for budget in budgets:
            if budget.status != "ACTIVE":
                raise Refusal(409, f"BUDGET_{budget.status}")
        return budgets

    def _admit(self, body):
        budgets = self._open_budgets(body["subject"], body["estimate"]["unit"])
        for budget in budgets:
            if budget.over_limit:
                raise Refusal(409, "OVERDRAFT_LIMIT_EXCEEDED")
            if budget.debt:
                raise Refusal(409, "DEBT_OUTSTANDING")
            if budget.remaining < body["estimate"]["amount"]:
                raise Refusal(409, "BUDGET_EXCEEDED")
        return budgets

    def _finalize(self, held, status):
        held["status"] = status
        budgets, _ = self._terms[held["reservation_id"]]
        for budget in budgets:
            budget.reserved -= held["reserved"]["amount"]
        return budgets

    def _charge(self, budgets, actual):
        """ALLOW_IF_AVAILABLE, the one overage policy that the double knows."""
        amount = min(actual["amount"], *(max(0, budget.remaining) for budget in budgets))
        for budget in budgets:
            budget.over_limit |= budget.remaining < actual["amount"]
            budget.spent += amount
        return actual | {"amount": amount}

    def _balances(self, budgets):
        return {"balances": [budget.balance() for budget in budgets]}
