"""The model of an agent that has made no request yet. No hook input names it under `-p`."""

from __future__ import annotations

import os

from brake.budget.estimate import DEFAULT_MODEL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.hooks.event import Event


def launch_model(root: str) -> str:
    if named := _model_argument():
        return named
    from brake.install.sources import chosen_model

    return chosen_model(os.environ.get("CLAUDE_PROJECT_DIR") or root) or DEFAULT_MODEL


def subagent_model(event: Event) -> str:
    choices = (
        os.environ.get("CLAUDE_CODE_SUBAGENT_MODEL"),
        event.mapping("tool_input").get("model"),
    )
    for model in (*choices, event.text("model")):
        if isinstance(model, str) and model not in ("", "inherit"):
            return model
    return DEFAULT_MODEL


def _model_argument() -> str | None:
    """Claude Code's `--model`, where the system shows a process's arguments as a file."""
    try:
        with open(f"/proc/{int(os.environ['CLAUDE_PID'])}/cmdline", "rb") as file:
            arguments = os.fsdecode(file.read()).replace("\0--model=", "\0--model\0").split("\0")
        return arguments[arguments.index("--model") + 1].encode(errors="replace").decode()
    except (OSError, LookupError, ValueError):
        return None
