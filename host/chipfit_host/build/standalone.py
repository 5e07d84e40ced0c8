"""Writes one .mpy file with a model, its linked programs and only the kernels that they use."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np

from chipfit.model import Model
from chipfit.runtime.checks import size_of
from chipfit_host import compiler
from chipfit_host.build import linking
from chipfit_host.build.bytecode import mpy_cross, with_machine_code
from chipfit_host.build.joining import joined
from chipfit_host.build.sources import board_text
from chipfit_host.compiler import mpy
from chipfit_host.errors import ChipfitError
from chipfit_host.targets import S3, TARGETS

_TEMPLATE = Path(__file__).with_name("template.py")
_LONGEST_PLAIN = 256
_PUBLIC = {"classes", "rate_hz", "predict", "classify", "scores", "predict_proba", "window", "locate", "run"}
# The template's functions that machine code replaces, which must be the file's first.
_MACHINE_CODE = ("locate", "run")
# The template's own versions of the library's definitions.
_OVERRIDES = {"run", "Program"}
# A .mpy file can name one source, and this has several. With no lines stored, a traceback always says 1.
# Its start is how a standalone module is told from a user's own, in device/onboard/file_kinds.py.
_FILE_NAME = "chipfit's standalone module, without line numbers"


def standalone_module(model: Model, architecture: str = S3.name, *, vectors: bool = False) -> bytes:
    """`model` is fresh from `chipfit.load`. `vectors` uses the S3's vector unit, unchecked."""
    target = TARGETS[architecture]
    if not target.mpy_number:
        raise ChipfitError(f"MicroPython loads no machine code on {target.name}, so no module can be for it.")
    target = (vectors and target.with_vectors) or target
    try:
        recording = linking.record(model)
    except ValueError as error:
        raise ChipfitError(f"The model cannot predict yet: {error}.") from None
    misfit = f"this model is for {target.description}: export it again with --board"
    facts = _facts_of(model) | {"_HAS_SETUP": bool(recording.setup)}
    facts |= {"_MPY": mpy.version_of(target), "_CHIP": target.chip, "_MISFIT": misfit}

    # A first joining finds the kernels that Python code names, as a Window's does. They stay whole, as their
    # arguments are not known here.
    named: dict[Callable, int] = defaultdict(int)
    _source(facts, named)
    calls = recording.calls() | dict.fromkeys(named, ())
    kernels = {f"kernel{place}": kernel for place, kernel in enumerate(calls)}
    machine_code = compiler.compile_kernels(kernels, target.name, calls)
    entry = compiler.compile_entry(target.name, takes_all=bool(named) or not recording.takes_only_floats())

    offsets = {kernel: machine_code.offsets[name] for name, kernel in kernels.items()}
    facts |= _programs(recording, linking.Linker(recording.programs(), offsets), target.word_bytes)
    bytecode = mpy_cross(_source(facts, offsets), _FILE_NAME, has_lines=False)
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


def _source(facts: Mapping[str, object], offsets: Mapping[Callable, int]) -> str:
    """The template with its constants, and the definitions that it needs from the library."""
    template = _Filler(facts).visit(ast.parse(board_text(_TEMPLATE, {})))
    body = joined(template, _PUBLIC, _OVERRIDES, lambda kernel: f"kernels_address + {offsets[kernel]}")
    body.sort(key=lambda statement: getattr(statement, "name", "") not in _MACHINE_CODE)
    return ast.unparse(ast.Module(body, []))


class _Filler(ast.NodeTransformer):
    """Gives the template's constants their values, and keeps of each branch on one the side that is taken."""

    def __init__(self, facts: Mapping[str, object]) -> None:
        self.facts = facts

    def visit_Assign(self, node: ast.Assign | ast.AnnAssign) -> ast.AST:
        name = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
        if name not in self.facts:
            return self.generic_visit(node)
        # MicroPython keeps no name for a private const().
        return ast.parse(f"{name} = {'const' * name.startswith('_')}({self.facts[name]!r})").body[0]

    visit_AnnAssign = visit_Assign

    def visit_If(self, node: ast.If | ast.IfExp) -> object:
        self.generic_visit(node)
        fact = self.facts.get(ast.unparse(node.test))
        return node if fact is None else node.body if fact else node.orelse

    visit_IfExp = visit_If
