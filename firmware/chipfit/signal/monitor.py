"""From a stream of readings to events."""

from chipfit import TYPE_CHECKING
from chipfit.runtime.checks import expect, size_of, whole
from chipfit.signal.pacing import Clock, is_block
from chipfit.signal.window import Window

if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable, Iterator
    from typing import Any

    from chipfit.model import Model
    from chipfit.signal.pacing import Read, Reading

    # Takes the window or, if there is none, a reading.
    Classify = Callable[[Any], str | None]

_LEAST_HOLD = 3
_READINGS_TO_TIME = 200


class Monitor:
    """Has `classify` name each window, or each reading if there is no window.

    With a `hold` of 0 every name is an event. Otherwise an answer gains a point with each window that gives
    it, loses one with each that does not, and becomes the state at `hold` points.
    `unknown` is the name for what `classify` declines.
    """

    # Is shown each window once that is named.
    learn: "Callable[[Any], None] | None" = None

    def __init__(
        self, window: Window | None, classify: "Classify", rate_hz: float | None, hold: int = 0,
        unknown: str | None = None, names: "list[str] | tuple[str, ...]" = (),
    ) -> None:  # fmt: skip
        expect(unknown is None or isinstance(unknown, str), "unknown", "a name or None", unknown, TypeError)
        self.window, self._classify, self.rate_hz, self.unknown = window, classify, rate_hz, unknown
        # Looked up once, as that is a large share of what a reading costs.
        self._completes = window.push if window else None
        self.hold = whole("hold", hold, 0)
        self.state: str | None = None
        # Made now for the `names` that are known, so that an event allocates nothing.
        self._points = {name: 0 for name in [unknown] + list(names)}
        self._alone = {name: (name,) for name in self._points if name}

    def reset(self) -> None:
        """Forgets all readings and the state, as after a gap in the stream."""
        if self.window:
            self.window.reset()
        self._settle(None)

    def push(self, reading: "Reading") -> str | None:
        """Takes one reading, and gives the event that it completes."""
        if completes := self._completes:
            return self._event(self.window) if completes(reading) else None  # type: ignore
        return self._event((reading,) if isinstance(reading, (int, float)) else reading)

    def feed(self, block: "array | memoryview") -> tuple[str, ...]:
        """Takes interleaved readings, and gives the events that they complete."""
        window = self.window
        if window is None:
            raise ValueError("this model takes one sample at a time: use push()")
        status = window.take(block, 0)
        return self._events(window, block, status) if status else ()

    def _events(self, window: Window, block: "array | memoryview", status: int) -> tuple[str, ...]:
        events = ()
        while status:
            if name := self._event(window):
                events = events + (name,) if events else self._alone.get(name) or (name,)
            status = window.take(block, status - 2) if status > 1 else 0
        return events

    def watch(self, read: "Read") -> "Iterator[str]":
        """Yields events without end. `read` gives a reading, and is called at `rate_hz`; or gives a block."""
        clock = Clock(self.rate_hz) if self.rate_hz else None
        while True:
            if clock:
                if clock.readings == _READINGS_TO_TIME:
                    clock.warn_if_slow(False)
                clock.wait()
            reading = read()
            if self.window and is_block(reading, self.window):
                clock = None
                for name in self.feed(reading):  # type: ignore
                    yield name
            elif name := self.push(reading):
                yield name
                if clock:
                    clock.is_resuming = True

    def _event(self, sample: "Window | Reading") -> str | None:
        answer = self._classify(sample) or self.unknown
        if self.learn:
            self.learn(sample)
        if self.hold:
            return self._vote(answer)
        self.state = answer or self.state
        return answer

    def _vote(self, answer: str | None) -> str | None:
        points = self._points
        gained = 0 if answer == self.state else points.get(answer, 0) + 1
        self._fade()
        if gained < self.hold:
            points[answer] = gained
            return None
        self._settle(answer)
        return answer

    def _fade(self) -> None:
        points = self._points
        for name in points:
            if points[name]:
                points[name] -= 1

    def _settle(self, state: str | None) -> None:
        self.state = state
        for name in self._points:
            self._points[name] = 0


def monitor_of(model: "Model", **options: "Any") -> Monitor:
    if not model.classes:
        raise ValueError("this model predicts values, not classes: use predict()")
    # A detector of novelty declines what is novel.
    defaults = {"rate_hz": model.rate_hz, "unknown": None if model.can_classify else model.classes[1]}
    options, shape = dict(defaults, **options), model.input_shape
    if model.is_signal:
        cutting = (model.hop, model.trigger, model.trigger_db)
        return signal_monitor(model.classify, model.classes, shape, cutting, **options)
    if len(shape) > 1 or model.byte_scaling:
        return _sample_monitor(None, model.classify, model.classes, **options)
    # A row of values is a window of one reading.
    row = options.pop("window", None) or Window(size_of(shape), 1)
    row.rehearse(classify := lambda full: model.classify(full.full(row.shape)))
    return _sample_monitor(row, classify, model.classes, **options)


def _sample_monitor(
    row: Window | None, classify: "Classify", names: list[str], rate_hz: float | None, unknown: str | None,
    hold: int = _LEAST_HOLD, window: None = None,
) -> Monitor:  # fmt: skip
    return Monitor(row, classify, rate_hz, hold, unknown, names)


def signal_monitor(
    classify: "Classify", names: list[str], shape: tuple, cutting: tuple, rate_hz: float | None,
    unknown: str | None, hold: int | None = None, window: Window | None = None, **changes: float,
) -> Monitor:  # fmt: skip
    """Any `changes`, of hop, trigger or trigger_db, take the place of all of the model's `cutting`."""
    expect(not (window and changes), "window", "None, as there is a hop or a trigger", window)
    window = window or (Window(*shape, **changes) if changes else Window(*shape + cutting))  # type: ignore
    window.rehearse(classify)
    if hold is None:
        # More windows than a jolt of up to one hop can touch, so that it is no state.
        lasting = (shape[1] - 1) // window.hop + _LEAST_HOLD
        hold = 0 if window.trigger or window.trigger_db else lasting
    return Monitor(window, classify, rate_hz, hold, unknown, names)
