"""The runtime is there, whole and up to date."""

import os
from collections.abc import Iterator

from brake._core import VERSION
from brake.doctor.finding import Finding
from brake.doctor.subject import Subject
from brake.install.current import release_of, version_at
from brake.install.managed.places import MANAGED_INIT, managed_link
from brake.install.manifest import find_damage


def check(subject: Subject) -> Iterator[Finding]:
    for link in subject.runtimes:
        yield from _check(link, MANAGED_INIT if link == managed_link() else subject.init)


def _check(link: str, init: str) -> Iterator[Finding]:
    version = version_at(link)
    if not os.path.exists(link):
        yield Finding("fail", f"The runtime is missing from {link}.", f"Run {init}.")
    elif damage := find_damage(link):
        fix = f"Run {init} with a fresh download or install of brake."
        yield Finding("fail", f"The runtime is damaged: {damage}.", fix)
    elif release_of(version) < release_of(VERSION):
        message = f"The hooks run an older runtime, {version}; this is brake {VERSION}."
        yield Finding("warn", message, f"Run {init} to upgrade them.")
    elif os.path.isdir(os.path.join(link, "_internal")):
        yield Finding("ok", f"brake {version}, frozen: it needs no Python.")
    else:
        yield Finding("ok", f"brake {version}, from source: it needs the Python that installed it.")
