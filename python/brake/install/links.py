"""Links to folders: symlinks, or on Windows junctions, which need no privilege.

Where Windows has no junctions, as on exFAT and network shares, a copy stands in for the link.
"""

import os
import shutil
import sys

if sys.platform == "win32":
    import _winapi


def point(link: str, folder: str) -> None:
    """Point `link` at its sibling `folder`, leaving running programs alone."""
    fresh = f"{link}.staging"
    discard(fresh)
    if sys.platform == "win32":
        try:
            _winapi.CreateJunction(folder, fresh)
        except OSError:
            # The launcher knows a new runtime at the old path by the time of its file.
            shutil.copytree(folder, fresh, copy_function=shutil.copy, dirs_exist_ok=True)
    else:
        os.symlink(os.path.basename(folder), fresh)
    # Neither a junction nor a real folder, as some backup tools restore a link, can be replaced.
    # It is moved aside whole, so that one in use is never left half removed.
    former = f"{link}.{os.getpid()}.staging"
    if os.path.lexists(link) and not os.path.islink(link):
        os.rename(link, former)
    os.replace(fresh, link)
    discard(former)


def discard(path: str) -> None:
    """Remove a file, a link or a folder, as far as the system allows."""
    try:
        os.unlink(path)
    except OSError:
        shutil.rmtree(path, ignore_errors=True)
