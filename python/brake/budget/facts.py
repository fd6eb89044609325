"""All that `decide` knows of one agent at one checkpoint, apart from the gauges."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from enum import StrEnum

from brake._core import Hold
from brake.budget.estimate import NextRequest
from brake.budget.gauge import Policy

SPAWNING = "spawn:"
"""Begins the holder's name of a subagent that has not started yet."""
SIDE = "side:"
"""Begins the holder's name of an agent's side request."""
AHEAD = "ahead:"
"""Begins the holder's name of a compaction that runs beside its agent's own request."""
ANSWER_WRITE_MS = 500
"""How long after its Stop event an agent's last answer may take to be written."""


class Action(StrEnum):
    """What an agent is about to do."""

    TOOL = "tool"
    SPAWN = "spawn"
    REQUEST = "request"
    STOP_LOOP = "stop_loop"
    """A request that another Stop hook may cause."""
    SIDE = "side"
    """A request that is no part of a conversation, such as a title's."""


@dataclass(frozen=True)
class Family:
    """Who else a subagent must leave room for."""

    siblings: int = 0
    parent: NextRequest | None = None
    """The main agent's request that will take their reports in."""
    landing_with: Sequence[str] = ()
    """Keys of the gauges on which a sibling at work beside it was asked to wrap up."""


@dataclass(frozen=True)
class Facts:
    action: Action
    request: NextRequest
    policy: Policy
    """The session's own."""
    now_ms: int
    _: KW_ONLY
    warn_at: float = 80
    checkpoint: str = ""
    """The same for every event that asks about one request."""
    tool_use_ids: Sequence[str] = ()
    is_written: bool = True
    """The response that made those calls has been read, with its final count."""
    own_hold: Hold | None = None
    session_holds: Sequence[Hold] = ()
    """The other agents' in this session."""
    family: Family | None = None
    """None for the main agent."""
    has_worked: bool = True
    """False before a session's first request, when there is nothing to hand back."""
    asked_to_wrap_up: Sequence[str] | None = None
    """The gauge's key and the checkpoint at which this agent was last asked."""
    subagents_wrapped_up: bool = False
    requests_made: int = 0
    refused_spawns: Sequence[int] = ()
    """`requests_made` at each response whose spawn was refused, since the last one passed."""
    can_wait: bool = False
    can_wait_for_transcript: bool = False
    can_tell_agent: bool = True
    """Only a settings hook can add words to the request."""
    output_limit: int = 0
    """The request's own `max_tokens`; 0 where no mod can lower it."""
    fixed_output: int = 0
    """The request's own `max_tokens` where nothing can lower it; otherwise 0."""
    has_mod: bool = False
    """The mod decides on every request, so what a hook admits is only a forecast."""
    thinking_budget: int = 0
    """`max_tokens` must exceed it, and changing it would miss the cache."""
    at_limit: str = "wrap_up"
    """As it can be carried out: without the mod, nobody can park."""
    choices: Mapping[str, str] = field(default_factory=dict)
    """By gauge key, the user's answer at that limit, a `Choice`."""
    usual_output: int = 0
    """Tokens in the agent's recent answers, as the mod has counted them."""
    is_last_try: bool = False
    """If this answer is cut too, Claude Code ends the turn and blames its own output limit."""
    parked_on: Sequence[str] = ()
    """Keys of the gauges that another agent of the session does not fit."""
