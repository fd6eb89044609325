"""Which files a program, or a script in another language, would write or remove."""

import os
import re
from itertools import pairwise

_REMOVE = "rm rmdir unlink shred trash trash-put del erase rd ri remove-item"
_WRITE = (
    "tee sponge truncate touch ed ex vi vim nvim nano emacs set-content add-content "
    "clear-content out-file new-item sc ac ni tee-object"
)
_MOVE = "mv move ren rename mi move-item rename-item"
_COPY = "cp install ln rsync copy cpi copy-item"
_IN_PLACE = "sed gsed perl ruby yq awk gawk"
_IN_PLACE_FLAG = re.compile(r"-[a-zA-Z0-9]{0,4}i|--in-?place")
_PATTERN_FLAGS = ("--exclude", "--include", "--filter")
_OUTPUT_FLAGS = {"curl": ("-o", "--output"), "wget": ("-O",), "sort": ("-o",)}
_PATCHED = re.compile(r"^(?:\+\+\+|---) (?:[ab]/)?(\S*(?:brake|settings)\S*)", re.MULTILINE)
_CHANGING_SQL = re.compile(r"\b(insert|update|delete|drop|alter|replace|create|restore)\b", re.I)
_ARGUMENT = r"(?:[^(),]|\((?:[^()]|\([^()]{0,200}\)){0,200}\)){1,400}"
_READ_MODE = r"""(?:,\s*(?:mode=)?["']r[bt]?["'])?(?:,\s*encoding=[^(),]{1,40})?"""
_READS = re.compile(
    rf"(?<![\w.])open\({_ARGUMENT}{_READ_MODE}\)"
    rf"|(?:readFileSync|File\.read|require)\({_ARGUMENT}"
    rf"|(?:Path\({_ARGUMENT}\)|\b\w{{1,80}})\.read_(?:text|bytes)\b"
)
_WRITES = re.compile(
    r"""open\(.{0,400}["'](?:[wax][bt]?\+?|r[bt]?\+)["']|write_(?:text|bytes)|writeFile"""
    r"|File\.write|unlink|rmtree|os\.re(?:move|name|place)|rmSync|shutil\.move|(?i:delete from)"
)
_BINDS = re.compile(r"\b(\w{1,80})\s*=(?!=)|\b(?:for|as) (\w+)")
_MOST_STRINGS = 64


def changed_by(program: str, arguments: list[str], fed: str) -> tuple[list[str], list[str]]:
    """The files written, and the files or folders removed with all that they hold."""
    operands = [
        word
        for before, word in pairwise(["", *arguments])
        if not word.startswith("-") and before not in _PATTERN_FLAGS
    ]
    if program == "patch" or (program == "git" and "apply" in arguments):
        return [*_PATCHED.findall(fed), *(operands if program == "patch" else ())], []
    if program == "git":
        return _changed_by_git(arguments)
    if program in _REMOVE.split():
        return [], operands
    if program in _WRITE.split():
        return operands, []
    if program in (_MOVE + " " + _COPY).split() and operands:
        sources, target = operands[:-1], operands[-1]
        if "-t" in arguments[:-1]:
            target = arguments[arguments.index("-t") + 1]
            sources = [word for word in operands if word != target]
        inside = [os.path.join(target, os.path.basename(source)) for source in sources]
        return [target, *inside], sources if program in _MOVE.split() else []
    if program in _IN_PLACE.split() and any(map(_IN_PLACE_FLAG.match, arguments)):
        return operands, []
    if program == "dd":
        return [word[3:] for word in arguments if word.startswith("of=")], []
    if program == "sqlite3" and _CHANGING_SQL.search(" ".join([*operands[1:], fed])):
        return operands[:1], []
    if program == "find" and {"-delete", "rm", "mv", "sed"} & set(arguments):
        return [], found_by(arguments)
    flags = _OUTPUT_FLAGS.get(program, ())
    return [word for flag, word in pairwise(arguments) if flag in flags], []


def found_by(arguments: list[str]) -> list[str]:
    """The paths that stand for what `find` would list."""
    starts = arguments[: next(i for i, word in enumerate([*arguments, "-"]) if word[:1] == "-")]
    pairs = pairwise(arguments)
    names = [word for flag, word in pairs if flag in ("-name", "-iname")]
    if names:
        return [os.path.join(start, name) for start in starts[:8] for name in names]
    # Other tests narrow a search in ways that cannot be followed here.
    return [start for start in starts if start.rstrip("/").endswith(("brake", ".claude"))]


def _changed_by_git(arguments: list[str]) -> tuple[list[str], list[str]]:
    folder = "."
    while len(arguments) > 1 and arguments[0] in ("-C", "-c"):
        folder = arguments[1] if arguments[0] == "-C" else folder
        arguments = arguments[2:]
    operands = [word for word in arguments if not word.startswith("-")]
    verb, targets = operands[0] if operands else "", [os.path.join(folder, w) for w in operands[1:]]
    if verb in ("rm", "mv") and "--cached" not in arguments:
        return [], targets
    if verb in ("checkout", "restore") and "--staged" not in arguments:
        return targets, []
    return [], []


def changed_by_script(code: str) -> set[str]:
    """The strings that could name our files and that reach a write, also through variables."""
    code = re.sub(r"""["']\)?\s?/\s?["']""", "/", code)
    code = re.sub(r"([(,])\s*\n\s*", r"\1", code)
    if not _WRITES.search(code):
        return set()
    changed: set[str] = set()
    held: dict[str, set[str]] = {}
    for statement in re.split(r"[;\n]", code):
        if not held and not re.search("brake|settings", statement):
            continue
        statement = _READS.sub("", statement)
        strings = re.findall(r"""["']([^"'\n]{1,400})(?=["'])""", statement)
        named = {text for text in strings if re.search("brake|settings", text)}
        named = named.union(*(held[w] for w in held.keys() & re.findall(r"\w+", statement)))
        if _WRITES.search(statement):
            changed |= named
        for assigned, bound in _BINDS.findall(statement) if named else ():
            held[assigned or bound] = set(sorted(named)[:_MOST_STRINGS])
    return changed
