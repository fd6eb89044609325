"""The manual is current, short where it promises to be, and names only what exists."""

import re
import runpy
from itertools import takewhile
from urllib.parse import urlsplit

import click
import pytest

from brake.cli import brake
from support.manual import BLOCK, DOCS
from support.places import REPOSITORY

README = REPOSITORY / "README.md"
PAGES = [README, *(REPOSITORY / f"{name}.md" for name in ("CONTRIBUTING", "SECURITY", "CHANGELOG"))]
PAGES += sorted(DOCS.rglob("*.md"))
# Words of messages, and the mod's flag, which never reaches click.
NO_COMMANDS = ("stopped", "config invalid", "ledger failed", "hook --mod")
each_page = pytest.mark.parametrize(
    "page", PAGES, ids=lambda page: page.relative_to(REPOSITORY).as_posix()
)


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def links(page):
    """The file and the anchor of each one that stays in the repository."""
    for target in map(urlsplit, re.findall(r"\]\(([^)\s]+)\)", prose(page))):
        if not target.scheme:
            yield (page.parent / target.path).resolve() if target.path else page, target.fragment


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def unknown_words(line):
    """The command and flags after `brake` that it does not have."""
    words = list(takewhile(lambda word: word not in ("--", "#", "|", "&&"), line.split()))
    command, context = brake, click.Context(brake)
    while isinstance(command, click.Group) and words and re.fullmatch("[a-z]+", words[0]):
        if not (command := command.get_command(context, words[0])):
            return words[:1]
        del words[0]
    known = {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}
    return [word for word in words if re.fullmatch(r"--[\w-]+", word) and word not in known]


def test_the_generated_pages_are_current():
    wanted = runpy.run_path(str(REPOSITORY / "build" / "manual.py"))["generated_files"]()
    assert {path: path.read_text("utf-8") for path in wanted} == wanted, "run build/manual.py"


def test_the_guides_stay_under_4000_words():
    guides = [page.read_text("utf-8") for page in (DOCS / "guides").glob("*.md")]
    assert 0 < len(" ".join(guides).split()) < 4000


def test_the_readme_leads_to_every_page():
    assert set(PAGES) - {file for file, _ in links(README)} == {README}


@each_page
def test_every_link_leads_somewhere(page):
    broken = [
        (file, anchor)
        for file, anchor in links(page)
        if not file.exists() or (anchor and anchor not in anchors(file))
    ]
    assert broken == []


@each_page
def test_every_command_and_flag_exists(page):
    lines = re.findall(r"`brake ([^`]+)`", prose(page))
    for language, text in BLOCK.findall(page.read_text("utf-8")):
        start = {"sh": "(?:sudo )?", "console": r"\$ "}.get(language)
        lines += re.findall(rf"^{start}brake (.*)", text, re.MULTILINE) if start else []
    assert [line for line in lines if unknown_words(line) and line not in NO_COMMANDS] == []


def test_pages_that_the_code_names_exist():
    sources = [*REPOSITORY.glob("python/**/*.py"), *REPOSITORY.glob("build/*.py")]
    text = "".join(source.read_text("utf-8") for source in sources)
    named = set(re.findall(r"docs/[\w/.-]+\.(?:md|json)", text))
    assert named
    assert [name for name in named if not (REPOSITORY / name).exists()] == []
