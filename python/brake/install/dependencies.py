"""Find the installed packages that a source install of brake depends on."""

import re
import tomllib
from importlib import metadata
from pathlib import Path

_REQUIREMENT = re.compile(r"(?P<name>[\w.-]+)\s*(?:\[(?P<extras>[^\]]*)\])?")
_NEEDS_EXTRA = re.compile(r"""extra\s*==\s*["']([^"']+)""")


def installed_dependencies(package: Path) -> list[Path]:
    """The top-level files and folders of every distribution that `package` needs."""
    found: set[Path] = set()
    seen: set[str] = set()
    waiting = _direct_requirements(package)
    while waiting:
        wanted = _REQUIREMENT.match(waiting.pop())
        if not wanted or wanted[0] in seen:
            continue
        seen.add(wanted[0])
        try:
            distribution = metadata.distribution(wanted["name"])
        except metadata.PackageNotFoundError:
            continue  # It is for another system or Python, so the installer left it out.
        found |= _top_level(distribution)
        extras = {extra.strip() for extra in (wanted["extras"] or "").split(",")}
        for requirement in distribution.requires or []:
            needs = _NEEDS_EXTRA.findall(requirement)
            if not needs or extras.intersection(needs):
                waiting.append(requirement)
    return sorted(path for path in found if path.exists())


def _direct_requirements(package: Path) -> list[str]:
    checkout = package.parent.parent / "pyproject.toml"
    if package.parent.name == "python" and checkout.is_file():
        return list(tomllib.loads(checkout.read_text(encoding="utf-8"))["project"]["dependencies"])
    return metadata.requires("claude-brake") or []


def _top_level(distribution: metadata.Distribution) -> set[Path]:
    record = distribution.read_text("RECORD")
    # A system package manager leaves RECORD out.
    listing = record or distribution.read_text("top_level.txt") or distribution.name
    names = {re.split("[/,]", line, maxsplit=1)[0] for line in listing.splitlines()}
    return {Path(str(distribution.locate_file(n))) for n in names - {"", "..", "__pycache__"}}
