"""Every promise of safety in `promises.toml` is still made, and its tests still exist."""

import ast
import re
import tomllib
from functools import cache
from pathlib import Path

import pytest

from support.manual import DOCS
from support.places import REPOSITORY

PROMISES = tomllib.loads(Path(__file__).with_name("promises.toml").read_text("utf-8"))


@cache
def names_in(file):
    """Of its tests, as pytest or Node gives them."""
    source = (REPOSITORY / "tests" / file).read_text("utf-8")
    if file.endswith(".mjs"):
        return set(re.findall(r'^test\("(.*?)", ', source, re.MULTILINE))
    return set(defined(ast.parse(source)))


def defined(parent):
    for node in parent.body:
        if isinstance(node, ast.FunctionDef) and node.name.startswith("test_"):
            yield node.name
        elif isinstance(node, ast.ClassDef) and node.name.startswith("Test"):
            yield from (f"{node.name}::{name}" for name in defined(node))


def exists(test):
    file, _, name = test.partition("::")
    return name in names_in(file)


def test_every_guide_has_its_promises():
    guides = {page.relative_to(REPOSITORY).as_posix() for page in DOCS.glob("guides/*.md")}
    assert PROMISES.keys() == {"README.md", "SECURITY.md", "docs/troubleshooting.md", *guides}


@pytest.mark.parametrize("page", PROMISES)
def test_each_promise_is_on_its_page(page):
    text = " ".join((REPOSITORY / page).read_text("utf-8").split())
    assert [phrase for phrase in PROMISES[page] if phrase not in text] == []


@pytest.mark.parametrize("page", PROMISES)
def test_each_promise_names_tests_that_exist(page):
    assert [phrase for phrase, tests in PROMISES[page].items() if not tests] == []
    assert [test for tests in PROMISES[page].values() for test in tests if not exists(test)] == []
