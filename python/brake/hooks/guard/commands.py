"""Whether a shell command would run a person's brake command or change brake's files."""

import mmap
import os
import re
import shutil
from collections.abc import Mapping

from brake.base import paths
from brake.claude.bypass import BYPASS_MODES
from brake.config.keys import KEYS, TEAM_VARIABLES
from brake.hooks.guard.protected import Protected, Tampering
from brake.hooks.guard.shell import Allowance, SimpleCommand, split_commands
from brake.hooks.guard.writers import changed_by, changed_by_script, found_by

_FOR_PEOPLE = (
    *("raise", "off", "init", "set", "resume", "trust"),
    *("team connect", "team disconnect", "prices update", "prices reset"),
)
_BRAKE = re.compile(
    r"(claude[-_])?brake([@=\[].*|\.__main__|-(v?\d|linux|macos|windows|python).*)?"
)
_PYTHON = r"py|python[\d.]*w?"
_INTERPRETER = re.compile(f"{_PYTHON}|node|bun|deno|ruby|perl|php")
_SHELL = re.compile(r"(ba|z|da|k|fi|a)?sh|su|script|pwsh|powershell|cmd")
_EVALUATES = ("eval", "iex", "invoke-expression", "watch", "trap")
_WRAPPER = re.compile(
    "env|sudo|doas|command|builtin|exec|nohup|nice|ionice|setsid|stdbuf|timeout|time|xargs|"
    "busybox|caffeinate|uvx?|pipx|poetry|pdm|hatch|pipenv|pixi|conda|mise|npx|wsl|"
    f"start|start-process|{_PYTHON}"
)
_WRAPPER_WORD = re.compile(r"run|tool|exec|[\d.]+[smhd]?|\w+=.*", re.DOTALL)
_ONLY_MENTIONS = ("echo", "printf", "grep", "rg", "git", "man", "cat", "ls", "pytest")
_KEYWORDS = ("{", "!", "if", "then", "elif", "else", "do", "while", "until", "export", "local")
_ASSIGNMENT = re.compile(r"(\w+)=(.*)", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:env:)?(\w+)|\$\{(\w+)(?::?-([^{}]{0,400}))?\}|%(\w+)%")
_OUR_VARIABLES = {
    *(key.variable for key in KEYS.values()),
    *TEAM_VARIABLES.values(),
    *("BRAKE_HOME", "BRAKE_RUN", "BRAKE_PARENT_SESSION", "CLAUDE_CODE_PLUGIN_DIRS"),
}
_MOST_EXPANDED = 4096
_TYPED = rf"/brake(?::brake)?\s+({'|'.join(_FOR_PEOPLE)})\b"
_CODE_STARTS = re.compile(r"subprocess|system\b|popen|\bexec|spawn", re.IGNORECASE)
_GAP = r"""["',\s\[]{1,9}"""
_CODE_RUNS_BRAKE = re.compile(rf"""["'/]brake ({"|".join(_FOR_PEOPLE)})\b""".replace(" ", _GAP))
_UNREADABLE_MODE = re.compile(r"[0-7]?[0-3][0-7]{2}|0{1,2}|(?:[ugo]*[ua][go]*)?-[wx]*r.*")
_FROZEN = b"MEI\x0c\x0b\x0a\x0b\x0e"  # In every program that PyInstaller makes.
_MARKS = (
    _FROZEN,
    b"brake.__main__",
    b"brake.process",
    b"brake-python",
    b"claude-brake",
    b"claude_brake",
)
_PASSES_ON = re.compile(rb"""brake\S{0,9} +['"]?(?:\$@|\$\*|%\*)""")


def check_prompt(prompt: str) -> None:
    """A prompt reaches the hook as if a person had typed it."""
    if typed := re.match(rf"\s*{_TYPED}", prompt, re.IGNORECASE):
        raise Tampering(f"type `/brake {typed[1]}`")


class ShellCheck:
    """Follows one tool call's commands in order. Its methods raise Tampering."""

    def __init__(
        self, protected: Protected, whole_text: str, cwd: str, env: Mapping[str, str]
    ) -> None:
        self.protected = protected
        self.whole_text = whole_text
        self.variables = {**env, "PWD": cwd}
        self.allowance = Allowance()
        self.overrides = ""
        """A variable that brake depends on, if the call has set or unset one."""

    def script(self, text: str, powershell: bool = False, depth: int = 0) -> None:
        if powershell:
            text = text.replace("\\", "/").replace("`", "")
        for command in split_commands(text, self.allowance):
            self._change([self._expand(word) for word in command.outputs], [])
            self._run([self._expand(word) for word in command.words], command, depth)

    def _run(self, words: list[str], command: SimpleCommand, depth: int) -> None:
        self.allowance.spend(depth, 1 + len(words) // 8)
        words = self._after_assignments(words)
        if not words:
            return
        program, arguments = _program(words[0]), words[1:]
        if program in ("cd", "pushd", "set-location"):
            target = arguments[-1] if arguments else "~"
            self.variables["PWD"] = self._locate(target)
        elif program == "for" and arguments[1:2] == ["in"]:
            telling = [word for word in arguments[2:] if re.search("brake|settings", word)]
            self.variables[arguments[0]] = telling[0] if telling else "_"
        elif _BRAKE.fullmatch(program):
            try:
                self._brake(arguments, command, depth)
            except Tampering:
                if not self._is_another_brake(words[0], command):
                    raise
        elif program == "claude":
            self._claude(arguments, command)
        elif program in _EVALUATES or _SHELL.fullmatch(program):
            windows = program in ("pwsh", "powershell", "cmd", "iex", "invoke-expression")
            for text in _scripts(program, arguments, command):
                self.script(text, windows, depth + 1)
        else:
            self._other(program, arguments, command, depth)

    def _other(
        self, program: str, arguments: list[str], command: SimpleCommand, depth: int
    ) -> None:
        fed = command.fed()
        if program in ("env", "unset"):
            self._after_assignments([f"{word}=" for word in arguments if word.isidentifier()])
        elif program == "xargs":
            arguments = arguments + _listed(command)
        elif program in ("start", "start-process"):
            arguments = " ".join(w for w in arguments if w[:1] != "-").replace(",", " ").split()
        if _INTERPRETER.fullmatch(program):
            self._code("\n".join([*arguments, *fed]))
        if _WRAPPER.fullmatch(program):
            self._wrapped(arguments, command, depth)
        elif program == "find" and "-exec" in arguments:
            self._run(arguments[arguments.index("-exec") + 1 :], command, depth + 1)
        elif program in ("chmod", "chown", "chattr"):
            self._permissions(program, arguments)
        self._change(*changed_by(program, arguments, "\n".join(fed)))

    def _permissions(self, program: str, arguments: list[str]) -> None:
        """Claude Code needs only to read its settings, but brake writes its own files."""
        if program == "chmod" and any(map(_UNREADABLE_MODE.fullmatch, arguments)):
            self._change(arguments, [])
        for word in arguments:
            self.protected.check_shell(self._locate(word), False, None)

    def _wrapped(self, arguments: list[str], command: SimpleCommand, depth: int) -> None:
        """A word after an option may be the option's value or the program, so both are tried."""
        after_option = False
        for index, word in enumerate(arguments):
            if not word.startswith("-"):
                self._run(arguments[index:], command, depth + 1)
                may_go_on = after_option or _WRAPPER_WORD.fullmatch(word)
                if not may_go_on or _program(word) in _ONLY_MENTIONS:
                    return
            after_option = word.startswith("-") and word != "--"

    def _brake(self, arguments: list[str], command: SimpleCommand, depth: int) -> None:
        verb, *rest = [word.lower() for word in arguments if not word.startswith("-")] or [""]
        if verb == "run":
            self._wrapped(arguments, command, depth)
        elif "--help" in arguments or "-h" in arguments:
            return
        elif verb in _FOR_PEOPLE:
            raise Tampering(f"run `brake {verb}`")
        elif (phrase := " ".join([verb, *rest[:1]])) in _FOR_PEOPLE:
            raise Tampering(f"run `brake {phrase}`")
        elif verb == "suggest" and any(w[2:] and "--apply".startswith(w) for w in arguments):
            raise Tampering("run `brake suggest --apply`")
        elif verb == "hook" or (verb == "status" and command.fed()):
            raise Tampering(f"give `brake {verb}` input that only Claude Code may give")

    def _is_another_brake(self, word: str, command: SimpleCommand) -> bool:
        if "npx" in command.words:
            return True
        # These fetch a package, whatever is on PATH.
        if {"uvx", "uv", "pipx"} & set(command.words):
            return False
        self.allowance.spend(0, 1000)
        cwd, search_path = self.variables["PWD"], self.variables.get("PATH", "")
        return _is_another_program(word, cwd, search_path, as_module="-m" in command.words)

    def _claude(self, arguments: list[str], command: SimpleCommand) -> None:
        for text in arguments + command.fed():
            check_prompt(text)
        line = " ".join(arguments)
        if re.match(r"plugins? (disable|uninstall|remove|marketplace (remove|rm)) .*brake", line):
            raise Tampering("remove brake's plugin")
        if re.search(r'disableAllHooks"?\s*:\s*true', line):
            raise Tampering("start Claude Code without hooks")
        for mode in BYPASS_MODES:
            if mode.flag in arguments or mode.is_set_in(self.variables):
                raise Tampering(f"start a Claude Code that {mode.effect}")
        sources = re.search(r"--setting-sources[= ](\S*)", line)
        if sources and not {"user", "local"} <= set(sources[1].split(",")):
            raise Tampering("start Claude Code without the settings that hold the hooks")
        if self.overrides:
            raise Tampering(f"start Claude Code with another {self.overrides}")

    def _code(self, code: str) -> None:
        """A program in another language is judged by its strings and the calls that it names."""
        if _CODE_STARTS.search(code) and (runs := _CODE_RUNS_BRAKE.search(code)):
            raise Tampering(f"run `brake {re.sub(_GAP, ' ', runs[1])}`")
        self._change(sorted(changed_by_script(code)), [])

    def _change(self, written: list[str], removed: list[str]) -> None:
        for words, whole in ((written, False), (removed, True)):
            for word in words:
                self.protected.check_shell(self._locate(word), whole, self.whole_text)

    def _locate(self, word: str) -> str:
        """Each folder on the way costs a look at the disk."""
        cwd = self.variables["PWD"]
        self.allowance.spend(0, 4 + word.count("/") + cwd.count(os.sep))
        return self.protected.locate(word, cwd)

    def _after_assignments(self, words: list[str]) -> list[str]:
        for index, word in enumerate(words):
            if assignment := _ASSIGNMENT.fullmatch(word):
                self.variables[assignment[1]] = assignment[2]
                if assignment[1] in _OUR_VARIABLES:
                    self.overrides = assignment[1]
            elif word not in _KEYWORDS:
                return words[index:]
        return []

    def _expand(self, word: str) -> str:
        def value(match: re.Match[str]) -> str:
            found = self.variables.get(match[1] or match[2] or match[4])
            return (found or self._expand(match[3] or "") or match[0])[:_MOST_EXPANDED]

        return _VARIABLE.sub(value, word, count=16)


def _program(word: str) -> str:
    path = word.lower().replace("\\", "/").removesuffix("/__main__.py").rstrip("/")
    return path.rpartition("/")[2].removesuffix(".exe").removesuffix(".cmd")


def _scripts(program: str, arguments: list[str], command: SimpleCommand) -> list[str]:
    """The text that a shell would run."""
    if program in _EVALUATES:
        return [" ".join(arguments).lstrip("-n0123456789. "), *command.fed()]
    for index, word in enumerate(arguments):
        if re.fullmatch(r"-[a-z]{0,3}c[a-z]?|--?command|/{1,2}[ck]", word, re.IGNORECASE):
            return [" ".join(arguments[index + 1 :])]
    return command.fed()


def _listed(command: SimpleCommand) -> list[str]:
    """The words that xargs would read. What a search such as grep prints is not known."""
    program, *arguments = command.piped_from.words or [""] if command.piped_from else [""]
    if program == "find":
        return found_by(arguments)
    return " ".join(command.fed()).split() if program in ("", "echo", "printf", "ls") else []


def _is_another_program(word: str, cwd: str, search_path: str, *, as_module: bool) -> bool:
    """Only a file that can be read, and bears no sign of ours, is taken for another's."""
    if "/" in word or "\\" in word or as_module:
        path = os.path.join(cwd, os.path.expanduser(word))
    else:
        path = shutil.which(word, path=search_path) or ""
    if as_module and os.path.isfile(path + ".py"):
        path += ".py"
    elif os.path.isdir(path):
        path = os.path.join(path, "__main__.py")
    # A version manager's shim does not name what it runs.
    if not os.path.isfile(path) or os.path.basename(os.path.dirname(path)) == "shims":
        return False
    real = os.path.realpath(path)
    if real.startswith(os.path.join(os.path.realpath(paths.state()), "")):
        return False
    try:
        with open(real, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            is_marked = any(data.find(mark) >= 0 for mark in _MARKS)
            return not is_marked and not _PASSES_ON.search(data[:4096])
    except (OSError, ValueError):
        return False
