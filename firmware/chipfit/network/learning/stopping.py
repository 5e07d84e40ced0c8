"""Early stopping."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.memory import shortage

if TYPE_CHECKING:
    from chipfit.network.model import Sequential


class BestWeights:
    def __init__(self, model: "Sequential", patience: int) -> None:
        self.patience, self.waited = patience, 0
        self.loss = float("inf")
        kept = [x.data for x in model.tensors]
        try:
            self.pairs = [(values, array("f", values)) for values in kept]
        except MemoryError:
            needed = 4 * sum(len(values) for values in kept)
            raise shortage(needed, "patience keeps a copy of the weights: use none") from None

    def is_stale(self, loss: float) -> bool:
        """Takes an epoch's loss, and says whether the best one is now too long ago."""
        self.waited += 1
        if loss < self.loss:
            self.loss, self.waited = loss, 0
            for values, best in self.pairs:
                memoryview(best)[:] = values
        return self.waited >= self.patience

    def restore(self) -> None:
        for values, best in self.pairs:
            values[:] = best
