"""A loopback Messages API that plays a scripted model and keeps the bill."""

import contextlib
import json
import random
import threading
import time
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

from rig import conversation
from rig.billing import FREE
from rig.scenarios import Model, Reply

Json = dict[str, Any]
HOUSEKEEPING = {
    "side": Reply("Checks", usage=FREE),
    "compaction": Reply("<summary>Checks were run.</summary>"),
}


@dataclass(frozen=True)
class Request:
    """One billed request and its answer."""

    chat: conversation.Conversation
    reply: Reply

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

    def __init__(self, model: Model, request_cap: int, response_seconds: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Request] = []
        self.hit_cap = False
        self.response_seconds = response_seconds
        self._model = model
        self._cap = request_cap
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def answer(self, body: Json) -> Json | None:
        """Bill the next message, in full even if the client hangs up; None at the cap."""
        chat = conversation.parse(body)
        reply = HOUSEKEEPING.get(chat.agent) or self._model(chat)
        with self._lock:
            if len(self.requests) >= self._cap:
                self.hit_cap = True
                return None
            if chat.agent != "side":
                self.requests.append(Request(chat, reply))
        return _message(body["model"], reply)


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
                self._messages(json.loads(raw))
            elif path == "/v1/messages/count_tokens":
                self._json(200, {"input_tokens": len(raw) // 4})
            else:
                self._error(404, "not_found_error", path)

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _messages(self, body: Json) -> None:
        message = self.server.answer(body)
        if message is None:
            self._error(400, "invalid_request_error", "mock request cap reached")
        elif body.get("stream"):
            self._stream(message)
        else:
            self._json(200, message)

    def _stream(self, message: Json) -> None:
        events = list(_events(message))
        pause = self.server.response_seconds * random.uniform(0.5, 1.5) / len(events)
        self._head(200, "text/event-stream")
        for event in events:
            time.sleep(pause)
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def _error(self, status: int, kind: str, text: str) -> None:
        self._json(status, {"type": "error", "error": {"type": kind, "message": text}})

    def _json(self, status: int, body: Json) -> None:
        self._head(status, "application/json")
        self.wfile.write(json.dumps(body).encode())

    def _head(self, status: int, content_type: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("request-id", _new_id("req"))
        self.send_header("Connection", "close")
        self.end_headers()


def _new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def _message(model: str, reply: Reply) -> Json:
    calls = [
        {"type": "tool_use", "id": _new_id("toolu"), "name": call.name, "input": call.input}
        for call in reply.calls
    ]
    return {
        "id": _new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [{"type": "text", "text": reply.text}, *calls],
        "stop_reason": "tool_use" if calls else "end_turn",
        "stop_sequence": None,
        "usage": reply.usage.wire(),
    }


def _events(message: Json) -> Iterator[Json]:
    """The stream for `message`: only message_delta has the final output count."""
    usage = message["usage"]
    placeholder = {**usage, "output_tokens": min(1, usage["output_tokens"])}
    opening = {**message, "content": [], "stop_reason": None, "usage": placeholder}
    yield {"type": "message_start", "message": opening}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            empty = {**block, "text": ""}
            delta = {"type": "text_delta", "text": block["text"]}
        else:
            empty = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": empty}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
        "usage": {"output_tokens": usage["output_tokens"]},
    }
    yield {"type": "message_stop"}
