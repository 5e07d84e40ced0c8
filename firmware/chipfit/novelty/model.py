"""Scores how unusual a sample is. Learning what is normal is in learning.py."""

from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.declining.model import Clusters
from chipfit.memory import zeros
from chipfit.model import Model
from chipfit.runtime.checks import expect, real, size_of, whole
from chipfit.runtime.program import load_kernels, small_zeros

if TYPE_CHECKING:
    from chipfit.runtime.samples import Sample
    from chipfit.signal.front_end import FrontEnd

_kernels = load_kernels("novelty.kernels")
# As kernels.py has them: its compiled form holds no constants.
_FORGET, _IGNORED = 0, 3
# A 32-bit float holds hardly any number between this and 1.
_MOST_FORGET = 0.9999999
LEAST_SAMPLES = 2
TOO_FEW = "this detector has not seen enough: learn() two normal samples at least"


class Novelty(Model):
    """It learns `clusters` and their `variances`, and scores by the centres, scales and sizes in `normal`."""

    kind = "novelty"
    can_classify, learns_by_sample = False, True
    # Only if it forgets: the centres and scales as they settled, what rounding has taken from each since,
    # and the state that kernels.py lays out.
    following: tuple[array, ...] = ()

    def __init__(
        self, n_features: int, features: "FrontEnd | None" = None, kinds: int | None = None,
        forget: float = 1.0, stored: dict | None = None,
    ) -> None:  # fmt: skip
        """`kinds` is the most kinds of normal that it tells apart: by default 8, or fewer if F > 128.

        With `forget` below 1, normal follows about the latest 1 / (1 - forget) samples that are not novel.
        """
        slots = max(min(1024 // whole("n_features", n_features), 8), 3) if kinds is None else kinds
        self.clusters = Clusters(n_features, 1, slots, list(stored["clusters"]) if stored else None)
        sizes = ((slots + 1) * n_features, slots * n_features, slots * n_features, slots)
        saved = stored and [stored["variances"]] + stored["normal"]
        expect(not saved or len(saved) == len(sizes), "normal", "three arrays", saved)
        arrays = [saved[place].read(size) if saved else zeros(size) for place, size in enumerate(sizes)]
        self.variances, self.normal = arrays[0], tuple(arrays[1:])
        super().__init__((n_features,), 1, features)
        self.classes = ["normal", "novel"]
        if stored and "following" in stored:
            self.following = tuple([stored["following"][at].read(n) for at, n in enumerate(self._sizes())])
        self.forget = forget
        # At most a few in a thousand normal samples exceed this. Few features average out less.
        self._threshold = array("f", (max(2.0, (1 + 11 / n_features**0.5) ** 0.5),))

    @classmethod
    def blank(cls, shape: tuple, n_outputs: int, features: "FrontEnd | None", **options: float) -> "Novelty":
        return cls(
            features.n_features if features else size_of(shape), features, forget=options.get("forget", 1)
        )

    @classmethod
    def restore(cls, stored: dict, features: "FrontEnd | None") -> "Novelty":
        if "clusters" in stored:
            model = cls(stored["n_features"], features, stored["kinds"], stored.get("forget", 1), stored)
        else:
            # A false size must not be allocated.
            stored["statistics"][0].check(stored["n_features"], "f")
            model = cls(stored["n_features"], features)
            module("novelty.upgrading").fill_novelty(model, stored["statistics"])
        model.threshold = stored["threshold"]
        return model

    def stored(self) -> dict:
        sizes = {"n_features": self.n_features, "kinds": self.clusters.sizes[2], "threshold": self.threshold}
        if self.following:
            sizes.update(forget=self.forget, following=self.following)
        return dict(sizes, clusters=self.clusters.arrays, variances=self.variances, normal=self.normal)

    def is_trained(self) -> bool:
        return self.clusters.samples() > 0

    def summary_rows(self) -> list[tuple[str, tuple, int]]:
        return [("Novelty", (1,), 0)]

    def n_decline_values(self) -> int:
        return 0

    @property
    def threshold(self) -> float:
        return self._threshold[0]

    @threshold.setter
    def threshold(self, threshold: float) -> None:
        self._threshold[0] = real("threshold", threshold, 0, 1e30)

    @property
    def forget(self) -> float:
        return self.following[-1][_FORGET] if self.following else 1.0

    @forget.setter
    def forget(self, forget: float) -> None:
        if real("forget", forget, 0, 1e30) != 1 or self.following:
            expect(0 < forget <= _MOST_FORGET, "forget", "above 0, and at most 0.9999999", forget)
            self.following = self.following or tuple([zeros(size) for size in self._sizes()])
            self.following[-1][_FORGET] = forget
            self.forget_programs()

    def _sizes(self) -> tuple[int, ...]:
        """Of the arrays in `following`."""
        return (len(self.normal[0]),) * 4 + (4,)

    @property
    def ignored(self) -> int:
        """How many samples it has not learnt since it settled, as they were novel or came among such."""
        return int(self.following[-1][_IGNORED]) if self.following else 0

    @property
    def drift(self) -> float:
        """How far normal has moved from where it settled, in deviations, as `score` counts them."""
        return module("novelty.explaining").drift(self) if self.following else 0.0

    def scoring_arguments(self) -> tuple:
        """What is normal, as kernels take it."""
        features, _, kinds = self.clusters.sizes
        return self.normal + (self.clusters.arrays[-1], features, kinds)

    def record_normal(self) -> list[tuple]:
        """Operations that bring `normal` up to date, before a sample is measured against it."""
        if self.clusters.samples() < LEAST_SAMPLES:
            raise ValueError(TOO_FEW)
        return []

    def record_scores(self, x: tuple) -> tuple[list, array]:
        score = zeros(1)
        return self.record_normal() + [(_kernels.distance,) + x + (score,) + self.scoring_arguments()], score

    def record_answer(self, answer: str) -> list:
        if answer == "predict_proba":
            raise ValueError("a novelty detector has no probabilities: use score()")
        if answer == "scores":
            return super().record_answer(answer)
        if answer == "explain":
            return module("novelty.explaining").record_deviations(self)
        operations, x = self.record_input()
        scoring, score = self.record_scores(x)
        if_novel = 2 if answer == "predict" else 3
        return operations + scoring + [(_kernels.verdict, score, self._threshold, if_novel)]

    def score(self, x: "Sample") -> float:
        """How far the features are from normal, in deviations: about 1 for a normal sample."""
        # A buffer of its own, as a callback may ask for a score before this one is read.
        return self.scores(x, small_zeros(1))[0]

    def explain(self, x: "Sample", count: int = 3) -> "list[tuple[str | int, float]]":
        """The features that are furthest from normal: each one's name, and its deviations above normal."""
        return module("novelty.explaining").explain(self, x, count)

    def is_novel(self, x: "Sample") -> bool:
        return self.predict(x) == 1

    def classify(self, x: "Sample") -> str | None:
        return None if self.predict(x) else self.naming.names[0]  # type: ignore
