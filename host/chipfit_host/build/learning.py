"""The blueprint of a module that goes on learning, from the parts that the model's kind gives.

A kind's `module_parts(samples)` allocates all that it will learn into, and returns a dict. A list in it is a
program, an array is one that the module's Python reads, and anything else is a constant. The templates know
each by its name in capitals; `template` says which of them is for this kind, and plain.py what it expects.

All that learning changes must lie in arrays of the model's file, or of the part `lasting`. A new class may
only add to their ends. The kind may write in the file's arrays so as to seem trained: that is undone.
"""

import sys
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from chipfit import memory
from chipfit.model import Model
from chipfit.network.learning import planning
from chipfit.runtime.program import Given, core
from chipfit_host.build import linking
from chipfit_host.build.file_facts import arrays_in, file_facts, form_of
from chipfit_host.build.linking import ANSWERS, Linker, Operations, Values, Words
from chipfit_host.build.standalone import Blueprint, Source, facts_of, module_of, templates_of
from chipfit_host.errors import ChipfitError
from chipfit_host.targets import S3

# The programs that are given a sample first.
_OF_A_SAMPLE = ("learn", "refine")
# A batch that would take more working memory is split into passes.
_PASS_BYTES = 32 << 10


@dataclass
class _Variant:
    """The model with a certain number of classes."""

    fields: dict
    programs: dict[str, Operations | str]
    steps: list[Operations]
    """A step of training for 1 row, for 2, and so on; and then the last again, as part of a larger batch."""
    state: list[Values]
    named: dict[str, Values]
    constants: dict[str, object]


def learning_module(
    model: Model, architecture: str = S3.name, *, spare_classes: int = 0, samples: int | None = None
) -> bytes:
    """`model` is fresh from `chipfit.load`, and is used up. A network keeps so many `samples`."""
    return module_of(learning_blueprint(model, spare_classes, samples), architecture)


def learning_blueprint(model: Model, spare_classes: int = 0, samples: int | None = None) -> Blueprint:
    _check(model, spare_classes, samples)
    model.classes = model.classes
    facts, before = facts_of(model), model.to_fields()
    originals = [(x, x.tobytes()) for x in arrays_in(before)]
    variants, setup, scratch = [], [], linking.scratch_for(model)
    try:
        with _planning_without_psram():
            for added in range(spare_classes + 1):
                if added:
                    model.add_class(f"\0spare {added}")  # type: ignore
                variants.append(
                    _variant(model, samples or _default_samples(model), scratch, setup, spare_classes)
                )
                samples = samples or variants[0].constants.get("capacity")  # type: ignore
    except ValueError as error:
        raise ChipfitError(f"This model cannot learn in a module: {error}.") from None
    for x, content in originals:
        memoryview(x).cast("B")[:] = content

    first = variants[0]
    facts |= {f"_{name.upper()}": value for name, value in first.constants.items()}
    names = [*first.programs, "arrays", "steps", "shortening"]
    facts |= {f"_{name.upper()}": names.index(name) for name in names}
    facts |= {f"_{name.upper()}": len(first.state) + at for at, name in enumerate(first.named)}
    facts |= {"_LEARNS": True, "_CAN_GROW": bool(spare_classes), "_SPARE_CLASSES": spare_classes}
    facts["_N_LASTING"] = len(first.state)
    facts |= {"_HAS_SETUP": bool(setup), "_ROWS": tuple(len(x.steps) - 1 for x in variants)}
    facts |= {
        "_TAKES_LABELS": model.can_classify,
        "_FOLLOWS": model.is_signal and bool(getattr(model, "following", None)),
        "_IS_SPLIT": any(x.constants.get("is_split") for x in variants),
    }
    facts |= file_facts(model, [x.fields for x in variants], before)
    first.programs["setup"] = setup
    programs = [x for v in variants for x in (*v.programs.values(), *v.steps) if not isinstance(x, str)]
    lasting: list[Sequence[Values]] = list(zip(*[x.state for x in variants], strict=True))
    lasting += [[x] for operation in setup for x in operation if isinstance(x, Values)]
    templates = (*templates_of(model), "learning", "files", str(first.constants.get("template", "plain")))
    return Blueprint(model, facts, programs, partial(_link, variants), templates, lasting)


def _check(model: Model, spare_classes: int, samples: int | None) -> None:
    if not hasattr(model, "module_parts"):
        advice = " Make it the backbone of another model." if model.kind == "int8" else ""
        raise ChipfitError(f"A model of the kind {model.kind} cannot learn in a module.{advice}")
    if samples is not None and not model.learns_by_epoch:
        raise ChipfitError(
            f"--samples is for a network. A model of the kind {model.kind} needs to keep none."
        )
    if spare_classes and not (model.can_classify and model.classes and model.n_outputs > 1):
        raise ChipfitError("--spare-classes is for a model with an output for each class.")
    if samples is not None and samples < (least := len(model.classes or "") + spare_classes):
        raise ChipfitError(f"--samples must be at least {least}, so that each class can have one.")
    if model.features and model.features.needs_fitting:
        raise ChipfitError("This model's front end is not fitted yet. Train it on some data first.")


def _default_samples(model: Model) -> int:
    """As many as fit in 12 kB, up to 256; but four for each class."""
    return max(min(3072 // model.n_features, 256), 4 * max(len(model.classes or ""), 4))


@contextmanager
def _planning_without_psram() -> Iterator[None]:
    """The library plans its memory by ROOM, which is vast on this computer."""

    def set_room(room: int) -> None:
        for name, module in list(sys.modules.items()):
            if name.startswith("chipfit.") and "ROOM" in vars(module):
                vars(module)["ROOM"] = room

    usual = memory.ROOM, planning._LEAST_PASS_BYTES, planning._MOST_PASS_BYTES
    set_room(memory.ROOM_WITHOUT_PSRAM)
    planning._LEAST_PASS_BYTES = planning._MOST_PASS_BYTES = _PASS_BYTES
    try:
        yield
    finally:
        room, planning._LEAST_PASS_BYTES, planning._MOST_PASS_BYTES = usual
        set_room(room)


def _variant(model: Model, samples: int, scratch: array | None, setup: Operations, grows: int) -> _Variant:
    """Adds to `setup` what fills tables."""
    with linking.held_back() as filling:
        parts = model.module_parts(samples)  # type: ignore
        programs = dict(zip(ANSWERS, linking.record_answers(model, scratch), strict=True)) | {"setup": []}
        programs |= linking.record_listening(model)
    setup += filling
    steps, lasting = parts.pop("steps", []), parts.pop("lasting", ())
    if not grows:
        parts.pop("add_class", None)
    if "ready" in parts:
        parts["ready"], parts["least"], parts["not_ready"] = parts["ready"]
    if "refusals" in parts:
        parts["refusals"] = Source(parts["refusals"])
    fields = form_of(model)
    state = list(arrays_in(fields))
    parts["check"] = [(core.check, Given("f"), Given())]
    named, constants = {}, {}
    for name, part in parts.items():
        if isinstance(part, Values):
            named[name] = part
        elif not isinstance(part, list):
            constants[name] = part
        elif part:
            programs[name] = linking.as_linked(part, scratch if name in _OF_A_SAMPLE else None)
    return _Variant(
        fields, programs, list(map(linking.as_linked, steps)), [*state, *lasting], named, constants
    )


def _link(variants: list[_Variant], linker: Linker) -> tuple[list[list[Words | str]], dict[str, object]]:
    """After each variant's programs come the table of its arrays, and then its steps."""
    steps = [[linker.link(step) for step in variant.steps] for variant in variants]
    shortenings = [_shortening(own) for own in steps if own]
    # Shorter programs are filled up with zeros, which such a table cannot take.
    can_shorten = None not in shortenings and len({len(x or ()) for x in shortenings}) < 2
    sets = []
    for place, variant in enumerate(variants):
        linked = [x if isinstance(x, str) else linker.link(x) for x in variant.programs.values()]
        linked.append(linker.table([*variant.state, *variant.named.values()]))
        if shortenings and can_shorten:
            linked += [steps[place][-2], shortenings[place]]
        else:
            linked += steps[place][:-1] + [[]] * (max(map(len, steps)) - len(steps[place]))
        sets.append(linked)
    return sets, {"_FIRST_PASSING": linker.first_passing, "_CAN_SHORTEN": can_shorten}


def _shortening(steps: list[Words]) -> Words | None:
    """The place of each word that the rows change, and its value for one; or 0 for the batch's inverse."""
    if len(set(map(len, steps))) > 1:
        return None
    table = []
    for place, (*words, in_larger_batch) in enumerate(zip(*steps, strict=True)):
        if words[-1] != in_larger_batch:
            table += [(place, 0), (0, 0)]
        elif len(set(words)) > 1:
            if words != [(rows * words[0][0], 0) for rows in range(1, len(words) + 1)]:
                return None
            table += [(place, 0), words[0]]
    return table
