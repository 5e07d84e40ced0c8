"""The console as `chipfit studio` drives it: it also prints what there is to see, thinned to suit the link.

A message is a line of MARK, a letter, and then a literal or base64. Bytes come in messages of their own,
just before the one that says what they are.
"""

import sys
import time
from array import array
from binascii import b2a_base64, crc32

from chipfit import TYPE_CHECKING, module
from chipfit.console import history
from chipfit.console.teach import Console
from chipfit.console.training import dataset_of
from chipfit.memory import EarlyCollection, zeros
from chipfit.runtime.checks import size_of
from chipfit.signal.pacing import is_block

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from chipfit.runtime.samples import Sample
    from chipfit.signal.pacing import Reading

MARK = "\x1f"
STARTED, BYTES, POINT, PICTURE, TAKE, ANSWER, LOSS = "sbpftal"
SLOWEST_SOUND_HZ = 4000
# A line fits a UART's queue of 128 bytes, and lines take half of its speed, so no reading has to wait.
_MOST_CHANNELS, _LEAST_GAP_MS, _BYTES_A_MS = 16, 8, 5
# Above this, showing a reading could make the next one late, so those of a take are not shown.
_FASTEST_SHOWN_HZ = 1000
_CHUNK = 90
_MOST_EXACT, _MOST_SIDE, _MOST_READINGS, _HEARD_HZ = 64, 32, 128, 8000
_ANSWER_GAP_MS, _UNPACED_GAP_MS = 200, 20


class Viewer(Console):
    def __init__(self, console: Console, image_shape: tuple | None = None) -> None:
        """Takes over the console's window, which needs its large block of memory before this module loads.

        `image_shape` is for a model that takes its images flat.
        """
        super().__init__(console.lesson, console.read and self._tapped)
        self._own_window, self._untapped, self._image_shape = console._own_window, console.read, image_shape
        self._shown_at, self._point = time.ticks_ms(), zeros(2)

    def state(self) -> dict:
        """The bytes that it sends are each row's index among the `labels`."""
        lesson, model, store = self.lesson, self.lesson.model, self.lesson.store
        window = self.window() if self.read else None
        labels, found = history.row_labels(store)
        _send_shorts(found)
        return {
            "title": lesson.title(),
            "labels": labels,
            "shape": self._shape(),
            "columns": model and model.columns and model.columns[:_MOST_EXACT],
            "rate_hz": lesson.rate_hz(),
            "is_sound": self._is_sound(),
            "has_sensor": bool(self.read),
            "trigger": window and window.trigger,
            "trigger_db": window and window.trigger_db,
            "classes": list(model.classes or ()) if lesson.is_trained() else [],
            "is_behind": lesson.is_behind(),
        }

    def obey(self, line: str) -> None:
        self._start()
        model = self.lesson.model
        if line in ("train", "save"):
            if model and model.learns_by_epoch:
                _report_losses()
            with EarlyCollection():
                self.run(line)
        else:
            self._has_no_time = (self.lesson.rate_hz() or 0) > _FASTEST_SHOWN_HZ
            self.run(line)

    def keep(self, name: str, values: array) -> None:
        super().keep(name, values)
        store = self.lesson.store
        # Only its features were kept, so this is the one chance to see or hear it.
        picture = store.n_features and (crc32(store.row(store.rows)), self._send_sample(values))
        _say(TAKE, (name, picture))

    def keep_file(self, path: str, size: int, names: list[str]) -> None:
        """Keeps flat samples of float32."""
        self._start()
        values = zeros(size)
        with open(path, "rb") as file:
            for name in names:
                file.readinto(values)  # type: ignore
                self.keep(name, values)

    def look(self) -> None:
        """Shows the sensor, and names each of its samples if there is a model, until Ctrl-C."""
        self._start()
        while not self.read:
            time.sleep(1)
            _say(STARTED, None)
        is_paced, due = self._window or self.lesson.rate_hz(), time.ticks_ms()
        is_triggered = bool(self._note_trigger)
        for x in self.sensed():
            if is_triggered or time.ticks_diff(time.ticks_ms(), due) >= 0:
                self._show(x)
                due = time.ticks_add(time.ticks_ms(), _ANSWER_GAP_MS)
            if not is_paced:
                time.sleep_ms(_UNPACED_GAP_MS)

    def take(self, number: int) -> tuple[int, tuple]:
        """Sends what is kept of a sample. Gives its checksum, and what the bytes are."""
        store = self.lesson.store
        values = store.row(number)
        checksum = crc32(values)
        if not store.n_features:
            return checksum, self._send_sample(values)
        if (store.front_end or "").startswith("frames"):
            frames = module("spotter.frames")
            values = array("f", [values[at] for at in range(frames.SHAPE, len(values), frames.WIDTH)])
        return checksum, ("features",) + _send_thinned(values, (len(values),), (_MOST_READINGS,))

    def answers(self) -> None:
        """Sends the class of each sample that is not forgotten, and its probability in thousandths."""
        model, store = self.lesson.model, self.lesson.store
        features, data = model.features, dataset_of(store)
        try:
            if store.n_features:
                model.set_front_end(None)
            shares, found = zeros(model.n_outputs), zeros(2 * len(data), "H")
            for place, (x, _) in enumerate(data.scaled_for(model).samples()):
                model.answer("predict_proba", x, shares, True)
                found[2 * place] = model.answer("predict", x, None, True) - 1
                share = max(shares) if len(shares) > 1 else 0.5 + abs(shares[0] - 0.5)
                found[2 * place + 1] = int(1000 * share)
            _send_shorts(found)
        finally:
            if store.n_features:
                model.set_front_end(features)

    def _start(self) -> None:
        """Tells the computer that Ctrl-C now stops this code, and nothing before it."""
        window = self._window = self.window() if self.read else None
        is_triggered = window and (window.trigger or window.trigger_db)
        self._note_trigger = module("signal.window").note_trigger if is_triggered else None
        self._is_image, self._is_wave = len(self._shape() or ()) == 3, self._is_sound()
        self._has_no_time = False
        _say(STARTED, None)

    def _shape(self) -> tuple | None:
        return self._image_shape or self.lesson.shape()

    def _is_sound(self) -> bool:
        return (self._shape() or ())[:-1] == (1,) and (self.lesson.rate_hz() or 0) >= SLOWEST_SOUND_HZ

    def _show(self, x: "Sample") -> None:
        model = self.lesson.model
        if self.lesson.is_trained():
            _say(ANSWER, (model.classify(x), [round(share, 3) for share in model.predict_proba(x)]))
        if self._is_image:
            _say(PICTURE, self._send_sample(self._flat(x)))

    def _send_sample(self, values: array) -> tuple:
        shape = self._shape() or (len(values),)
        if self._is_sound():
            heard = shape[-1] // max(int((self.lesson.rate_hz() or 0) // _HEARD_HZ), 1)
            return ("sound",) + _send_thinned(values, shape, (1, heard + 1))
        kind, most = (
            ("row", (_MOST_READINGS,)),
            ("signal", (_MOST_CHANNELS, _MOST_READINGS)),
            ("image", (_MOST_SIDE,) * 3),
        )[len(shape) - 1]
        return (kind,) + _send_thinned(values, shape, most)

    def _tapped(self) -> "Reading":
        """The sensor's reading, untouched. Some are shown on their way."""
        reading = self._untapped()  # type: ignore
        waited_ms = abs(time.ticks_diff(time.ticks_ms(), self._shown_at))
        if waited_ms >= _LEAST_GAP_MS and not self._is_image:
            self._show_reading(reading, waited_ms)
        return reading

    def _show_reading(self, reading: "Reading", waited_ms: int) -> None:
        window, values = self._window, (reading,) if isinstance(reading, (int, float)) else reading
        channels = window.shape[0] if window else len(values)
        shown = min(channels, _MOST_CHANNELS)
        count = len(values) // channels if window and is_block(reading, window) else 1
        lines = waited_ms // max(_LEAST_GAP_MS, (16 + 6 * shown) // _BYTES_A_MS)
        # What is no reading at all is left for the console to refuse.
        if not lines or len(values) < shown or (self._has_no_time and count == 1):
            return
        self._shown_at = time.ticks_ms()
        if self._is_wave:
            self._send_point((min(values), max(values)), 0, 2)
            return
        for at in range(0, count, -(-count // lines)):
            self._send_point(values, at * channels, shown)

    def _send_point(self, values: "Sequence[float]", start: int, count: int) -> None:
        """Before the values come the level that a trigger goes by, and whether a window is filling."""
        point = self._point
        if len(point) != count + 2:
            point = self._point = zeros(count + 2)
        for at in range(count):
            point[at + 2] = values[start + at]
        if self._note_trigger:
            self._note_trigger(self._window, values, start, count, point)
        _send(POINT, point)


def _send_thinned(values: array, shape: tuple, most: tuple) -> tuple:
    """Sends a few values as they are; of more, some as bytes. Gives their shape, and the bytes' range."""
    if len(values) <= _MOST_EXACT:
        for at in range(0, len(values), _CHUNK // 4):
            _send(BYTES, memoryview(values)[at : at + _CHUNK // 4])
        return shape, None
    low, high = min(values), max(values)
    scale, chunk = 255 / (high - low or 1), bytearray()
    axes = [range(0, size, -(-size // limit)) for size, limit in zip(shape, most)]
    starts: Iterable[int] = (0,)
    for axis in range(len(shape) - 1):
        starts = [start + at * size_of(shape[axis + 1 :]) for start in starts for at in axes[axis]]
    for start in starts:
        for at in axes[-1]:
            chunk.append(int((values[start + at] - low) * scale + 0.5))
            if len(chunk) == _CHUNK:
                _send(BYTES, chunk)
                chunk = bytearray()
    _send(BYTES, chunk)
    return tuple([len(axis) for axis in axes]), (low, high)


def _send_shorts(numbers: array) -> None:
    for at in range(0, len(numbers), _CHUNK // 2):
        _send(BYTES, memoryview(numbers)[at : at + _CHUNK // 2])


def _send(letter: str, data: "array | bytearray | memoryview") -> None:
    sys.stdout.write(MARK)
    sys.stdout.write(letter)
    sys.stdout.write(b2a_base64(data))  # type: ignore


def _say(letter: str, value: object) -> None:
    print(MARK + letter + repr(value))


def _report_losses() -> None:
    """Has every fit print its losses. An `on_epoch` would do, but it raises a fit's peak of memory."""
    trainer = module("network.learning.trainer")
    if hasattr(trainer.History, "is_reported"):
        return

    class Reported(trainer.History):
        is_reported = True

        def add(self, name: str, value: float) -> None:
            super().add(name, value)
            if name == "loss":
                _say(LOSS, (len(self.series[name]), value))

    trainer.History = Reported  # type: ignore
