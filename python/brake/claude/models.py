"""What Claude Code will ask for, where no event says: an agent's model and its output limit."""

import os
import re
from collections.abc import Mapping

from brake.base.process_info import arguments_of
from brake.base.processes import pid_of
from brake.budget.estimate import DEFAULT_MODEL
from brake.claude.bypass import is_on
from brake.claude.files import front_matter, read_markdown
from brake.claude.folders import claude_path
from brake.claude.settings import chosen_model
from brake.events.event import Event, Spawn

_INHERITING = ("general-purpose", "Explore", "Plan")
OUTPUT_VARIABLE = "CLAUDE_CODE_MAX_OUTPUT_TOKENS"
_MOST_OUTPUT = 128_000
# By the price table's keys, as Claude Code 2.1.358 sends them. The newer models have the most.
_THINKS_BY_BUDGET = re.compile(r"claude-((haiku|sonnet|opus)-4-[015])")
_OUTPUT_LIMITS = (
    (re.compile(r"claude-(3-.*|sonnet-4-6)"), 32_000),
    (_THINKS_BY_BUDGET, 32_000),
    (re.compile(r"claude-(opus-4-[678]|(sonnet|opus)-5|(fable|mythos)-5(-1)?)"), 64_000),
)


def output_limit(model: str, chosen: int = 0) -> int:
    """The `max_tokens` of a request to a price table's model. `chosen` is `OUTPUT_VARIABLE`."""
    usual = next((limit for names, limit in _OUTPUT_LIMITS if names.fullmatch(model)), _MOST_OUTPUT)
    return min(chosen, _MOST_OUTPUT) or usual


def chosen_output_limit(env: Mapping[str, str]) -> int:
    value = env.get(OUTPUT_VARIABLE, "").strip()
    return int(value) if value.isdecimal() and len(value) < 10 else 0


def thinks_by_budget(model: str) -> bool:
    """Its thinking budget is all but one token of its output limit, so no cap is possible."""
    return bool(_THINKS_BY_BUDGET.fullmatch(model))


def signs_requests(env: Mapping[str, str]) -> bool:
    """A signed request cannot be changed."""
    unsigned = env.get("AWS_BEARER_TOKEN_BEDROCK") or is_on(env, "CLAUDE_CODE_SKIP_BEDROCK_AUTH")
    return is_on(env, "CLAUDE_CODE_USE_BEDROCK") and not unsigned


def launch_model(event: Event) -> str:
    named = _model_argument(arguments_of(pid_of(event.process)) or [])
    return named or chosen_model(event.launch_dir, event.env) or DEFAULT_MODEL


def subagent_models(event: Spawn, root: str) -> list[str]:
    """Those that a spawn's agent may run on: one, unless its definition cannot be found."""
    for model in (event.env.get("CLAUDE_CODE_SUBAGENT_MODEL"), event.tool.argument("model")):
        if model and model != "inherit":
            return [model]
    parents = event.model or DEFAULT_MODEL
    kind = event.tool.argument("subagent_type") or _INHERITING[0]
    defined = _defined_model(kind, list(dict.fromkeys([event.launch_dir, root])))
    if defined is None and kind not in _INHERITING:
        return [parents, DEFAULT_MODEL]  # A plugin's agent, or one given with `--agents`.
    return [defined if defined and defined != "inherit" else parents]


def _defined_model(kind: str, projects: list[str]) -> str | None:
    """What the agent's file says, "" if nothing; None if it has no file."""
    for top in (*(os.path.join(p, ".claude", "agents") for p in projects), claude_path("agents")):
        for folder, _, names in os.walk(top):
            for text in (read_markdown(os.path.join(folder, n)) for n in names if n[-3:] == ".md"):
                if front_matter(text, "name") == kind:
                    return front_matter(text, "model").partition(" #")[0].strip("\"' ")
    return None


def _model_argument(words: list[str]) -> str | None:
    model = option_value(words, "--model")
    return model and model.encode(errors="replace").decode()


def option_value(words: list[str], option: str) -> str | None:
    """On Claude Code's command line. The last one wins, and what follows `--` is the prompt."""
    found = None
    for word, following in zip(words, [*words[1:], ""], strict=False):
        flag, equals, value = word.partition("=")
        if word == "--":
            break
        if flag == option:
            found = value if equals else following
    return found
