"""Size what Claude Code loads at the start of every session in a folder."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TypedDict

from brake.base.files import read_object
from brake.base.text import printable
from brake.claude.files import front_matter, read_claude_state, read_markdown
from brake.claude.folders import claude_path
from brake.claude.transcripts import member
from brake.config.roots import project_roots
from brake.thermostat import archive


class Item(TypedDict):
    kind: str
    path: str
    tokens: int
    at_start: bool
    problem: str | None


class Audit(TypedDict):
    version: int
    total_tokens: int
    items: list[Item]
    unused_mcp_servers: list[str]
    warnings: list[str]


_MOST_TOKENS = {"memory": 5000, "rule": 2000}
_MOST_DESCRIPTION = 512
_MOST_TOTAL = 20_000
_MOST_IMPORT_DEPTH = 5
_REPORTS, _LEAST_REPORTS = 15, 5
_FIXES = {
    "memory": "over 5,000 tokens: move what is seldom needed into skills",
    "rule": "over 2,000 tokens: make it a skill, or narrow it with `paths`",
}


def audit(folder: str, root: str) -> Audit:
    items = sorted(_items(Path(folder)), key=lambda item: -item["tokens"])
    total = sum(item["tokens"] for item in items if item["at_start"])
    warnings = [f"{item['path']}: {item['problem']}." for item in items if item["problem"]]
    if total > _MOST_TOTAL:
        warnings.append(f"About {total:,} tokens load in every session; aim for {_MOST_TOTAL:,}.")
    unused = _unused_servers(folder, root)
    warnings += [f"The MCP server {name} has gone unused: turn it off in /mcp." for name in unused]
    return {
        "version": 1,
        "total_tokens": total,
        "items": items,
        "unused_mcp_servers": unused,
        "warnings": warnings,
    }


def audit_text(found: Audit) -> str:
    lines = [" Tokens  Kind    File"]
    for item in found["items"]:
        note = "" if item["at_start"] else " (on demand)"
        lines.append(f"{item['tokens']:>7,}  {item['kind']:<6}  {item['path']}{note}")
    lines += [f"{found['total_tokens']:>7,}  in all at the start, at four characters a token", ""]
    return "\n".join(map(printable, lines + (found["warnings"] or ["Nothing stood out."])))


def _items(folder: Path) -> Iterator[Item]:
    above = [*reversed(folder.parents), folder]
    user = Path(claude_path())
    seen: set[str] = set()

    def unseen(files: Iterator[Path] | list[Path]) -> Iterator[tuple[Path, str]]:
        for path in files:
            if (real := os.path.realpath(path)) not in seen and (text := read_markdown(path)):
                seen.add(real)
                yield path, text

    names = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
    memories = [user / "CLAUDE.md", *(parent / name for parent in above for name in names)]
    for _ in range(_MOST_IMPORT_DEPTH + 1):
        loaded = list(unseen(memories))
        yield from (_whole("memory", path, text) for path, text in loaded)
        memories = [file for path, text in loaded for file in _imports(path, text)]
    for claude in (user, *(parent / ".claude" for parent in above)):
        for path, text in unseen(claude.glob("rules/**/*.md")):
            yield _whole("rule", path, text) | {"at_start": not front_matter(text, "paths")}
        for kind, pattern in (("skill", "skills/*/SKILL.md"), ("agent", "agents/**/*.md")):
            yield from (_described(kind, *file) for file in unseen(claude.glob(pattern)))


def _whole(kind: str, path: Path, text: str) -> Item:
    problem = _FIXES[kind] if len(text) // 4 > _MOST_TOKENS[kind] else None
    return _item(kind, path, text, problem)


def _described(kind: str, path: Path, text: str) -> Item:
    """Only the description of a skill or an agent loads at the start."""
    description = front_matter(text, "description")
    problem = f"its description has {len(description):,} characters: keep it to {_MOST_DESCRIPTION}"
    item = _item(kind, path, description, problem if len(description) > _MOST_DESCRIPTION else None)
    return item | {"at_start": front_matter(text, "disable-model-invocation").lower() != "true"}


def _item(kind: str, path: Path, text: str, problem: str | None) -> Item:
    shown = os.fsencode(path).decode(errors="replace")
    tokens = len(text) // 4
    return {"kind": kind, "path": shown, "tokens": tokens, "at_start": True, "problem": problem}


def _imports(path: Path, text: str) -> list[Path]:
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
    names = re.findall(r"(?<!\S)@([\w~./-]+)", prose)
    return [path.parent / os.path.expanduser(name) for name in names]


def _unused_servers(folder: str, root: str) -> list[str]:
    """Those that the last reports from this project show no call to."""
    roots = project_roots(root)
    reports = (record["report"] for record in archive.latest_first())
    here = (r for r in reports if any(map(Path(r["project"]).is_relative_to, roots)))
    latest = list(islice((report for report in here if report["has_transcript"]), _REPORTS))
    if len(latest) < _LEAST_REPORTS:
        return []
    used = {name.split("__")[1] for r in latest for name in r["tools"] if name.startswith("mcp__")}
    state = read_claude_state()
    own = [member(member(state, "projects"), path) for path in (root, folder)]
    sources = (state, *own, read_object(os.path.join(root, ".mcp.json")))
    servers = {name for source in sources for name in member(source, "mcpServers")}
    for project in own:
        for key in ("disabledMcpServers", "disabledMcpjsonServers"):
            servers -= set(map(str, project.get(key) or ()))
    return sorted(name for name in servers if re.sub(r"[^\w-]", "_", name) not in used)
