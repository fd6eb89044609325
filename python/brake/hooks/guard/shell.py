"""Splitting shell text into simple commands, without running any of it."""

from __future__ import annotations

import re

MOST_TOKENS = 50_000
MOST_DEPTH = 24
_TOKEN = re.compile(
    r"""(?P<space>[ \t\r]+|\\\n)
      | (?P<substitution>[$<>]\(|`)
      | (?P<redirect>\d?(?:<<<|<<-?|<>|<&?|>[>|&]?)|&>>?)
      | (?P<end>\|\||&&|\|&?|[;&\n()])
      | \$?'(?P<single>[^']*)'?
      | (?P<double>")
      | \\(?P<escaped>.?)
      | (?P<plain>[^ \t\r\n;&|()<>`'"\\$]+|\$)""",
    re.VERBOSE | re.DOTALL,
)
_IN_QUOTES = re.compile(
    r"""(?P<substitution>\$\(|`) | \\(?P<escaped>[$`"\\\n]) | (?P<plain>[^$`"\\]+|.)""",
    re.VERBOSE | re.DOTALL,
)


class TooIntricate(Exception):
    """The text is past MOST_TOKENS or MOST_DEPTH."""


class SimpleCommand:
    def __init__(self, piped_from: SimpleCommand | None = None) -> None:
        self.words: list[str] = []
        self.outputs: list[str] = []
        """The files that its redirections write."""
        self.inputs: list[str] = []
        """Its here-documents and here-strings, and the files redirected in."""
        self.piped_from = piped_from

    def fed(self) -> list[str]:
        """The text that may reach its stdin."""
        before = self.piped_from
        return self.inputs + ([" ".join(before.words[1:]), *before.inputs] if before else [])


class Allowance:
    """Bounds the work on one tool call."""

    def __init__(self) -> None:
        self.left = MOST_TOKENS

    def spend(self, depth: int, tokens: int = 1) -> None:
        self.left -= tokens
        if self.left < 0 or depth > MOST_DEPTH:
            raise TooIntricate


def split_commands(text: str, allowance: Allowance) -> list[SimpleCommand]:
    """In the order that they would run, those in substitutions included."""
    reader = _Reader(text, allowance, [])
    reader.commands_until("", 0)
    return reader.commands


class _Reader:
    def __init__(self, text: str, allowance: Allowance, commands: list[SimpleCommand]) -> None:
        self.text = text
        self.at = 0
        self.allowance = allowance
        self.commands = commands
        self.heredocs: list[tuple[SimpleCommand, str, bool]] = []

    def commands_until(self, closer: str, depth: int) -> None:
        command, redirect, open_groups = SimpleCommand(), "", 0
        while token := _TOKEN.match(self.text, self.at):
            self.allowance.spend(depth)
            kind, text = token.lastgroup, token[0]
            if text == closer and not open_groups:
                self.at = token.end()
                break
            if text.startswith("#"):
                self.at = self._line_end()
            elif kind not in ("space", "redirect", "end"):
                self._place_word(command, redirect, closer, depth)
                redirect = ""
            else:
                self.at = token.end()
                if kind == "redirect":
                    redirect = text.lstrip("0123456789")
                elif kind == "end":
                    open_groups = max(0, open_groups + (text == "(") - (text == ")"))
                    if text == "\n":
                        self._read_heredocs(depth)
                    if command.words or command.outputs:
                        self.commands.append(command)
                        command = SimpleCommand(command if text in ("|", "|&") else None)
        self.commands.append(command)

    def _place_word(self, command: SimpleCommand, redirect: str, closer: str, depth: int) -> None:
        start = self.at
        word = self._word(closer, depth)
        if redirect in ("<<", "<<-"):
            self.heredocs.append((command, word, word == self.text[start : self.at]))
        elif ">" in redirect:
            command.outputs.append(word)
        else:
            (command.inputs if redirect else command.words).append(word)

    def _word(self, closer: str, depth: int) -> str:
        parts = []
        while (token := _TOKEN.match(self.text, self.at)) and token[0] != closer:
            kind = token.lastgroup or "end"
            if kind in ("space", "redirect", "end"):
                break
            self.allowance.spend(depth)
            self.at = token.end()
            if kind == "substitution":
                parts.append(self._substitution(token[0], depth))
            else:
                parts.append(self._quoted('"', depth) if kind == "double" else token[kind])
        return "".join(parts)

    def _quoted(self, closer: str, depth: int) -> str:
        parts = []
        while token := _IN_QUOTES.match(self.text, self.at):
            self.allowance.spend(depth)
            self.at = token.end()
            if token[0] == closer:
                break
            if token.lastgroup == "substitution":
                parts.append(self._substitution(token[0], depth))
            else:
                parts.append(token["escaped"] or token[0])
        return "".join(parts)

    def _substitution(self, opener: str, depth: int) -> str:
        """A guess at what it prints: `$(which brake)` and `$(echo brake)` give their last word."""
        self.commands_until("`" if opener == "`" else ")", depth + 1)
        words = self.commands[-1].words
        return "$PWD" if words == ["pwd"] else words[-1] if words else ""

    def _read_heredocs(self, depth: int) -> None:
        for command, delimiter, expands in self.heredocs:
            last_line = re.compile(f"^\t*{re.escape(delimiter)}\r?$", re.MULTILINE)
            end = last_line.search(self.text, self.at)
            body = self.text[self.at : end.start() if end else None]
            self.at = end.end() if end else len(self.text)
            command.inputs.append(body)
            if expands and ("$(" in body or "`" in body):
                _Reader(body, self.allowance, self.commands)._quoted("", depth + 1)
        self.heredocs.clear()

    def _line_end(self) -> int:
        end = self.text.find("\n", self.at)
        return len(self.text) if end < 0 else end
