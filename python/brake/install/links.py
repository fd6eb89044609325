"""Links to folders: symlinks, or on Windows junctions, which need no privilege."""

import os
import shutil
import sys


def point(link: str, folder: str) -> None:
    """Point `link` at its sibling `folder`, leaving running programs alone."""
    fresh = f"{link}.staging"
    discard(fresh)
    if sys.platform == "win32":
        import _winapi

        _winapi.CreateJunction(folder, fresh)
    else:
        os.symlink(os.path.basename(folder), fresh)
    # Neither a junction nor a real folder, as some backup tools restore a link, can be replaced.
    if not os.path.islink(link):
        discard(link)
    os.replace(fresh, link)


def discard(path: str) -> None:
    """Remove a file, a link or a folder, as far as the system allows."""
    try:
        os.unlink(path)
    except OSError:
        shutil.rmtree(path, ignore_errors=True)
