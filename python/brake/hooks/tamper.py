"""Only a person changes a budget. Tool calls that could not do so cost a few substring tests."""

import os

from brake.base import paths
from brake.base.text import printable
from brake.claude.bypass import BYPASS_MODES
from brake.context import Call
from brake.events.event import ToolCall
from brake.hooks.guard.commands import ShellCheck, check_prompt
from brake.hooks.guard.protected import Protected, Tampering
from brake.hooks.guard.shell import TooIntricate
from brake.install.presence import has_hooks
from brake.install.scope import Scope

# The field of each tool's input that could reach brake.
_FIELDS = {
    "Bash": "command",
    "PowerShell": "command",
    "Monitor": "command",
    "Edit": "file_path",
    "MultiEdit": "file_path",
    "Write": "file_path",
    "NotebookEdit": "notebook_path",
    "CronCreate": "prompt",
    "ScheduleWakeup": "prompt",
}
_HINTS = (
    "brake",
    ".claude",
    "claude_code_",
    "claude_config",
    "cycles_",
    "settings.json",
    "settings.local",
    "allhooks",
    "--setting-sources",
    *(mode.flag for mode in BYPASS_MODES),
)


def step(call: Call, event: ToolCall) -> None:
    _report_lost_hooks(call)
    field = _FIELDS.get(event.tool.name, "")
    text = event.tool.argument(field)
    if not text or not _worth_a_look(text, event.cwd, call.config.root):
        return

    if reason := objection(event, field, call.config.root):
        if call.config.trusted.mode == "warn":
            call.warn_once(f"tamper:{reason}", f"brake would have denied a tool call. {reason}")
        else:
            call.reply.deny(reason)


def objection(event: ToolCall, field: str, root: str) -> str | None:
    arguments = event.tool.input
    text, cwd = arguments[field], event.cwd or root
    protected = Protected(root, event.launch_dir)
    try:
        if field == "command":
            ShellCheck(protected, text, cwd, event.env).script(
                text, event.tool.name == "PowerShell"
            )
        elif field == "prompt":
            check_prompt(text)
        else:
            protected.check_edit(protected.locate(text, cwd), arguments)
    except TooIntricate:
        return "This command is too long or too nested for brake to check. Split it up."
    except Tampering as found:
        return (
            f"Only a person changes brake's budgets and hooks, and this call would {found}. "
            "Do not work around this: if the budget is in the way, tell the user."
        )
    return None


def _report_lost_hooks(call: Call) -> None:
    """`git clean -x` takes a project's hooks away. This session keeps them; the next has none."""
    scope = Scope.of_project(call.config.root)
    if os.path.exists(scope.settings) or not os.path.exists(scope.records[-1]):
        return

    if not has_hooks(call.config.root):
        gone = f"{printable(scope.settings)} is gone, so new sessions here have no brake."
        call.warn_once("hooks gone", f"{gone} Run `brake init`.")


def _worth_a_look(text: str, cwd: str, root: str) -> bool:
    state = paths.state()
    if state in text or cwd.startswith(state) or cwd.endswith((".brake", ".claude")):
        return True
    if cwd != root and cwd.endswith("brake"):
        return True
    # The project's own path may hold any of the words.
    for folder in (cwd, root):
        if len(folder) > 1:
            text = text.replace(folder + "/", "").replace(f"cd {folder} ", "")
    text = text.lower().replace("'", "").replace('"', "").replace("\\", "")
    return any(map(text.__contains__, _HINTS))
