"""SEFR's second pass: discriminant analysis of its scores, folded back into its weights.

The scores are never independent with two classes, or with more classes than features, and float32 cannot
solve for such. So the analysis takes an orthogonal basis of the weights, which spans the same scores.
"""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.learning.sweeping import inputs_of, sweep
from chipfit.linear import model as linear
from chipfit.linear.learning import observation
from chipfit.memory import zeros
from chipfit.runtime.checks import expect, refusal
from chipfit.runtime.program import Given, core, execute, load_kernels

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.sefr.learning import SEFR

_kernels = load_kernels("sefr.learning_refinement_kernels")
_discriminant = load_kernels("lda.learning_kernels")
# With fewer samples a class, refinement does harm. Its scatter is pooled, so only the mean count matters.
_ENOUGH_TO_REFINE = 5


class Refinement:
    def __init__(self, model: "SEFR") -> None:
        self._model, (features, classes) = model, model.statistics.sizes
        self._rank = rank = min(features, classes)
        self._basis, self._lengths, self._variances = zeros(rank * features), zeros(rank), zeros(features)
        # Each class's summed scores in that basis, and their scatter about its mean.
        self.scores, self._scatter = linear.Statistics(rank, classes), zeros(rank * (rank + 1) // 2)

    def record_beginning(self) -> list[tuple]:
        """Operations that find the basis of the model's weights."""
        rows = zeros(len(self._model.matrix))
        copying = (core.give, rows, len(rows), self._model.matrix, len(rows))
        return [self._record_variances(), copying, self._record_extending(rows, None, 1e-10, 1e-30)]

    def record_refining(self) -> list[tuple]:
        """Operations that are given a sample and its label."""
        operations, x = self._model.record_input()
        return operations + [self._model.record_admitting(x, Given(), True)] + self.record_adding()

    def record_adding(self) -> list[tuple]:
        """Operations that add the scores of the model's admitted sample to the sums and the scatter."""
        (x, label), origin, rank = self._model.row_and_label(), self._model.origin, self._rank
        y, features = zeros(rank + 1), len(origin)
        return [
            (linear.kernels.scores, x, features, y, self._basis, zeros(rank), origin, features, rank),
            observation(self.scores, y, label, 0.0),
            (_discriminant.add_scatter, self._scatter, y, rank),
        ]

    def record_ending(self, balance: bool = False) -> list[tuple]:
        counts = self.scores.counts
        return self._record_folding(self.scores.sums, counts, memoryview(counts)[len(counts) - 1 :], balance)

    def end(self, balance: bool) -> None:
        require_every_class(self.scores.counts)
        _execute(self.record_ending(balance))

    def fold(self, sums: array, counts: array, scattered: int, balance: bool) -> None:
        _execute(self._record_folding(sums, counts, array("i", (scattered,)), balance))

    def _record_folding(
        self, sums: array, counts: array, scattered: array | memoryview, balance: bool
    ) -> list:
        """Solves scatter @ a = mean for each class, and gives the model `a @ basis` as its weights.

        `sums` and `counts` make the means, and the scatter stands for `scattered[0]` samples.
        """
        model, rank = self._model, self._rank
        features, classes = model.statistics.sizes
        ridge, mixing, biases = zeros(rank + 1), zeros(classes * rank), zeros(classes)
        system = (zeros(len(self._scatter)), self._scatter, ridge, sums, counts, rank, classes)
        return [
            (_kernels.regularize, ridge, self._lengths, self.scores.spread, scattered, rank, classes),
            (_discriminant.solve, mixing, biases) + system + (int(bool(balance)),),
            (core.check, biases, classes, classes),
            (core.take, biases, classes, model.biases, classes),
            (_kernels.multiply, model.matrix, mixing, self._basis, classes, features, rank, 1, features),
        ]

    def sums_of_all(self, of: array | None = None) -> array:
        """Each class's summed scores over all that the model has learnt, or else `of` these earlier sums."""
        sums, rank = self._model.statistics, self._rank
        features, classes = sums.sizes
        scores = zeros(classes * rank)
        sizes = (classes, rank, features, features, 1)
        execute((_kernels.multiply, scores, of or sums.sums, self._basis) + sizes)
        return scores

    def _record_variances(self) -> tuple:
        sums = self._model.statistics
        learnt = (sums.low, sums.high, sums.spread, sums.counts)
        return (_kernels.variances, self._variances) + learnt + sums.sizes

    def _record_extending(self, rows: array, duals: array | None, tolerance: float, least: float) -> tuple:
        """Without duals, rows are orthogonal if they would be uncorrelated for independent features."""
        features, classes = self._model.statistics.sizes
        metric = array("f", [1] * features) if duals else self._variances
        given = (rows, duals or rows, int(bool(duals)), metric, classes, features, tolerance, least)
        return (_kernels.orthogonalize, self._basis, self._lengths, self._rank) + given

    def carry_on(self, weights: array, biases: array, sums: array, counts: array) -> None:
        """Begins with the scatter of an earlier model's samples, although they are gone.

        Refined weights are the classes' means divided by that scatter. So weights times means is the scatter
        of the refined scores, and in a basis that is orthonormal by that product, it is the identity.
        """
        now = self._model.statistics
        arrays = (weights, sums, biases, counts, now.sums, now.counts, self._variances)
        execute(
            self._record_variances(),
            (_kernels.contrast,) + arrays + now.sizes,
            self._record_extending(weights, sums, 1e-5, 1e-2),
            # What is left belongs to new classes. There, the features have to pass for independent.
            self._record_extending(weights, None, 0.0, 1e-2),
        )
        for row in range(self._rank):
            self._scatter[row * (row + 3) // 2] = counts[-1]
            self._lengths[row] = 1


def _execute(operations: list[tuple]) -> None:
    if status := execute(*operations):
        raise refusal(status)


def require_trained_classes(biases: array, counts: array) -> None:
    expect(min(biases) > -1e29, "refinement", "a model trained on every class", list(counts)[:-1])


def require_every_class(counts: array) -> None:
    expect(min(counts), "refinement", "samples of every class", list(counts)[:-1])


def begun(model: "SEFR") -> Refinement:
    require_trained_classes(model.biases, model.statistics.counts)
    model.forget_programs()
    refinement = Refinement(model)
    execute(*refinement.record_beginning())
    return refinement


def with_refining(model: "SEFR", parts: dict) -> dict:
    """Adds the second pass to the parts of a learning module."""
    refinement = Refinement(model)
    parts.update(begin_refine=refinement.record_beginning(), refine=refinement.record_refining())
    parts.update(end_refine=refinement.record_ending(), biases=model.biases, refined=refinement.scores.counts)
    return parts


def snapshot(model: "SEFR") -> list[array]:
    """A copy of its weights, biases, sums and counts, from which a later refinement can carry on."""
    sums = model.statistics
    return [values[:] for values in (model.matrix, model.biases, sums.sums, sums.counts)]


def refine_if_better(
    model: "SEFR", data: "Dataset", mapping: array, earlier: list[array], balance: bool, eagerly: bool
) -> None:
    """Refines a model that has just learnt this data and been trained.

    `earlier` is empty, or its snapshot from before, if it was refined then.
    """
    sizes = {c: count for c, count in zip(mapping, data.counts()) if count}
    has_all = len(sizes) == model.n_outputs
    has_enough = has_all and len(data) >= _ENOUGH_TO_REFINE * len(sizes)
    n_earlier = earlier[3][-1] if earlier else 0
    # A few new samples say less about the scatter than the earlier refinement does.
    carries_on = n_earlier > 0 and not (has_enough and len(data) >= n_earlier)
    if not (carries_on or has_enough or (has_all and eagerly)):
        return

    def count_right(more: list[tuple]) -> float:
        """How many of the samples the model gets right, with any balance. The pass runs `more` too."""
        (x, label), right = model.row_and_label(), zeros(model.n_outputs, "i")
        scoring, scores = model.record_scores((x, model.n_features))
        scoring.append((_kernels.tally, scores, label, right, len(right)))
        sweep(data, [model.record_admitting((Given("f"),), Given(), False)] + scoring + more, mapping)
        return sum([right[c] * (len(data) / (len(sizes) * sizes[c]) if balance else 1) for c in sizes])

    refinement = Refinement(model)
    if carries_on:
        refinement.carry_on(*earlier)
    else:
        execute(*refinement.record_beginning())
    plain = count_right(refinement.record_adding())
    scattered = n_earlier + len(data) - len(sizes) if carries_on else len(data)
    refinement.fold(refinement.sums_of_all(), model.statistics.counts, scattered, balance)
    # The earlier samples spoke for refining, so it takes more than chance among the new ones to drop it.
    least = plain - len(data) ** 0.5 if carries_on else plain if has_enough else plain + 1e-3
    if count_right([]) >= least:
        model.refined = True
    else:
        model.train(balance)


def adapt(model: "SEFR", data: "Dataset", balance: bool = False) -> None:
    """A refined SEFR stays refined when it adapts."""
    from chipfit.linear.learning_datasets import fit_weighted, learn_all, match, prepare_to_adapt

    weight = prepare_to_adapt(model, data)
    if weight == 1 or not model.refined:
        return fit_weighted(model, data, weight, balance=balance)
    earlier, counts = snapshot(model), model.statistics.counts
    mapping, refinement = match(model, data), Refinement(model)
    with inputs_of(model, data) as inputs:
        believed = learn_all(model, inputs, mapping, weight)
        model.train(balance)
        old_sums = earlier[2][:]
        refinement.carry_on(*earlier)
        # Each class starts at its old mean, so the scatter takes in how far the new samples lie from there.
        refinement.scores.sums[:] = refinement.sums_of_all(old_sums)
        refinement.scores.counts[:] = earlier[3]
        admitting = model.record_admitting((Given("f"),), Given(), False, weight)
        sweep(believed, [admitting] + refinement.record_adding(), mapping)
    refinement.fold(refinement.sums_of_all(), counts, counts[-1], balance)
    model.refined = True
