"""Linear regression, as far as predicting and saving go."""

from chipfit import TYPE_CHECKING
from chipfit.linear.model import GIVEN, LinearModel, stored_or_zeros
from chipfit.memory import zeros
from chipfit.runtime.checks import MOST_CLASSES, class_index, expect, real, size_of, whole

if TYPE_CHECKING:
    from chipfit.signal.front_end import FrontEnd


class Ridge(LinearModel):
    kind = "ridge"
    can_classify, can_regress = False, True

    def __init__(
        self, n_features: int, n_targets: int = 1, forget: float = 1.0, features: "FrontEnd | None" = None,
        alpha: float | None = None, stored: dict | None = None,
    ) -> None:  # fmt: skip
        """At each sample, the weight of all earlier ones is multiplied by `forget`.

        `alpha` is the penalty on the squared weights. By default it is chosen from the data.
        """
        expect(0 < real("forget", forget, 0, 2) <= 1, "forget", "above 0, and at most 1", forget)
        self.forget, self.alpha = float(forget), None if alpha is None else real("alpha", alpha, 0, 1e30)
        width = whole("n_features", n_features) + whole("n_targets", n_targets, 1, MOST_CLASSES)
        pairs = whole("size", (n_features + 1) * (2 * width - n_features) // 2)
        # As the kernel `update` takes them: low, high, means, covariances, their errors, weight and counts.
        sizes = (width, width, width, pairs, width, pairs, 2, 2)
        self.moments = stored_or_zeros(sizes, "fffffffi", list(stored["moments"]) if stored else None)
        super().__init__(n_features, n_targets, features, stored, width)
        self.origin = stored["origin"].read(n_features) if stored else zeros(n_features)
        self.classes = None

    @classmethod
    def blank(cls, shape: tuple, n_outputs: int, features: "FrontEnd | None", **options: float) -> "Ridge":
        n_features = features.n_features if features else size_of(shape)
        return cls(n_features, n_outputs, options.get("forget", 1), features)

    @classmethod
    def restore(cls, stored: dict, features: "FrontEnd | None") -> "Ridge":
        expect(not stored["classes"], "classes", None, stored["classes"])
        return cls(
            stored["n_features"], stored["n_targets"], stored["forget"], features, stored["alpha"], stored
        )

    def stored(self) -> dict:
        settings = {"n_targets": self.n_outputs, "forget": self.forget, "alpha": self.alpha}
        return dict(super().stored(), origin=self.origin, moments=self.moments, **settings)

    def set_stage(self, stage: int) -> None:
        super().set_stage(stage)
        if stage == GIVEN:
            self.origin[:], self.error_bars = zeros(len(self.origin)), None

    def output_index(self, output: int | str) -> int:
        if isinstance(output, str):
            return class_index(output, self.target_columns or [])
        return whole("target", output, 0, self.n_outputs - 1)

    def count(self) -> int:
        return self.moments[-1][0] + sum([weight for _, _, weight in self.waiting])
