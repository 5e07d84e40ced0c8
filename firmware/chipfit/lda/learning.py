"""Linear discriminant analysis in one pass. Beside the sums, it keeps a value for each pair of features."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.lda import model
from chipfit.linear.learning import OnePassClassifier
from chipfit.memory import ROOM, zeros
from chipfit.runtime.program import load_kernels

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.searching.trial import Task

_kernels = load_kernels("lda.learning_kernels")
_WIDEST_TO_TRY = 400


class LDA(OnePassClassifier, model.LDA):
    @classmethod
    def candidates(cls, task: "Task") -> list[dict]:
        """Its time goes with the cube of the width, and on very many features a network does better."""
        return [] if task.width > _WIDEST_TO_TRY and task.front_end and "mlp" in task.kinds else [{}]

    def record_adding(self) -> list[tuple]:
        deviations, features = self.row_and_label()[0], self.statistics.sizes[0]
        self.scatter = self.scatter or zeros(model.triangle(features))
        return super().record_adding() + [(_kernels.add_scatter, self.scatter, deviations, features)]

    def summed(self) -> tuple[array, ...]:
        return self.statistics.arrays + ((self.scatter,) if self.scatter else ())

    def record_training(self, balance: bool = False) -> list[tuple]:
        sums, scatter, ridge = self.statistics, self.scatter, zeros(self.n_features + 1)
        assert scatter
        # A large scatter has no room beside its factor. It is factorised in place, and loses a digit or so.
        is_in_place = 4 * len(scatter) > ROOM // 12
        factor = scatter if is_in_place else zeros(len(scatter))
        system = (factor, scatter, ridge, sums.sums, sums.counts) + sums.sizes + (int(bool(balance)),)
        return [
            (_kernels.regularize, ridge, sums.low, sums.high, sums.spread, sums.counts) + sums.sizes,
            (_kernels.solve, self.matrix, self.biases) + system,
        ] + [(_kernels.unfactorize, scatter, ridge, self.n_features)] * is_in_place

    def fit(self, data: "Dataset", balance: bool = False) -> None:
        """Learns every sample, on top of earlier ones, and trains."""
        from chipfit.learning.sweeping import inputs_of
        from chipfit.linear.learning_datasets import learn_all, match

        mapping = match(self, data)
        with inputs_of(self, data) as inputs:
            learn_all(self, inputs, mapping)
        self.train(balance)
