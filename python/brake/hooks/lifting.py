"""The sentences that say how to lift a limit, with commands that work as printed."""

from brake.budget.wording import typed
from brake.install.spelling import brake_command, shell_line
from brake.text import printable


def by_raising(name: str, amount: int, session_id: str) -> str:
    words = f"raise {typed(amount)}" + ("" if name == "session" else f" --{name.replace('_', '-')}")
    session = printable(shell_line([session_id]))
    return (
        f"To go on, run `{brake_command()} {words} --session-id {session}` "
        f"or type `/brake {words}`."
    )


def by_setting(key: str, value: object, *, user: bool, otherwise: str = "") -> str:
    command = f"{brake_command()} set {key} {value}{' --user' if user else ''}"
    return f"To go on, run `{command}`{f', or {otherwise}' if otherwise else ''}."


def by_resuming() -> str:
    return f"To go on, run `{brake_command()} resume` or type `/brake resume`."
