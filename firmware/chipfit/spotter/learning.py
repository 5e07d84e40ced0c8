"""Teaches a Spotter: each take is trimmed and kept."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.memory import HAS_SMALL_HEAP, zeros
from chipfit.runtime.checks import MOST_CLASSES, class_index, expect, refusal, size_of, whole
from chipfit.runtime.program import Given, Program, execute, load_kernels, run
from chipfit.spotter import model
from chipfit.spotter.frames import SHAPE, WIDTH, Frames

if TYPE_CHECKING:
    from typing import Any

    from chipfit.data.dataset import Dataset
    from chipfit.runtime.samples import Sample
    from chipfit.signal.front_end import FrontEnd

_kernels = load_kernels("spotter.learning_kernels")
# For the kernels' statuses.
_REFUSALS = {1: "this take is silent", 2: "there is no room for another take"}
# Of one word, so that neither memory nor the time to listen grows with the data.
MOST_TAKES = 12
# What a module has room for, for each word, besides the takes that it comes with.
_SPARE_TAKES, _FRAMES_A_SPARE_TAKE = 5, 21


class Spotter(model.Spotter):
    _taught: tuple[int, int] | None = None

    @classmethod
    def blank(cls, shape: tuple, n_outputs: int, features: "FrontEnd | None", **options: "Any") -> "Spotter":
        """It takes `rate_hz`, or else the rate of a front end for sound, which it does not use."""
        rate_hz, shape = options.get("rate_hz") or getattr(features, "rate_hz", None), tuple(shape)
        expect(rate_hz, "rate_hz", "the rate of the sound, which a spotter needs", rate_hz)
        shape = features.shape if features else shape
        expect(shape[:-1] in ((), (1,)), "samples", "sound of one channel", shape)
        spotter = cls(rate_hz)  # type: ignore
        spotter.take_clips_of(Frames(size_of(shape), rate_hz))  # type: ignore
        return spotter

    def recipe(self) -> tuple[str, dict]:
        return self.kind, {"rate_hz": self.rate_hz}

    def blank_copy(self, features: "FrontEnd | None") -> "Spotter":
        return self.blank(self.input_shape, 2, None, rate_hz=self.rate_hz)

    def learn(self, x: "Sample", label: int | str) -> None:
        """Keeps one take: a clip of any length that holds the sound once. It counts at once."""
        features = self.front_end_for(x)
        frames = model.features_of(features, x) if features else self.sample(x)
        classes = self._with([label] if isinstance(label, str) else [])
        take = _trimmed(frames, class_index(label, classes), len(classes))
        self._make_room(classes, 1, take[1])
        execute(*self._record_keeping(frames, take))

    def train(self) -> None:
        """There is nothing left to do after `learn`, but a program may treat all models alike."""
        expect(self.is_trained(), "train()", "some takes", 0)

    def fit(self, data: "Dataset", balance: bool = False, originals: int | None = None) -> None:
        """Learns each sample as a take. Any after the first `originals` are noisy copies of those.

        Every word counts alike, with `balance` or without.
        """
        from chipfit.learning import matching
        from chipfit.learning.extraction import extracted

        expect(hasattr(data, "blocks"), "data", "a Dataset", data, TypeError)
        expect(len(data) and data.has_labels(), "dataset", "samples with labels", len(data))
        features, rate_hz = self.features, self.rate_hz or 1
        if features:
            expect(data.shape[:-1] in ((), (1,)), "dataset", "sound of one channel", data.shape)
            is_same_rate = abs((data.rate_hz or rate_hz) / rate_hz - 1) < 1e-3
            expect(is_same_rate, "dataset", f"sound at {rate_hz:g} Hz", data.rate_hz)
            features = features.resized(data.n_features)  # type: ignore
        else:
            data.check_fits(self)
        counts = data.counts()
        classes = self._with([name for name, count in zip(data.classes, counts) if count])
        words = matching.mapping(data.classes, classes, counts)
        with extracted(data, features) as inputs:
            # All are checked before any is kept.
            takes = []
            for x, label in inputs.samples():
                takes.append(
                    _trimmed(
                        x, words[label], len(classes), f" (sample {len(takes)}, of {data.classes[label]})"
                    )
                )
            for take in takes[len(data) if originals is None else whole("originals", originals) :]:
                # A copy that could not be trimmed is drowned, and would match the background itself.
                is_drowned = take[1] * WIDTH > inputs.n_features
                take[0], take[1] = take[0] + 1, 0 if is_drowned else take[1]
            if features and not self.is_trained():
                self.take_clips_of(features)  # type: ignore
            self._make_room(classes, *_room_for(takes))
            frames, take = zeros(inputs.n_features), zeros(3, "i")
            keeping = Program(*self._record_keeping(frames, take))
            for (x, _), trimmed in zip(inputs.samples(), takes):
                if trimmed[1]:
                    memoryview(frames)[:], take[:] = x, trimmed
                    run(keeping.code)
        if not HAS_SMALL_HEAP:
            # Dropped takes leave room to spare, which only a copy gives back.
            self.frames = self.frames[: SHAPE * self.takes[1]]
        matching.adopt(self, classes, data)

    def add_class(self, name: str) -> int:
        """Adds a word that is never heard until it has a take. Returns its index."""
        expect(isinstance(name, str), "name", "text", name, TypeError)
        expect(self.naming.is_open or name not in (self.classes or ()), "name", "a new one", name)
        classes = self._with([name], True)
        self._make_room(classes, 0, 0)
        return classes.index(name)

    def reset(self) -> None:
        """Forgets all takes. The classes keep their names."""
        self._start_empty()
        self.forget_programs()

    def module_parts(self, samples: int) -> dict:
        """What a learning module runs. Its room for takes grows with its classes."""
        self._taught = takes, frames = self._taught or (self.takes[0], self.takes[1])
        spare = _SPARE_TAKES * self.n_outputs
        more_frames = frames + spare * _FRAMES_A_SPARE_TAKE - self.takes[1]
        self._make_room(self.classes or [], takes + spare - self.takes[0], more_frames)
        (operations, x), take = self.record_input(), zeros(3, "i")
        operations.append((_kernels.trim,) + x + (Given(), take, self.n_outputs, self.n_features // WIDTH))
        return {
            "learn": operations + self._record_keeping(x[0], take),
            "refusals": _REFUSALS,
            "ready": (memoryview(self.takes)[:1], 1, "this spotter has no takes yet: call learn() first"),
        }

    def _with(self, names: list[str], adds: bool = False) -> list[str]:
        """The classes as they would be. New names claim the outputs that have none, and then add more."""
        classes = ["class 0", "class 1"] if self.naming.is_open and names else list(self.classes or ())
        for name in names if adds or self.adds_classes else ():
            if name not in classes:
                free = [at for at, own in enumerate(classes) if own == f"class {at}" and not self.count(at)]
                at = free[0] if free else len(classes)
                classes[at : at + 1] = [name]
        whole("classes", len(classes), 2, MOST_CLASSES)
        return classes

    def _make_room(self, classes: list[str], takes: int, frames: int) -> None:
        """For so many more. Nothing changes if memory runs out."""
        self.forget_programs()
        takes, frames = takes + self.takes[0], frames + self.takes[1]
        self.frames, self.takes, self.spreads, self.usual = (
            _at_least(self.frames, SHAPE * frames, "B"),
            _at_least(self.takes, 3 * takes + 3, "i"),
            _at_least(self.spreads, len(classes), "f"),
            _at_least(self.usual, len(classes), "f"),
        )
        self.classes, self.n_outputs = classes, len(classes)

    def _record_keeping(self, x: array, take: array) -> list[tuple]:
        takes, frames, most = self.takes, self.frames, MOST_TAKES
        scratch = (zeros(2 * most + 2, "i"), zeros((most + 1) ** 2), self.paths())
        return [
            (_kernels.keep, x, take, takes, frames, len(takes) // 3 - 1, len(frames) // SHAPE),
            (_kernels.compare, self.spreads, take, takes, frames) + scratch + (most,),
            (_kernels.calibrate, self.usual, self.spreads, takes, self.n_outputs),
        ]


def _room_for(takes: list[array]) -> tuple[int, int]:
    """The most takes and frames that are held at one time, while these are learnt."""
    lengths: dict[int, list[int]] = {}
    for group, length, _ in takes:
        lengths.setdefault(group, []).append(length)
    kept = [length for own in lengths.values() for length in sorted(own)[-MOST_TAKES - 1 :]]
    return len(kept), sum(kept)


def _trimmed(frames: array, word: int, words: int, which: str = "") -> array:
    take = zeros(3, "i")
    if status := execute((_kernels.trim, frames, len(frames), int(word), take, words, len(frames) // WIDTH)):
        raise refusal(status) if status < 0 else ValueError(_REFUSALS[status] + which)
    return take


def _at_least(values: array, count: int, typecode: str) -> array:
    if len(values) >= count:
        return values
    longer = zeros(count, typecode)
    memoryview(longer)[: len(values)] = values
    return longer
