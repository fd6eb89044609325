"""Whether sessions launched in a folder would have working hooks, at a glance."""

from typing import TypedDict

from brake._core import VERSION
from brake.base.text import printable
from brake.doctor.claude_code import check_settings
from brake.doctor.inspection import Health, Inspection
from brake.install.current import release_of, stable_link, version_at
from brake.install.presence import has_hooks, is_managed, own_plugins
from brake.install.scope import MANAGED_INIT, managed_link


class HooksState(TypedDict):
    installed: bool
    version: str | None
    older: bool
    managed: bool
    obstacles: list[str]


def hooks_state(launch_dir: str) -> HooksState:
    managed = is_managed()
    version = version_at(managed_link() if managed else stable_link())
    return {
        "installed": has_hooks(launch_dir),
        "managed": managed,
        "obstacles": [
            printable(f"{finding.message} {finding.fix}")
            for finding in check_settings(Inspection(launch_dir))
            if finding.status is Health.FAIL
        ],
        "version": version,
        "older": bool(version) and release_of(version) < release_of(VERSION),
    }


def hooks_trouble(state: HooksState, root: str) -> str:
    """Empty if all is well."""
    init = MANAGED_INIT if state["managed"] else "`brake init`"
    if state["obstacles"]:
        return f"brake may stop nothing here. {' '.join(state['obstacles'])}"
    if not state["installed"]:
        return "No hooks are installed here, so nothing is stopped. Run `brake init`."
    if not state["version"] and not own_plugins(root):
        return f"The hooks' runtime is missing, so nothing is stopped. Run {init}."
    if state["older"]:
        version = printable(state["version"] or "")
        return f"The hooks run an older brake, {version}. Run {init} for {VERSION}."
    return ""
