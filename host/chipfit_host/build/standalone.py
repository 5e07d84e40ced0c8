"""Writes one .mpy file with a model, its linked programs and only the kernels that they use."""

import ast
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from chipfit.model import Model
from chipfit.runtime.checks import size_of
from chipfit.runtime.program import load_kernels
from chipfit_host import compiler
from chipfit_host.build import linking
from chipfit_host.build.bytecode import mpy_cross, with_machine_code
from chipfit_host.build.joining import Source, defined_by, in_import_order, merged, read_sources
from chipfit_host.build.sources import source_files
from chipfit_host.compiler import mpy
from chipfit_host.errors import ChipfitError

_TEMPLATE = Path(__file__).with_name("template.py")
_LONGEST_PLAIN = 256
_PUBLIC = {"classes", "rate_hz", "predict", "classify", "scores", "predict_proba", "window", "locate", "run"}


class _Firmware(NamedTuple):
    word_bytes: int
    chip: str
    description: str


_FIRMWARES = {
    "xtensawin": _Firmware(4, "ESP32S3", "an ESP32-S3 with MicroPython 1.23 or later"),
    "x64": _Firmware(8, "", "MicroPython's unix port on x64"),
}


def standalone_module(model: Model, architecture: str = "xtensawin", *, vectors: bool = False) -> bytes:
    """`model` is fresh from `chipfit.load`. `vectors` uses the S3's vector unit, unchecked."""
    if architecture not in _FIRMWARES:
        raise ChipfitError(
            f"MicroPython loads no machine code on {architecture}, so no module can be for it."
        )
    firmware = _FIRMWARES[architecture]
    try:
        recording = linking.record(model)
    except ValueError as error:
        raise ChipfitError(f"The model cannot predict yet: {error}.") from None
    misfit = f"this model is for {firmware.description}: export it again with --board"
    facts = _facts_of(model) | {"_HAS_SETUP": bool(recording.setup)}
    facts |= {"_MPY": mpy.version_of(architecture), "_CHIP": firmware.chip, "_MISFIT": misfit}
    tree = _joined(facts)
    called = _Kernels(tree)
    called.visit(_used_part(tree))
    # What Python code gives a kernel is not known here, so that kernel stays whole.
    calls = recording.calls() | dict.fromkeys(called.found, ())
    kernels = {f"kernel{place}": kernel for place, kernel in enumerate(calls)}
    target = architecture + "-vector" * vectors
    machine_code = compiler.compile_kernels(kernels, target, calls)
    entry = compiler.compile_entry(target, takes_all=bool(called.found) or not recording.takes_only_floats())
    offsets = {kernel: machine_code.offsets[name] for name, kernel in kernels.items()}
    linker = linking.Linker(recording.programs(), offsets)
    tree = _joined(facts | _programs(recording, linker, firmware.word_bytes))
    tree = _used_part(_Kernels(tree, offsets).visit(_used_part(tree)))
    # The two that become machine code must be the file's first functions.
    tree.body.sort(key=lambda statement: getattr(statement, "name", "") not in ("locate", "run"))
    bytecode = mpy_cross(ast.unparse(tree), "chipfit's standalone module", has_lines=False)
    return with_machine_code(bytecode, [machine_code.code, entry.code])


def _facts_of(model: Model) -> dict[str, object]:
    return {
        "classes": model.classes,
        "rate_hz": model.rate_hz,
        "_N_INPUTS": size_of(model.input_shape),
        "_N_OUTPUTS": model.n_outputs,
        "_IS_CLASSIFIER": bool(model.classes),
        "_IS_SIGNAL": model.is_signal,
        "_IS_PLAIN": len(model.input_shape) == 1 and model.input_shape[0] < _LONGEST_PLAIN,
        "_TAKES_FLAT": model.takes_flat,
        "_CHANNELS_LAST": model.channels_last,
        "_SHAPE": model.input_shape,
        "_CUTTING": (model.hop, model.trigger, model.trigger_db),
    }


def _programs(recording: linking.Recording, linker: linking.Linker, word_bytes: int) -> dict[str, object]:
    programs = recording.answers + [recording.setup] * bool(recording.setup)
    linked = [program if isinstance(program, str) else linker.link(program) for program in programs]
    # Most words occur many times, and the answers' programs are much alike.
    distinct = list(dict.fromkeys(word for words in linked if not isinstance(words, str) for word in words))
    numbers = {word: number for number, word in enumerate(distinct)}
    values, places = zip(*distinct, strict=True)
    typecode = "B" if max(len(distinct), *places) < 256 else "H"

    def packed(items: Iterable[int]) -> bytes:
        return np.array(list(items), "<" + typecode).tobytes()

    return {
        "_WORDS": np.array(values, f"<i{word_bytes}").tobytes(),
        "_PLACES": packed(places),
        "_PROGRAMS": tuple(x if isinstance(x, str) else packed(map(numbers.__getitem__, x)) for x in linked),
        "_TYPECODE": typecode,
        "_BUFFERS": linker.buffers(),
    }


@cache
def _sources() -> dict[str, Source]:
    return read_sources([*source_files(inference_only=True), _TEMPLATE], {})


def _joined(facts: Mapping[str, object]) -> ast.Module:
    """The template with its constants, after every definition of the modules that it imports."""
    sources = _sources()
    template = sources[_TEMPLATE.stem]
    template = replace(template, tree=_Filler(facts).visit(template.copy_of_tree()))
    unit = [sources[name] for name in in_import_order(sources, ["runtime.blocks", template.name])]
    imported = _AllPresent().visit(merged(unit[:-1], dict.fromkeys(sources, ""), taken=template.private))
    own = merged([template], dict.fromkeys(sources, "")).body
    replaced = {name for statement in own for name in defined_by(statement)}
    borrowed = [x for x in imported.body if defined_by(x) and not defined_by(x) & replaced]
    # Those may use the template's own definitions as they run, and its last statements may use them.
    split = 1 + max(place for place, x in enumerate(own) if isinstance(x, ast.FunctionDef | ast.ClassDef))
    return ast.Module(own[:split] + borrowed + own[split:], [])


def _used_part(tree: ast.Module) -> ast.Module:
    """Without the definitions that neither the public names nor the module's own statements lead to."""
    wanted, kept = set(_PUBLIC), []
    while more := [x for x in tree.body if x not in kept and (defined_by(x) & wanted or not defined_by(x))]:
        kept += more
        wanted |= {node.id for x in more for node in ast.walk(x) if isinstance(node, ast.Name)}
    return ast.Module([x for x in tree.body if x in kept], [])


class _AllPresent(ast.NodeTransformer):
    """Nothing is loaded later here, so the imports inside functions go."""

    def visit_ImportFrom(self, node: ast.ImportFrom) -> ast.AST | None:
        return None if node.module == "chipfit" else node


class _Filler(ast.NodeTransformer):
    """Gives the template's constants their values, and keeps of each branch on one the side that is taken."""

    def __init__(self, facts: Mapping[str, object]) -> None:
        self.facts = facts

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        if (name := ast.unparse(node.targets[0])) in self.facts:
            value = self.facts[name]
            # MicroPython keeps no name for a private const(). Those of ints are marked with all others.
            is_const = name.startswith("_") and isinstance(value, str | bytes | tuple)
            node.value = ast.parse(f"const({value!r})" if is_const else repr(value), mode="eval").body
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        return self.visit_Assign(
            ast.copy_location(ast.Assign([node.target], node.value or node.target), node)
        )

    def visit_If(self, node: ast.If | ast.IfExp) -> object:
        self.generic_visit(node)
        fact = self.facts.get(ast.unparse(node.test))
        return node if fact is None else node.body if fact else node.orelse

    visit_IfExp = visit_If


class _Kernels(ast.NodeTransformer):
    """Finds the kernels that Python code names, as a Window's does; with offsets, puts their addresses in."""

    def __init__(self, tree: ast.Module, offsets: Mapping[Callable, int] | None = None) -> None:
        self.offsets, self.found, self.groups = offsets, [], {}
        for statement in tree.body:
            match statement:
                case ast.Assign(
                    targets=[ast.Name(id=name)],
                    value=ast.Call(
                        func=ast.Name(id="load_kernels"), args=[ast.Constant(value=str() as group)]
                    ),
                ):
                    self.groups[name] = load_kernels(group)

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if not (isinstance(node.value, ast.Name) and node.value.id in self.groups):
            return self.generic_visit(node)
        self.found.append(kernel := getattr(self.groups[node.value.id], node.attr))
        offset = self.offsets[kernel] if self.offsets else 0
        return ast.parse(f"kernels_address + {offset}", mode="eval").body
