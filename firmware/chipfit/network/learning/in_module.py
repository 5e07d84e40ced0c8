"""What a learning module of a network is linked from. Only the computer imports this."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.data.dataset import Dataset
from chipfit.data.dataset import kernels as data_kernels
from chipfit.declining.learning import record_rows
from chipfit.declining.learning_intervals import record_widening
from chipfit.declining.learning_signals import choose_summary, record_teaching_signal
from chipfit.engine.tape import network
from chipfit.layers.base import Scaling, Standardize
from chipfit.learning.growing import record_new_bounds
from chipfit.memory import zeros
from chipfit.network.learning import adapting, losses
from chipfit.network.learning.optimizers import Adam
from chipfit.network.learning.preparing import place_of_head, record_last_output
from chipfit.network.learning.regression import scale_targets
from chipfit.network.learning.scaling import scale_inputs
from chipfit.network.learning.step import Step
from chipfit.runtime.program import Given, Program, load_kernels

if TYPE_CHECKING:
    from chipfit.network.learning.model import Sequential

_kernels = load_kernels("network.learning.keeping_kernels")
# As a network's `fit` has them.
_RATE, _BATCH = 3e-3, 16
_NOTHING = [(network.fill, zeros(1), 0, 0.0)]


class _Kept:
    """The arrays of keeping_kernels.py."""

    def __init__(self, model: "Sequential", capacity: int) -> None:
        self.n_targets = n_targets = 0 if model.classes else model.n_outputs
        self.count, self.tallies = zeros(1, "i"), zeros(len(model.classes or "1"), "i")
        self.arrays = (zeros(capacity * model.n_features), zeros(capacity * n_targets), zeros(capacity, "H"))
        self.arguments = (self.count,) + self.arrays + (model.n_features, n_targets)
        values, targets, labels = self.arrays
        answers = {"answers": targets if n_targets else labels, "classes": model.classes or []}
        self.data = Dataset.of(model.shape, capacity, values=values, n_targets=n_targets, **answers)
        self.order, self.mapping = zeros(capacity, "i"), array("i", range(len(self.tallies)))

    def fetching(self, x: array, label: array) -> list[tuple]:
        return [(_kernels.fetch, Given(), x, len(x), x, 0, label) + self.arrays]


class _Shipped:
    """How the model came. Making its parts, once for each number of classes, has it seem trained."""

    def __init__(self, model: "Sequential") -> None:
        is_trained = not adapting.is_blank(model)
        self.unset = [x for x in model.members if isinstance(x, Scaling) and not x.is_fitted()]
        self.known = tuple(range(len(model.classes or ()))) if is_trained else ()
        self.has_centres = adapting.has_centres(model)
        self.rehearses = is_trained and (self.has_centres or isinstance(model.layers[0], Standardize))


def parts(model: "Sequential", capacity: int) -> dict:
    kept, optimizer = _Kept(model, capacity), Adam(_RATE)
    shipped = model.shipped = getattr(model, "shipped", None) or _Shipped(model)  # type: ignore
    is_of_several = model.classes and model.output_activation == "sigmoid"
    loss = losses.choose(model, "binary_ce" if is_of_several else None, not model.classes)
    losses.settle(model, loss, model.classes, None, ())
    found = {
        "template": "network",
        "capacity": capacity,
        "width": model.n_features,
        "n_targets": kept.n_targets,
        "known": shipped.known,
    }
    found.update(count=kept.count, tallies=kept.tallies, lasting=(kept.count,) + kept.arrays)
    found.update(zip(("values", "targets", "labels"), kept.arrays))
    if shipped.unset:
        found.update(_scaling(model, kept, shipped.unset))
    found.update(_keeping(model, kept), **_declining(model, kept))
    found.update(_fitting(model, kept, loss, optimizer))
    if shipped.rehearses:
        found.update(_rehearsing(model, kept, optimizer), has_centres=shipped.has_centres)
    moments = [x for pieces in optimizer._moments.values() for _, own in pieces for x in own]
    found["begin"] = [(network.fill, x, len(x), 0.0) for x in moments]
    if bars := model.error_bars:
        # Its errors were those of the earlier weights.
        found["begin"] = [(network.fill, memoryview(bars.tallies)[1:], 1, 0.0)] + found["begin"]
        x = zeros(model.n_features)
        found["widen"] = kept.fetching(x, zeros(1, "i")) + record_widening(bars, model, x)
    if model.classes and model.n_outputs > 1 and model.layers[place_of_head(model)].parameters:
        starting = record_last_output(model.layers[place_of_head(model)])
        found["add_class"] = starting + record_new_bounds(model.decliner)
    return found


def _scaling(model: "Sequential", kept: _Kept, unset: list) -> dict:
    """The first training fits any scaling that is not set. Samples of zeros give the model its form."""
    first = model.layers[0]
    if any(isinstance(x, Standardize) and x is not first for x in unset):
        raise ValueError("a scaling after its first layer is not set: call fit_scaling(data) first")
    blank, found = kept.data.subset(range(2)), {}
    if kept.n_targets and model.scales_targets:
        scale_targets(model, blank)
        found.update(zip(("target_means", "target_scales"), [x.buffer for x in model.layers[-1].state]))
    scale_inputs(model, blank, False)
    means, scales = [x.buffer for x in first.state]
    unready = "this model's input scaling is not set: call train() first"
    return dict(found, input_means=means, input_scales=scales, ready=(scales[:1], 1e-37, unready))


def _keeping(model: "Sequential", kept: _Kept) -> dict:
    (values, targets, labels), tallies = kept.arrays, (kept.tallies, len(kept.tallies))
    operations, x = model.record_input()
    answer = (Given("f"), 0) if kept.n_targets else (zeros(1), 0, Given())
    keeping = (_kernels.keep,) + x + answer + (Given(),) + kept.arguments + tallies + (len(labels),)
    found = {"learn": operations + [keeping], "tally": [(_kernels.tally, kept.count, labels) + tallies]}
    if kept.n_targets or model.shipped.unset:  # type: ignore
        found["fetch"] = [(_kernels.fetch, Given(), Given("f"), Given("f"), zeros(1, "i")) + kept.arrays]
    if kept.n_targets:
        find_code = load_kernels("learning.error_code_kernels").find_code
        found["find_codes"] = [(find_code, x, len(x)) for x in (values, targets)]
        found["drop"] = [(_kernels.drop, Given()) + kept.arguments]
    return found


def _declining(model: "Sequential", kept: _Kept) -> dict:
    """A decliner that judges whole signals learns each at once, since only their features are kept."""
    if kept.n_targets or not getattr(model, "declines", True):
        return {}
    choose_summary(model)
    if teaching := record_teaching_signal(model):
        return {"teach_signal": teaching}
    x, label = zeros(model.n_features), zeros(1, "i")
    fetching = kept.fetching(x, label)
    show, measure = [fetching + record_rows(model, x, label, 1, 1 - at, at, Given()) for at in (0, 1)]
    return {"show": show, "measure": measure, "seen": model.decliner.seen}  # type: ignore


def _fitting(model: "Sequential", kept: _Kept, loss: str, optimizer: Adam) -> dict:
    step, order = Step(model, loss, kept.data, _BATCH, optimizer), kept.order
    given = (order, None, kept.data.values, kept.data.answers, kept.mapping)
    sizes = [(rows, rows) for rows in range(1, step.rows + 1)] + [(step.rows, 2 * _BATCH)]
    found = {"batch": _BATCH, "totals": step.totals, "is_split": step.is_split}
    found["steps"] = [_bound(step.for_rows(*size)[0], given) for size in sizes]
    found["is_bounded"] = loss in losses.OF_LOGITS and isinstance(model.layers[0], Standardize)
    found["shuffle"] = [
        (data_kernels.members, order, Given()) + kept.data.membership,
        (data_kernels.shuffle, order, Given(), Given()),
    ]
    zeroing, updating = _around_passes(model, step, optimizer)
    return dict(found, zero_gradients=zeroing or _NOTHING, update=updating or _NOTHING)


def _around_passes(model: "Sequential", step: Step, optimizer: Adam) -> list[list[tuple]]:
    """Operations that zero the gradients, and those that update. A step that is not split needs neither."""
    return [_bound(x, ()) for x in optimizer.programs(model.collect_params())] if step.is_split else [[], []]


def _rehearsing(model: "Sequential", kept: _Kept, optimizer: Adam) -> dict:
    """`rehearse` takes a whole step. It is given a place in the order, and the count of samples."""
    starting, filling, step, batch = adapting.record(model, kept.data, optimizer, _BATCH)
    given = (kept.order, None, None, kept.data.values, kept.data.answers, kept.mapping)
    zeroing, updating = _around_passes(model, step, optimizer)
    operations, order = _bound(Program(*filling), given) + zeroing, array("i", range(_BATCH))
    for first in range(0, _BATCH, step.rows):
        operations += _bound(step.programs[0], (order, first, batch.values, batch.answers))
    found = {"start_rehearsal": starting, "rehearse": operations + updating, "rehearsal_totals": step.totals}
    return dict(found, notes=model.decliner.clusters.arrays[-1]) if model.decliner else found


def _bound(program: Program, given: tuple) -> list[tuple]:
    """A program's operations, with these for the values that it is given. None leaves one open."""
    remaining, operations = iter(given), []
    for operation in program.code.operations:
        arguments = ()
        for x in operation:
            value = next(remaining) if isinstance(x, Given) else None
            arguments += (
                (x,) if value is None else (value,) if isinstance(value, int) else (value, len(value))
            )
        operations.append(arguments)
    return operations
