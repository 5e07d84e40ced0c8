"""Records the programs of training and evaluation. Nothing here is needed once they exist."""

from chipfit import TYPE_CHECKING
from chipfit.data.dataset import Dataset
from chipfit.data.dataset import kernels as data_kernels
from chipfit.engine.linking import Layout
from chipfit.engine.tape import Count, Product, Tape, Tensor
from chipfit.memory import zeros
from chipfit.network.learning import loss_operations
from chipfit.network.learning.gradients import TrainingTape, kernels
from chipfit.network.learning.recording import ROOM_FOR_CODE
from chipfit.runtime.checks import expect
from chipfit.runtime.program import Given, Program

if TYPE_CHECKING:
    from chipfit.network.learning.recording import Pool
    from chipfit.network.learning.steps import Steps
    from chipfit.network.model import Sequential


def training_tape(steps: "Steps", data: Dataset, rows: int, is_whole: bool) -> Tape:
    """A whole step; or a pass, which only adds to the gradients."""
    tape, model = TrainingTape(), steps.model
    x, targets = fetch(tape, model, data, rows)
    outputs = model.record(tape, x)
    steps.mixes_samples = tape.mixes_samples
    gradient = loss_operations.record(tape, steps.loss, model, outputs, targets, steps.totals, steps.weights)
    tape.backward(outputs, gradient, steps.parameters, not is_whole)
    if is_whole:
        tape.steps += steps.optimizer.updating(steps.parameters)
    return tape


def judging_tape(steps: "Steps", data: Dataset, rows: int, limits: tuple) -> Tape:
    tape, model = Tape(), steps.model
    x, targets = fetch(tape, model, data, rows)
    if limits:
        from chipfit.network.learning.rules.scaling import limited

        x, targets = limited(tape, x, limits[0]), limited(tape, targets, limits[1])
    outputs, width = model.record(tape, x), model.n_outputs
    loss_operations.record(tape, steps.loss, model, outputs, targets, steps.judged)
    cut = 0.0 if model.activation_for(steps.loss) else 0.5
    tape.emit(kernels.count_correct, outputs, targets, steps.judged, targets.count(width), width, cut)
    return tape


def link(
    tape: Tape, rows: int, pool: "Pool", cuts: tuple[int, ...], kept: list[Tensor]
) -> tuple[list[Program], list[list], bool]:
    """A program from each cut to the next, the places of their Counts, and whether the tape mixes samples."""
    mixes_samples = tape.mixes_samples or (rows > 1 and not _mark_batch_axes(tape, rows))
    layout, counts = Layout(tape, kept, pool), [[] for _ in cuts[1:]]
    sections = [layout.link(cuts[place], cuts[place + 1], own) for place, own in enumerate(counts)]
    pool.pop(ROOM_FOR_CODE, None)
    return [Program(*calls) for calls in sections], counts, mixes_samples


def _mark_batch_axes(tape: Tape, rows: int) -> bool:
    """Tells each product which axis runs over the batch. False if its operands disagree on that."""
    for product in tape.steps:
        if isinstance(product, Product):
            sizes = product.sizes
            for tensor, _, strides in product.views:
                if tensor.is_batched:
                    found = ""
                    for axis in strides:
                        if sizes[axis] * strides[axis] == tensor.size and sizes[axis] % rows == 0:
                            found = axis
                    if not found or product.batch_axis not in ("", found):
                        return False
                    product.batch_axis = found
    return True


def fetch(
    tape: Tape, model: "Sequential", data: Dataset, rows: int, answered: bool = True
) -> tuple[Tensor, Tensor]:
    """Records fetching the inputs and, if `answered`, the targets of some rows.

    The program is then given a block's order, a place in it, its values, its answers and the class mapping.
    """
    x, targets = Tensor((rows,) + model.shape), Tensor((rows, model.n_outputs))
    expect(x.size == rows * data.n_features, "dataset", model.shape, data.shape)
    picked, count = zeros(rows, "i"), Count(rows)
    tape.emit(data_kernels.pick, Given("i"), Given(), picked, count)
    tape.emit(*data.gathering(x, picked, count))
    if answered and data.n_targets:
        tape.emit(data_kernels.gather_floats, Given("f"), targets, picked, count, model.n_outputs, 0)
    elif answered:
        tape.emit(kernels.one_hot, Given("H"), Given("i"), targets, picked, count, model.n_outputs)
    return x, targets
