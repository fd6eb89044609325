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
_loaded = {}
_import_with_locks = importing._find_and_load


def _load(offset, size):
    with _file_lock:
        _file.seek(offset)
        data = _file.read(size)
    return marshal.loads(data)


_index, _library_index = _load(4, int.from_bytes(_file.read(4), "little"))
_end_of_head = _file.tell()


def _code(name):
    """None for a module that is not in the index."""
    if name not in _loaded and (start := _index.find(f"\n{name} ") + 1):
        _, offset, size = _index[start : _index.find("\n", start)].split()
        _loaded.update(_load(_end_of_head + int(offset), int(size)))
    return _loaded.get(name)


def _is_package(code):
    return code.co_filename.endswith("/__init__.py")


def _location(code):
    return f"{_HOME}{code.co_filename.replace('/', _SEPARATOR)}c"


class _Loader(importing_files.SourcelessFileLoader):
    """Inherits the reading of data files, which lie where the package's folder would be."""

    def get_code(self, fullname):
        return _code(fullname)


class _Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "brake._core":
            return importing_files.spec_from_file_location(name, _HOME + _EXTENSION)
        if _library_index and not _code(name):
            _prepare_for_libraries()
        if not (code := _code(name)):
            return None
        location = _location(code)
        spec = importing.ModuleSpec(name, _Loader(name, location), origin=location)
        spec.has_location = True
        if _is_package(code):
            spec.submodule_search_locations = [location.rpartition(_SEPARATOR)[0]]
        return spec


class _Imported:
    """All that importing asks of a plain module's spec."""

    _initializing = False


def _import_without_locks(name, import_):
    """Import one of brake's modules in half the time. No thread exists before a library does."""
    if name in sys.modules or not (code := _code(name)):
        return _import_with_locks(name, import_)
    package, _, attribute = name.rpartition(".")
    if package and package not in sys.modules:
        import_(package)
        return importing._find_and_load(name, import_)
    module = sys.modules[name] = type(sys)(name)
    module.__spec__, module.__file__ = _Imported, _location(code)
    if _is_package(code):
        module.__spec__ = spec = _Finder.find_spec(name)
        spec._initializing, module.__path__ = False, spec.submodule_search_locations
    try:
        exec(code, module.__dict__)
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
