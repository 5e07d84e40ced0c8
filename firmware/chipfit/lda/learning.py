"""Linear discriminant analysis in one pass. Beside the sums, it keeps a value for each pair of features."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.lda import model
from chipfit.linear.learning import OnePassClassifier
from chipfit.linear.model import TRAINED
from chipfit.memory import ROOM, zeros
from chipfit.runtime.program import execute, load_kernels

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

    def train(self, balance: bool = False) -> None:
        """Makes weights from all samples so far. With `balance`, every class counts the same."""
        self.require_two_classes("train()", self.classes)
        self.judge_waiting()
        sums, scatter, ridge = self.statistics, self.scatter, self._ridge()
        assert scatter
        # A large scatter has no room beside its factor. It is factorised in place, and loses a digit or so.
        is_in_place = 4 * len(scatter) > ROOM // 12
        factor, share = scatter if is_in_place else zeros(len(scatter)), 1 / sums.counts[-1]
        system = (factor, scatter, share, ridge, sums.sums, sums.counts) + sums.sizes + (int(bool(balance)),)
        restoring = [(_kernels.unfactorize, scatter, share, ridge, len(ridge))] if is_in_place else []
        execute((_kernels.solve, self.matrix, self.biases) + system, *restoring)
        self.set_stage(TRAINED)

    def fit(self, data: "Dataset", balance: bool = False) -> None:
        """Learns every sample, on top of earlier ones, and trains."""
        from chipfit.learning.sweeping import inputs_of

        mapping = self.match(data)
        with inputs_of(self, data) as inputs:
            self.learn_all(inputs, mapping)
        self.train(balance)

    def _ridge(self) -> array:
        """What is added to each variance. Few samples cannot show how features go together, and get more."""
        sums, features = self.statistics, self.statistics.sizes[0]
        samples, ridge = sums.counts[-1], zeros(features)
        doubt = min(features / samples, 1) ** 2
        of_spread, of_range = (1e-4 + doubt) / samples, 1e-7 + doubt / 100
        for i in range(features):
            reach = sums.high[i] - sums.low[i]
            ridge[i] = of_spread * sums.spread[i] + of_range * reach * reach if reach > 1e-12 else 1
        return ridge
