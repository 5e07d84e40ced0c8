"""A kind of model of your own, which the console and the search then use: the class with the nearest mean.

chipfit run own_kind.py
"""

from array import array

import chipfit as cf

TYPE_CHECKING = False
if TYPE_CHECKING:
    from chipfit.signal.front_end import FrontEnd


class Means(cf.Model):
    kind = "means"
    means: array | None = None
    network: "cf.Sequential"

    def __init__(
        self, n_features: int, n_classes: int, classes: list[str] | None = None,
        features: "FrontEnd | None" = None,
    ) -> None:  # fmt: skip
        super().__init__((n_features,), n_classes, features)
        if classes:
            self.classes = classes

    def add_class(self, name: str) -> int:
        self.classes, self.n_outputs = (self.classes or []) + [name], self.n_outputs + 1
        return self.n_outputs - 1

    def is_trained(self) -> bool:
        return self.means is not None

    def fit(self, data: cf.Dataset, balance: bool = False) -> None:
        """Every class counts the same, with `balance` or without."""
        names = self.classes = data.classes if self.naming.is_open else self.classes or []
        width, counts = self.n_features, data.counts()
        means = array("f", [0] * (width * self.n_outputs))
        for x, label in data.samples():
            first = width * names.index(data.classes[label])
            for i, value in enumerate(self.features.of_flat(x, means[:width]) if self.features else x):
                means[first + i] += value / counts[label]
        self.hold(means)

    def hold(self, means: array) -> None:
        """Half the squared distances, negated and less what they all share, are one Dense layer."""
        width = self.n_features
        biases = [-sum(m * m for m in means[at : at + width]) / 2 for at in range(0, len(means), width)]
        self.means, self.network = means, cf.Sequential([cf.Dense(width, len(biases))])
        self.network.set_weights([means, biases])
        self.forget_programs()

    def record_scores(self, x: tuple) -> tuple[list, array]:
        if not self.is_trained():
            raise ValueError("call fit() first")
        return self.network.record_scores(x)

    def stored(self) -> dict:
        return {"sizes": (self.n_features, self.n_outputs), "means": self.means}

    @classmethod
    def restore(cls, stored: dict, features: "FrontEnd | None") -> "Means":
        n_features, n_classes = stored["sizes"]
        model = cls(n_features, n_classes, features=features)
        if stored["means"]:
            model.hold(stored["means"].read(n_features * n_classes))
        return model


cf.add_kind(Means)

if __name__ == "__main__":
    lines = ["learn apple 150 7.5", "learn apple 170 8", "learn plum 40 4", "predict 50 4.5"]
    cf.teach("means", path="means.cfit", commands=lines)
