"""Make text from users and transcripts safe to show."""


def printable(text: str) -> str:
    """One line with no terminal escapes or other control characters, and no command to a CI log."""
    if not text.isprintable():
        text = "".join(c if c.isprintable() else " " if c.isspace() else "\ufffd" for c in text)
    # GitHub's runner obeys `::name::` at the start of a line, and `##[name]` anywhere in it.
    if text.lstrip().startswith("::"):
        text = text.replace("::", ": :", 1)
    return text.replace("##[", "## [")


def printable_lines(text: str) -> str:
    """For a whole message, in case a path or a name in it was not made safe."""
    return "\n".join(map(printable, text.split("\n")))


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
