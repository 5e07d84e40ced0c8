"""What one pass over labelled samples leaves behind: sums by class, and each feature's range and spread."""

from chipfit import TYPE_CHECKING
from chipfit.memory import zeros
from chipfit.runtime.checks import MOST_CLASSES, expect, size_of, whole

if TYPE_CHECKING:
    from chipfit.storage.reading import Extent


class Statistics:
    def __init__(self, features: int, classes: int, stored: "list[Extent] | None" = None) -> None:
        cells = size_of((whole("n_classes", classes, 1, MOST_CLASSES), whole("n_features", features)))
        sizes = (features, features, features, features, cells, cells, classes + 1)
        expect(stored is None or len(stored) == len(sizes), "statistics", len(sizes), stored and len(stored))
        self.sizes = (features, classes)
        self.arrays = tuple([
            zeros(sizes[place], typecode) if stored is None else stored[place].read(sizes[place], typecode)
            for place, typecode in enumerate("fffffHi")
        ])  # fmt: skip
        # The last count is the total. `errors` is what rounding took from each sum.
        self.origin, self.low, self.high, self.spread, self.sums, self.errors, self.counts = self.arrays
        if min(self.counts) < 0 or sum(self.counts) != 2 * self.counts[classes]:
            raise ValueError("the counts of samples do not add up")
