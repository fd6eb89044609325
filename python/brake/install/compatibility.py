"""What an older Claude Code keeps brake from doing, and when that is reason to refuse."""

from typing import NamedTuple

from brake.base.errors import BrakeError
from brake.claude.versions import OLDEST_SUPPORTED, ON_FAILURE, UNKNOWN_EVENTS
from brake.install.claude_copies import Copy, copies_in_use


class Gap(NamedTuple):
    message: str
    fix: str

    def __str__(self) -> str:
        return f"{self.message} {self.fix}"


def gap_in(copy: Copy, *, strict: bool) -> Gap | None:
    if copy.version < OLDEST_SUPPORTED:
        effect = "cannot be relied on to run brake's hooks"
        if copy.version < UNKNOWN_EVENTS:
            effect = "ignores a settings file that has brake's hooks, deny rules included"
        return Gap(f"{copy} {effect}.", f"{copy.update_to(OLDEST_SUPPORTED)}.")
    if strict and copy.version < ON_FAILURE:
        return Gap(
            f"{copy} goes on when a hook cannot start or times out, which `strict` must stop.",
            f"{copy.update_to(ON_FAILURE)}, or do without `strict`.",
        )
    return None


def refuse_older_claude(root: str | None, *, strict: bool) -> None:
    """Before `init` writes anything. A copy off the PATH counts only if hooks would harm it."""
    for copy in copies_in_use(root):
        if (copy.program or copy.version < UNKNOWN_EVENTS) and (gap := gap_in(copy, strict=strict)):
            raise BrakeError(f"{gap} Nothing was changed.")
