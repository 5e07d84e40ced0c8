"""Training steps and evaluation, as recorded programs."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.data.dataset import Dataset
from chipfit.engine.tape import Tape
from chipfit.memory import zeros
from chipfit.network.learning.optimizers import Optimizer, diverged
from chipfit.network.learning.recording import Recording
from chipfit.network.model import Sequential
from chipfit.runtime.checks import LARGEST, refusal
from chipfit.runtime.program import NOT_FINITE, run

if TYPE_CHECKING:
    from collections.abc import Iterable

    from chipfit.data.dataset import Block, Cursor
    from chipfit.data.stream import Stream
    from chipfit.layers.base import Parameter

# A recording for evaluation serves any later size, unless it has fewer rows than this.
_ENOUGH_ROWS = 8


class Steps:
    """For one model as it is now, one optimiser and one loss. `weights` are the classes', if they differ."""

    is_short = False

    def __init__(self, model: Sequential, optimizer: Optimizer, loss: str, weights: array | None) -> None:
        self.model, self.optimizer, self.loss, self.weights = model, optimizer, loss, weights
        self.revision = model.revision.count
        # The sum of the losses, and the number of right answers: in training, and in evaluation.
        self.parameters: list[Parameter] = []
        self.totals, self.judged = zeros(2), zeros(2)
        # The most rows that a pass takes, if memory has set a limit.
        self.most_rows = LARGEST
        self.mixes_samples = False
        self.free()

    def is_in_passes(self, batch: int) -> bool:
        """Whether a step is passes that add to the gradients and then an update, rather than one program."""
        return self.is_short or batch > self.most_rows

    def free(self) -> None:
        # By their purpose and the form in which the data is stored. They share one pool of buffers.
        self._recordings: dict[tuple, Recording] = {}
        self.pool = {}

    def training(self, data: Dataset, batch: int) -> Recording:
        """A whole step, or one of its passes."""
        is_whole, most = not self.is_in_passes(batch), min(batch, self.most_rows)

        def record(rows: int) -> Tape:
            from chipfit.network.learning.recorder import training_tape

            return training_tape(self, data, rows, is_whole)

        key = (is_whole, data.typecode, data.offset, data.n_targets)
        if key not in self._recordings or self._recordings[key].rows < most:
            self._recordings[key] = Recording(record, most, self.pool)
        recording = self._recordings[key]
        self.mixes_samples = recording.mixes_samples
        if recording.mixes_samples and most < batch:
            raise MemoryError
        return recording

    def judging(self, data: Dataset, batch: int, limits: tuple = ()) -> Recording:
        """`limits` are those of the inputs and of the targets, where wild values are not to count."""
        most = min(batch, self.most_rows, len(data))

        def record(rows: int) -> Tape:
            from chipfit.network.learning.recorder import judging_tape

            return judging_tape(self, data, rows, limits)

        if limits:
            return Recording(record, most, self.pool)
        key = ("judging", data.typecode, data.offset, data.n_targets)
        if key not in self._recordings or self._recordings[key].rows < min(most, _ENOUGH_ROWS):
            self._recordings[key] = Recording(record, most, self.pool)
        return self._recordings[key]

    def reserve(self, batch: int, data: Dataset) -> None:
        from chipfit.network.learning.reserving import reserve

        reserve(self, batch, (data,))

    def train(
        self, recording: Recording, blocks: "Iterable[Block]", mapping: array | None, batch: int, total: int
    ) -> float:
        """A step for each batch in the blocks, which have `total` rows. Gives the mean loss."""
        self.totals[0] = 0
        if self.is_in_passes(batch):
            status = self.train_in_passes(recording, blocks, mapping, batch, total)
        else:
            status = recording.sweep(blocks, mapping, batch)
        if status:
            raise failure(status)
        return self.totals[0] / total

    def train_in_passes(
        self, recording: Recording, blocks: "Iterable[Block]", mapping: array | None, batch: int, left: int
    ) -> int:
        """A batch may span blocks."""
        due = 0
        for order, count, values, answers in blocks:
            first = 0
            while first < count:
                if not due:
                    batch = due = min(batch, left)
                    self.optimizer.zero_grad(self.parameters)
                rows = min(recording.rows, due, count - first)
                if status := run(
                    recording.for_rows(rows, batch).code, order, first, values, answers, mapping
                ):
                    return status
                first, due, left = first + rows, due - rows, left - rows
                if not due:
                    self.optimizer.step(self.parameters)
        return 0

    def judge(self, recording: Recording, blocks: "Iterable[Block]", mapping: array | None) -> array:
        """The sum of the losses, and the number of right answers."""
        judged = self.judged
        judged[0] = judged[1] = 0
        if status := recording.sweep(blocks, mapping, recording.rows):
            raise refusal(status)
        return judged

    def means(
        self, judging: Recording, data: Dataset, cursor: "Cursor | Stream", mapping: array | None
    ) -> tuple[float, float]:
        """The mean loss, which is over the classes if they have weights; and the accuracy."""
        if self.weights:
            from chipfit.network.learning.balancing import balanced

            return balanced(self, judging, data, cursor, mapping)
        totals, count = self.judge(judging, cursor.blocks(), mapping), len(data)
        return totals[0] / count, totals[1] / count

    def evaluate(self, data: Dataset, mapping: array | None, batch: int) -> array:
        """As `judge`, in smaller batches if memory is short."""
        while True:
            try:
                recording = self.judging(data, batch)
                return self.judge(recording, data.blocks(recording.rows), mapping)
            except MemoryError:
                if batch == 1:
                    raise
            recording, batch = None, (min(batch, len(data)) + 1) // 2
            self.free()


def failure(status: int) -> ValueError:
    return diverged() if status == NOT_FINITE else refusal(status)
