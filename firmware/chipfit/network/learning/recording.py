"""A tape made into a program that takes any number of rows, up to the number that it was recorded for."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import Tape, Tensor
from chipfit.runtime.checks import expect
from chipfit.runtime.program import Program, run

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from chipfit.data.dataset import Block

    Pool = dict[tuple, array]

_MOST_KEPT = 4
# A block that a pool holds by this key keeps a tape from scattering over the room that its program needs.
ROOM_FOR_CODE = ()


class Shortened:
    """A Recording's code for fewer rows. It keeps the programs alive, whose buffers that code points to."""

    def __init__(self, codes: list, programs: list[Program]) -> None:
        self.codes, self.code, self.programs = codes, codes[0], programs


class Recording(Shortened):
    """`record(rows)` gives the tape. It is called again only for one whose results mix the samples."""

    def __init__(self, record: "Callable[[int], Tape]", rows: int, pool: "Pool") -> None:
        from chipfit.network.learning.recorder import link

        self.rows, self._pool = rows, pool
        self._shortened: dict[int | tuple, Shortened] = {}
        tape = record(rows)
        programs, self._counts, self.mixes_samples = link(tape, rows, pool, *self.sections(tape))
        self._record = record if self.mixes_samples else None
        super().__init__([program.code for program in programs], programs)

    def sections(self, tape: Tape) -> tuple[tuple[int, ...], list[Tensor]]:
        """The steps at which its programs begin, and the end; and the tensors that must last throughout."""
        return (0, len(tape.steps)), []

    def for_rows(self, rows: int, batch: int = 0) -> Shortened:
        """`batch` is the number of rows that a mean is taken over, where these are only a part of them."""
        key = (rows, batch) if batch > rows else rows
        if key == self.rows:
            return self
        if key not in self._shortened:
            expect(0 < rows <= self.rows, "rows", f"at most {self.rows}", rows)
            if len(self._shortened) == _MOST_KEPT:
                self._shortened.clear()
            self._shortened[key] = self._shorten(rows, batch or rows)
        return self._shortened[key]

    def _shorten(self, rows: int, batch: int) -> Shortened:
        if self._record:
            return type(self)(self._record, rows, self._pool)
        codes = []
        for place, program in enumerate(self.programs):
            # The only Count that is a float is a row's share of the mean.
            changes = [
                (call, argument, 1 / batch if isinstance(value, float) else value * rows // self.rows)
                for call, argument, value in self._counts[place]
            ]
            codes.append(program.altered(changes))
        return Shortened(codes, self.programs)

    def sweep(self, blocks: "Iterable[Block]", mapping: array | None, rows: int) -> int:
        """Runs a tape that begins with `fetch`, on so many rows at a time. Gives the status."""
        full, call = self if rows == self.rows else self.for_rows(rows), run
        code = full.code
        for order, count, values, answers in blocks:
            end = count - count % rows
            for first in range(0, end, rows):
                if status := call(code, order, first, values, answers, mapping):
                    return status
            if end < count:
                short = self._shortened.get(count - end) or self.for_rows(count - end)
                if status := call(short.code, order, end, values, answers, mapping):
                    return status
        return 0
