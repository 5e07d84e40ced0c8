"""Machine learning that trains on an ESP32-S3. Each name loads its module when it is first used."""

import gc
import sys

from chipfit.archive import is_training, load_member, member, modules

__version__ = "0.1.0"

# The build sets these. An inference-only one has no train folder; a packed one has its modules in archives.
TRAINING_ENABLED = True
_IS_PACKED = False
# Whether to run the kernels that use the S3's vector unit. `chipfit deploy` checks them first.
USES_VECTORS = False
PAGE_BITS = 6
_homes = {}
provided: "dict[int, Callable]" = {}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any, TypeVar

    from chipfit.public import *  # noqa: F403

    Function = TypeVar("Function", bound=Callable)


_HEAP_BYTES = gc.mem_free() if hasattr(gc, "mem_free") else 1 << 29
HAS_SMALL_HEAP = _HEAP_BYTES < 400_000
_LITTLE_GARBAGE = _HEAP_BYTES // 24
# How much garbage loading code may leave, or 0 for any amount. An ESP32 collects now and then by itself,
# since its heap grows only after a collection.
_garbage_of_loading = _HEAP_BYTES // 6 if HAS_SMALL_HEAP and sys.platform != "esp32" else 0


class EarlyCollection:
    """`with EarlyCollection():` collects garbage early. It is slow, so it is for when memory is short.

    Left until the heap is full, garbage scatters small objects all over it, and then no large array fits.
    """

    def __init__(self, always: bool = True) -> None:
        """Otherwise it does as loading code does."""
        self.garbage_bytes = hasattr(gc, "threshold") and (_LITTLE_GARBAGE if always else _garbage_of_loading)

    def __enter__(self) -> None:
        if self.garbage_bytes:
            self.usual = gc.threshold()
            gc.threshold(self.garbage_bytes)

    def __exit__(self, *_: object) -> None:
        if self.garbage_bytes:
            gc.threshold(self.usual)


def note_large_arrays() -> None:
    global _garbage_of_loading
    _garbage_of_loading = _LITTLE_GARBAGE if HAS_SMALL_HEAP else 0


def training_left_out() -> AttributeError:
    return AttributeError(
        "this build cannot train: it was made with TINY_AI_TRAINING_ENABLED=0 (--inference-only)"
    )


def module(path: str) -> "ModuleType":
    """One of the package's modules, imported only now."""
    if unit := modules.get(path):
        return unit
    if is_training(path) and not TRAINING_ENABLED:
        raise training_left_out()
    if _IS_PACKED and not _garbage_of_loading:
        return load_member(path)
    with EarlyCollection(False):
        return load_member(path) if _IS_PACKED else __import__("chipfit." + path, None, None, ["*"])


def seldom(function: "Function") -> "Function":
    """Marks a function or method that most jobs never call. A build loads it only when it is called."""
    return function


def setup(function: "Function") -> "Function":
    """Marks one that only sets a job up. A build loads a module's together, and can unload them."""
    return function


def page_name(number: int) -> str:
    """The build numbers the functions that it moves by their page; those that train are negative."""
    return f"{'train' if number < 0 else ''}~{number >> PAGE_BITS}"


def deferred(number: int) -> "Callable":
    """A function that the build has moved to a page. Loading that also puts its methods in their classes."""
    # Not looked up twice, as a callback may unload it in between.
    found = provided.get(number)
    for own, function, owner, name, _ in () if found else module(page_name(number)).provides:
        if owner:
            setattr(owner, name, function)
        provided[own] = function
        if own == number:
            found = function
    return found  # type: ignore


def stand_in(number: int) -> "Callable":
    return lambda *arguments, **options: deferred(number)(*arguments, **options)


def home_of(name: str) -> str:
    """What the table in names.py has for a name, or ""."""
    if not _IS_PACKED:
        return module("names").entries(TRAINING_ENABLED).get(name, "")
    home = _homes.get(name) or member(":" + name).decode()
    if home:
        _homes[name] = home
    return home


def named(name: str) -> "Any":
    """What the table calls by this name, imported only now."""
    if name not in globals():
        if name == "__path__" and _IS_PACKED:
            return named("_path_of")("")
        home = "" if name.startswith("=") else home_of(name)
        if not home:
            if _IS_PACKED:
                # Every build has this, so it fails only if the archives are of another.
                load_member("names")
            raise AttributeError("chipfit has no " + name)
        unit = module(home)
        thing = getattr(unit, name.lstrip("_"))
        if hasattr(unit, "provides"):
            # To remember it would keep it from being unloaded.
            return thing
        globals()[name] = thing
    return globals()[name]


def class_of(kind: str) -> "Any":
    """The class that loads files of a kind."""
    if not (name := home_of("=" + kind)):
        raise ValueError(f"this chipfit knows no kind called {kind}")
    return named(name)


if not TYPE_CHECKING:
    __getattr__ = named
