"""Plans the memory of a network that is not small: whether its data is streamed, and the rows in a pass."""

from chipfit import TYPE_CHECKING
from chipfit.data.dataset import POOL_BYTES, Dataset
from chipfit.engine.linking import tensors_in
from chipfit.engine.tape import Tape, Tensor
from chipfit.memory import ROOM, item_size, shortage
from chipfit.network.learning.gradients import TrainingTape

if TYPE_CHECKING:
    from chipfit.network.learning.model import Sequential
    from chipfit.network.learning.optimizers import Optimizer

# A training pass takes what the weights and the data leave of ROOM, but within these bounds.
_LEAST_PASS_BYTES, _MOST_PASS_BYTES = ROOM // 32, ROOM // 4
# An evaluation gives the same result in batches of any size, so it takes little room.
_EVALUATION_BYTES = ROOM // 16
# About what it takes to record a layer's step.
_TAPE_BYTES = 4000
# About what a decliner's code and spare centres take.
_DECLINER_BYTES = 16_384


def stream_if_too_large(
    model: "Sequential", optimizer: "Optimizer", train: Dataset, val: Dataset | None
) -> None:
    """Leaves datasets in their files, if they have any, when they do not fit ROOM beside the model."""
    if _bytes_in_ram(train) > max(_room_left(model, optimizer), POOL_BYTES):
        train.release()
        if val is not None:
            val.release()


def rows_in_a_pass(model: "Sequential", data: Dataset, batch: int, optimizer: "Optimizer | None") -> int:
    """The most that fit ROOM. What is free plays no part, so a result always repeats."""
    row_bytes, mixes_samples = _bytes_of_a_row(model, optimizer is not None)
    if optimizer is None:
        return max(min(_EVALUATION_BYTES // row_bytes, batch), 1)
    if mixes_samples:
        return batch
    room = min(max(_room_left(model, optimizer) - _bytes_in_ram(data), _LEAST_PASS_BYTES), _MOST_PASS_BYTES)
    # A long row keeps the kernels busy by itself, so more of them would only take memory.
    rows = 1 if row_bytes > _LEAST_PASS_BYTES else min(room // row_bytes, batch)
    # Then every batch begins with a pass, and a streamed block need hold no more than one.
    while batch % rows:
        rows -= 1
    return rows


def _room_left(model: "Sequential", optimizer: "Optimizer") -> int:
    decliner = _DECLINER_BYTES + 8 * model.n_decline_values() * model.n_outputs
    return ROOM - 4 * sum([x.size for x in model.tensors]) - _bytes_to_train(model, optimizer) - decliner


def _bytes_in_ram(data: Dataset) -> int:
    return len(data.values) * item_size(data.typecode) if data.values else POOL_BYTES


def _bytes_of_a_row(model: "Sequential", is_training: bool) -> tuple[int, bool]:
    """Those of a sample's activations and their gradients; and whether a layer mixes a batch's samples."""
    tape = TrainingTape() if is_training else Tape()
    model.record(tape, Tensor((1,) + model.shape))
    computed = {x for step in tape.steps for x in tensors_in(step) if x.buffer is None and x.over is None}
    return (8 if is_training else 4) * sum([x.size for x in computed] or [1]), tape.mixes_samples


def _bytes_to_train(model: "Sequential", optimizer: "Optimizer") -> int:
    """Those of the gradients, the optimiser's moments and the recording."""
    n_trained = sum([x.size for x in model.trained_parameters()])
    return 4 * (1 + optimizer.n_moments) * n_trained + _TAPE_BYTES * len(model.layers)


def what_is_missing(model: "Sequential", optimizer: "Optimizer", batch: int) -> MemoryError:
    row_bytes, mixes_samples = _bytes_of_a_row(model, True)
    if mixes_samples:
        advice = "BatchNorm needs each batch in one pass: use a smaller batch_size"
        return shortage(_bytes_to_train(model, optimizer) + batch * row_bytes, advice)
    advice = "Use a smaller model, batch_size or dataset, frozen layers, SGD"
    return shortage(_bytes_to_train(model, optimizer) + row_bytes, advice)
