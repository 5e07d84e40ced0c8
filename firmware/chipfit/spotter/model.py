"""Finds taught sounds, such as words, by matching a few takes of each against what it hears."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.memory import EarlyCollection, zeros
from chipfit.model import Model
from chipfit.runtime.checks import class_names, expect, real, refusal, whole
from chipfit.runtime.program import Given, Program, core, load_kernels, run
from chipfit.runtime.samples import is_sequence
from chipfit.signal.spectrum import LONGEST
from chipfit.spotter.frames import FRAMING, SHAPE, WIDTH, Frames

if TYPE_CHECKING:
    from chipfit.runtime.samples import Sample
    from chipfit.signal.front_end import FrontEnd
    from chipfit.signal.monitor import Monitor
    from chipfit.signal.window import Window
    from chipfit.spotter.listening import Hearing

_kernels = load_kernels("spotter.kernels")
_LIMIT = 1.6
# How much likelier a word is for being nearer by 1, as a power of e.
_SHARPNESS = 8.0


class Spotter(Model):
    """warping.py says what `takes` and `frames` hold. Both may have room to spare."""

    kind = "spotter"
    learns_by_sample = takes_readings = True
    trigger_db = 15
    # Counts the changes that a monitor has to follow.
    revision = 0

    def __init__(self, rate_hz: float, classes: list[str] | None = None) -> None:
        """Without `classes`, each new name that it is taught adds one."""
        self.rate_hz = real("rate_hz", rate_hz, 1000, 200_000)
        names = None if classes is None else class_names(classes, max(len(classes), 1))
        features = Frames(min(round(rate_hz), LONGEST), rate_hz)
        super().__init__((features.n_features,), max(len(names or ()), 2), features)
        self.adds_classes = names is None
        if names:
            self.classes = names + ["class 1"] * (len(names) == 1)
        self.limit = array("f", (_LIMIT,))
        self._start_empty()

    def _start_empty(self) -> None:
        self.takes, self.frames = zeros(3, "i"), zeros(0, "B")
        self.spreads, self.usual = zeros(self.n_outputs), zeros(self.n_outputs)

    def take_clips_of(self, features: Frames) -> None:
        """Makes their length the usual one: that of its window, and of a standalone module's samples."""
        self.features, self.n_features, self.input_shape = None, features.n_features, (features.n_features,)
        self.set_front_end(features)

    def forget_programs(self) -> None:
        super().forget_programs()
        self.revision += 1

    @property
    def decline_limit(self) -> float:
        """How many times worse than its takes match one another a sound may match them. None resets it."""
        return self.limit[0]

    @decline_limit.setter
    def decline_limit(self, limit: float | None) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        self.limit[0] = _LIMIT if limit is None else real("decline_limit", limit, 0, 1e30)

    def is_trained(self) -> bool:
        return self.takes[0] > 0

    def count(self, index: int) -> int:
        """The takes that it keeps of a class."""
        return sum([self.takes[3 * take + 3] == 2 * index for take in range(self.takes[0])])

    def n_decline_values(self) -> int:
        return 0

    def paths(self) -> array:
        return zeros(2 * len(self.frames) // SHAPE, "H")

    def _record_matching(self, x: tuple, count: int, matched: array, is_clip: bool) -> tuple[list, array]:
        if not self.frames:
            raise ValueError("this spotter has no takes yet: call learn() or fit() first")
        words = self.n_outputs
        scores, weights = zeros(words), zeros(len(self.takes) // 3)
        arrays = (scores, zeros(2 * words), zeros(SHAPE, "B"), self.paths(), weights, zeros(1), matched)
        rest = (self.takes, self.frames, self.usual, words, count, int(is_clip))
        return [(_kernels.match,) + x + arrays + rest], scores

    def record_answer(self, answer: str) -> list:
        operations, x = self.record_input()
        return operations + self.record_on_frames(answer, x, self.n_features // WIDTH)

    def record_on_frames(self, answer: str, x: tuple, count: int) -> list:
        operations, scores = self._record_matching(x, count, zeros(1, "i"), True)
        words = self.n_outputs
        if answer == "classify":
            return operations + [(_kernels.name, scores, words, self.limit)]
        if answer == "predict":
            return operations + [(core.best, scores, words, 0.0)]
        if answer == "predict_proba":
            operations.append((core.softmax, scores, scores, 1, words, _SHARPNESS))
        return operations + [(core.give, Given("f"), scores, words)]

    def answer(
        self, answer: str, x: "Sample", extra: array | int | None = None, is_flat: bool = False
    ) -> int:
        """A clip of another length than the usual one gets a program of its own."""
        if (features := self.front_end_for(x)) is self.features:
            return super().answer(answer, x, extra, is_flat)
        frames = features_of(features, x)
        program = Program(*self.record_on_frames(answer, (frames, len(frames)), len(frames) // WIDTH))
        if (status := run(program.code, extra)) < 0:
            raise refusal(status)
        return status

    def front_end_for(self, x: "Sample") -> "Frames":
        features: Frames = self.features  # type: ignore
        length = len(x) if is_sequence(x) else x.shape[-1] if hasattr(x, "full") else None  # type: ignore
        return features if not features or length in (None, features.shape[1]) else features.resized(length)  # type: ignore

    def classify(self, x: "Sample") -> str | None:
        best, names = self.answer("classify", x), self.classes or ()
        return names[best - 1] if best <= len(names) else None

    def stream_cutting(self) -> tuple[int, int]:
        """The readings that a frame is made from, and those from one frame to the next."""
        features: Frames = self.features  # type: ignore
        return features.frame_length + features.step, 2 * features.step

    def record_listening(self) -> tuple[list, list]:
        """Operations that are given a frame's readings and end with any word heard plus one; and those
        that forget what was heard, which must run first.
        """
        ear: Frames = self.features.resized(self.stream_cutting()[0])  # type: ignore
        frame, levels, candidate, matched = zeros(WIDTH), zeros(4), zeros(5), zeros(1, "i")
        matching, scores = self._record_matching((frame, WIDTH), 1, matched, False)
        deciding = (_kernels.decide, scores, self.n_outputs, self.limit, candidate, levels)
        forgetting = (_kernels.forget, matched, levels, candidate)
        return ear.record(frame, levels) + matching + [deciding], [forgetting]

    def monitor(  # pyright: ignore[reportIncompatibleMethodOverride]
        self, rate_hz: float | None = None, window: "Window | None" = None, unknown: str | None = None,
        **others: float,
    ) -> "Monitor":  # fmt: skip
        """Turns sound into words. It cuts no `window`, and says nothing of what is `unknown`."""
        expect(not others, "monitor()", "no hold, hop or trigger, as a spotter has none", list(others))
        with EarlyCollection():
            from chipfit.spotter.listening import Listener

            return Listener(_Following(self).hearing, *self.stream_cutting() + (rate_hz or self.rate_hz,))

    def stored(self) -> dict:
        return {
            "features": None,
            "settings": (self.features and self.features.settings, self.n_outputs),
            "framing": FRAMING,
            "adds_classes": self.adds_classes,
            "takes": self.takes,
            "frames": self.frames,
            "spreads": self.spreads,
            "usual": self.usual,
            "limit": self.limit,
        }

    @classmethod
    def restore(cls, stored: dict, features: "FrontEnd | None") -> "Spotter":
        if stored.get("framing") != FRAMING:
            raise ValueError("its takes were made by another version of chipfit: teach the words again")
        (length, rate_hz), words = stored["settings"]
        model = cls(rate_hz)
        model.take_clips_of(Frames(length, rate_hz))
        model.usual, model.limit = stored["usual"].read(whole("classes", words, 2)), stored["limit"].read(1)
        expect(words == len(stored["classes"]), "classes", f"{words} names", stored["classes"])
        expect(words == 2 or not stored["unnamed"], "classes", "named ones", words)
        model.n_outputs, model.adds_classes = words, bool(stored["adds_classes"])
        most_takes, most_frames = stored["takes"].count // 3 - 1, stored["frames"].count // SHAPE
        model.spreads = stored["spreads"].read(words)
        model.frames = stored["frames"].read(SHAPE * most_frames, "B")
        model.takes = takes = stored["takes"].read(3 * whole("takes", most_takes, 0) + 3, "i")
        total = 0
        for at in range(3, 3 * whole("takes", takes[0], 0, most_takes) + 3, 3):
            whole("word", takes[at] >> 1, 0, words - 1)
            total += whole("frames", takes[at + 1], 1, most_frames - total)
        expect(takes[1] == total, "frames", total, takes[1])
        return model

    def summary_rows(self) -> list[tuple[str, tuple, int]]:
        return [(f"Spotter of {self.takes[0]} takes", (self.n_outputs,), self.takes[1] * SHAPE)]

    def weight_bytes(self) -> int:
        return len(self.frames)


def features_of(features: "FrontEnd", x: "Sample") -> array:
    """Takes a Window's 16-bit readings, or a block's, without a copy in floats."""
    return features(x.full(features.shape) if hasattr(x, "full") else x)  # type: ignore


class _Following:
    """A monitor's own programs, which are recorded again when the model has learnt."""

    def __init__(self, model: Spotter) -> None:
        self._model, self._revision = model, -1

    def hearing(self) -> "Hearing":
        if self._revision != self._model.revision:
            self._record()
        return self._hearing

    def _record(self) -> None:
        model = self._model
        self._programs = hear, forget = [Program(*operations) for operations in model.record_listening()]
        self._hearing, self._revision = (model.classes or [], hear.code, forget.code), model.revision
