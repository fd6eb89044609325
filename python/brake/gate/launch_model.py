"""The model of an agent that has made no request yet. No hook input names it under `-p`."""

from __future__ import annotations

import os

from brake.base.process_info import claude_arguments
from brake.budget.estimate import DEFAULT_MODEL
from brake.claude.folders import claude_path

TYPE_CHECKING = False
if TYPE_CHECKING:
    from brake.events.event import Event

_INHERITING = ("general-purpose", "Explore", "Plan")


def launch_model(root: str) -> str:
    if named := _model_argument():
        return named
    from brake.claude.settings import chosen_model

    return chosen_model(os.environ.get("CLAUDE_PROJECT_DIR") or root) or DEFAULT_MODEL


def subagent_models(event: Event, root: str) -> list[str]:
    """Those that a spawn's agent may run on: one, unless its definition cannot be found."""
    asked = event.mapping("tool_input")
    for model in (os.environ.get("CLAUDE_CODE_SUBAGENT_MODEL"), asked.get("model")):
        if isinstance(model, str) and model not in ("", "inherit"):
            return [model]
    parents = event.text("model") or DEFAULT_MODEL
    kind = str(asked.get("subagent_type") or _INHERITING[0])
    defined = _defined_model(kind, root)
    if defined is None and kind not in _INHERITING:
        return [parents, DEFAULT_MODEL]  # A plugin's agent, or one given with `--agents`.
    return [defined if defined and defined != "inherit" else parents]


def _defined_model(kind: str, root: str) -> str | None:
    """What the agent's file says, "" if nothing; None if it has no file."""
    projects = dict.fromkeys([os.environ.get("CLAUDE_PROJECT_DIR") or root, root])
    for top in (*(os.path.join(p, ".claude", "agents") for p in projects), claude_path("agents")):
        for folder, _, names in os.walk(top):
            from brake.claude.files import front_matter, read_markdown

            for text in (read_markdown(os.path.join(folder, n)) for n in names if n[-3:] == ".md"):
                if front_matter(text, "name") == kind:
                    return front_matter(text, "model").partition(" #")[0].strip("\"' ")
    return None


def _model_argument() -> str | None:
    """Claude Code's `--model`. The last one wins, and what follows `--` is the prompt."""
    words, model = claude_arguments() or [], None
    for word, following in zip(words, [*words[1:], ""], strict=False):
        flag, equals, value = word.partition("=")
        if word == "--":
            break
        if flag == "--model":
            model = value if equals else following
    return model and model.encode(errors="replace").decode()
