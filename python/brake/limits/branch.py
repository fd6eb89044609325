"""Dollars on one git branch of a project, across sessions and worktrees."""

import os
from collections.abc import Callable, Iterator, Mapping

from brake.base.files import read_bytes
from brake.base.git import git_folders, worktrees
from brake.base.text import printable
from brake.budget.facts import Facts
from brake.budget.gauge import Ceiling
from brake.context import Call
from brake.events.event import ModEvent
from brake.limits.limit import Checkpoint, Limit
from brake.state import controls
from brake.state.session import BRANCH, LAUNCH, Note, SessionState
from brake.state.spend import OfBranch, spent

_DETACHED_AS: Note[str] = Note("detached_as:")
"""By git folder, the name of a HEAD that is detached there. The agent's commits leave it alone."""

# For a repository whose remote does not name one.
_USUAL_DEFAULTS = ("main", "master", "trunk")
# What HEAD names where git keeps its references in a reftable.
_UNREADABLE = ".invalid"
# Where GitHub, GitLab, Azure, Jenkins and Travis name a pull request's branch.
_PROPOSED_BRANCH = (
    "GITHUB_HEAD_REF",
    "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME",
    "SYSTEM_PULLREQUEST_SOURCEBRANCH",
    "CHANGE_BRANCH",
    "TRAVIS_PULL_REQUEST_BRANCH",
)
# Where those, Bitbucket, Buildkite and CircleCI name the branch of any job.
_BUILT_BRANCH = (
    "GITHUB_REF_NAME",
    "CI_COMMIT_REF_NAME",
    "BUILD_SOURCEBRANCH",
    "BRANCH_NAME",
    "TRAVIS_BRANCH",
    "BITBUCKET_BRANCH",
    "BUILDKITE_BRANCH",
    "CIRCLE_BRANCH",
)
_HEADS = "refs/heads/"
_COMMIT_DIGITS = 12


class BranchCeiling(Limit):
    KEYS = ("branch",)

    _cwd = ""

    def observe(self, call: Call, look: Callable[[], Facts]) -> None:
        event, state = call.event, call.state
        # Only a settings hook is told where the agent is now.
        self._cwd = "" if isinstance(event, ModEvent) or "\0" in event.cwd else event.cwd
        folder, git, branch = self._locate()
        if (folder, branch) != tuple(state.get(BRANCH, event.agent_id) or ()):
            state.set(BRANCH, (folder, branch), event.agent_id)
            if git:
                is_detached = not _named_in(os.path.join(git[0], "HEAD"), _HEADS)
                state.set(_DETACHED_AS, branch if is_detached else None, git[0])

    def prepare(self) -> None:
        root = self.context.config.root
        _, git, branch = self._locate()
        self._branch = branch if git and branch not in _default_branches(git[1]) else ""
        if self._branch:
            self._roots = [root, *worktrees(root)]
            self._scope = f"branch {branch} of {root}"
            self._raised = controls.raises(self._scope).get("branch", 0)
            self.read_other_sessions(self._roots, 0)

    def gauges(self, point: Checkpoint) -> Iterator[Ceiling]:
        context, branch = self.context, self._branch

        def is_on_branch(session_id: str, agent_id: str) -> bool:
            state = SessionState(context.ledger, session_id)
            place = state.get(BRANCH, agent_id) or state.get(BRANCH)
            return not place or place[1] == branch

        for rule in self.rules() if branch else ():
            yield Ceiling(
                "branch",
                rule.policy,
                rule.amount + self._raised,
                spent(context.ledger, rule.policy.prices, OfBranch(branch, self._roots)).total,
                self.lifter("branch", self._raised),
                title=f"ceiling of branch {printable(branch)}",
                holds=[
                    hold
                    for hold in point.holds
                    if hold.root == context.config.root
                    and is_on_branch(hold.session_id, hold.agent_id)
                ],
                period=branch,
                raised=self._raised,
                add=self.raiser(self._scope, "branch"),
            )

    def _locate(self) -> tuple[str, tuple[str, str] | None, str]:
        """The folder that the agent works in, its `git_folders`, and its branch."""
        context, state = self.context, self.context.state
        noted = state.get(BRANCH, self.subject.agent_id) or state.get(BRANCH)
        launch = state.get(LAUNCH)
        earlier = noted[0] if noted else launch["directory"] if launch else ""
        folder = self._cwd or earlier or os.getcwd()
        git, projects = git_folders(folder), git_folders(context.config.root)
        if projects and not (git and os.path.samefile(git[1], projects[1])):
            # In another repository, it still works for the branch that it came from.
            folder = earlier or context.config.root
            git = git_folders(folder) or projects
        if not git:
            return folder, None, ""
        branch = _named_in(os.path.join(git[0], "HEAD"), _HEADS)
        if branch == _UNREADABLE:
            session = context.ledger.session(context.session_id)
            branch = session.branch if session else ""
        branch = (
            branch or state.get(_DETACHED_AS, git[0]) or _detached_name(git, context.config.env)
        )
        return folder, git, branch


def _detached_name(git: tuple[str, str], env: Mapping[str, str]) -> str:
    """The branch that is being rebased or that CI names, else the commit."""
    rebased = [_text(os.path.join(git[0], f"rebase-{k}", "head-name")) for k in ("merge", "apply")]
    names = [name for name in rebased if name.startswith(_HEADS)]
    if proposed := [env[name] for name in _PROPOSED_BRANCH if env.get(name)]:
        # A fork's `main` is not this repository's.
        names += [n for n in proposed if n.removeprefix(_HEADS) not in _default_branches(git[1])]
    else:
        names += [env[name] for name in _BUILT_BRANCH if env.get(name)]
    head = _text(os.path.join(git[0], "HEAD"))
    return names[0].removeprefix(_HEADS) if names else head[:_COMMIT_DIGITS] * head.isalnum()


def _default_branches(shared: str) -> tuple[str, ...]:
    remote = "refs/remotes/origin/"
    named = _named_in(os.path.join(shared, remote, "HEAD"), remote)
    return (named,) if named else _USUAL_DEFAULTS


def _named_in(path: str, prefix: str) -> str:
    """The name under `prefix` that one of git's symbolic references points at."""
    text = _text(path)
    return text.removeprefix(f"ref: {prefix}") if text.startswith(f"ref: {prefix}") else ""


def _text(path: str) -> str:
    try:
        return read_bytes(path, 8192).decode(errors="replace").strip()
    except (OSError, ValueError):
        return ""
