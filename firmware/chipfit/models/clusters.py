"""What the taught samples look like, in bounded memory: a few centres a class, and a deviation a feature."""

from chipfit import TYPE_CHECKING, setup
from chipfit.runtime import zeros
from chipfit.runtime.checks import MOST_CLASSES, expect, size_of, whole

if TYPE_CHECKING:
    from array import array

MOST_SLOTS = 32


class Clusters:
    """`arrays` are the centres, counts, scales, traits and notes. kernels/clusters.py lays them out."""

    @setup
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
