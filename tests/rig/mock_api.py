"""A loopback Messages API that plays a scripted model and keeps the bill."""

import contextlib
import json
import random
import threading
import time
from dataclasses import dataclass, field, replace
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

from rig import conversation, wire
from rig.billing import BYTES_PER_TOKEN, FREE, Usage
from rig.plan import Plan
from rig.scenarios import Model, Reply
from rig.wire import Json

HOUSEKEEPING = {
    "side": Reply("Checks", usage=FREE),
    "compaction": Reply("<summary>Checks were run.</summary>"),
    "judge": Reply('{"ok": false, "reason": "Not yet."}', usage=Usage(input=24_000, output=40)),
}


@dataclass
class Request:
    """One billed request and its answer."""

    chat: conversation.Conversation
    reply: Reply  # as billed: `max_tokens`, and a hang-up during a long answer, lower its output
    headers: dict[str, str] = field(default_factory=dict, repr=False)  # of the response
    raw: bytes = field(default=b"", repr=False)  # the request's body, as it was sent
    streaming: bool = False
    aborted: bool = False  # the client was seen to hang up

    @property
    def agent(self) -> str:
        return self.chat.agent

    @property
    def newest(self) -> str:
        return self.chat.newest

    @property
    def usd(self) -> Decimal:
        return self.reply.usage.usd()


class MockApi(ThreadingHTTPServer):
    """Serves `model` until `request_cap` requests are billed, then answers 400."""

    request_queue_size = 128  # a workflow's agents all ask at once

    def __init__(
        self,
        model: Model,
        request_cap: int,
        response_seconds: float,
        plan: Plan | None = None,
        zero_usage: bool = False,
        tokens_per_second: float = 0,
        rejects_caps: bool = False,
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.failed: list[Request] = []
        self.hit_cap = False
        self.response_seconds = response_seconds
        self.zero_usage = zero_usage
        self.tokens_per_second = tokens_per_second
        self._rejects_caps = rejects_caps
        self._plan = plan
        self._model = model
        self._cap = request_cap
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        """Wait for open streams first: a hang-up shows only at a later write."""
        deadline = time.monotonic() + 5
        while any(r.streaming for r in self.requests) and time.monotonic() < deadline:
            time.sleep(0.02)
        self.shutdown()
        self.server_close()

    def answer(self, body: Json) -> Request | None:
        """Bill the next message; None at the cap."""
        chat = conversation.parse(body)
        reply = HOUSEKEEPING.get(chat.agent) or self._model(chat)
        asked = {"model": body["model"], "fast": body.get("speed") == "fast"}
        reply = replace(reply, usage=replace(reply.usage, **asked))
        if self._rejects_caps and body["max_tokens"] % 1000:  # Claude Code's own limits are round.
            reply = Reply("The request does not match its signature.", error=400)
        if body.get("tool_choice") == {"type": "none"}:
            reply = replace(reply, calls=())
        if reply.usage.output > body["max_tokens"]:
            reply = replace(_at_most(reply, body["max_tokens"]), calls=(), truncated=True)
        request = Request(chat, reply)
        with self._lock:
            if len(self.requests) >= self._cap:
                self.hit_cap = True
                return None
            if reply.error or reply.stream_error:
                self.failed.append(request)
            elif chat.agent != "side":
                self.requests.append(request)
                if self._plan:
                    self._plan.charge()
            if self._plan:
                request.headers = self._plan.headers()
        return request


class _Handler(BaseHTTPRequestHandler):
    server: MockApi

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", 0))
        raw = self.rfile.read(length)
        if len(raw) < length:
            return  # The client went away before it finished asking.
        path = urlsplit(self.path).path
        with contextlib.suppress(ConnectionError):
            if path == "/v1/messages":
                self._messages(json.loads(raw), raw)
            elif path == "/v1/messages/count_tokens":
                self._json(200, {"input_tokens": len(raw) // BYTES_PER_TOKEN}, {})
            else:
                self._error(404, "not_found_error", path)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _messages(self, body: Json, raw: bytes) -> None:
        request = self.server.answer(body)
        if request is None:
            self._error(400, "invalid_request_error", "mock request cap reached")
            return
        request.raw = raw
        if request.reply.error:
            self._error(request.reply.error, "api_error", request.reply.text)
            return
        message = wire.message(body["model"], request.reply)
        if self.server.zero_usage:
            message["usage"] = {"input_tokens": 0, "output_tokens": 0}
        if body.get("stream"):
            self._stream(request, message)
        else:
            self._json(200, message, request.headers)

    def _stream(self, request: Request, message: Json) -> None:
        events = list(wire.events(message, request.reply.long))
        reply, pieces = request.reply, [n for n, (_, tokens) in enumerate(events) if tokens]
        if reply.breaks or reply.stream_error:
            events = events[: max(pieces, default=1) + 1]
        if reply.stream_error:
            events.append(({"type": "error", "error": {"type": "overloaded_error"}}, 0))
        seconds = self.server.response_seconds * random.uniform(0.5, 1.5) * (1 + len(pieces) / 10)
        if self.server.tokens_per_second:
            seconds = reply.usage.output / self.server.tokens_per_second
        streamed, request.streaming = 0, True
        try:
            self._head(200, "text/event-stream", request.headers)
            for event, tokens in events:
                time.sleep(seconds / len(events))
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
                streamed += tokens
        except ConnectionError:
            request.aborted = True
            if request.reply.long:  # A short answer stays on the bill in full.
                request.reply = _at_most(request.reply, streamed)
        finally:
            request.streaming = False

    def _error(self, status: int, kind: str, text: str) -> None:
        self._json(status, {"type": "error", "error": {"type": kind, "message": text}}, {})

    def _json(self, status: int, body: Json, headers: dict[str, str]) -> None:
        self._head(status, "application/json", headers)
        self.wfile.write(json.dumps(body).encode())

    def _head(self, status: int, content_type: str, headers: dict[str, str]) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("request-id", wire.new_id("req"))
        self.send_header("Connection", "close")
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()


def _at_most(reply: Reply, output: int) -> Reply:
    return replace(reply, usage=replace(reply.usage, output=min(output, reply.usage.output)))
