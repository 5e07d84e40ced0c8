"""Compiles the firmware's kernels, which are plain Python, into native .mpy files."""

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cache

from chipfit.runtime.program import load_kernels
from chipfit_host.compiler import entry, frontend, mpy, targets
from chipfit_host.compiler.ir import MachineCode
from chipfit_host.compiler.pruning import Call


def kernels_of(group: str) -> dict[str, Callable]:
    source = load_kernels(group)
    return {
        name: function
        for name, function in inspect.getmembers(source, inspect.isfunction)
        if function.__module__ == source.__name__ and not name.startswith("_")
    }


def compile_kernels(
    functions: dict[str, Callable], architecture: str, calls: Mapping[Callable, Collection[Call]] = {}
) -> MachineCode:
    """A group's machine code. It starts with a viper function that tells where it was loaded.

    A kernel whose `calls` are all known gets only the code that they can reach.
    """
    target = targets.target(architecture)
    translated = [frontend.translate(x, target.library, calls.get(x, ())) for x in functions.values()]
    return target.compile_group(
        [replace(x, name=name) for x, name in zip(translated, functions, strict=True)]
    )


@cache
def compile_entry(architecture: str, *, takes_all: bool = True) -> MachineCode:
    """The viper function that runs a program. Without `takes_all`, only one that is given flat floats."""
    target = targets.target(architecture)
    function = frontend.translate(entry.run, target.library, WORD=target.word, TAKES_ALL=int(takes_all))
    return target.compile_entry(function)


def native_module(group: str, target: str) -> tuple[bytes, MachineCode]:
    """The .mpy file of a group, and the machine code in it. The core's also has the entry."""
    machine_code, architecture = compile_kernels(kernels_of(group), target), target.removesuffix("-vector")
    entry_code = compile_entry(architecture).code if group == "kernels.core" else b""
    return mpy.write(architecture, machine_code, entry_code), machine_code
