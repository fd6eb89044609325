"""What a seed stands for: limits, sessions, each agent's requests, and what goes wrong."""

from dataclasses import dataclass, field
from enum import StrEnum
from random import Random

SECOND, MINUTE, HOUR = 1000, 60_000, 3_600_000
MIDNIGHT_MS = 1_780_272_000_000
"""1 June 2026, UTC: a Monday, so a day, a week and a month begin together."""
PERIODS = ("hour", "day", "week", "month")
SONNET, OPUS, FABLE = "claude-sonnet-5", "claude-opus-5-6", "claude-fable-5-2"
ANSWERS = ("stop", "add", "add", "type", "rest", "wrap_up", "wait", "compact", "nothing")
ERRORS_AFTER_A_VERDICT = ("wording", "receipt", "notification", "thermostat")
ERRORS_BEFORE_A_VERDICT = ("catching up", "gathering", "holding")


class Protection(StrEnum):
    CAPPED = "capped"
    GUARD = "guard"
    """The organisation's guard hides every send from the mod."""
    THINKING = "thinking"
    """The model has a thinking budget, which `max_tokens` must exceed."""
    HOOKS = "hooks"


@dataclass(frozen=True)
class Result:
    """What a tool returns."""

    kind: str = "prose"
    """`prose`, `dense`, `pdf` or `image`."""
    size: int = 200
    """Bytes of text, pages, or an image's width."""
    count: int = 1
    """How many calls of one batch return such a result."""


@dataclass(frozen=True)
class Break:
    """An attempt that ends badly, after which Claude Code asks again."""

    kind: str
    """`dropped` is billed as far as it came. `refused` and `errored` are free."""
    part: float = 0.5


@dataclass(frozen=True)
class Step:
    """One request of an agent, and the tools that its answer calls."""

    output: int
    is_thinking: bool
    misses: bool
    breaks: tuple[Break, ...]
    result: Result
    tool_ms: int
    summary: int
    """If not 0, Claude Code first compacts, to a summary of this many tokens."""
    changes: str
    """What the person changes before it: `model`, `speed` or nothing."""


@dataclass(frozen=True)
class Limit:
    layer: str
    """`system`, `user`, `project` or `variable`."""
    key: str
    usd: float


@dataclass(frozen=True)
class Mishap:
    kind: str
    """`esc`, `kill`, `kill brake`, `raise`, `outage`, `config vanishes` or one of the errors."""
    request: int
    """It comes once the machine has sent this many requests,"""
    after_ms: int
    """and this much later."""
    session: int
    usd: float


@dataclass(frozen=True)
class Session:
    name: str
    protection: Protection
    is_attended: bool
    model: str
    is_fast: bool
    starts_ms: int
    context: int
    """The tokens of the conversation that it resumes; 0 for a new one."""
    spent_usd: float
    """What that conversation has cost."""
    requests: int
    workers: int
    spawns_at: int
    worker_requests: int
    obeys: bool
    """Its agents give a last answer when they are asked to wrap up."""
    answers: tuple[str, ...]
    prompts: int


@dataclass(frozen=True)
class Team:
    usd: float
    offline_usd: float


@dataclass(frozen=True)
class Scenario:
    seed: int
    starts_ms: int
    limits: tuple[Limit, ...]
    sessions: tuple[Session, ...]
    settings: dict[str, object] = field(default_factory=dict)
    earlier_usd: float = 0
    """What a session that has ended spent in the project, minutes ago."""
    team: Team | None = None
    mishaps: tuple[Mishap, ...] = ()
    tokens_a_second: int = 70
    long_share: float = 0.3
    break_share: float = 0
    has_variety: bool = True
    """Without it nobody changes the model or the speed, and nothing is compacted."""

    def step(self, agent: str, number: int) -> Step:
        """It depends on nothing that brake does, so a mended brake meets the same requests."""
        dice = Random(f"{self.seed} {agent} {number}")
        is_long = dice.random() < self.long_share
        breaks = []
        while dice.random() < self.break_share and len(breaks) < 3:
            kind = dice.choice(["dropped", "dropped", "dropped", "refused", "errored"])
            breaks.append(Break(kind, dice.uniform(0.05, 0.95)))
        varies = self.has_variety and number > 0
        return Step(
            output=dice.choice([12_000, 30_000, 60_000, 128_000])
            if is_long
            else dice.randint(100, 3000),
            is_thinking=dice.random() < 0.5,
            misses=dice.random() < 0.3,
            breaks=tuple(breaks),
            result=_result(dice),
            tool_ms=dice.choices([300, 20 * SECOND, 6 * MINUTE], [8, 3, 1])[0],
            summary=dice.choice([2000, 9000, 20_000]) * (dice.random() < 0.1 and varies),
            changes=dice.choices(["", "model", "speed"], [10, varies, varies])[0],
        )


def short(seed: int) -> Scenario:
    """It starts near its limits, so that a few requests decide it."""
    dice = Random(seed)
    room = dice.choice([0.45, 0.6, 0.8, 1, 1.5, 2, 3, 5]) * dice.uniform(0.8, 1.2)
    spent = dice.choice([0, 0, 3, 20, 95])
    count = dice.choices([1, 2, 3], [16, 4, 0.5])[0]
    sessions = tuple(_session(dice, n, count, room, spent * (n == 0)) for n in range(count))
    earlier = dice.choice([0, 0, 0, 7])

    keys = ["session", *PERIODS, "branch", "fanout", "per_subagent"]
    has_workers = any(session.workers for session in sessions)
    weights = [8 / count, 2, 3, 1, 1, 1, 3 * has_workers, 3 * has_workers]
    limits = {}
    for key in dice.choices(keys, weights, k=dice.choice([1, 1, 2, 2, 3])):
        layer = dice.choices(["system", "user", "project", "variable"], [1, 4, 4, 1])[0]
        used = {"session": spent, "fanout": 0, "per_subagent": 0}.get(key, spent + earlier)
        # The same room in several limits makes them refuse together.
        usd = used + room * dice.choice([1, 1, 0.7, 1.6])
        limits[layer, key] = Limit(layer, key, round(usd, 2))

    settings: dict[str, object] = {}
    if dice.random() < 0.15:
        settings["at_limit"] = dice.choice(["wait", "wrap_up"])
    if dice.random() < 0.05:
        settings["lookahead"] = dice.choice(["tight", "off"])
    team = None
    if dice.random() < 0.15 and not (spent or earlier):
        team = Team(round(room * dice.uniform(0.5, 1), 2), round(room * dice.uniform(0.3, 0.8), 2))

    kinds = ["esc", "esc", "kill", "kill brake", "raise", "raise", *ERRORS_AFTER_A_VERDICT[:3]]
    kinds += ["config vanishes"]
    kinds += [dice.choice(ERRORS_AFTER_A_VERDICT), dice.choice(ERRORS_BEFORE_A_VERDICT)]
    chosen = list(dict.fromkeys(dice.choices(kinds, k=dice.choice([0, 0, 1, 1, 2]))))
    chosen += ["outage"] * bool(team and dice.random() < 0.6)
    # Otherwise an error before a verdict lets the request go, with a warning.
    if any(kind in ERRORS_BEFORE_A_VERDICT for kind in chosen) or dice.random() < 0.1:
        settings["strict"] = True
    if "thermostat" not in chosen and dice.random() < 0.9:
        settings["thermostat"] = {"disable": True}  # It only advises, and takes time.
    mishaps = tuple(
        Mishap(
            kind,
            request=dice.choice([0, 1, 1, 2]),
            after_ms=dice.choice([0, 2 * SECOND, 25 * SECOND, 5 * MINUTE]) + dice.randint(1, 999),
            session=dice.randrange(count),
            usd=round(room * dice.uniform(0.2, 1), 2),
        )
        for kind in chosen
    )
    return Scenario(
        seed,
        MIDNIGHT_MS - dice.choice([10 * HOUR, 10 * HOUR, dice.randint(SECOND, 12 * MINUTE)]),
        tuple(limits.values()),
        sessions,
        settings,
        earlier,
        team,
        mishaps,
        tokens_a_second=dice.randint(45, 90),
        long_share=dice.choice([0.3, 0.6, 0.9]),
        break_share=dice.choice([0, 0, 0.3]),
    )


def whole(seed: int) -> Scenario:
    """One new `-p` session that works until $5 or $25 stops it. The real CLI can play these.

    Every fourth is under the guard, with no broken streams.
    """
    dice = Random(seed)
    is_guarded, usd = seed % 4 == 0, (5, 25)[seed // 4 % 2]
    keys = ["session", "session", "hour", "day", "month"]
    limits = {}
    for key in dice.choices(keys, k=dice.randint(1, 3)):
        layer = dice.choice(["user", "project"])
        limits.setdefault(key, Limit(layer, key, usd * (dice.choice([1, 1.2]) if limits else 1)))
    session = Session(
        "s0",
        Protection.GUARD if is_guarded else Protection.CAPPED,
        is_attended=False,
        model=OPUS if usd == 25 else dice.choice([SONNET, OPUS]),
        is_fast=usd == 25 and dice.random() < 0.7,
        starts_ms=0,
        context=0,
        spent_usd=0,
        requests=400,
        workers=dice.choice([0, 0, 3]),
        spawns_at=dice.randint(0, 2),
        worker_requests=dice.randint(2, 6),
        obeys=False,
        answers=(),
        prompts=1,
    )
    return Scenario(
        seed,
        MIDNIGHT_MS - 20 * HOUR,
        tuple(limits.values()),
        (session,),
        long_share=dice.choice([0.25, 0.45]),
        break_share=0 if is_guarded else dice.choice([0, 0, 0.15]),
        has_variety=False,
    )


def _session(dice: Random, number: int, count: int, room: float, spent_usd: float) -> Session:
    model = dice.choices([SONNET, OPUS, FABLE], [4, 3 * (room > 1.2), room > 3])[0]
    workers = dice.choices([0, 2, 3, 6], [18 * count**2, 3, 0.8, 0.15])[0]
    is_attended = dice.random() < 0.5
    return Session(
        f"s{number}",
        dice.choices(list(Protection), [12, 5, 2, 1])[0],
        is_attended,
        model,
        is_fast=model != SONNET and dice.random() < 0.15,
        starts_ms=dice.choice([0, 0, 40 * SECOND]) * number,
        context=dice.choice([30_000, 60_000, 120_000]) if spent_usd else 0,
        spent_usd=spent_usd,
        requests=2 if workers else dice.choice([1, 2, 2, 2, 3, 4][: 7 - count**2 // 2]),
        workers=workers,
        spawns_at=0,
        worker_requests=dice.randint(1, 2 if workers < 6 else 1),
        obeys=dice.random() < 0.5,
        answers=tuple(dice.choices(ANSWERS, k=2)),
        prompts=dice.choice([1, 1, 1, 2]) if is_attended else 1,
    )


def _result(dice: Random) -> Result:
    match dice.choices(["small", "prose", "dense", "pdf", "image"], [4, 2, 3, 2, 1])[0]:
        case "prose":
            return Result("prose", dice.randint(5000, 28_000), dice.choice([1, 3]))
        case "dense":
            return Result("dense", dice.randint(5000, 28_000), dice.choice([1, 1, 4]))
        case "pdf":
            return Result("pdf", dice.randint(1, 10))
        case "image":
            return Result("image", dice.choice([400, 1200, 2000]), dice.choice([1, 3]))
    return Result()
