"""One candidate of a search: how to build and train it, and what was found out about it."""

import chipfit
from chipfit import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable

    from chipfit.data.dataset import Dataset
    from chipfit.model import Model
    from chipfit.signal.front_end import FrontEnd


class Trial:
    """`state` is "tried", "dropped" after a few folds, "chosen", or "skipped: " and the reason.

    `score` is the accuracy or R2 in validation. `bytes` and `instructions` are those of a prediction.
    """

    score: float | None = None
    bytes = instructions = 0
    state = ""
    # Its place among the candidates, from 1, and their number.
    number = total = 1
    # How long it would take to train on all the data.
    seconds = 0.0

    def __init__(
        self, data: "Dataset", features: "FrontEnd | None", kind: str, size: str = "",
        options: dict | None = None, training: dict | None = None, hidden: tuple = (),
    ) -> None:  # fmt: skip
        """`options` are keywords for the model, and `training` for `fit`, and a network's optimiser."""
        self.features, self.kind, self.hidden = features, kind, hidden
        self.options, self.training = options or {}, training or {}
        self.front_end = features and features.kind
        self.name = (f"{features.kind} {features.n_features} + " if features else "") + (
            kind + " " + size
        ).strip()
        self._sizes = (features.n_features if features else data.n_features, data.n_targets or data.n_classes)
        # The mean loss and the number of samples, for each fold so far.
        self.folds: list[tuple[float, int]] = []

    def build(self, is_bare: bool = False) -> "Model":
        """An untrained model. A bare one, for validation, takes the features and learns no declining."""
        inputs, outputs = self._sizes
        options: dict = dict(self.options)
        options["features"] = None if is_bare else self.features
        if self.kind == "mlp":
            model = chipfit.MLP([inputs] + list(self.hidden) + [outputs], **options)
        else:
            model = chipfit.class_of(self.kind)(inputs, outputs, **options)
        # A forest shares its bytes with its decliner.
        if is_bare and self.kind != "forest":
            model.declines = False  # type: ignore
        return model

    def train(self, model: "Model", data: "Dataset", on_epoch: "Callable | None" = None) -> None:
        training = dict(self.training)
        if self.kind == "mlp":
            kind = chipfit.named(training.pop("optimizer"))
            optimizer = kind(training.pop("lr"), weight_decay=training.pop("weight_decay"))
            chipfit.Trainer(model, optimizer).fit(data, verbose=False, on_epoch=on_epoch, **training)  # type: ignore
        else:
            model.fit(data, **training)  # type: ignore

    def add_fold(self, loss: float, samples: int) -> None:
        self.folds.append((loss, samples))
        self.score = 1 - self.loss()

    def loss(self, folds: int = 255) -> float:
        """The mean over the samples of its first folds."""
        return sum([loss * count for loss, count in self.folds[:folds]]) / self.samples(folds)

    def samples(self, folds: int = 255) -> int:
        return sum([count for _, count in self.folds[:folds]])

    def __repr__(self) -> str:
        score = "" if self.score is None else f"{self.score:.3f}"
        cost = f"{self.bytes:>9} bytes{self.instructions:>10} instructions"
        return f"{self.name:<26}{score:>6}{cost}  {self.state}"
