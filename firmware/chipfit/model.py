"""What every model can do: predict, and be saved."""

from array import array

from chipfit import TRAINING_ENABLED, TYPE_CHECKING, class_of, module, training_left_out
from chipfit.memory import zeros
from chipfit.runtime.checks import MOST_CLASSES, class_names, expect, refusal, size_of, whole
from chipfit.runtime.program import BUSY, WRONG_ARGUMENT, Given, Program, core, run, small_zeros

if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from chipfit.data.batches import Rows
    from chipfit.data.dataset import Dataset
    from chipfit.declining.intervals import ErrorBars, Interval
    from chipfit.declining.model import Decliner
    from chipfit.runtime.camera import Frame
    from chipfit.runtime.pixels import Scaling
    from chipfit.runtime.samples import Sample
    from chipfit.searching.trial import Task
    from chipfit.signal.front_end import FrontEnd
    from chipfit.signal.monitor import Monitor
    from chipfit.signal.window import Window

# It takes no array, so it keeps none alive.
_REFUSE = Program((core.check, Given(), 0, -1))
_INTERVALS = "declining.intervals"


class Model:
    """A kind of model supplies `kind`, `record_scores`, `stored`, `restore`, `is_trained` and `fit`.

    Every answer is one program, from `record_answer`, so a standalone module needs no more than those.
    The console, the search and the commands know a kind only by what it says of itself here.
    """

    kind = ""
    can_classify, can_regress = True, False
    # Whether `fit` adds to what it has learnt: to sums, which forget nothing; or by gradient descent.
    learns_by_sample = learns_by_epoch = False
    # Whether it takes a signal's readings or an image's pixels themselves, and never a front end.
    takes_readings = False
    # What its user should know about the last `fit`.
    remark = ""
    # Where the native entry copies a sample that comes as a list.
    scratch: array | None = None
    # Whether a flat sample has each reading's or pixel's channels together, as where it was imported from.
    channels_last = False
    # The names of its inputs and targets, and how the computer read the training data.
    columns: list[str] | None = None
    target_columns: list[str] | None = None
    _reading: dict | None = None
    # What turns a byte into a value, if it takes images in another range than 0 to 255.
    byte_scaling: "Scaling | None" = None
    # How live windows are cut, and how fast their readings come.
    hop: int | None = None
    trigger: float | None = None
    trigger_db: float | None = None
    rate_hz: float | None = None
    # What turns scores into probabilities: "softmax", "sigmoid", or "" if they are already.
    output_activation = "softmax"
    # What was taught, if that is known; `classify` declines what is far from it.
    decliner: "Decliner | None" = None
    # For a regression: the range of what was taught, and its errors on held-out samples.
    error_bars: "ErrorBars | None" = None

    def __init__(
        self, shape: tuple, n_outputs: int, features: "FrontEnd | None", is_signal: bool = False
    ) -> None:
        self.n_features = size_of(shape)
        self.n_outputs = whole("outputs", n_outputs, 1, MOST_CLASSES)
        self.input_shape: tuple = shape
        self.features: FrontEnd | None = None
        self.is_signal = is_signal
        self.naming = Naming(n_outputs)
        self.set_front_end(features)

    def set_front_end(self, features: "FrontEnd | None") -> None:
        """In place of any other. With None, the model takes the features themselves."""
        if self.features:
            self.input_shape, self.is_signal, self.channels_last = (self.n_features,), False, False
        self.features = None
        if features is not None:
            expect(hasattr(features, "serve"), "features", "a front end", features, TypeError)
            features.serve(self)
        self.forget_programs()

    @property
    def reading(self) -> dict | None:
        return self._reading

    @reading.setter
    def reading(self, note: dict | None) -> None:
        """Its `pixels`, the values of black and of white, also hold for any backbone."""
        self._reading = note
        if self.byte_scaling or (note and note.get("pixels")):
            module("runtime.pixels").follow_reading(self)

    @property
    def classes(self) -> list[str] | None:
        """The class names, or None for regression."""
        return self.naming.names

    @classes.setter
    def classes(self, names: list[str] | None) -> None:
        self.naming.settle(names)
        if not names:
            self.forget_programs()

    @property
    def decline_limit(self) -> float | None:
        """How far from the taught samples `classify` still answers, in deviations. None resets it."""
        return self.decliner and self.decliner.limit

    @decline_limit.setter
    def decline_limit(self, limit: float | None) -> None:
        if not self.decliner:
            raise ValueError("decline_limit: this model has been taught no classes, so it declines nothing")
        self.decliner.limit = limit

    @classmethod
    def blank(cls, shape: tuple, n_outputs: int, features: "FrontEnd | None", **options: "Any") -> "Model":
        """An untrained model for samples of a shape. Of `hidden` and `seed`, it takes what it can use."""
        return cls(features.n_features if features else size_of(shape), n_outputs, features=features)  # type: ignore

    @classmethod
    def candidates(cls, task: "Task") -> list[dict]:
        """What a search is to try: for each, the keywords of a Trial."""
        return [{}]

    def recipe(self) -> tuple[str, dict]:
        """The kind, and the options of its `blank`, that make a model like this one."""
        return self.kind, {}

    def blank_copy(self, features: "FrontEnd | None") -> "Model":
        return self.blank((self.n_features,), 2, features, **self.recipe()[1])

    def title(self) -> str:
        return type(self).__name__

    def is_trained(self) -> bool:
        raise NotImplementedError

    def fit_few(self, data: "Dataset") -> None:
        """`fit`, as suits the few samples that a person teaches."""
        self.fit(data)  # type: ignore

    def stored(self) -> dict:
        """The fields of a file that are particular to this kind."""
        raise NotImplementedError

    @classmethod
    def restore(cls, stored: dict, features: "FrontEnd | None") -> "Model":
        """The model that those fields describe. They are not to be trusted."""
        raise NotImplementedError

    def summary_rows(self) -> list[tuple[str, tuple, int]]:
        """For each stage its name, the shape that it gives, and the number of its parameters."""
        return [(type(self).__name__, (self.n_outputs,), (self.n_features + 1) * self.n_outputs)]

    def to_fields(self) -> dict:
        """All that a file holds of this model."""
        naming = self.naming
        fields = {
            "kind": self.kind,
            "classes": None if naming.names is None else class_names(naming.names, max(self.n_outputs, 2)),
            # The list may have been edited in place.
            "unnamed": naming.is_open and naming.names == Naming(self.n_outputs).names,
            "squash": self.output_activation,
            "features": self.features and self.features.stored(),
            "decliner": self.decliner and self.decliner.stored(),
        }
        if self.channels_last:
            fields["channels_last"] = True
        if self.error_bars:
            fields["error_bars"] = self.error_bars.stored()
        fields.update(self.stored())
        return fields

    @classmethod
    def from_fields(cls, stored: dict) -> "Model":
        features = stored["features"]
        if isinstance(features, dict):
            features["own_layers"] = stored["own_layers"]
            features = class_of(features["kind"]).restore(features)
        elif features:
            features = class_of("summary")(*features)
        model = cls.restore(stored, features)
        if not stored["unnamed"]:
            is_regression = model.can_regress and not stored["classes"]
            model.classes = None if is_regression else class_names(stored["classes"], max(model.n_outputs, 2))
        if model.n_decline_values() and (stored.get("decliner") or stored.get("statistics")):
            from chipfit.declining.model import Decliner

            model.decliner = Decliner.restore(stored, model.n_decline_values(), max(model.n_outputs, 2))
        if "error_bars" in stored:
            module(_INTERVALS).restore(model, stored["error_bars"])
        if stored.get("channels_last"):
            model.channels_last = True
        activation = model.output_activation = stored["squash"]
        expect(activation in ("softmax", "sigmoid", ""), "squash", "a known one", activation)
        return model

    def forget_programs(self) -> None:
        self._predict = self._classify = _REFUSE.code
        self._programs = {}

    def record_scores(self, x: tuple) -> tuple[list, array]:
        """Operations that take the arguments x, an array and its length; and where they leave the scores."""
        raise NotImplementedError

    def record_input(self) -> tuple[list, tuple]:
        """Operations that take a given sample, and the arguments that then stand for the model's input."""
        if self.features:
            y = zeros(self.n_features)
            return self.features.record(y), (y, self.n_features)
        if self.byte_scaling:
            return module("runtime.pixels").record_input(self)
        return [], (Given("f"),)

    def n_decline_values(self) -> int:
        return self.n_features

    def record_decline_features(self, x: array) -> tuple[list, array]:
        """Operations that give the values by which `classify` tells whether it knows an input."""
        return [], x

    def record_answer(self, answer: str) -> list:
        """Raises ValueError if the model has no such answer."""
        if answer == "interval":
            return module(_INTERVALS).record(self, *Model.record_input(self))
        may_get_classes = answer == "predict_proba" and self.naming.is_open
        if not (answer == "scores" or self.naming.names or may_get_classes):
            raise ValueError("this model predicts values, not classes: use predict()")
        operations, x = self.record_input()
        if answer == "classify" and self.decliner and self.decliner.features:
            operations = self.decliner.features.record_before(self.decliner.record, operations)
        elif answer == "classify" and self.decliner:
            if len(x) == 1:
                copy = (zeros(self.n_features), self.n_features)
                operations.append((core.take,) + x + copy)
                x = copy
            summing_up, values = self.record_decline_features(x[0])
            operations += summing_up + self.decliner.record(values)
        scoring, scores = self.record_scores(x)
        operations += scoring
        count = whole("outputs", self.n_outputs, 1, len(scores))
        if answer in ("predict", "classify"):
            return operations + [(core.best, scores, count, 0.0 if self.output_activation else 0.5)]
        operations.append((core.check, scores, count, count))
        if answer == "predict_proba" and self.output_activation:
            operations.append(
                (core.softmax, scores, scores, 1, count, 1.0)
                if self.output_activation == "softmax"
                else (module("layers.activations").kernels.sigmoid, scores, scores, count)
            )
        return operations + [(core.give, Given("f"), scores, count)]

    @property
    def takes_flat(self) -> bool:
        """Whether a flat sample can be in only one order."""
        return not self.is_signal or self.input_shape[0] == 1

    def answer(
        self, answer: str, x: "Sample", extra: array | int | None = None, is_flat: bool = False
    ) -> int:
        """Runs the program for a kind of answer on a sample, and gives its status."""
        if self.is_signal and not is_flat:
            if hasattr(x, "full"):
                x = x.full(self.input_shape)  # type: ignore
            elif self.input_shape[0] > 1:
                x = self.sample(x)
        # One more variable, or one more argument below, would take a frame from the heap for each sample.
        status = run(self._programs[answer].code, x, extra) if answer in self._programs else BUSY
        return status if status >= 0 else self._answer_slowly(answer, (x, extra), status)

    def _answer_slowly(self, answer: str, given: "tuple[Sample, array | int | None]", status: int) -> int:
        """For the first sample, one that the native entry refused, or a call that interrupted its like."""
        x, extra = given
        program = Program(*self.record_answer(answer)) if status == BUSY else self._programs[answer]
        if self._programs.setdefault(answer, program) is program and self.takes_flat:
            # The next sample goes straight to these.
            self._predict = program.code if answer == "predict" else self._predict
            self._classify = program.code if answer == "classify" else self._classify
        if isinstance(x, (list, tuple)) and not self.features:
            # Only a model that is given lists keeps an array for the native entry to copy them to.
            self.scratch = self.scratch or zeros(self.n_features)
            program.accept_lists(self.scratch)
        status = run(program.code, memoryview(x) if isinstance(x, (bytes, bytearray)) else x, extra)
        if status == WRONG_ARGUMENT:
            from chipfit.runtime.samples import floats

            status = run(program.code, floats(x, size_of(self.input_shape)), extra)
        if status < 0:
            raise refusal(status)
        return status

    def sample(self, x: "Sample") -> array:
        """Flat, as a Dataset holds it."""
        from chipfit.runtime.samples import sample_for

        return sample_for(self, x)

    def predict(self, x: "Sample") -> "Any":
        """The class index; for regression a float, or an array for several targets."""
        best = run(self._predict, x)
        return best - 1 if best > 0 else self._prediction(x, False)

    def _prediction(self, x: "Sample", is_flat: bool) -> int | float | array:
        if self.naming.names:
            return self.answer("predict", x, None, is_flat) - 1
        values = small_zeros(self.n_outputs)
        self.answer("scores", x, values, is_flat)
        return values if self.n_outputs > 1 else values[0]

    def predict_batch(self, rows: "Sequence[Sample] | Rows | Dataset") -> list:
        """`predict` of each sample in a sequence, a batch, a Dataset or a pandas table."""
        if hasattr(rows, "to_numpy") and len(rows):
            rows = class_of("dataset")(rows)
        if hasattr(rows, "samples"):
            return list(self.predictions(rows))  # type: ignore
        return [self.predict(rows[i]) for i in range(len(rows))]  # type: ignore

    def predictions(self, data: "Dataset") -> "Iterator[int | float | array]":
        """Yields `predict` of each sample of a Dataset, so that a long one needs no list."""
        data.check_fits(self)
        return (self._prediction(x, True) for x, _ in data.scaled_for(self).samples())

    def classify(self, x: "Sample") -> str | None:
        """The class name, or None for input unlike anything that it was taught."""
        best = run(self._classify if self.decliner else self._predict, x)
        if best <= 0:
            best = self.answer("classify" if self.decliner else "predict", x)
        names = self.naming.names or ()
        return names[best - 1] if best <= len(names) else None

    def interval(self, x: "Sample", level: float = 0.9) -> "Interval | None":
        """A regression's (low, high) for that share of new samples; None for input unlike what was taught."""
        return (self.error_bars or module(_INTERVALS).refuse(self)).interval(self, x, level)

    def scores(self, x: "Sample", out: array | None = None) -> array:
        return self._values("scores", x, out)

    def predict_proba(self, x: "Sample", out: array | None = None) -> array:
        """A probability for each output. A single output gives that of the second class."""
        return self._values("predict_proba", x, out)

    def _values(self, answer: str, x: "Sample", out: array | None) -> array:
        if out is None:
            out = small_zeros(self.n_outputs)
        elif len(out) != self.n_outputs:
            expect(False, "out", f"an array('f') of {self.n_outputs}", len(out))
        self.answer(answer, x, out)
        return out

    def window(self) -> "Window":
        """A Window that cuts readings as this model's training windows were cut."""
        from chipfit.signal.window import window_for

        return window_for(self)

    def frame(self, width: int, height: int, format: str) -> "Frame":
        """A function from a camera's buffer to a sample."""
        return module("runtime.camera").frame_for(self, width, height, format)

    def monitor(self, **options: "float | str | Window | None") -> "Monitor":
        """Turns readings into events."""
        return module("signal.monitor").monitor_of(self, **options)

    def summary(self) -> None:
        """Prints shapes, parameters and bytes."""
        module("summary").summary(self)

    def save(self, path: str) -> None:
        """Replaces the file so that a power cut leaves the old model or the new one."""
        from chipfit.storage.writing import save

        save(self, self.to_fields(), path)

    if not TYPE_CHECKING:  # noqa: SIM102
        if not TRAINING_ENABLED:

            def __getattr__(self, name: str) -> None:
                verbs = "learn train fit refine begin_refine end_refine add_class reset adapt"
                if name in (verbs + " fit_scaling collect_params forward backward").split():
                    raise training_left_out()
                raise AttributeError(f"{type(self).__name__} has no {name}")


class Naming:
    """The names of a model's classes, or None for regression.

    A new model's naming is open: its outputs are numbered, and the first data that it learns from
    may name them, or make it a regression.
    """

    def __init__(self, n_outputs: int) -> None:
        self.names = [str(index) for index in range(n_outputs)] if n_outputs > 1 else None
        self.is_open = True

    def settle(self, names: list[str] | None) -> None:
        self.names, self.is_open = names, False

    def is_regression(self) -> bool:
        return not (self.names or self.is_open)

    def has_names(self) -> bool:
        """Whether the classes are settled, rather than merely numbered."""
        return bool(self.names) and not self.is_open
