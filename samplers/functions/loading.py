"""Loading a user's own Python: `file.py:name` or `module:name`."""

import hashlib
import importlib
import importlib.util
import sys
import traceback
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from bentcoin.models import InputError


def load_object(spec: str) -> Any:
    """The function or class that `spec` names. A file is run once, with its folder searched for imports."""
    source, _, name = spec.rpartition(":")
    module = load_module(source)
    if not hasattr(module, name):
        raise InputError(f"{source} has nothing called {name!r}.")
    return getattr(module, name)


def load_module(source: str) -> ModuleType:
    """A file or an importable module. An error in it is reported with its own traceback."""
    path = Path(source).expanduser().resolve()
    if source.endswith(".py") and not path.is_file():
        raise InputError(f"There is no file {source}.")
    folder = str(path.parent if source.endswith(".py") else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        return _run_file(path) if source.endswith(".py") else importlib.import_module(source)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(
            f"Could not load {source or 'a module with no name'}:\n{own_traceback(error)}"
        ) from None


def own_traceback(error: BaseException) -> str:
    """An exception as Python would print it, from the first frame that is not ours."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__", "").startswith(("bentcoin.", "importlib")):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()


def _run_file(path: Path) -> ModuleType:
    import cloudpickle

    name = f"user_file_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"  # never that of a real module
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        assert spec.loader is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except BaseException:
            del sys.modules[name]
            raise
        cloudpickle.register_pickle_by_value(module)  # workers cannot import it by this name
    return sys.modules[name]


def send_by_value(thing: object) -> None:
    """Workers cannot import a module that is on no import path, such as a test file: send its code."""
    import cloudpickle

    module = sys.modules.get(getattr(thing, "__module__", ""))
    top = getattr(module, "__name__", "bentcoin").partition(".")[0]
    if top not in ("bentcoin", "builtins", "__main__") and PathFinder.find_spec(top) is None:
        cloudpickle.register_pickle_by_value(module)
