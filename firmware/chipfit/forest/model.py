"""Decision trees that vote on a class, average an amount, or add up their leaves as imported ones do."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.memory import zeros
from chipfit.model import Model
from chipfit.runtime.checks import class_names, expect, real, whole
from chipfit.runtime.program import core, execute, load_kernels

if TYPE_CHECKING:
    from chipfit.signal.front_end import FrontEnd

    # Each block's nodes and its trees' roots; then the features, outputs and targets that those fit.
    Grown = tuple[list[tuple[array, array]], int, int, int]

_kernels = load_kernels("forest.kernels")
# As kernels.py has them: its compiled form holds no constants.
MOST_FEATURES, DEEPEST = 1 << 14, 200
USUAL_TREES, MOST_TREES = 24, 4096
# In place of a number of targets: each leaf adds one value or more to the scores.
SUMMED = -1


class Forest(Model):
    """Its trees lie in a few small blocks, since a used heap has room for those where it has no large one."""

    kind = "forest"
    can_regress = True
    output_activation = ""
    # The splits that a training sample passes in a tree, which tell what a prediction costs.
    mean_depth = 0.0
    _grown: "Grown | None" = None

    def __init__(
        self, n_features: int, n_classes: int, trees: int | None = None, max_bytes: int | None = None,
        classes: list[str] | None = None, features: "FrontEnd | None" = None, seed: int = 0,
    ) -> None:  # fmt: skip
        """For amounts, `n_classes` is the number of targets."""
        super().__init__((whole("n_features", n_features, 1, MOST_FEATURES),), n_classes, features)
        self.chooses_trees = trees is None
        self.trees = USUAL_TREES if trees is None else whole("trees", trees, 1, MOST_TREES)
        self.max_bytes = None if max_bytes is None else whole("max_bytes", max_bytes, 1, (1 << 30) - 1)
        self.seed = whole("seed", seed, 0, (1 << 30) - 1)
        if classes is not None:
            self.classes = class_names(classes, n_classes)

    def hold(self, blocks: list[array], trees: int, n_targets: int) -> None:
        """Takes trees that are dealt evenly to the blocks, once it has seen that no walk can leave them."""
        sizes, held = (self.n_features, self.n_outputs), []
        waiting = zeros(DEEPEST, "i")
        for nodes, count in zip(blocks, dealt(trees, whole("blocks", len(blocks), 1, trees))):
            roots = zeros(count, "i")
            if execute(
                (_kernels.find_roots, nodes, len(nodes), roots, count, waiting) + sizes + (abs(n_targets),)
            ):
                raise ValueError("its trees are damaged")
            held.append((nodes, roots))
        self.trees, self._grown = trees, (held,) + sizes + (n_targets,)
        self.forget_programs()

    def is_trained(self) -> bool:
        return bool(self._grown)

    def grown(self) -> "Grown":
        if not self._grown:
            raise ValueError("this forest has no trees yet: call fit() first")
        return self._grown

    def record_scores(self, x: tuple) -> tuple[list, array]:
        blocks, n_features, n_outputs, n_targets = self.grown()
        # Classes that were added since have no votes.
        scores, operations = zeros(max(n_outputs, self.n_outputs)), []
        if len(blocks) > 1:
            copy = (zeros(n_features), n_features)
            operations.append((core.take,) + x + copy)
            x, n_features = (copy[0], 0), 0
        weight = 1.0 if n_targets == SUMMED else 1 / sum([len(roots) for _, roots in blocks])
        cleared = len(scores)
        for nodes, roots in blocks:
            arguments = x + (scores, nodes, roots, len(roots), n_features)
            if n_targets:
                operations.append((_kernels.average,) + arguments + (abs(n_targets), cleared, weight))
            else:
                operations.append((_kernels.vote,) + arguments + (cleared, weight))
            cleared = 0
        return operations, scores

    def _blocks(self) -> list[array]:
        return [nodes for nodes, _ in self._grown[0]] if self._grown else []

    def stored(self) -> dict:
        blocks = self._blocks()
        return {
            "settings": (self.n_features, self.n_outputs, self.trees, self.max_bytes),
            "chooses_trees": self.chooses_trees,
            "seed": self.seed,
            "mean_depth": self.mean_depth,
            "nodes": blocks[0] if len(blocks) == 1 else blocks or None,
            "n_targets": self._grown[-1] if self._grown else 0,
        }

    @classmethod
    def restore(cls, stored: dict, features: "FrontEnd | None") -> "Forest":
        n_features, n_outputs, trees, max_bytes = stored["settings"]
        model = cls(n_features, n_outputs, trees, max_bytes, None, features, stored["seed"])
        model.chooses_trees = bool(stored.get("chooses_trees"))
        if nodes := stored["nodes"]:
            n_targets = SUMMED if stored["n_targets"] == SUMMED else 0 if stored["classes"] else n_outputs
            expect(stored["n_targets"] == n_targets, "n_targets", n_targets, stored["n_targets"])
            blocks = [
                block.read(block.count, "i") for block in (nodes if isinstance(nodes, list) else [nodes])
            ]
            model.hold(blocks, model.trees, n_targets)
            model.mean_depth = real("mean_depth", stored["mean_depth"])
        return model

    def summary_rows(self) -> list[tuple[str, tuple, int]]:
        return [(f"Forest of {self.trees}", (self.n_outputs,), sum([len(nodes) for nodes in self._blocks()]))]

    def get_weights(self) -> list[array]:
        raise ValueError("a forest has trees, not weights: use save() and load()")

    def set_weights(self, arrays: list) -> None:
        self.get_weights()


def dealt(trees: int, blocks: int) -> list[int]:
    """How many trees each block holds."""
    return [(block + 1) * trees // blocks - block * trees // blocks for block in range(blocks)]
