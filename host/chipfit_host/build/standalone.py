"""Writes one .mpy file with a model, its linked programs and only the kernels that they use."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np

from chipfit.model import Model
from chipfit.runtime.camera import picture_of
from chipfit.runtime.checks import size_of
from chipfit_host import compiler
from chipfit_host.build import linking
from chipfit_host.build.appending import Buffers, should_append, with_appended
from chipfit_host.build.bytecode import mpy_cross, with_machine_code
from chipfit_host.build.forest_code import with_trees_as_code
from chipfit_host.build.joining import joined
from chipfit_host.build.linking import Linker, Operations, Values, Words
from chipfit_host.build.module_note import note_for
from chipfit_host.build.sources import board_text
from chipfit_host.compiler import mpy
from chipfit_host.errors import ChipfitError
from chipfit_host.targets import S3, TARGETS

_TEMPLATES = Path(__file__).with_name("templates")
_LONGEST_PLAIN = 256
# The template's functions that machine code replaces, which must be the file's first.
_MACHINE_CODE = ("locate", "run")
# The templates' own versions of the library's definitions. Their other plain names are public.
_OVERRIDES = {"run", "Program", "Extent", "sweep", "shortage"}
# A .mpy file can name one source, and this has several. With no lines stored, a traceback always says 1.
# Its start is how a standalone module is told from a user's own, in device/onboard/file_kinds.py.
_FILE_NAME = "chipfit's standalone module, without line numbers"


class Source(str):
    """A fact that is an expression."""


@dataclass
class Blueprint:
    """All that a module is made of, but for where its kernels and arrays will lie."""

    model: Model
    facts: dict[str, object]
    """The values of the templates' constants."""
    programs: list[Operations]
    link: Callable[[Linker], tuple[list[list[Words | str]], dict[str, object]]]
    """Gives a set of programs for each number of added classes, and the facts that follow from those."""
    templates: Sequence[str]
    lasting: Sequence[Sequence[Values]] = ()


def standalone_module(model: Model, architecture: str = S3.name, *, vectors: bool = False) -> bytes:
    """`model` is fresh from `chipfit.load`. `vectors` uses the S3's vector unit, unchecked."""
    return module_of(blueprint_of(model), architecture, vectors)


def blueprint_of(model: Model) -> Blueprint:
    try:
        with linking.held_back() as setup:
            answers = with_trees_as_code(linking.record_answers(model, linking.scratch_for(model)))
            listening = linking.record_listening(model)
    except ValueError as error:
        raise ChipfitError(f"The model cannot predict yet: {error}.") from None
    programs = [*answers, *[setup] * bool(setup), *listening.values()]
    facts = {f"_{name.upper()}": at for at, name in enumerate(listening, len(programs) - len(listening))}
    return Blueprint(
        model,
        facts_of(model) | facts | {"_HAS_SETUP": bool(setup)},
        [program for program in programs if not isinstance(program, str)],
        lambda linker: ([[x if isinstance(x, str) else linker.link(x) for x in programs]], {}),
        templates_of(model),
    )


def templates_of(model: Model) -> tuple[str, ...]:
    needs = {
        "streaming": hasattr(model, "record_reset"),
        "listening": hasattr(model, "record_listening"),
        "camera": _picture(model),
        "grid": hasattr(model, "grid"),
    }
    return ("answers", *filter(needs.get, needs))


def _picture(model: Model) -> tuple | None:
    with suppress(ValueError):
        return picture_of(model)


def module_of(blueprint: Blueprint, architecture: str, vectors: bool = False) -> bytes:
    target = TARGETS[architecture]
    if not target.mpy_number:
        raise ChipfitError(f"MicroPython loads no machine code on {target.name}, so no module can be for it.")
    if vectors and not target.with_vectors:
        raise ChipfitError(f"--vectors is for an ESP32-S3, and this module is for {target.description}.")
    target = (vectors and target.with_vectors) or target
    misfit = f"this model is for {target.description}: export it again with --board"
    facts = blueprint.facts | {"_MPY": mpy.version_of(target), "_CHIP": target.chip, "_MISFIT": misfit}
    facts["_USES_VECTORS"] = vectors

    # A first joining finds the kernels that Python code names, as a Window's does. They stay whole, as their
    # arguments are not known here.
    named: dict[Callable, int] = defaultdict(int)
    _source(blueprint.templates, facts, named)
    calls = linking.calls_in(blueprint.programs) | dict.fromkeys(named, ())
    kernels = {f"kernel{place}": kernel for place, kernel in enumerate(calls)}
    machine_code = compiler.compile_kernels(kernels, target.name, calls)
    takes_all = bool(named) or not linking.take_only_floats(blueprint.programs)
    entry = compiler.compile_entry(target.name, takes_all=takes_all)

    offsets = {kernel: machine_code.offsets[name] for name, kernel in kernels.items()}
    linker = Linker(blueprint.programs, offsets, blueprint.lasting)
    linked, more_facts = blueprint.link(linker)
    facts |= more_facts | _packed(linked, target.word_bytes)
    buffers, code = linker.buffers(), [machine_code.code, entry.code]

    def code_with(given: Buffers | str) -> bytes:
        known = facts | {"_BUFFERS": Source(given) if isinstance(given, str) else given}
        source = _source(("appended", *blueprint.templates), known, offsets)
        return with_machine_code(mpy_cross(source, _FILE_NAME, has_lines=False), code)

    file = with_appended(buffers, code_with) if should_append(buffers) else code_with(buffers)
    # A module that has grown has dropped the working memory of its earlier programs.
    in_use = linker.buffers_for(linked[-1])
    return file + note_for(blueprint, target, in_use, file[sum(map(len, code)) :], code)


def facts_of(model: Model) -> dict[str, object]:
    return {
        "classes": model.classes and list(model.classes),
        "rate_hz": model.rate_hz,
        "_N_INPUTS": size_of(model.input_shape),
        "_N_OUTPUTS": model.n_features if hasattr(model, "grid") else model.n_outputs,
        "_GRID": getattr(model, "grid", None),
        "_PICTURE": _picture(model),
        "_IS_CLASSIFIER": bool(model.classes),
        "_IS_SIGNAL": model.is_signal,
        "_IS_PLAIN": len(model.input_shape) == 1 and model.input_shape[0] < _LONGEST_PLAIN,
        "_TAKES_FLAT": model.takes_flat,
        "_CHANNELS_LAST": model.channels_last,
        "_SHAPE": model.input_shape,
        "_CUTTING": (model.hop, model.trigger, model.trigger_db),
        "_STREAM_CUTTING": getattr(model, "stream_cutting", tuple)(),
        "_UNKNOWN": None if model.can_classify or not model.classes else model.classes[1],
    }


def _packed(sets: list[list[Words | str]], word_bytes: int) -> dict[str, object]:
    """Most words occur many times, and the sets are much alike: so they share the numbers of their words."""
    programs = [
        forms[0] if isinstance(forms[0], str) else list(zip_longest(*forms, fillvalue=(0, 0)))
        for forms in zip(*sets, strict=True)
    ]
    distinct = list(dict.fromkeys(word for words in programs if not isinstance(words, str) for word in words))
    numbers = {word: number for number, word in enumerate(distinct)}
    values, places = np.array(distinct).transpose()
    typecode, place_typecode = ("B" if most < 256 else "H" for most in (len(distinct), places.max()))

    def packed(items: Iterable[int], form: str) -> bytes:
        return np.array(list(items), "<" + form).tobytes()

    return {
        "_WORDS": tuple(packed(own, f"i{word_bytes}") for own in values),
        "_PLACES": tuple(packed(own, place_typecode) for own in places),
        "_PROGRAMS": tuple(
            x if isinstance(x, str) else packed(map(numbers.__getitem__, x), typecode) for x in programs
        ),
        "_N_PROGRAMS": len(programs),
        "_TYPECODE": typecode,
        "_PLACE_TYPECODE": place_typecode,
    }


def _source(templates: Sequence[str], facts: Mapping[str, object], offsets: Mapping[Callable, int]) -> str:
    """The templates with their constants, and the definitions that they need from the library."""
    body: list[ast.stmt] = [
        x for name in templates for x in ast.parse(board_text(_TEMPLATES / f"{name}.py", {})).body
    ]
    body = [x for x in body if not (isinstance(x, ast.ImportFrom) and "chipfit_host" in (x.module or ""))]
    body = _Filler(facts).visit(ast.Module(body, [])).body
    # A later template's function takes the place of an earlier one's.
    functions = {x.name: x for x in body if isinstance(x, ast.FunctionDef)}
    body = [x for x in body if not isinstance(x, ast.FunctionDef) or functions[x.name] is x]
    public = {"classes", "rate_hz", *_MACHINE_CODE} | {x for x in functions if x[0] != "_"} - _OVERRIDES
    overrides = _OVERRIDES & {x.name for x in body if isinstance(x, ast.FunctionDef | ast.ClassDef)}
    body = joined(
        ast.Module(body, []), public, overrides, lambda kernel: f"kernels_address + {offsets[kernel]}"
    )
    body.sort(key=lambda statement: getattr(statement, "name", "") not in _MACHINE_CODE)
    return ast.unparse(ast.Module(body, []))


class _Filler(ast.NodeTransformer):
    """Gives the template's constants their values, and keeps of each branch on one the side that is taken.

    One that stands as 0 or False stays so if there is no fact for it.
    """

    def __init__(self, facts: Mapping[str, object]) -> None:
        self.facts = dict(facts)

    def visit_Assign(self, node: ast.Assign | ast.AnnAssign) -> ast.AST:
        name = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
        if name not in self.facts:
            if name.isupper() and node.value and ast.unparse(node.value) in ("False", "const(0)"):
                self.facts[name] = 0
            else:
                return self.generic_visit(node)
        if isinstance(fact := self.facts[name], Source):
            return ast.parse(f"{name} = {fact}").body[0]
        # MicroPython keeps no name for a private const().
        return ast.parse(f"{name} = {'const' * name.startswith('_') * name.isupper()}({fact!r})").body[0]

    visit_AnnAssign = visit_Assign

    def visit_If(self, node: ast.If | ast.IfExp) -> object:
        self.generic_visit(node)
        fact = self.facts.get(name) if (name := ast.unparse(node.test)).isupper() else None
        return node if fact is None else node.body if fact else node.orelse

    visit_IfExp = visit_If
