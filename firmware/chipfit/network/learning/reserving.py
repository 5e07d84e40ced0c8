"""Finds room in the heap for all that training takes, or says how much is missing."""

import gc
from array import array
from struct import calcsize

from chipfit import TYPE_CHECKING
from chipfit.data.dataset import POOL_BYTES, Dataset
from chipfit.engine.tape import Tensor
from chipfit.memory import free_bytes, item_size, shortage, zeros
from chipfit.network.learning.optimizers import Optimizer
from chipfit.network.learning.recording import ROOM_FOR_CODE
from chipfit.network.learning.steps import Steps
from chipfit.network.model import Sequential
from chipfit.runtime.checks import expect

if TYPE_CHECKING:
    from chipfit.data.dataset import Cursor
    from chipfit.data.stream import Stream

# Left free for the interpreter, the history and a callback.
_SPARE_BYTES = 3000
# Where even batches must be split, the heap is packed as closely as collecting this often does.
_LEAST_GARBAGE = 2048
_WORDS_TO_RECORD = 2000
_WORDS_TO_RECORD_A_LAYER = 850
_WORDS_OF_CODE_A_LAYER = 130
_WORDS_OF_AN_UPDATE = 500


class _MomentsTooLargeError(MemoryError):
    """They would not fit beside the smallest of passes either."""


def reserve(steps: Steps, batch: int, datasets: tuple[Dataset, ...]) -> "list[Cursor | Stream]":
    """Allocates all that it takes to train on a dataset and judge any second one. Gives their cursors.

    Short of memory, it collects garbage early, then streams the data, then splits batches, and at last
    keeps the optimiser's moments in 16 bits.
    """
    is_fresh = not steps.optimizer.has_state()
    while True:
        try:
            return _allocate(steps, batch, datasets)
        except MemoryError as error:
            may_split = not isinstance(error, _MomentsTooLargeError)
            steps.free()
        if is_fresh:
            steps.optimizer.keep_state([])
        was_short, steps.is_short = steps.is_short, True
        gc.collect()
        if was_short and not _make_room(steps, batch, datasets, may_split):
            steps.is_short = False
            raise no_room_to_train(steps.model, steps.optimizer, batch)


def _make_room(steps: Steps, batch: int, datasets: tuple[Dataset, ...], may_split: bool) -> bool:
    rows, train = min(batch, steps.most_rows), datasets[0]
    # Streaming takes a pool, and code, of its own.
    is_large = train.n_stored * train.n_features * item_size(train.typecode) > POOL_BYTES
    try:
        if is_large and any([data.release() for data in datasets]):
            return True
        if may_split and rows > 1 and steps.parameters and not steps.mixes_samples:
            steps.most_rows = (rows + 1) // 2
            return True
        return False
    except MemoryError:
        return False


def _allocate(steps: Steps, batch: int, datasets: tuple[Dataset, ...]) -> "list[Cursor | Stream]":
    """What can fill any gap comes last, so that in passes it takes the room that recording needed."""
    train, steps.parameters = datasets[0], []
    steps.parameters = steps.model.collect_params()
    steps.revision = steps.model.revision.count
    expect(steps.parameters, "model", "a layer that is not frozen", None)
    # Set aside now, before small objects are scattered over it.
    spare: list = [bytearray(_SPARE_BYTES if steps.most_rows > 2 else _SPARE_BYTES // 2)]
    if steps.is_short:
        steps.pool[ROOM_FOR_CODE] = _set_aside(
            _WORDS_OF_CODE_A_LAYER * len(steps.model.layers) * calcsize("P")
        )
    recording = steps.training(train, batch)
    steps.pool.pop(ROOM_FOR_CODE, None)
    for val in datasets[1:]:
        steps.judging(val, batch)
    for val in datasets[1:]:
        judging = steps.judging(val, batch)
        judging.for_rows(len(val) % judging.rows or judging.rows)
    # The code for each size of pass that an epoch has.
    for size in batch, len(train) % batch or batch:
        for rows in min(size, recording.rows), size % recording.rows or recording.rows:
            recording.for_rows(rows, size)
    pool_bytes = POOL_BYTES // (8 if batch > steps.most_rows else 2 if steps.is_short else 1)
    # A pool need hold only a pass, where a batch is a whole number of them.
    rows = min(batch, steps.most_rows)
    rows = batch if batch % rows else rows
    cursors = [data.cursor(rows, pool_bytes if data is train else pool_bytes // 2) for data in datasets]
    # An open file takes memory, but opening it for every few rows would take longer than the training.
    cursors[0].keeps_open = not steps.is_short
    if rows * train.n_features * item_size(train.typecode) > pool_bytes:
        cursors[0].keeps_open = cursors[-1].keeps_open = True
    if steps.is_in_passes(batch):
        # Loads the code for that.
        steps.train_in_passes(recording, (), None, batch, 0)
        spare.append(_set_aside(_WORDS_OF_AN_UPDATE * calcsize("P")))
        _require_room_for_moments(steps)
        steps.optimizer.keep_state(steps.parameters)
        del spare[1]
        steps.optimizer.programs(steps.parameters)
    spare.clear()
    return cursors


def _require_room_for_moments(steps: Steps) -> None:
    """To find a lack by filling every gap would take a hundred collections."""
    needed = sum([x.size for x in steps.parameters]) * steps.optimizer.bytes_to_come()
    lack = needed - free_bytes() if hasattr(gc, "mem_free") else 0
    if lack > 4 * sum([len(x) for x in steps.pool.values()]) + POOL_BYTES // 2:
        raise _MomentsTooLargeError
    if lack > 0:
        raise MemoryError


def _set_aside(size: int) -> array:
    """A block to give back later. Where no gap is that large, one of half the size may still be enough."""
    try:
        return zeros(size, "B")
    except MemoryError:
        return zeros(size // 2, "B")


def release_training(model: Sequential, optimizer: Optimizer) -> None:
    optimizer.keep_state([])
    for parameter in model.tensors:
        parameter.keep_gradient(False)


def no_room_to_train(model: Sequential, optimizer: Optimizer, batch: int) -> MemoryError:
    """Frees what training had taken, and estimates the least that it needs."""
    release_training(model, optimizer)
    weights = sum([parameter.size for parameter in model.tensors])
    x, values, mixes_samples = Tensor((batch,) + model.shape), model.n_features, False
    try:
        from chipfit.network.learning.gradients import TrainingTape

        weights = sum([parameter.size for parameter in model.trained_parameters()])
        tape = TrainingTape()
        for layer in model.layers:
            x = layer.forward(tape, x)
            values += x.size // batch
            # Only the shapes matter.
            tape.steps, mixes_samples = [], tape.mixes_samples
    except MemoryError:
        pass  # Too short even for the code that counts, and the weights are the greater part.
    floats = weights * (1 + optimizer.moments) + values * (batch if mixes_samples else 1)
    needed = (
        4 * floats
        + calcsize("P") * (_WORDS_TO_RECORD + _WORDS_TO_RECORD_A_LAYER * len(model.layers))
        + _SPARE_BYTES
    )
    if mixes_samples:
        return shortage(needed, "BatchNorm needs each batch in one pass: use a smaller batch_size")
    return shortage(needed, "Use a smaller model, frozen layers, SGD")
