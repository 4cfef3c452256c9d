"""Running a user's own code, which is named as MODULE:FACTORY. Only a name that the user gave may come here."""

import importlib
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, redirect_stdout
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from agent3d_ros.core.errors import InputError
from agent3d_ros.core.geometry.camera import Array

Result = TypeVar("Result")


class BreachOfProtocol(Exception):
    """What is wrong with a plug-in's result, and the next step. It reads on from the plug-in's name."""


def search_also(folders: Iterable[str]) -> None:
    """They come last, so that a stray file in one cannot stand in for a library."""
    sys.path.extend(folder for folder in folders if folder not in sys.path)
    importlib.invalidate_caches()


def folder_of(name: str) -> str:
    """Where this process finds a plug-in's module, for another process to search. Nothing is imported."""
    package = re.split("[.:]", name)[0]
    folders = (str(Path(folder).resolve()) for folder in sys.path)
    return next((folder for folder in folders if PathFinder.find_spec(package, [folder])), str(Path.cwd()))


def source_of(name: str) -> str:
    """The file of a plug-in's module, or nothing if it has none. Nothing is imported."""
    module = Path(folder_of(name), *name.partition(":")[0].split("."))
    return next((str(file) for file in (module / "__init__.py", module.with_suffix(".py")) if file.is_file()), "")


class Plugin:
    """What a factory made. It is made and used on one thread of its own, so it need not be thread-safe."""

    def __init__(self, job: str, name: str, methods: Iterable[str]) -> None:
        self._title = f"The {job} {name}"
        self._thread = ThreadPoolExecutor(1, thread_name_prefix=job)
        # Standard output is for results, such as --json's, and libraries tend to print as they load.
        with redirect_stdout(sys.stderr), self._explained("as it was loaded"):
            self._made = self._thread.submit(_factory(name)).result()
            for method in methods:
                if not callable(getattr(self._made, method, None)):
                    kind = type(self._made).__name__
                    raise BreachOfProtocol(f"made a {kind}, which has no method {method}. Return an object that has")

    def use(self, doing: str, work: Callable[[Any], Result]) -> Result:
        """`work` is given the made object. It must copy what it keeps, since the next call may reuse a buffer."""
        with self._explained(doing):
            return self._thread.submit(work, self._made).result()

    @contextmanager
    def _explained(self, doing: str) -> Iterator[None]:
        try:
            yield
        except BreachOfProtocol as breach:
            raise InputError(f"{self._title} {breach}. See docs/plugins.md.") from breach
        except (Exception, SystemExit) as error:  # a script may parse our arguments as it is imported, and exit
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise InputError(
                f"{self._title} failed {doing}: {error!r}, at {Path(place.filename).name} line {place.lineno}. "
                "Mend it; --debug shows the traceback."
            ) from error


def numbers_of(given: Any, what: str) -> Array:
    """A copy of an array, a list, or tensors on any device."""
    try:
        numbers = np.array(_plain(given), np.float64)
    except (TypeError, ValueError) as error:
        raise BreachOfProtocol(f"gave {what} that are no table of numbers. Return an array or a list") from error
    if not np.isfinite(numbers).all():
        raise BreachOfProtocol(f"gave {what} with None, NaN or infinity in them. Return finite numbers")
    return numbers


def _plain(given: Any) -> Any:
    if isinstance(given, list | tuple):
        return [_plain(each) for each in given]
    return given.tolist() if hasattr(given, "tolist") else given


def _factory(name: str) -> Any:
    module_name, _, path = name.partition(":")
    search_also([str(Path.cwd())])  # which Python leaves out for an installed script
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise BreachOfProtocol(f"needs the module {error.name}. Install it for {sys.executable}") from error
        fix = "Leave out .py" if module_name.endswith(".py") else "Run from its folder, or add that to PYTHONPATH"
        raise BreachOfProtocol(f"is not found: there is no module {module_name}. {fix}") from error
    factory: Any = module
    for part in path.split("."):
        factory = getattr(factory, part, None)
    if not callable(factory):
        raise BreachOfProtocol(f"is not found: {module!r} has no function or class {path}. Check both names")
    return factory
