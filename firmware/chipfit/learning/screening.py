"""Keeps wild samples out of a model's sums. Those that it cannot judge yet wait in a small room."""

from array import array

from chipfit.memory import zeros
from chipfit.runtime.program import Given, Program, load_kernels, run

_kernels = load_kernels("learning.screening_kernels")
# The status of a program that has filled the room.
FULL = 2


class Screen:
    """What passes is in `sample` and `label`. The sample has a place to spare at its end."""

    def __init__(self, width: int) -> None:
        self._width, capacity = width, max(min(1024 // width, 8), 4)
        self.sample, self.label = zeros(width + 1), zeros(1, "i")
        self._state = zeros(2 + 2 * capacity, "i")
        self._room = (zeros(capacity * width), self._state, capacity)

    def _arguments(self, known: tuple[array, array, array]) -> tuple:
        return (self.sample, self.label) + known + (self._width, len(known[2]) - 1)

    def record(
        self, x: tuple, label: Given | int, known: tuple[array, array, array], may_wait: bool = True
    ) -> tuple:
        """`known` are the lowest and highest values learnt, and the counts with their total."""
        room = self._room if may_wait else (self.sample, zeros(2, "i"), 0)
        return (_kernels.screen,) + x + (label,) + self._arguments(known) + room

    def is_occupied(self) -> bool:
        return self._state[0] > 0

    def is_full(self) -> bool:
        """Only if Ctrl-C or a callback came before the release that should have followed."""
        return self._state[0] == self._room[2]

    def release(self, known: tuple[array, array, array], learning: list[tuple], is_last_call: bool) -> None:
        """Runs the operations on each waiting sample that has turned out not to be wild.

        At the last call before the sums are used, one that cannot be judged gets the benefit of the doubt.
        """
        release = (_kernels.release,) + self._arguments(known) + self._room + (int(is_last_call),)
        program = Program(release, *learning)
        while not run(program.code):
            pass
