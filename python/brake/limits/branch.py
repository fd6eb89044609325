"""Dollars on one git branch of a project, across sessions and worktrees."""

from __future__ import annotations

import os

from brake.base.files import read_bytes
from brake.base.git import git_folders, worktrees
from brake.base.text import printable
from brake.budget.gauge import Ceiling
from brake.events.event import launch_dir
from brake.limits.limit import Limit
from brake.state import controls
from brake.state.session import BRANCH, SessionState

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from brake.limits.limit import Checkpoint

# For a repository whose remote does not name one.
_USUAL_DEFAULTS = ("main", "master", "trunk")
# What HEAD names where git keeps its references in a reftable.
_UNREADABLE = ".invalid"


class BranchCeiling(Limit):
    def prepare(self, look: Callable[[], Checkpoint]) -> None:
        call, root = self.call, self.call.config.root
        self._branch = self._limited_branch()
        if not self._branch:
            return
        self._roots = [root, *worktrees(root)]
        self._scope = f"branch {self._branch} of {root}"
        self._raised = controls.raises(self._scope).get("branch", 0)
        self._ceilings = [(c.branch or 0, self.policy(c)) for c in call.config.setters("branch")]
        self.read_other_sessions(self._roots, 0)

    def gauges(self, point: Checkpoint) -> Iterator[Ceiling]:
        call, branch = self.call, self._branch
        if not branch:
            return

        def is_on_branch(session_id: str, agent_id: str) -> bool:
            state = SessionState(call.ledger, session_id)
            place = state.get(BRANCH, agent_id) or state.get(BRANCH)
            return not place or place[1] == branch

        for ceiling, policy in self._ceilings:
            usage = call.ledger.branch_usage(branch, policy.prices, self._roots)
            yield Ceiling(
                "branch",
                f"ceiling of branch {printable(branch)}",
                policy,
                ceiling + self._raised,
                sum([row.cost for row in usage]),
                self.lifter("branch", self._raised),
                [
                    hold
                    for hold in point.holds
                    if hold.root == call.config.root
                    and is_on_branch(hold.session_id, hold.agent_id)
                ],
                period=branch,
                raised=self._raised,
                add=self.raiser(self._scope, "branch"),
            )

    def _limited_branch(self) -> str:
        """Empty on the default branch, on none, and outside git."""
        call, event = self.call, self.call.event
        noted = call.state.get(BRANCH, event.agent_id)
        # Only a settings hook is told where the agent is now.
        folder = "" if event.is_from_mod else event.text("cwd")
        if not folder or "\0" in folder:
            place = noted or call.state.get(BRANCH)
            folder = place[0] if place else launch_dir("")
        found, projects = git_folders(folder), git_folders(call.config.root)
        if projects and not (found and os.path.samefile(found[1], projects[1])):
            # In another repository, it still works for the branch that it came from.
            folder = noted[0] if noted else launch_dir(call.config.root)
            found = git_folders(folder) or projects
        branch = _named_in(os.path.join(found[0], "HEAD"), "refs/heads/") if found else ""
        if branch == _UNREADABLE:
            session = call.ledger.session(event.session_id)
            branch = session.branch if session else ""
        if self.kind != "view" and (folder, branch) != tuple(noted or ()):
            call.state.set(BRANCH, (folder, branch), event.agent_id)
        if not (found and branch):
            return ""
        remote = "refs/remotes/origin/"
        default = _named_in(os.path.join(found[1], remote, "HEAD"), remote)
        return "" if branch in ((default,) if default else _USUAL_DEFAULTS) else branch


def _named_in(path: str, prefix: str) -> str:
    """The name under `prefix` that one of git's symbolic references points at."""
    try:
        text = read_bytes(path, 8192).decode(errors="replace").strip()
    except (OSError, ValueError):
        return ""
    return text.removeprefix(f"ref: {prefix}") if text.startswith(f"ref: {prefix}") else ""
