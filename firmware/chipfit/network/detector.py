"""An imported network that listens for words, behind the front end that it was trained with."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.memory import EarlyCollection, zeros
from chipfit.network.streaming import Streaming, kernels, network_in
from chipfit.runtime.checks import expect, real, whole
from chipfit.runtime.program import Program, core
from chipfit.signal.sound import MelFrames, Microfrontend

if TYPE_CHECKING:
    from chipfit.network.model import Sequential
    from chipfit.signal.front_end import FrontEnd
    from chipfit.signal.monitor import Monitor
    from chipfit.signal.window import Window


class Detector(Streaming):
    """A sample is a clip; or, if the network has state, the readings of its next step.

    A monitor works out each frame once, and runs the network every `stride` frames. It reports a class whose
    mean probability over `smoothing` runs passes the limit, and again only after `rest` runs below it.
    """

    kind = "detector"
    can_regress = False
    features: MelFrames  # pyright: ignore[reportIncompatibleVariableOverride]

    def __init__(self, network: "Sequential", limit: float, smoothing: int, stride: int, rest: int) -> None:
        super().__init__(network)
        ear = self.features
        needed = Microfrontend if self.delay_lines else MelFrames
        expect(isinstance(ear, needed), "features", needed.__name__, type(ear).__name__)
        self.stride = whole("stride", stride, ear.frames if self.delay_lines else 1, ear.frames)
        self.smoothing, self.rest = whole("smoothing", smoothing, 1, 1000), whole("rest", rest, 1, 100_000)
        self._usual_limit, self._limit = real("limit", limit, 0, 1e30), array("f", (limit,))
        self.rate_hz = ear.rate_hz
        # Operations that take a step's readings, where they leave its features, and those that start anew.
        self._stepping: tuple[list, array, list] | None = None

    def title(self) -> str:
        return self.network.title() + " of sound"

    @property
    def decline_limit(self) -> float:
        """The mean probability from which a monitor reports a class. None resets it."""
        return self._limit[0]

    @decline_limit.setter
    def decline_limit(self, limit: float | None) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        self._limit[0] = self._usual_limit if limit is None else real("decline_limit", limit, 0, 1e30)

    def record_input(self) -> tuple[list, tuple]:
        if not self.delay_lines:
            return super().record_input()
        self._stepping = hearing, y, _ = self._stepping or self._record_step()
        return list(hearing), (y, len(y))

    def record_reset(self) -> list:
        return super().record_reset() + (self._stepping[2] if self._stepping else [])

    def stream_cutting(self) -> tuple[int, int]:
        """The readings that a run's new frames are made from, and those from one run to the next."""
        return self.features.length_of(self.stride), self.stride * self.features.step

    def _record_step(self) -> tuple[list, array, list]:
        ear, y = self.features, zeros(self.n_features)
        rows = latest = ear.rows_for(y)
        if self.stride < ear.frames:
            latest = zeros(self.stride * ear.row_width)
        hearing, forgetting = ear.record_rows(latest, self.stream_cutting()[0])
        if latest is not rows:
            hearing.append(_appending(rows, latest, len(latest)))
            forgetting.append(_clearing(rows))
        return hearing + ear.record_features(y, rows), y, forgetting

    def record_listening(self) -> tuple[list, list]:
        """Operations that are given a run's readings and end with any class heard plus one; and those that
        forget what was heard. They have a state of their own.
        """
        hearing, y, forgetting = self._record_step()
        own = [layer.forgetting for layer in self.delay_lines]
        try:
            for layer in self.delay_lines:
                layer.forgetting = ()
            scoring, scores = self.record_scores((y, len(y)))
            forgetting += [layer.forgetting for layer in self.delay_lines]
        finally:
            for layer, operation in zip(self.delay_lines, own):
                layer.forgetting = operation
        count = self.n_outputs
        recent, waits = zeros(self.smoothing * count), zeros(count)
        if self.output_activation == "softmax":
            scoring.append((core.softmax, scores, scores, 1, count, 1.0))
        elif self.output_activation:
            scoring.append((kernels.squash, scores, count))
        scoring.append(_appending(recent, scores, count))
        settings = (self._limit, count, self.smoothing, self.rest)
        scoring.append((kernels.announce, scores, recent, waits) + settings)
        return hearing + scoring, forgetting + [_clearing(recent), _clearing(waits)]

    def monitor(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, rate_hz: float | None = None, window: "Window | None" = None, unknown: str | None = None,
        **others: float,
    ) -> "Monitor":  # fmt: skip
        """Turns sound into words. It cuts no `window`, and says nothing of what is `unknown`."""
        expect(not others, "monitor()", "no hold, hop or trigger, as a detector has none", list(others))
        with EarlyCollection():
            from chipfit.spotter.listening import Listener

            hear, forget = [Program(*operations) for operations in self.record_listening()]
            # The programs come last to keep their arrays alive.
            hearing = (self.classes, hear.code, forget.code, hear, forget)
            return Listener(lambda: hearing, *self.stream_cutting() + (rate_hz or self.rate_hz,))  # type: ignore

    def backbone(self) -> "FrontEnd":
        expect(not self.delay_lines, "backbone", "a network without state", "a streaming one")
        return self.network.backbone()

    def stored(self) -> dict:
        settings = (self._usual_limit, self.smoothing, self.stride, self.rest)
        return dict(super().stored(), settings=settings, limit=self.decline_limit)

    @classmethod
    def restore(cls, stored: dict, features: "FrontEnd | None") -> "Detector":
        model = cls(network_in(stored), *stored["settings"])
        model.decline_limit = stored["limit"]
        return model


def _appending(rows: array, latest: array, count: int) -> tuple:
    return kernels.append_floats, rows, latest, 1, len(rows) - count, count


def _clearing(values: array) -> tuple:
    return kernels.reset_floats, values, len(values), 0.0
