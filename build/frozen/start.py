"""The frozen program's first and only script. It runs in place of PyInstaller's bootstrap.

That bootstrap loads zlib, struct, `os` and a large table of contents, which takes as long as a
whole hook call. Here every module is plain marshalled code in one file: see module_file.py.
The private names of importlib are safe to use because release.py pins this very Python.
"""

import _frozen_importlib as importing
import _frozen_importlib_external as importing_files
import _io
import _thread
import marshal
import sys

_SEPARATOR = importing_files.path_sep
_HOME = sys._MEIPASS + _SEPARATOR
_EXTENSION = "brake\\_core.pyd" if sys.platform == "win32" else "brake/_core.abi3.so"
_file = _io.FileIO(_HOME + "modules.bin")
_file_lock = _thread.allocate_lock()
_read_ahead = {}
_import_with_locks = importing._find_and_load


def _load(offset, size):
    with _file_lock:
        _file.seek(offset)
        data = _file.read(size)
    return marshal.loads(data)


_index, _library_index = _load(4, int.from_bytes(_file.read(4), "little"))
_end_of_head = _file.tell()


def _entry(name):
    """Its offset, its size and whether it is a package, or None."""
    start = _index.find(f"\n{name} ") + 1
    return _index[start : _index.find("\n", start)].split()[1:] if start else None


def _code(name):
    code = _read_ahead.pop(name, None)
    if code is None:
        offset, size, _ = _entry(name)
        group = _load(_end_of_head + int(offset), int(size))
        code = group.pop(name)
        _read_ahead.update(group)
    return code


class _Loader(importing_files.SourcelessFileLoader):
    """Inherits the reading of data files, which lie where the package's folder would be."""

    def get_code(self, fullname):
        return _code(fullname)


class _Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "brake._core":
            return importing_files.spec_from_file_location(name, _HOME + _EXTENSION)
        if _library_index and not _entry(name):
            _prepare_for_libraries()
        if not (entry := _entry(name)):
            return None
        stem = _HOME + name.replace(".", _SEPARATOR)
        is_package = entry[2] == "package"
        location = f"{stem}{_SEPARATOR}__init__.pyc" if is_package else f"{stem}.pyc"
        spec = importing.ModuleSpec(name, _Loader(name, location), origin=location)
        spec.has_location = True
        spec.submodule_search_locations = [stem] if is_package else None
        return spec


class _Imported:
    """All that importing asks of a plain module's spec."""

    _initializing = False


def _import_without_locks(name, import_):
    """Import one of brake's modules in half the time. No thread exists before a library does."""
    if name in sys.modules or not (entry := _entry(name)):
        return _import_with_locks(name, import_)
    package, _, attribute = name.rpartition(".")
    if package and package not in sys.modules:
        import_(package)
        return importing._find_and_load(name, import_)
    module = sys.modules[name] = type(sys)(name)
    if entry[2] == "package":
        module.__spec__ = spec = _Finder.find_spec(name)
        spec._initializing = False
        module.__file__, module.__path__ = spec.origin, spec.submodule_search_locations
    else:
        module.__spec__, module.__file__ = _Imported, f"{_HOME}{name.replace('.', _SEPARATOR)}.pyc"
    try:
        exec(_code(name), module.__dict__)
    except BaseException:
        del sys.modules[name]
        raise
    if package:
        setattr(sys.modules[package], attribute, module)
    return module


def _take_short_cuts():
    importing._find_and_load = _import_without_locks
    if sys.platform != "win32":
        sys.modules["os"] = type(sys)("os")
        exec(_code("lean_os"), vars(sys.modules["os"]))


def _prepare_for_libraries():
    """Libraries get an ordinary Python, so the short cuts end here."""
    global _index, _library_index
    importing._find_and_load = _import_with_locks
    offset, size = _library_index
    _index += _load(_end_of_head + offset, size)
    _library_index = None
    for name in ("os", "encodings"):
        if become_real := getattr(sys.modules.get(name), "_become_real", None):
            become_real()


sys.frozen = True
sys._stdlib_dir = sys._MEIPASS
sys.meta_path.insert(sys.meta_path.index(importing_files.PathFinder), _Finder)
if sys.argv[1:2] in (["hook"], ["status"]):
    _take_short_cuts()

from brake.__main__ import main  # noqa: E402

main()
