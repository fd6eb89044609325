"""Stands in for `os` during a hook call on Linux and macOS, and becomes `os` when that is needed.

The real module spends a millisecond building abstract classes for `os.environ`. Here `environ` is
a read-only mapping. start.py calls `_become_real` before any library is imported.
"""

import posix
import sys
from posix import *  # noqa: F403
from posix import _exit  # noqa: F401


def fsdecode(path):
    path = fspath(path)  # noqa: F405
    return path if isinstance(path, str) else path.decode("utf-8", "surrogateescape")


name = "posix"
sep = "/"
pathsep = ":"
environ = type(type.__dict__)(
    {
        key.decode("utf-8", "surrogateescape"): value.decode("utf-8", "surrogateescape")
        for key, value in posix.environ.items()
    }
)


def _become_real():
    from _frozen_importlib import FrozenImporter

    namespace = globals()
    if namespace.pop("__getattr__", None):
        namespace["__spec__"] = FrozenImporter.find_spec("os")
        exec(FrozenImporter.get_code("os"), namespace)


def __getattr__(attribute):
    # The import system asks every module for some of these.
    if attribute.startswith("__") and attribute != "__all__":
        raise AttributeError(attribute)
    _become_real()
    return getattr(sys.modules["os"], attribute)


import posixpath as path  # noqa: E402

sys.modules["os.path"] = path
