"""Why a tool call is denied, if it is."""

from brake.events.event import ToolCall
from brake.hooks.guard.commands import ShellCheck, check_prompt
from brake.hooks.guard.protected import Protected, Tampering
from brake.hooks.guard.shell import TooIntricate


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
