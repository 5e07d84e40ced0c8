"""A step of training or evaluation: its programs, and the loop over batches."""

from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.data.dataset import POOL_BYTES, Dataset
from chipfit.data.dataset import kernels as data_kernels
from chipfit.engine.linking import Layout, tensors_in
from chipfit.engine.tape import Count, Product, Tape, Tensor
from chipfit.memory import ROOM, shortage, zeros
from chipfit.network.learning import losses
from chipfit.network.learning.gradients import TrainingTape
from chipfit.network.learning.optimizers import Optimizer, diverged, is_large
from chipfit.runtime.checks import expect, refusal
from chipfit.runtime.program import NOT_FINITE, Given, Program, load_kernels, run

if TYPE_CHECKING:
    from collections.abc import Generator, Iterable

    from chipfit.data.dataset import Block
    from chipfit.network.learning.model import Sequential

_kernels = load_kernels("network.learning.kernels")
# The sizes of batch whose programs are kept at one time.
MOST_SIZES = 4


class Recording:
    """A tape made into programs that take any number of rows, up to the number that it was recorded for.

    A subclass says what to `record`. Recordings that never run at once can share a `pool` of buffers.
    """

    def __init__(self, rows: int, pool: dict[tuple, array] | None = None) -> None:
        self.rows, self.pool = rows, {} if pool is None else pool
        self._shorter: dict[int, list[Program]] = {}
        self.programs, self._counts = self._link(rows)

    def record(self, rows: int) -> tuple[Tape, int]:
        """The tape for so many rows; and the step at which a second program begins, or 0 for none."""
        raise NotImplementedError

    def for_rows(self, rows: int, batch: int) -> list[Program]:
        """The programs for fewer rows. A mean is taken over the `batch` that these are a part of."""
        key = batch * self.rows + rows
        if key not in self._shorter:
            expect(0 < rows <= self.rows, "rows", f"at most {self.rows}", rows)
            if len(self._shorter) == MOST_SIZES:
                self._shorter.clear()
            self._shorter[key] = self._shorten(rows, batch) if self._counts else self._link(rows)[0]
        return self._shorter[key]

    def _link(self, rows: int) -> tuple[list[Program], list[list] | None]:
        # Apart, so that the tape is gone when the programs need room.
        calls, counts = self._calls(rows)
        return [Program(*part) for part in calls], counts

    def _calls(self, rows: int) -> tuple[list[list], list[list] | None]:
        """Each program's; and the place and value of its every Count, unless the tape mixes samples."""
        tape, cut = self.record(rows)
        steps, kept = tape.steps, []
        if cut:
            # The second program may run twice, so it must not overwrite what the first left for it.
            made = {tensor for step in steps[:cut] for tensor in tensors_in(step)}
            kept = [tensor for step in steps[cut:] for tensor in tensors_in(step) if tensor in made]
        can_shorten = not tape.mixes_samples and (rows == 1 or _mark_batch_axes(tape, rows))
        layout, calls, counts = Layout(tape, kept, self.pool), [], []
        for first, end in ((0, cut), (cut, None)) if cut else ((0, None),):
            counts.append([])
            calls.append(layout.link(first, end, counts[-1]))
        return calls, counts if can_shorten else None

    def _shorten(self, rows: int, batch: int) -> list[Program]:
        programs = []
        for program, counts in zip(self.programs, self._counts or ()):
            # The only Count that is a float is a row's share of the mean.
            changes = (
                (counts[at - 2], counts[at - 1], 1 / batch if isinstance(x, float) else x * rows // self.rows)
                for at, x in enumerate(counts)
                if at % 3 == 2
            )
            shorter = Program()
            shorter.code, shorter.buffers = program.altered(changes), program.buffers
            programs.append(shorter)
        return programs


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


class Step(Recording):
    """Fetches a batch, runs it forward and takes its loss; with an optimiser, also runs backward and updates.

    All that is one program. Only a batch that is too large for the memory is split into passes of `rows`
    rows, whose gradients add up. `data` says how samples are stored, and `weights` are those of the classes.
    """

    def __init__(
        self, model: "Sequential", loss: str, data: Dataset, batch: int, optimizer: Optimizer | None = None,
        weights: array | None = None, pool: dict[tuple, array] | None = None,
    ) -> None:  # fmt: skip
        expect(data.n_features == model.n_features, "dataset", model.shape, data.shape)
        self.model, self.loss, self.optimizer = model, loss, optimizer
        # No samples, so that a kept Step keeps no dataset alive.
        self._storage = Dataset.of(model.shape, 0, typecode=data.typecode, offset=data.offset)
        self._has_targets = data.n_targets > 0
        self._weights = weights
        # The sum of the losses, and the number of right answers.
        self.totals = zeros(2)
        self._parameters = model.collect_params() if optimizer else []
        expect(self._parameters or not optimizer, "model", "a layer that is not frozen", None)
        # An evaluation within `fit` has the rows, and the buffers, of the training step.
        rows = batch
        if not (pool or is_small(model, batch)):
            rows = module("network.learning.planning").rows_in_a_pass(model, data, batch, optimizer)
        self.batch = batch if optimizer else rows
        self.is_split = rows < self.batch
        super().__init__(rows, pool)
        self.revision = model.revision.count

    def prepare_update(self) -> None:
        """A split step's moments are best allocated last, as only they can be cut to fit the heap's gaps."""
        if self.optimizer and self.is_split:
            self.optimizer.programs(self._parameters)

    def record(self, rows: int) -> tuple[Tape, int]:
        model, optimizer, width = self.model, self.optimizer, self.model.n_outputs
        tape = TrainingTape() if optimizer else Tape()
        x, targets = self._record_fetching(tape, rows)
        outputs = model.record(tape, x)
        batch = self.batch if self.is_split else rows
        row_losses, gradient = losses.record(tape, self.loss, model, outputs, targets, batch)
        if self._weights:
            from chipfit.network.learning.options import record_weighing

            record_weighing(tape, gradient if optimizer else row_losses, targets, self._weights)
        tape.emit(_kernels.add_losses, self.totals, row_losses, Count(rows))
        if optimizer and isinstance(tape, TrainingTape):
            parameters = self._parameters
            if self.is_split or not any(map(is_large, parameters)):
                tape.backward(outputs, gradient, parameters, self.is_split)
                if not self.is_split:
                    tape.steps += optimizer.update_operations(parameters)
            else:
                from chipfit.network.learning.blockwise import record_learning

                record_learning(tape, outputs, gradient, parameters, optimizer, self.pool)
        else:
            threshold = 0.0 if losses.output_activation(model, self.loss) else 0.5
            tape.emit(_kernels.count_correct, outputs, targets, self.totals, Count(rows), width, threshold)
        return tape, 0

    def _record_fetching(self, tape: Tape, rows: int) -> tuple[Tensor, Tensor]:
        """The program is given a block's order, a place in it, its values and answers, and the mapping."""
        width, picked, count = self.model.n_outputs, zeros(rows, "i"), Count(rows)
        x, targets = Tensor((rows,) + self.model.shape), Tensor((rows, width))
        tape.emit(data_kernels.pick, Given("i"), Given(), picked, count)
        tape.emit(*self._storage.gathering(x, picked, count))
        if self._has_targets:
            tape.emit(data_kernels.gather_floats, Given("f"), targets, picked, count, width, 0)
        else:
            tape.emit(_kernels.one_hot, Given("H"), Given("i"), targets, picked, count, width)
        return x, targets

    def run(self, blocks: "Iterable[Block]", mapping: array | None, total: int) -> tuple[float, float]:
        """A step on each batch of the blocks' first `total` rows. Gives the mean loss and the accuracy."""
        self.begin(total)
        for block in blocks:
            self.take(block, 0, block[1], mapping)
        return self.means()

    def begin(self, total: int) -> None:
        self.totals[0] = self.totals[1] = 0
        self._total = self._left = total

    def take(self, block: "Block", first: int, end: int, mapping: array | None) -> None:
        """The steps that begin at a block's rows from `first` to `end`."""
        order, _, values, answers = block
        code, rows, total, left = self.programs[0].code, self.rows, self._total, self._left
        last_batch = total % self.batch
        while first < end and left > 0:
            if left <= last_batch:
                code = self.for_rows(rows if rows < left else left, last_batch)[0].code
            if self.is_split and (total - left) % self.batch == 0:
                self.optimizer.zero_grad(self._parameters)  # type: ignore
            if status := run(code, order, first, values, answers, mapping):
                raise self.failure(status)
            first += rows
            left -= rows
            if self.is_split and (left <= 0 or (total - left) % self.batch == 0):
                self.optimizer.step(self._parameters)  # type: ignore
        self._left = left

    def means(self) -> tuple[float, float]:
        return self.totals[0] / self._total, self.totals[1] / self._total

    def failure(self, status: int) -> ValueError:
        return diverged() if status == NOT_FINITE and self.optimizer else refusal(status)

    def is_for(self, model: "Sequential", optimizer: Optimizer | None) -> bool:
        """False once the model has changed, as by a layer's being frozen."""
        return model is self.model and model.revision.count == self.revision and optimizer is self.optimizer


class Passes:
    """A Step's passes over a whole dataset. Each is shuffled by any seed, and gives the Step's means."""

    def __init__(self, step: Step, data: Dataset, mapping: array | None) -> None:
        self.step, self._mapping, self._total = step, mapping, len(data)
        is_whole_batch = step.optimizer and not step.is_split
        self._cursor = data.cursor(step.rows, POOL_BYTES // (1 if is_whole_batch else 4))
        if last_batch := len(data) % step.batch:
            # Now, so that a lack of memory shows before any weight has changed.
            step.for_rows(last_batch % step.rows or step.rows, last_batch)

    def run(self, seed: int | None = None) -> tuple[float, float]:
        return self.step.run(self._cursor.blocks(seed), self._mapping, self._total)

    def in_steps(self, seed: int | None = None) -> "Generator[None, None, None]":
        """Yields after each step. `run` is not built on this, as each generator would be left as garbage."""
        step = self.step
        step.begin(self._total)
        for block in self._cursor.blocks(seed):
            for first in range(0, block[1], step.rows):
                step.take(block, first, first + 1, self._mapping)
                yield


def is_small(model: "Sequential", batch: int) -> bool:
    """Whether its step takes so little of ROOM that there is nothing to plan."""
    return _rough_bytes(model, batch) <= ROOM // 8


def _rough_bytes(model: "Sequential", batch: int) -> int:
    return 16 * (sum([x.size for x in model.tensors]) + batch * model.n_activations)


def give_up_training(model: "Sequential", optimizer: Optimizer, batch: int) -> MemoryError:
    """Frees what training has taken, so that the model can still predict. Gives the error to raise."""
    optimizer.keep_moments([])
    for parameter in model.tensors:
        parameter.keep_gradient(False)
    try:
        return module("network.learning.planning").what_is_missing(model, optimizer, batch)
    except MemoryError:
        return shortage(_rough_bytes(model, batch), "Use a smaller model")
