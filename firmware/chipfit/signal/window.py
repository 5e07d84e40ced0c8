"""From a stream of readings to windows."""

import math
from array import array

from chipfit import TYPE_CHECKING
from chipfit.memory import zeros
from chipfit.runtime.checks import expect, real, refusal, size_of, whole
from chipfit.runtime.program import WRONG_ARGUMENT, Given, Program, core, load_kernels, run
from chipfit.runtime.samples import copy_row

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence

    from chipfit.model import Model

_kernels = load_kernels("signal.window_kernels")
# The kernels' status for a value that 16 bits cannot hold, and their code for an array('f').
_NEEDS_FLOATS = -4
_FLOATS = 0x66
_LONGEST = 1 << 16
_CHUNK = 256
_SHORTEST_SOUND = 256
# As window_kernels.py has them: places in a window's state, and among the levels of a sound.
_IS_FULL = 0
_DUE = 1
_IS_STARTED = 4
_BACKGROUND = 0
_RECENT = 2
_FLOOR = 3
_REFUSE = Program((core.check, Given("f"), -1))


class Window:
    """Ready every `hop` readings or, with a trigger, once for each burst or sound.

    A burst starts when the channels' distances from their resting levels add up to `trigger`.
    A sound is `trigger_db` louder than the background, and its window starts a little before it.
    """

    # A longer window of one channel keeps 16-bit samples in half the memory, until it is given anything else.
    _most_floats = 4096

    def __init__(
        self, channels: int, length: int, hop: int | None = None, trigger: float | None = None,
        trigger_db: float | None = None,
    ) -> None:  # fmt: skip
        shortest = 1 if trigger_db is None else _SHORTEST_SOUND
        self.shape = (whole("channels", channels), whole("length", length, shortest, _LONGEST))
        size_of(self.shape)
        self.hop = max(length // 2, 1) if hop is None else whole("hop", hop)
        self.trigger = None if trigger is None else real("trigger", trigger, 1e-30, 1e30)
        self.trigger_db = None if trigger_db is None else real("trigger_db", trigger_db, 1, 80)
        expect(not (trigger and trigger_db), "trigger", "None, as there is a trigger_db", trigger)
        self._chunk = zeros(min(max(_CHUNK // channels, 1), length) * channels)
        if self.trigger_db:
            self._most_waiting = length >> 3
            self._rule = (zeros(4 + 3 * channels), 10 ** (self.trigger_db / 10), max(length >> 6, 32))
        elif self.trigger:
            self._most_waiting, self._rule = length, (zeros(channels), self.trigger, 0)
        else:
            self._most_waiting, self._rule = min(self.hop, length), (zeros(1), 0.0, self.hop)
        self._new_state = array("i", (0, 0 if trigger or trigger_db else length, 0, 0, 0, 0, 0, 0))
        self._state, self._reading = self._new_state[:], zeros(channels)
        self._allocate("h" if channels == 1 and length > self._most_floats else "f")

    def _allocate(self, typecode: str) -> None:
        """Makes the buffers, with the readings of any earlier ones, and the programs."""
        channels, length = self.shape
        if self._state == self._new_state:
            # The old buffers go first, as there may be no room for both.
            self._programs, self._feed, self._push = (), _REFUSE.code, _REFUSE.code
            self._values = self._incoming = array("f")
        values = zeros(channels * length, typecode)
        incoming = zeros(channels * self._most_waiting, typecode)
        for new, old in ((values, self._values), (incoming, self._incoming)):
            for place, value in enumerate(old):
                new[place] = value
        kernel = _kernels.listen if self.trigger_db else _kernels.cut
        chunk = (self._chunk, len(self._chunk) // channels)
        buffers = (values, incoming, self._most_waiting, int(typecode == "h"))
        rest = (self._state,) + chunk + buffers + self.shape + self._rule
        feed = Program((kernel, Given("*"), Given()) + rest)
        push = Program(
            (core.take, Given("f", self._reading), self._reading, channels),
            (kernel, self._reading, channels, _FLOATS, 0) + rest,
        )
        self._programs, self._feed, self._push = (feed, push), feed.code, push.code
        self._values, self._incoming = values, incoming

    def reset(self) -> None:
        """Forgets all readings."""
        self._state[:] = self._new_state

    def push(self, reading: "Sequence[float] | float") -> bool:
        """Takes a value for each channel, or a lone number for one channel. True when a window is ready."""
        status = run(self._push, reading)
        if status >= 0:
            return status > 0
        if status == WRONG_ARGUMENT and type(reading) is array and len(reading) == self.shape[0]:
            # A sensor's whole numbers are a block of one reading.
            status = run(self._feed, reading, 0)
            if status >= 0:
                return status > 0
        if not self._switched_to_floats(status):
            if status != WRONG_ARGUMENT:
                raise refusal(status)
            reading = copy_row(self._reading, reading)
        return self.push(reading)

    def feed(self, block: "array | memoryview") -> "Iterable[bool]":
        """`for _ in window.feed(block):` runs once for each window that the interleaved readings complete."""
        status = run(self._feed, block, 0)
        if status < 0:
            status = self.take(block, 0)
        # Most blocks complete one window at most, and then need no generator, which is slow to make.
        if status == 0:
            return ()
        return (True,) if status == 1 else self._completed(block, status)

    def _completed(self, block: "array | memoryview", status: int) -> "Iterator[bool]":
        while status:
            yield True
            status = self.take(block, status - 2) if status > 1 else 0

    def take(self, block: "array | memoryview", at: int) -> int:
        """Takes a block from `at` on. 0: no window is ready; 1: one is; more: one is, go on at 2 less."""
        status = run(self._feed, block, at)
        return status if status >= 0 else self._take_refused(block, at, status)

    def _take_refused(self, block: "array | memoryview", at: int, status: int) -> int:
        if self._switched_to_floats(status):
            return self.take(block, at)
        if status != WRONG_ARGUMENT:
            raise refusal(status)
        is_ragged = isinstance(block, (array, memoryview)) and len(block) % self.shape[0]
        expect(not is_ragged, "block", f"whole readings of {self.shape[0]} values", is_ragged and len(block))
        raise TypeError("block: expected an array of 'f', 'h', 'H', 'i' or 'B', or a memoryview of one")

    def rehearse(self, classify: "Callable[[Window], object]") -> None:
        """Has whatever it holds classified, so that the first true window finds all prepared; and resets."""
        self._state[_IS_FULL] = 1
        try:
            classify(self)
        finally:
            self.reset()

    def _switched_to_floats(self, status: int) -> bool:
        """Changes to floats if the status asks for that, or if there was no memory for it last time."""
        needs_floats = status == _NEEDS_FLOATS or not self._programs
        if needs_floats:
            self._allocate("f")
        return needs_floats

    def full(self, shape: tuple) -> array:
        """The last full window itself, channel-major, for a model that takes this shape."""
        if shape != self.shape or not self._state[_IS_FULL]:
            is_full = bool(self._state[_IS_FULL])
            raise ValueError(f"expected a full Window of shape {shape}, got {self.shape}, full: {is_full}")
        return self._values

    def values(self) -> array:
        """A copy of the last full window, channel-major."""
        return array("f", self.full(self.shape))

    def flat(self) -> array:
        """A copy of the last full window, reading by reading."""
        values = self.values()
        ordered = zeros(len(values))
        run(Program((core.transpose, values, len(values), ordered) + self.shape).code)
        return ordered


def window_for(model: "Model") -> Window:
    advice = "a model of a signal (import a flat one with --columns)"
    expect(model.is_signal, "window()", advice, model.input_shape)
    return Window(model.input_shape[0], model.input_shape[1], model.hop, model.trigger, model.trigger_db)


def note_trigger(window: Window, values: "Sequence[float]", start: int, count: int, out: array) -> None:
    """Puts in `out` the level that a trigger goes by, and whether it has fired and the window is filling.

    The level of a movement is that of `count` channels of a reading, which lie in `values` from `start` on.
    """
    if not window._state[_IS_STARTED]:
        return
    levels, level = window._rule[0], 0
    if window.trigger_db:
        level = 10 * math.log10(max(levels[_RECENT] / max(levels[_BACKGROUND], levels[_FLOOR], 1e-9), 1))
    else:
        for channel in range(count):
            level += abs(values[start + channel] - levels[channel])
    out[0], out[1] = level, window._state[_DUE] > 0
