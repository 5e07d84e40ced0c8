"""Reads what `chipfit train` is given, and splits it into what is learnt and what is tested."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from chipfit.model import Model
from chipfit.network.model import Sequential
from chipfit_host.device import jobs
from chipfit_host.errors import ChipfitError
from chipfit_host.readers import ModelInputs, Samples, Split, SplitKind, datafiles, sources
from chipfit_host.readers.sources import DataOptions
from chipfit_host.training import recipes
from chipfit_host.training.learnt import NOTHING, Learnt, learnt_by, split_for
from chipfit_host.training.recipes import FrontEndKind, abilities_of
from chipfit_host.training.request import Request

_MAY_HAVE_LEARNT = "the model may have learnt these samples before, which its file does not say"
_MAY_BE_DRIFT = "the test samples only continue the recordings that were learnt"
_TEST_WAS_LEARNT = "most of the test samples are also among those that were learnt"


class Material(NamedTuple):
    """The data, and the models that a new one starts from."""

    kind: str
    samples: Samples
    split: Split
    caveat: str | None
    """Why the test's score may flatter."""
    learnt: Learnt | None
    """With the training side, if what the model learnt before is known."""
    old: Model | None
    backbone: Sequential | None

    @property
    def cannot_spare_test(self) -> bool:
        """Whether takes were held out at random that a spotter has room for."""
        from chipfit.spotter.learning import MOST_TAKES

        is_few = max(Counter(self.samples.labels or ()).values(), default=0) <= MOST_TAKES
        return self.split.kind == SplitKind.RANDOM and len(self.split.test) > 0 and is_few


def read_material(
    request: Request,
    data: list[Path],
    test: Path | None,
    split_kind: SplitKind,
    options: DataOptions,
    tell: Callable[[str], None],
) -> Material:
    old = request.start and datafiles.load_model(request.start)
    backbone = request.backbone and _load_backbone(request.backbone, options)
    kind = request.kind_to_train_on(old) if old else request.kind
    inputs = old and datafiles.inputs_of(old)
    labelled = not kind or abilities_of(kind).needs_answers
    if request.allows_a_spotter:
        samples, learn_only = _read_takes_if_words(request, data, options), None
    else:
        samples, learn_only = _read(data, options, inputs, backbone, labelled=labelled)
    # A spotter needs no second class.
    if labelled and not old and not (samples.classes and request.makes_a_spotter(samples)):
        samples.table.require_answers()
    kind = kind if old and kind else request.kind_for(samples)
    if request.balance and (not labelled or samples.model_inputs.n_targets):
        raise ChipfitError("--balance evens out classes, so it is not for amounts or a novelty detector.")
    tell(sources.account_of(samples))

    if request.start:
        before = learnt_by(request.start)
    else:
        before = (request.backbone and learnt_by(request.backbone)) or NOTHING
    split_kind = SplitKind.NONE if test else split_kind
    split, seed, is_unseen = split_for(before, samples, split_kind, request.seed, learn_only)
    learnt = before and before.after(split, seed)
    if not test:
        tell(split.reason)
        caveat = _MAY_HAVE_LEARNT if not is_unseen else None if split.is_independent else _MAY_BE_DRIFT
        return Material(kind, samples, split, caveat, learnt, old, backbone)
    inputs = inputs or split.training.model_inputs
    known = [*(inputs.classes or ()), *(samples.classes or ())]
    classes = list(dict.fromkeys(known)) if labelled else [sources.NORMAL, sources.NOVEL]
    held = sources.read_test([test], replace(inputs, classes=classes or None), options, kind)
    tell(sources.account_of(held))
    was_learnt = np.isin(held.fingerprints(), split.training.fingerprints())
    if before and before.is_precise:
        was_learnt |= before.may_hold(held)
    caveat = _TEST_WAS_LEARNT if was_learnt.mean() > 0.5 else None
    return Material(kind, samples, split._replace(test=held), caveat, learnt, old, backbone)


def _load_backbone(path: Path, options: DataOptions) -> Sequential:
    from chipfit_host.exchange.pixels import take_bytes

    network = recipes.require_network(datafiles.load_model(path))
    if not options.reading.pixels:
        take_bytes(network)
    return network


def _read_takes_if_words(request: Request, data: list[Path], options: DataOptions) -> Samples:
    """Any other sound stays as it was recorded."""
    samples = sources.read_samples(data, options, as_takes=not options.window)
    if samples.model_inputs.as_takes and not request.makes_a_spotter(samples):
        return sources.read_samples(data, options)
    return samples


def _read(
    data: list[Path],
    options: DataOptions,
    inputs: ModelInputs | None,
    backbone: Sequential | None,
    *,
    labelled: bool,
) -> tuple[Samples, str | None]:
    """The samples, and the one class to learn if the others are a novelty detector's faults."""
    shaped_for = backbone and datafiles.inputs_of(backbone)
    if not labelled and (samples := sources.read_with_faults(data, options, inputs, shaped_for=shaped_for)):
        return samples, sources.NORMAL
    if inputs:
        return sources.read_for_model(data, inputs, options, labelled=labelled, new_classes=True), None
    return sources.read_samples(data, options, labelled=labelled, shaped_for=shaped_for), None


def recipe_of(request: Request, material: Material) -> recipes.Recipe:
    """For a model that no search chooses."""
    recipe = _recipe_of(request, material)
    return recipe._replace(options=recipe.options | {"forget": request.forget}) if request.forget else recipe


def _recipe_of(request: Request, material: Material) -> recipes.Recipe:
    kind, samples = material.kind, material.split.training
    hidden = recipes.usual_hidden(kind) if request.hidden is None else request.hidden
    if material.backbone:
        front_end = recipes.backbone_of(material.backbone)
        return recipes.recipe_for(kind, samples, front_end, hidden, request.seed)._replace(
            front_end=jobs.BACKBONE
        )
    is_signal = len(samples.shape) == 2 and not abilities_of(kind).takes_readings
    name = None if request.front_end == FrontEndKind.AUTO else request.front_end.value
    front_end = recipes.front_end_for(name, samples) if is_signal else None
    return recipes.recipe_for(kind, samples, front_end, hidden, request.seed)


def files_for(request: Request, material: Material) -> dict[str, bytes]:
    """What the board needs to train, by its path there."""
    files = {jobs.TRAINING: datafiles.encode(material.split.training)}
    if request.start:
        files[jobs.MODEL] = request.start.read_bytes()
    if material.backbone:
        from chipfit_host.exchange.internals import file_of

        files[jobs.BACKBONE] = file_of(material.backbone)
    if material.learnt:
        files[jobs.LEARNT] = material.learnt.to_bytes()
    return files
