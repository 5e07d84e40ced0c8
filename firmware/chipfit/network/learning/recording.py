"""A tape made into programs that take any number of rows, up to the number that it was recorded for."""

from array import array

from chipfit.engine.linking import Layout, tensors_in
from chipfit.engine.tape import Product, Tape
from chipfit.runtime.checks import expect
from chipfit.runtime.program import Program

# The sizes of batch whose programs are kept at one time.
MOST_SIZES = 4


class Recording:
    """A subclass says what to `record`. Recordings that never run at once can share a `pool` of buffers."""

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
        """The programs; and for each, the place and value of every Count, unless the tape mixes samples."""
        tape, cut = self.record(rows)
        steps, kept = tape.steps, []
        if cut:
            # The second program may run twice, so it must not overwrite what the first left for it.
            made = {tensor for step in steps[:cut] for tensor in tensors_in(step)}
            kept = [tensor for step in steps[cut:] for tensor in tensors_in(step) if tensor in made]
        can_shorten = not tape.mixes_samples and (rows == 1 or _mark_batch_axes(tape, rows))
        layout, programs, counts = Layout(tape, kept, self.pool), [], []
        for first, end in ((0, cut), (cut, None)) if cut else ((0, None),):
            counts.append([])
            programs.append(Program(*layout.link(first, end, counts[-1])))
        return programs, counts if can_shorten else None

    def _shorten(self, rows: int, batch: int) -> list[Program]:
        programs = []
        for program, counts in zip(self.programs, self._counts or ()):
            # The only Count that is a float is a row's share of the mean.
            changes = [
                (call, argument, 1 / batch if isinstance(value, float) else value * rows // self.rows)
                for call, argument, value in counts
            ]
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
