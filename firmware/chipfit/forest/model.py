"""Decision trees that vote on a class, or average an amount. Growing them is in train/."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.memory import zeros
from chipfit.model import Model
from chipfit.runtime.checks import class_names, expect, real, whole
from chipfit.runtime.program import execute, load_kernels

if TYPE_CHECKING:
    from chipfit.signal.front_end import FrontEnd

_kernels = load_kernels("forest.kernels")
# As kernels/forest.py has them: its compiled form holds no constants.
MOST_FEATURES, DEEPEST = 1 << 14, 200


class Forest(Model):
    kind = "forest"
    can_regress = True
    output_activation = ""
    # The splits that a training sample passes in a tree, which tell what a prediction costs.
    mean_depth = 0.0

    def __init__(
        self,
        n_features: int,
        n_classes: int,
        trees: int = 24,
        max_bytes: int | None = None,
        classes: list[str] | None = None,
        features: "FrontEnd | None" = None,
        seed: int = 0,
    ) -> None:
        """For amounts, `n_classes` is the number of targets."""
        super().__init__((whole("n_features", n_features, 1, MOST_FEATURES),), n_classes, features)
        self.trees = whole("trees", trees, 1, 4096)
        self.max_bytes = None if max_bytes is None else whole("max_bytes", max_bytes, 1, (1 << 30) - 1)
        self.seed = whole("seed", seed, 0, (1 << 30) - 1)
        if classes is not None:
            self.classes = class_names(classes, n_classes)
        # The nodes, each tree's root, and the sizes that those were checked against.
        self._grown: tuple[array, array, int, int, int] | None = None

    def hold(self, nodes: array, n_targets: int) -> None:
        """Takes these trees, once it has seen that no walk can leave them."""
        roots, sizes = zeros(self.trees, "i"), (self.n_features, self.n_outputs, n_targets)
        check = (_kernels.find_roots, nodes, len(nodes), roots, len(roots), zeros(DEEPEST, "i"))
        if execute(check + sizes):
            raise ValueError("its trees are damaged")
        self._grown = (nodes, roots) + sizes
        self.forget_programs()

    def grown(self) -> tuple[array, array, int, int, int]:
        if not self._grown:
            raise ValueError("this forest has no trees yet: call fit() first")
        return self._grown

    def record_scores(self, x: tuple) -> tuple[list, array]:
        nodes, roots, n_features, n_outputs, n_targets = self.grown()
        # Classes that were added since have no votes.
        scores = zeros(max(n_outputs, self.n_outputs))
        kernel = _kernels.average if n_targets else _kernels.vote
        sizes = (len(roots), n_features, n_targets or len(scores), 1 / len(roots))
        return [(kernel,) + x + (scores, nodes, roots) + sizes], scores

    def stored(self) -> dict:
        return {
            "settings": (self.n_features, self.n_outputs, self.trees, self.max_bytes),
            "seed": self.seed,
            "mean_depth": self.mean_depth,
            "nodes": self._grown and self._grown[0],
            "n_targets": self._grown[-1] if self._grown else 0,
        }

    @classmethod
    def restore(cls, stored: dict, features: "FrontEnd | None") -> "Forest":
        n_features, n_outputs, trees, max_bytes = stored["settings"]
        model = cls(n_features, n_outputs, trees, max_bytes, None, features, stored["seed"])
        if nodes := stored["nodes"]:
            n_targets = 0 if stored["classes"] else n_outputs
            expect(stored["n_targets"] == n_targets, "n_targets", n_targets, stored["n_targets"])
            model.hold(nodes.read(nodes.count, "i"), n_targets)
            model.mean_depth = real("mean_depth", stored["mean_depth"])
        return model

    def summary_rows(self) -> list[tuple[str, tuple, int]]:
        return [(f"Forest of {self.trees}", (self.n_outputs,), len(self._grown[0]) if self._grown else 0)]

    def get_weights(self) -> list[array]:
        raise ValueError("a forest has trees, not weights: use save() and load()")

    def set_weights(self, arrays: list) -> None:
        self.get_weights()
