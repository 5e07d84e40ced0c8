"""Linear discriminant analysis in one pass. It keeps a value for each pair of features."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.linear.learning import OnePass
from chipfit.memory import zeros
from chipfit.runtime.program import load_kernels, small_zeros

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset

_kernels = load_kernels("lda.learning_kernels")


class LDA(OnePass):
    kind = "lda"

    def record_learning(self, x: array, label: array, total: int = 0) -> list[tuple]:
        features = len(x) - 1
        self.scatter = self.scatter or zeros(features * (features + 1) // 2)
        return super().record_learning(x, label, total) + [(_kernels.add_scatter, self.scatter, x, features)]

    def record_training(self, balance: bool) -> list[tuple]:
        sums, features = self.statistics, self.statistics.sizes[0]
        samples = sums.counts[-1]
        # Few samples cannot show how features go together, nor all of a variance: the range stands in.
        doubt = min(features / samples, 1) ** 2
        own, ranged = (1e-4 + doubt) / samples, 1e-7 + doubt / 100
        ridge = small_zeros(features)
        for i in range(features):
            reach = sums.high[i] - sums.low[i]
            ridge[i] = own * sums.spread[i] + ranged * reach * reach if reach > 1e-12 else 1
        assert self.scatter
        try:
            factor, undoing = zeros(len(self.scatter)), []
        except MemoryError:
            # This costs the scatter a digit or so.
            factor, undoing = (
                self.scatter,
                [(_kernels.unfactorize, self.scatter, 1 / samples, ridge, features)],
            )
        system = (factor, self.scatter, 1 / samples, ridge, sums.sums, sums.counts)
        return [
            (_kernels.solve, self.matrix, self.biases) + system + sums.sizes + (int(bool(balance)),)
        ] + undoing

    def fit(self, data: "Dataset", balance: bool = False) -> None:
        """Learns every sample, on top of earlier ones, and trains."""
        from chipfit.learning.sweeping import inputs_of

        mapping = self.match(data)
        with inputs_of(self, data) as inputs:
            self.learn_all(inputs, mapping, balance)
            self.review(inputs, mapping)
