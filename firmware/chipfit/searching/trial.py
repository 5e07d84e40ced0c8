"""One candidate of a search: how to build and train it, and what was found out about it."""

import gc
import sys
from math import log

import chipfit
from chipfit import TYPE_CHECKING, class_of
from chipfit.memory import HAS_SMALL_HEAP, EarlyCollection
from chipfit.runtime.program import small_zeros

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from chipfit.data.dataset import Dataset
    from chipfit.model import Model
    from chipfit.signal.front_end import FrontEnd

# Each candidate imports its code anew. With more garbage between the modules, no gap is left for its arrays.
_MOST_GARBAGE = 4096
NO_MEMORY = "skipped: no memory to train it"
# What a probability of 0 counts as: half a vote of 24.
_LEAST_PROBABILITY = 0.02
# A class that a fold did not teach has a score of -1e30.
_WIDEST_MARGIN = 1e6


def is_forecast(data: "Dataset") -> bool:
    return bool(data.reading and data.reading.get("horizon"))


class Task:
    """What a kind is to propose candidates for: `width` inputs, from a kind of `front_end` or from none."""

    def __init__(
        self, data: "Dataset", features: "FrontEnd | None", kinds: "Sequence[str]",
        hidden: "Sequence[int] | None", is_limited: bool,
    ) -> None:  # fmt: skip
        self.data, self.features, self.kinds = data, features, kinds
        self.hidden, self.is_limited = hidden, is_limited
        self.front_end = features and features.kind
        self.width = features.n_features if features else data.n_features


class Trial:
    """`state` is "tried", "dropped" after a few folds, "chosen", or "skipped: " and the reason.

    `score` is the accuracy or R2 in validation. `bytes`, `instructions` and `ms` are a prediction's.
    """

    score: float | None = None
    bytes = instructions = ms = 0
    state = ""
    # Its place among the candidates, from 1, and their number.
    number = total = 1
    # How long it would take to train on all the data.
    seconds = 0.0
    # Of a winner: those that take its place if there is no memory to train it in full.
    runners_up: "Sequence[Trial]" = ()

    def __init__(
        self, task: Task, kind: str, size: str = "", options: dict | None = None,
        training: dict | None = None, effort: int = 1,
    ) -> None:  # fmt: skip
        """`options` are keywords for `blank`, and `training` for `fit`.

        An option `max_bytes` is lowered until it fits. `effort` is its time, against others of its kind.
        """
        self.task, self.kind, self.front_end, self.effort = task, kind, task.front_end, effort
        self.options, self.training = dict(options or {}), dict(training or {})
        self.name = (f"{task.front_end} {task.width} + " if task.features else "") + f"{kind} {size}".strip()
        # For each fold so far: its size, and the means of its samples' losses, margins and squared margins.
        self.folds: list[tuple[int, float, float, float]] = []

    def build(self, is_bare: bool = False) -> "Model":
        """An untrained model. A bare one, for validation, takes the features and learns no declining."""
        task, data = self.task, self.task.data
        features, n_outputs = None if is_bare else task.features, data.n_targets or data.n_classes
        model = class_of(self.kind).blank((task.width,), n_outputs, features, **self.options)
        # What is cut to fit shares its bytes with its decliner.
        if is_bare and (data.n_targets or "max_bytes" not in self.options):
            model.declines = False
        return model

    def train(self, model: "Model", data: "Dataset", on_epoch: "Callable | None" = None) -> None:
        watching = {"on_epoch": on_epoch} if model.learns_by_epoch else {}
        model.fit(data, **dict(self.training, **watching))  # type: ignore

    def samples(self, folds: int = 255) -> int:
        return sum([fold[0] for fold in self.folds[:folds]])

    def _mean(self, column: int, folds: int = 255) -> float:
        return sum([fold[0] * fold[column] for fold in self.folds[:folds]]) / self.samples(folds)

    def loss(self, folds: int = 255) -> float:
        """The mean over the samples of its first folds."""
        return self._mean(1, folds)

    def room(self) -> float:
        """By how many deviations its margins clear zero. The 1 keeps margins that never vary from winning."""
        mean = self._mean(2)
        return mean / (max(self._mean(3) - mean * mean, 0) + 1) ** 0.5

    def __repr__(self) -> str:
        score = "" if self.score is None else f"{self.score:.3f}"
        cost = f"{self.bytes:>9} bytes{self.instructions:>10} instructions"
        return f"{self.name:<26}{score:>6}{cost}  {self.state}"


def margins(model: "Model", data: "Dataset") -> tuple[float, float]:
    """The mean and the mean square of the right class's lead over its nearest rival, in log odds."""
    scores, total, squares = small_zeros(model.n_outputs), 0.0, 0.0
    places = [(model.classes or []).index(name) for name in data.classes]
    for x, label in () if data.n_targets else data.samples():
        model.scores(x, scores)
        own, scores[places[label]] = scores[places[label]], -1e30
        if model.output_activation:
            margin = max(min(own - max(scores), _WIDEST_MARGIN), -_WIDEST_MARGIN)
        else:
            margin = log((own + _LEAST_PROBABILITY) / (max(scores) + _LEAST_PROBABILITY))
        total += margin
        squares += margin * margin
    return total / len(data), squares / len(data)


class TemporaryModules(EarlyCollection):
    """On a small heap, `with TemporaryModules():` forgets the modules that were first imported inside it.

    The code of all kinds together would leave no room to train any. Importing them again makes new classes,
    which an instance that outlives the block is not of. Machine code stays until a reset.
    """

    def __enter__(self) -> None:
        super().__enter__()
        if HAS_SMALL_HEAP:
            gc.threshold(_MOST_GARBAGE)
        self._modules, self._names = list(sys.modules), list(chipfit.__dict__)

    def __exit__(self, *_: object) -> None:
        if not HAS_SMALL_HEAP:
            return
        for name in sorted(sys.modules, reverse=True):
            folder, _, own = name.rpartition(".")  # type: ignore
            if name not in self._modules and folder.startswith("chipfit") and folder != "chipfit.loader":
                del sys.modules[name]
                delattr(sys.modules[folder], own)
        for name in list(chipfit.__dict__):
            if name not in self._names and " for " not in name:
                delattr(chipfit, name)
        gc.collect()
        super().__exit__()
