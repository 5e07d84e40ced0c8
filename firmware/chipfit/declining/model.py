"""What the taught samples look like, in bounded memory: a few centres a class, and a deviation a feature."""

from array import array

from chipfit import TYPE_CHECKING, module, named
from chipfit.memory import zeros
from chipfit.runtime.checks import MOST_CLASSES, expect, real, size_of, whole
from chipfit.runtime.program import load_kernels

if TYPE_CHECKING:
    from chipfit.signal.front_end import FrontEnd

_kernels = load_kernels("declining.kernels")

MOST_SLOTS = 32
# The places in a decliner's `limits`, as in kernels.py.
_CHOSEN = 0
_AUTOMATIC = 1
NO_LIMIT = 1e30


class Clusters:
    """`arrays` are the centres, counts, scales, traits and notes. kernels.py lays them out."""

    def __init__(self, features: int, classes: int, slots: int, stored: list | None = None) -> None:
        rows = whole("classes", classes, 1, MOST_CLASSES) * whole("slots", slots, 1, MOST_SLOTS) + 1
        self.sizes = (features, classes, slots)
        lengths = (size_of((rows, features)), rows, features, 5 * features, 4 * classes + 4)
        expect(
            stored is None or len(stored) == len(lengths), "clusters", len(lengths), stored and len(stored)
        )
        self.arrays: tuple[array, ...] = tuple(
            [zeros(size) if stored is None else stored[at].read(size) for at, size in enumerate(lengths)]
        )

    def samples(self, label: int = -1) -> int:
        """How many it has learnt of a class, or else of all."""
        return int(self.arrays[-1][4 * label + 4])


class Decliner:
    """kernels.py lays out what it judges by, and learning_kernels.py its `moments` and `seen`."""

    # The CRC of the sums that it was made from, if those were of version 0.1.0: the console knew them by it.
    checksum = 0
    # A front end of its own, if the model's does not show how strange a signal is.
    features: "FrontEnd | None" = None

    def __init__(self, n_values: int, n_classes: int, slots: int, stored: dict | None = None) -> None:
        self.clusters = Clusters(n_values, n_classes, slots, list(stored["clusters"]) if stored else None)
        # Where memory allows only one centre a class, the classes share their variances.
        cells = n_values * n_classes if slots > 1 else n_values
        self.variances = stored["variances"].read(cells) if stored else zeros(cells)
        self.limits = stored["limits"].read(3) if stored else array("f", (-1, NO_LIMIT, 0))
        self.seen = stored["seen"].read(129, "H") if stored else zeros(129, "H")
        if stored and "distances" not in stored:
            self.bounds = stored["bounds"].read(4 * n_classes)
            self.moments = stored["moments"].read(3 * n_classes + 3)
        else:
            self.bounds, self.moments = array("f", (1, 3, 0, 0) * n_classes), zeros(3 * n_classes + 3)

    @staticmethod
    def slots_for(n_values: int, n_classes: int) -> int:
        """As many centres a class as fit in about 8 kB. Two can at least set a wild sample apart."""
        cells = n_values * n_classes
        return max(min(2048 // cells, 8), 2) if cells <= 2048 else 1

    @classmethod
    def restore(cls, stored: dict, n_values: int, n_classes: int) -> "Decliner | None":
        """From a whole model's fields."""
        if own := stored.get("decliner"):
            features = own["summary"] and named("Features")(*own["summary"])
            decliner = cls(features.n_features if features else n_values, n_classes, own["slots"], own)
            decliner.features = features or None
            if "distances" in own:
                module("declining.upgrading").seed_moments(decliner, 32)
            return decliner
        if "decliner" in stored or stored.get("statistics") is None:
            return None
        decliner = cls(n_values, n_classes, cls.slots_for(n_values, n_classes))
        module("declining.upgrading").fill_decliner(decliner, stored["statistics"])
        return decliner

    def stored(self) -> dict:
        return {
            "slots": self.clusters.sizes[2],
            "summary": self.features and self.features.shape,
            "clusters": self.clusters.arrays,
            "variances": self.variances,
            "limits": self.limits,
            "bounds": self.bounds,
            "moments": self.moments,
            "seen": self.seen,
        }

    @property
    def limit(self) -> float:
        """The one that was chosen, or else the one that the taught samples set. None unchooses it."""
        limit = self.limits[_CHOSEN if self.limits[_CHOSEN] >= 0 else _AUTOMATIC]
        return limit if limit < 1e20 else float("inf")

    @limit.setter
    def limit(self, limit: float | None) -> None:
        is_endless = limit == float("inf")
        self.limits[_CHOSEN] = (
            -1 if limit is None else NO_LIMIT if is_endless else real("decline_limit", limit)
        )

    def record(self, values: array) -> list[tuple]:
        """Operations that end the program, with a status beyond every class, if these values are strange."""
        return [(_kernels.judge, values) + self.arguments()]

    def arguments(self) -> tuple:
        """As kernels take it, with a scratch row for one class's scales."""
        arrays, sizes = self.clusters.arrays, self.clusters.sizes
        return arrays + sizes + (self.variances, zeros(sizes[0]), self.limits, self.bounds)
