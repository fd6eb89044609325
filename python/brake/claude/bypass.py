"""The ways of starting Claude Code under which no budget can hold."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from brake.base.text import printable
from brake.claude.settings import SettingsSource


@dataclass(frozen=True)
class BypassMode:
    flag: str
    variable: str
    """Does the same as the flag."""
    effect: str
    follows_project: bool = False
    """A project's settings can set the variable in time; the user's always can."""
    runs_hooks: bool = False
    """Then the mod can count what no transcript shows. Otherwise only managed hooks run."""

    def is_set_in(self, env: Mapping[str, str]) -> bool:
        return is_on(env, self.variable)


BYPASS_MODES = (
    BypassMode("--bare", "CLAUDE_CODE_SIMPLE", "runs no hooks"),
    BypassMode("--safe-mode", "CLAUDE_CODE_SAFE_MODE", "runs no hooks"),
    BypassMode(
        "--no-session-persistence",
        "CLAUDE_CODE_SKIP_PROMPT_HISTORY",
        "writes no transcript",
        follows_project=True,
        runs_hooks=True,
    ),
)


def is_on(env: Mapping[str, str], variable: str) -> bool:
    """As Claude Code reads a switch."""
    return env.get(variable, "").strip().lower() in ("1", "true", "yes", "on")


def modes_switched_on(
    env: Mapping[str, str], sources: Sequence[SettingsSource]
) -> Iterator[tuple[BypassMode, str]]:
    """Each with where its variable is set. `sources` are strongest first."""
    for mode in BYPASS_MODES:
        places = [
            (source.variables(), f'under "env" in {printable(source.path)}')
            for source in sources
            if mode.follows_project or not source.is_in_project
        ]
        for variables, where in [*places, (env, "in the environment")]:
            if mode.variable in variables:
                if mode.is_set_in(variables):
                    yield mode, where
                break
