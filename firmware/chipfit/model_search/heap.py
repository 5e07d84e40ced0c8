"""Without PSRAM, the code of all kinds of model would leave no room to train any of them."""

import gc

from chipfit.memory import HAS_SMALL_HEAP
from chipfit.model_search.forgetting import TemporaryModules


def has_large_heap() -> bool:
    """By its whole size, so that what is in use changes no result."""
    return not HAS_SMALL_HEAP


class Frugally(TemporaryModules):
    """On a small heap, `with Frugally():` forgets the code that was loaded inside it.

    It also collects garbage early, so that what does outlive it is not scattered over the heap.
    """

    def __enter__(self) -> None:
        if HAS_SMALL_HEAP:
            gc.collect()
            super().__enter__()

    def __exit__(self, *_: object) -> None:
        if HAS_SMALL_HEAP:
            super().__exit__()
            gc.collect()
