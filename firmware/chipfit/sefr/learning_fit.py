"""SEFR's `fit`: whether to refine, how to carry an earlier refinement on, and whether to keep the result."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.learning.sweeping import inputs_of
from chipfit.linear.model import TRAINED
from chipfit.memory import zeros
from chipfit.runtime.program import execute, load_kernels
from chipfit.sefr.learning_refinement import Refinement, kernels

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.sefr.learning import SEFR

# With fewer samples a class, refinement does harm. Its scatter is pooled, so only the mean count matters.
_ENOUGH_TO_REFINE = 5


def fit(model: "SEFR", data: "Dataset", refine: bool, balance: bool, eagerly: bool) -> None:
    mapping, sums = model.match(data), model.statistics
    sizes = [(mapping[label], count) for label, count in enumerate(data.counts()) if count]
    has_all = len(sizes) == model.n_outputs
    has_enough = has_all and len(data) >= _ENOUGH_TO_REFINE * len(sizes)
    # A few new samples say less about the scatter than the earlier refinement does.
    carries = (
        refine
        and model.refined
        and model.stage == TRAINED
        and not (has_enough and len(data) >= sums.counts[-1])
    )
    earlier = [values[:] for values in (model.matrix, sums.sums, model.biases, sums.counts) if carries]
    with inputs_of(model, data) as inputs:
        model.learn_all(inputs, mapping, balance)
        if not (carries or (refine and (has_enough or (has_all and eagerly)))):
            model.review(inputs, mapping)
            return

        def right(more: list[tuple]) -> float:
            """How many of the samples the model's weights get right, with any balance."""
            tallies = zeros(model.n_outputs, "i")
            scoring, scores = model.record_scores((screen.sample, model.n_features))
            scoring.append((kernels.tally, scores, screen.label, tallies, len(tallies)))
            model.review(inputs, mapping, scoring + more)
            return sum(
                [tallies[c] * (len(data) / (len(sizes) * size) if balance else 1) for c, size in sizes]
            )

        screen = model.screening()[0]
        refinement = _carried(model, *earlier) if carries else Refinement(model).from_weights()
        plain = right(refinement.record(screen.sample, screen.label))
        scattered = refinement.statistics.counts[-1]
        if carries:
            scattered = earlier[3][-1] + max(scattered - len(sizes), 0)
        # The means are those of all the samples, earlier ones too.
        (features, classes), rank = sums.sizes, refinement.rank
        projected = zeros(classes * rank)
        execute(
            (kernels.multiply, projected, sums.sums, refinement.basis, classes, rank, features, features, 1)
        )
        refinement.fold(projected, sums.counts, max(scattered, 1), balance)
        # The earlier samples spoke for refining, so it takes more than chance among the new ones to drop it.
        least = plain - len(data) ** 0.5 if carries else plain if has_enough else plain + 1e-3
        if right([]) >= least:
            model.refined = True
        else:
            model.train(balance)


def _carried(model: "SEFR", weights: array, sums: array, biases: array, counts: array) -> Refinement:
    """A refinement that starts with the earlier samples' scatter, although they are gone.

    Refined weights are the classes' means divided by that scatter. So weights times means is the scatter of
    the refined scores, and in a basis that is orthonormal by that product, the scatter is the identity.
    """
    refinement, now = Refinement(model), model.statistics
    contrast = (
        load_kernels("sefr.learning_carrying_kernels").contrast,
        weights,
        sums,
        biases,
        counts,
        now.sums,
        now.counts,
    )
    execute(contrast + (refinement.variances,) + now.sizes)
    refinement.extend_basis(weights, sums, 1e-5, 1e-2)
    # What is left belongs to new classes. There, the features have to pass for independent.
    refinement.extend_basis(weights, None, 0.0, 1e-2)
    for row in range(refinement.rank):
        refinement.scatter[row * (row + 3) // 2] = counts[-1]
        refinement.lengths[row] = 1
    return refinement
