"""The runtime is there, whole and up to date."""

import os
from collections.abc import Iterator

from brake._core import VERSION
from brake.install.current import installed_version, release_of, stable_link
from brake.install.doctor.finding import Finding
from brake.install.doctor.subject import Subject
from brake.install.manifest import find_damage


def check(subject: Subject) -> Iterator[Finding]:
    link, version = stable_link(), installed_version()
    if not os.path.exists(link):
        yield Finding("fail", f"The runtime is missing from {link}.", f"Run {subject.init}.")
    elif damage := find_damage(link):
        fix = f"Run {subject.init} with a fresh download or install of brake."
        yield Finding("fail", f"The runtime is damaged: {damage}.", fix)
    elif release_of(version) < release_of(VERSION):
        message = f"The hooks run an older runtime, {version}; this is brake {VERSION}."
        yield Finding("warn", message, f"Run {subject.init} to upgrade them.")
    elif os.path.isdir(os.path.join(link, "_internal")):
        yield Finding("ok", f"brake {version}, frozen: it needs no Python.")
    else:
        yield Finding("ok", f"brake {version}, from source: it needs the Python that installed it.")
