"""Compiles the firmware's kernels, which are plain Python, into machine code."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cache

from chipfit.runtime.program import load_kernels
from chipfit_host.compiler import entry, frontend
from chipfit_host.compiler.ir import BackEnd, MachineCode
from chipfit_host.compiler.pruning import Call
from chipfit_host.targets import TARGETS


def kernels_of(group: str) -> dict[str, Callable]:
    source = load_kernels(group)
    return {
        name: function
        for name, function in inspect.getmembers(source, inspect.isfunction)
        if function.__module__ == source.__name__ and not name.startswith("_")
    }


def compile_kernels(
    functions: dict[str, Callable], target: str, calls: Mapping[Callable, Collection[Call]] = {}
) -> MachineCode:
    """A group's machine code. It starts with a viper function that tells where it was loaded.

    A kernel whose `calls` are all known gets only the code that they can reach.
    """
    back_end = _back_end(target)
    translated = [frontend.translate(x, back_end.library, calls.get(x, ())) for x in functions.values()]
    return back_end.compile_group(
        [replace(x, name=name) for x, name in zip(translated, functions, strict=True)]
    )


@cache
def compile_entry(target: str, *, takes_all: bool = True) -> MachineCode:
    """The viper function that runs a program. Without `takes_all`, only one that is given flat floats."""
    back_end, word = _back_end(target), TARGETS[target].word_bytes
    function = frontend.translate(entry.run, back_end.library, WORD=word, TAKES_ALL=int(takes_all))
    return back_end.compile_entry(function)


def _back_end(target: str) -> BackEnd:
    return TARGETS[target].make_back_end(TARGETS[target])
