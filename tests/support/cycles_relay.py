"""The double's front, with a real Cycles server behind it in place of the books.

Set BRAKE_TEST_CYCLES_URL, BRAKE_TEST_CYCLES_ADMIN_URL and BRAKE_TEST_CYCLES_ADMIN_KEY to use it.
Each test makes a tenant of its own and leaves it there, so name a scratch server.
"""

import http.client
import json
import time
import uuid
from urllib.parse import urlencode, urlsplit

from support.cycles_double import Canned, CyclesDouble
from support.places import OUTER_ENVIRONMENT

_URL, _ADMIN_URL, _ADMIN_KEY = (
    OUTER_ENVIRONMENT.get(f"BRAKE_TEST_CYCLES_{name}") for name in ("URL", "ADMIN_URL", "ADMIN_KEY")
)
_MEMBER_PERMISSIONS = [
    *(f"reservations:{verb}" for verb in ("create", "commit", "release", "extend", "list")),
    "balances:read",
]


def contract_server() -> CyclesDouble:
    """The real server if one is named, else the double."""
    return _Relay() if _URL else CyclesDouble()


def _send(base, path, headers, body=None) -> Canned:
    parts = urlsplit(base)
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = kind(parts.netloc, timeout=60)
    try:
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body))
        headers = headers | {"Content-Type": "application/json"}
        connection.request(method, parts.path.rstrip("/") + path, data, headers)
        response = connection.getresponse()
        tenant = {"X-Cycles-Tenant": response.getheader("X-Cycles-Tenant", "")}
        return Canned(response.status, json.loads(response.read()), tenant)
    finally:
        connection.close()


def _admin(path, **body):
    reply = _send(_ADMIN_URL, f"/v1/admin/{path}", {"X-Admin-API-Key": _ADMIN_KEY}, body)
    assert reply.status < 300, reply.body
    return reply.body


class _LiveBudget:
    def __init__(self, relay, scope, unit):
        self.relay, self.scope, self.unit = relay, scope, unit
        self.query = urlencode({"scope": scope, "unit": unit, "tenant_id": relay.tenant})

    def __getattr__(self, amount):
        balances = self.relay.balances()
        [ours] = [b for b in balances if b["scope_path"] == self.scope]
        return ours[amount]["amount"]


class _Relay(CyclesDouble):
    def __init__(self):
        tenant = f"brake-{uuid.uuid4().hex[:12]}"
        _admin("tenants", tenant_id=tenant, name=tenant)
        key = _admin("api-keys", tenant_id=tenant, name="member", permissions=_MEMBER_PERMISSIONS)
        super().__init__(tenant, key["key_secret"])
        self.balances()  # The first use of a key is slow, as the server hashes it.

    def balances(self):
        path = f"/v1/balances?tenant={self.tenant}"
        return _send(_URL, path, {"X-Cycles-API-Key": self.key}).body["balances"]

    def reply_to(self, request):
        headers = {name: v for name, v in request.headers.items() if name == "x-cycles-api-key"}
        query = f"?{urlencode(request.query)}" if request.query else ""
        return _send(_URL, request.path + query, headers, request.body)

    def fund(self, amount, unit="CREDITS", below=""):
        scope = f"tenant:{self.tenant}/{below}".rstrip("/")
        allocated = {"unit": unit, "amount": amount}
        _admin("budgets", tenant_id=self.tenant, scope=scope, unit=unit, allocated=allocated)
        return _LiveBudget(self, scope, unit)

    def freeze(self, budget):
        _admin(f"budgets/freeze?{budget.query}")

    def credit(self, budget, amount):
        _admin(
            f"budgets/fund?{budget.query}",
            operation="CREDIT",
            amount={"unit": budget.unit, "amount": amount},
            idempotency_key=uuid.uuid4().hex,
        )

    def let_pass(self, milliseconds):
        time.sleep(milliseconds / 1000)
