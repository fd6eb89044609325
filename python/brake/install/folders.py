"""Remembering an install's folders, for processes that lack the variables which chose them."""

import os

from brake.base import paths
from brake.base.files import remove, write_atomic


def remember_folders() -> None:
    """Raises OSError in a home that cannot be written."""
    before = paths.installed()
    kept = {folder: config for folder, config in before.items() if os.path.isdir(folder)}
    after = kept | {os.path.abspath(paths.state()): os.path.abspath(paths.user_config())}
    if after != before:
        _write(after)


def forget_folders() -> None:
    known = paths.installed()
    if known.pop(os.path.abspath(paths.state()), None):
        _write(known)


def are_remembered() -> bool:
    remembered = paths.installed().get(os.path.abspath(paths.state()))
    return remembered == os.path.abspath(paths.user_config())


def other_installs() -> list[str]:
    """The state folders of this home's installs, but for the one that this process uses."""
    folders = (f for f in paths.installed() if os.path.isdir(os.path.join(f, "runtime")))
    return [f for f in folders if os.path.realpath(f) != os.path.realpath(paths.state())]


def _write(known: dict[str, str]) -> None:
    lines = [path for pair in known.items() if "\n" not in "".join(pair) for path in pair]
    if lines:
        text = "".join(f"{line}\n" for line in (paths.INSTALLED_HEADER, *lines))
        write_atomic(paths.installed_file(), os.fsencode(text))
    else:
        remove(paths.installed_file())
    paths.look_again()
