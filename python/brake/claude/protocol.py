"""What Claude Code's hooks, status line and mod send, as events, and the replies that they read."""

import os
from collections.abc import Mapping
from datetime import datetime
from typing import Any

from brake.base.processes import holder_id
from brake.base.text import printable_lines
from brake.events.event import (
    GATES,
    AgentEnd,
    AgentRequest,
    AgentStart,
    Answered,
    Body,
    Command,
    Compaction,
    Event,
    Lost,
    ModStart,
    OwnQuestion,
    Progress,
    Prompt,
    Redraw,
    Response,
    Seen,
    Send,
    SessionEnd,
    SessionStart,
    SideRequest,
    Spawn,
    Stream,
    Tokens,
    Tool,
    ToolBounds,
    ToolCall,
    ToolEnd,
    ToolResults,
    TurnEnd,
    Windows,
)
from brake.events.reply import Question, Reply

HOOK_TIMEOUTS = {
    "SessionStart": 10,
    # At these two an agent may wait its turn behind other agents' holds.
    "UserPromptSubmit": 300,
    "PostToolBatch": 300,
    "PreToolUse": 5,
    "PostToolUse": 5,
    "PostToolUseFailure": 5,
    "SubagentStart": 5,
    "SubagentStop": 5,
    "Stop": 10,
    "StopFailure": 5,
    "SessionEnd": 10,
}
"""The events that brake hooks, and the seconds that Claude Code gives each."""
GATE_HOOKS = ("PreToolUse", "PostToolBatch", "UserPromptSubmit")

_SPAWN_TOOLS = ("Agent", "Task")
_WINDOWS = {"five_hour": "plan_5h", "seven_day": "plan_7d"}
_PLAIN_MOD_EVENTS = {
    "ModRequest": AgentRequest,
    "ModSend": Send,
    "ModSideRequest": SideRequest,
    "ModLost": Lost,
    "ModTurnEnd": TurnEnd,
}
# Begins the answer that the mod gives when it cannot reach brake: see `afterError` in brake.ts.
_MOD_FAILURE = "brake's mod failed ("
_ON_ESCAPE = "Press a number alone to answer. Ctrl+C ends the turn."
_MOST_CHARACTERS = 9_000  # Claude Code cuts strings at 10,000.


class _Fields:
    """A JSON object in which a member of the wrong type counts as absent."""

    def __init__(self, value: object) -> None:
        self.raw: dict[str, Any] = value if isinstance(value, dict) else {}

    def text(self, key: str) -> str:
        return value if isinstance(value := self.raw.get(key), str) else ""

    def count(self, key: str) -> int:
        return value if isinstance(value := self.raw.get(key), int) and value > 0 else 0

    def flag(self, key: str) -> bool:
        return self.raw.get(key) is True

    def part(self, key: str) -> "_Fields":
        return _Fields(self.raw.get(key))

    def parts(self, key: str) -> list["_Fields"]:
        listed = value if isinstance(value := self.raw.get(key), list) else []
        return [_Fields(each) for each in listed if isinstance(each, dict)]


def hook_event(
    value: object, env: Mapping[str, str], cwd: str, *, oversized: bool = False
) -> Event:
    """One that brake has no use for is a plain `Event`. Raises ValueError if it has no name."""
    fields = _Fields(value)
    common = _common(fields, env, cwd)
    match name := common["name"]:
        case "":
            raise ValueError("it has no hook_event_name")
        case "SessionStart":
            return SessionStart(**common, source=fields.text("source"))
        case "SessionEnd":
            return SessionEnd(**common, reason=fields.text("reason"))
        case "UserPromptSubmit":
            return _prompt(fields.text("prompt"), common)
        case "PreToolUse":
            tool, asked = _tool(fields), fields.part("tool_input").parts("questions")
            if tool.name == "AskUserQuestion" and [q.text("header") for q in asked] == ["brake"]:
                return OwnQuestion(**common)
            return (Spawn if tool.name in _SPAWN_TOOLS else ToolCall)(**common, tool=tool)
        case "PostToolUse" | "PostToolUseFailure":
            tool, result = _tool(fields), fields.part("tool_response")
            is_over = result.raw.get("status", "completed") == "completed"
            return ToolEnd(
                **common,
                tool=tool,
                failed=name == "PostToolUseFailure",
                was_spawn=tool.name in _SPAWN_TOOLS,
                ended_agent=result.text("agentId") if is_over else "",
            )
        case "PostToolBatch":
            tools = [_tool(each) for each in fields.parts("tool_calls")]
            return ToolResults(**common, tools=tools, oversized=oversized)
        case "SubagentStart":
            return AgentStart(**common)
        case "Stop" | "SubagentStop" | "StopFailure":
            answer, tasks = (
                fields.text("last_assistant_message"),
                fields.raw.get("background_tasks"),
            )
            return AgentEnd(
                **common,
                is_subagent=name == "SubagentStop",
                failed=name == "StopFailure",
                answer=answer,
                is_mod_failure=answer.startswith(_MOD_FAILURE),
                was_sent_back=fields.flag("stop_hook_active"),
                has_background_tasks=bool(tasks) if isinstance(tasks, list) else None,
                has_schedule=bool(fields.raw.get("session_crons")),
                context_window=fields.part("context_window").count("context_window_size"),
            )
    return Event(**common)


def status_event(value: object, env: Mapping[str, str], cwd: str) -> Redraw:
    fields = _Fields(value)
    common = _common(fields, env, cwd)
    folder = fields.part("workspace").text("project_dir") or common["cwd"]
    common |= {
        "name": "StatusLine",
        "launch_dir": launch_dir(env, folder, cwd),
        "model": fields.part("model").text("id"),
    }
    limits = fields.part("rate_limits")
    return Redraw(
        **common,
        total_usd=fields.part("cost").raw.get("total_cost_usd"),
        windows={
            key: (window.get("used_percentage"), window.get("resets_at"))
            for name, key in _WINDOWS.items()
            if name in limits.raw
            for window in [limits.part(name).raw]
        },
        fast_mode=fields.flag("fast_mode") if "fast_mode" in fields.raw else None,
    )


def mod_event(value: object, env: Mapping[str, str], cwd: str) -> Event:
    """From a line that brake.ts writes."""
    fields = _Fields(value)
    common = _common(fields, env, cwd)
    body = Body(
        fields.count("max_tokens"),
        fields.count("thinking_budget"),
        fast=fields.flag("fast"),
    )
    own: dict[str, Any] = common | {
        "mod_root": fields.text("root"),
        "attended": fields.flag("attended"),
        "total_usd": fields.raw.get("total_usd"),
        "waiting": fields.text("waiting"),
        "body": body if body.max_tokens else None,
        "seen": Seen(
            fields.count("new_tokens"),
            fields.count("input_tokens"),
            body.fast if body.max_tokens else body.fast or None,
            [_server_tool(tool) for tool in fields.parts("server_tools")],
        ),
        "stream": _stream(fields.part("stream")),
        "can_cap": fields.raw.get("can_cap") is not False,
        "output_limit": fields.count("output_limit"),
        "cap_was": fields.text("cap_was"),
    }
    match name := common["name"]:
        case "ModStart":
            return ModStart(**own, is_first=fields.flag("first"))
        case "ModCompaction":
            own |= {key: fields.flag(key) for key in ("ahead", "manual", "confirmed")}
            return Compaction(**own)
        case "ModProgress":
            return Progress(**own, ahead=fields.flag("ahead"))
        case "ModCommand":
            words = command_words(fields.text("text"))
            return Command(**own, command=words, is_queued=fields.flag("queued"))
        case "ModResponse":
            return _response(fields, own)
        case "ModChoice":
            choice = fields.part("choice")
            amounts = {key: int(amount) for key, amount in choice.part("amounts").raw.items()}
            return Answered(
                **own,
                choice=choice.text("action"),
                amounts=amounts,
                value=choice.text("value"),
                text=fields.text("text"),
            )
    return _PLAIN_MOD_EVENTS[name](**own) if name in _PLAIN_MOD_EVENTS else Event(**common)


def launch_dir(env: Mapping[str, str], *folders: str) -> str:
    """Where the session began; else the first of `folders` that can be one."""
    return next((f for f in (env.get("CLAUDE_PROJECT_DIR"), *folders) if f and "\0" not in f), ".")


def command_words(prompt: str) -> list[str]:
    """A typed slash command's words, without the slash or our plugin's prefix."""
    prompt = prompt.strip()
    return prompt[1:].removeprefix("brake:").split() if prompt.startswith("/") else []


def hook_output(event: Event, reply: Reply) -> dict[str, Any]:
    """Never an `allow`, which would skip the user's permission prompt."""
    output: dict[str, Any] = {}
    specific: dict[str, str] = {}
    reason = _shown(reply.refusal)
    if reply.stops and can_stop(event):
        output |= {"continue": False, "stopReason": reason}
    elif reply.handed_back:
        output |= {"decision": "block", "reason": _shown(reply.handed_back)}
    if reason and isinstance(event, ToolCall):
        specific |= {"permissionDecision": "deny", "permissionDecisionReason": reason}
    if reply.for_model and not reply.stops:
        specific["additionalContext"] = "\n\n".join(reply.for_model)[:_MOST_CHARACTERS]
    if specific:
        output["hookSpecificOutput"] = {"hookEventName": event.name, **specific}
    if reply.for_user:
        output["systemMessage"] = _shown("\n".join(reply.for_user))
    return output


def can_stop(event: Event) -> bool:
    return isinstance(event, GATES) or (isinstance(event, AgentEnd) and not event.failed)


def mod_answer(reply: Reply) -> dict[str, Any]:
    """See `Answer` in brake.ts."""
    said = {"say": [_shown(text) for text in reply.for_user]}
    if reply.refusal:
        return (
            said
            | {"refusal": _shown(reply.refusal)}
            | ({"resume": reply.resume} if reply.resume else {})
        )
    orders: dict[str, Any] = {
        "decided_for": reply.decided_for,
        "new_tokens": reply.new_tokens,
        "advisor": reply.advisor and {"max_uses": reply.advisor[0], "max_tokens": reply.advisor[1]},
        "output_limit": reply.output_limit,
        "confirm": _shown(reply.confirm),
        "ask_again": reply.ask_again,
        "wait": reply.wait,
        "status": reply.status,
        "question": reply.question and _drawn(reply.question),
        "model": reply.model,
        "parks": reply.parks,
        "idle": reply.idle,
    }
    return said | {"max_tokens": reply.max_tokens} | {k: v for k, v in orders.items() if v}


def _drawn(question: Question) -> dict[str, Any]:
    """See `Question` in question.ts."""
    options = [
        {
            "key": each.key,
            "label": _shown(each.label),
            "note": _shown(each.note),
            "field": each.field,
            "choice": {"action": each.choice, "amounts": each.amounts, "value": each.value},
        }
        for each in question.options
    ]
    return {"lines": list(map(_shown, question.lines)), "options": options, "hint": _ON_ESCAPE}


def _common(fields: _Fields, env: Mapping[str, str], cwd: str) -> dict[str, Any]:
    transcript = fields.text("transcript_path")
    return {
        "name": fields.text("hook_event_name"),
        "env": env,
        "process": holder_id(env),
        "launch_dir": launch_dir(env, fields.text("cwd"), cwd),
        "cwd": fields.text("cwd"),
        "session_id": fields.text("session_id"),
        "transcript_path": os.path.expanduser(transcript),
        "agent_id": fields.text("agent_id"),
        "agent_type": fields.text("agent_type"),
        "prompt_id": fields.text("prompt_id"),
        "model": fields.text("model"),
        "interactive": env.get("CLAUDE_CODE_ENTRYPOINT") == "cli",
        "hides_questions": fields.text("permission_mode") == "dontAsk",
    }


def _tool(fields: _Fields) -> Tool:
    given = fields.raw.get("tool_input"), fields.raw.get("tool_response")
    return Tool(fields.text("tool_use_id"), fields.text("tool_name"), *given)


def _prompt(text: str, common: Mapping[str, Any]) -> Prompt:
    is_notification = text.lstrip().startswith("<task-notification>")
    tasks = text.split("<task-id>")[1:] if is_notification else []
    return Prompt(
        **common,
        text=text,
        command=command_words(text),
        is_notification=is_notification,
        ended_tasks=[task.partition("</task-id>")[0].strip() for task in tasks],
    )


def _server_tool(fields: _Fields) -> ToolBounds:
    return ToolBounds(fields.text("model"), fields.count("max_uses"), fields.count("max_tokens"))


def _stream(fields: _Fields) -> Stream | None:
    usd = fields.raw.get("counted_usd")
    ms, thinking_ms, tokens, characters = map(fields.count, Stream._fields[:4])
    counted = usd if isinstance(usd, int | float) and usd >= 0 else None
    return Stream(ms, thinking_ms, tokens, characters, counted) if fields.raw else None


def _response(fields: _Fields, own: Mapping[str, Any]) -> Response:
    usage, account = fields.part("usage"), fields.raw.get("account_id")
    return Response(
        **own,
        tokens=Tokens(
            usage.count("input_tokens"),
            usage.count("output_tokens"),
            usage.count("cache_read_input_tokens"),
            usage.count("cache_creation_input_tokens"),
            usage.raw.get("ephemeral_1h_input_tokens"),
        ),
        answered_by=usage.text("model"),
        request_id=fields.text("request_id"),
        sent_ms=fields.count("sent_ms") or None,
        fast=fields.flag("fast"),
        aside=fields.flag("aside"),
        unfinished=fields.flag("unfinished"),
        ahead=fields.flag("ahead"),
        windows=_mod_windows(fields),
        model_windows=_model_windows(fields),
        account_id=account if isinstance(account, str) else None,
        is_overage=fields.flag("overage_in_use"),
        is_past_plan=fields.text("plan_status") == "rejected",
    )


def _mod_windows(fields: _Fields) -> Windows:
    windows = {}
    for window in fields.parts("rateLimits"):
        if key := _WINDOWS.get(window.text("kind")):
            resets = window.text("resetsAt")
            second = datetime.fromisoformat(resets).timestamp() if resets else None
            windows[key] = (window.raw.get("percentUsed"), second)
    return windows


def _model_windows(fields: _Fields) -> Windows | None:
    if "model_windows" not in fields.raw:
        return None
    return {
        window.text("name"): (window.raw.get("percent"), window.raw.get("resets_at"))
        for window in fields.parts("model_windows")
    }


def _shown(text: str) -> str:
    return printable_lines(text[:_MOST_CHARACTERS])
