"""The frozen program's first and only script. It runs in place of PyInstaller's bootstrap.

That bootstrap loads zlib, struct, `os` and a large table of contents, which takes as long as a
whole hook call. Here every module is plain marshalled code in one file: see module_file.py.
"""

import _frozen_importlib_external as importing
import _io
import _thread
import marshal
import sys

_HOME = sys._MEIPASS
_SEPARATOR = importing.path_sep
_file = _io.FileIO(_HOME + _SEPARATOR + "modules.bin")
_file_lock = _thread.allocate_lock()


def _load(offset, size):
    with _file_lock:
        _file.seek(offset)
        data = _file.read(size)
    return marshal.loads(data)


_index, _rest_of_index = _load(4, int.from_bytes(_file.read(4), "little"))
_end_of_head = _file.tell()


class _Loader(importing.SourcelessFileLoader):
    """Inherits the reading of data files, which lie where the package's folder would be."""

    def get_code(self, fullname):
        offset, size, _ = _index[fullname]
        return _load(_end_of_head + offset, size)


class _Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        global _rest_of_index
        if name not in _index and _rest_of_index:
            offset, size = _rest_of_index
            getattr(sys.modules.get("os"), "_become_real", bool)()
            _index.update(_load(_end_of_head + offset, size))
            _rest_of_index = None
        if name not in _index:
            return None
        is_package = _index[name][2]
        parts = [_HOME, *name.split("."), "__init__"] if is_package else [_HOME, *name.split(".")]
        location = _SEPARATOR.join(parts) + ".pyc"
        return importing.spec_from_file_location(name, location, loader=_Loader(name, location))


sys.frozen = True
sys._stdlib_dir = _HOME
sys.meta_path.insert(sys.meta_path.index(importing.PathFinder), _Finder)

if sys.argv[1:2] in (["hook"], ["status"]):
    # The process ends within milliseconds, so there is no garbage worth collecting.
    import gc

    gc.disable()
    if sys.platform != "win32":
        sys.modules["os"] = type(sys)("os")
        exec(_Loader("lean_os", "").get_code("lean_os"), vars(sys.modules["os"]))

from brake.__main__ import main  # noqa: E402

main()
