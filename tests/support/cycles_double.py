"""A Cycles server on loopback, with faults on demand.

with CyclesDouble() as server:
    budget = server.fund(100)
    ...  # run brake with server.env
    assert budget.spent == 1

Leaving the block fails if a request, or a reply that was not scripted, broke the protocol.
"""

import copy
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from support.cycles_books import Books, Budget, Refusal
from support.cycles_openapi import reply_faults, request_faults


@dataclass
class Received:
    kind: str
    """`reserve`, `commit`, `release`, `extend`, `event`, `decide`, `balances`, `list` or `get`."""
    method: str
    path: str
    query: dict
    headers: dict
    body: object


@dataclass
class Canned:
    """A scripted reply. `body` is JSON, or bytes to send as they are."""

    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)


HANG_UP = Canned(0)


def _kind(method, path):
    last = path.rpartition("/")[2]
    if method == "GET":
        return {"balances": "balances", "reservations": "list"}.get(last, "get")
    return {"reservations": "reserve", "events": "event"}.get(last, last)


class CyclesDouble:
    """`before` and `after` see each request around its effect; a Canned they return is sent."""

    def __init__(self, tenant="acme", key="cyc_live_0123456789abcdef", *, validate=True, tls=None):
        self.tenant = tenant
        self.key = key
        self.books = Books()
        self.received = []
        self.faults = []
        self.before = self.after = lambda request: None
        self.port = 0
        self._validate = validate
        self._tls = tls
        self._replays = {}
        self._lock = threading.Lock()
        self._server = None

    def __enter__(self):
        if self._validate:
            request_faults("GET", "/v1/balances", {}, None)  # Load the file before any deadline.
        self.up()
        return self

    def __exit__(self, kind, *_):
        self.down()
        assert kind or not self.faults, self.faults

    def up(self):
        self._server = _Server(("127.0.0.1", self.port), _Handler)
        if self._tls:
            self._server.socket = self._tls.wrap_socket(self._server.socket, server_side=True)
        self._server.double = self
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def down(self):
        """Refuse connections until `up`. The books are kept."""
        if self._server:
            self._server.shutdown()
            self._server.server_close()
            self._server = None

    @property
    def url(self):
        return f"{'https' if self._tls else 'http'}://127.0.0.1:{self.port}"

    @property
    def env(self):
        return {
            "CYCLES_BASE_URL": self.url,
            "CYCLES_API_KEY": self.key,
            "CYCLES_DEFAULT_TENANT": self.tenant,
        }

    def fund(self, amount, unit="CREDITS", below="") -> Budget:
        """Give the tenant, or a scope `below` it such as `agent:ana`, a budget."""
        scope = f"tenant:{self.tenant}/{below}".rstrip("/")
        self.books.budgets[scope, unit] = Budget(scope, unit, amount)
        return self.books.budgets[scope, unit]

    def freeze(self, budget):
        budget.status = "FROZEN"

    def credit(self, budget, amount):
        budget.allocated += amount
        budget.over_limit = False

    def let_pass(self, milliseconds):
        self.books.skew_ms += milliseconds

    def kinds(self):
        return [request.kind for request in self.received]

    def serve(self, request: Received) -> Canned:
        self.received.append(request)
        if self._validate:
            self.faults += request_faults(request.method, request.path, request.query, request.body)
        if scripted := self.before(request):
            return scripted
        reply = self.reply_to(request)
        return self.after(request) or reply

    def reply_to(self, request: Received) -> Canned:
        with self._lock:
            try:
                body = copy.deepcopy(self._answer(request))
                reply = Canned(201 if request.kind == "event" else 200, body)
            except Refusal as refusal:
                reply = Canned(refusal.status, refusal.body)
        if self._validate:
            self.faults += reply_faults(request.method, request.path, reply.status, reply.body)
        return reply

    def _answer(self, request):
        if request.headers.get("x-cycles-api-key") != self.key:
            raise Refusal(401, "UNAUTHORIZED", "KEY_NOT_FOUND")
        subject = (request.body or {}).get("subject", request.query)
        if subject.get("tenant", self.tenant) != self.tenant:
            raise Refusal(403, "FORBIDDEN", "Tenant mismatch")
        self.books.expire()
        ids = [unquote(part) for part in request.path.split("/")[3:4]]
        if request.kind == "get":
            return self.books.reservation(*ids)
        if request.method == "GET":
            return getattr(self.books, f"list_{request.path.split('/')[2]}")(request.query)
        key = (request.path, request.body["idempotency_key"])
        if key not in self._replays:
            reply = getattr(self.books, request.kind)(*ids, request.body)
            self._replays[key] = (request.body, reply)
        first, reply = self._replays[key]
        if first != request.body:
            raise Refusal(409, "IDEMPOTENCY_MISMATCH")
        return reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 128
    block_on_close = False


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_GET(self):
        target = urlsplit(self.path)
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.double.serve(
            Received(
                _kind(self.command, target.path),
                self.command,
                target.path,
                dict(parse_qsl(target.query)),
                {name.lower(): value for name, value in self.headers.items()},
                json.loads(data) if data else None,
            )
        )
        if reply is HANG_UP:
            return
        body = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        headers = {"Content-Type": "application/json", "Content-Length": len(body)}
        headers |= {"X-Cycles-Tenant": self.server.double.tenant} | reply.headers
        try:
            self.send_response(reply.status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)
        except OSError:
            pass  # The client gave up, or was killed.

    do_POST = do_GET

    def log_message(self, *_):
        pass
