"""A refined SEFR stays refined when it adapts."""

from chipfit import TYPE_CHECKING
from chipfit.learning.sweeping import inputs_of, sweep
from chipfit.linear import learning_adapting
from chipfit.runtime.program import Given
from chipfit.sefr.learning_refinement import Refinement

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.sefr.learning import SEFR


def adapt(model: "SEFR", data: "Dataset", balance: bool = False) -> None:
    weight = learning_adapting.prepare(model, data)
    if weight == 1 or not model.refined:
        return learning_adapting.learn(model, data, weight, balance=balance)
    sums = model.statistics
    earlier = [values[:] for values in (model.matrix, model.biases, sums.sums, sums.counts)]
    mapping, refinement = model.match(data), Refinement(model)
    with inputs_of(model, data) as inputs:
        believed = model.learn_all(inputs, mapping, weight)
        model.train(balance)
        old_sums = earlier[2][:]
        refinement.carry_on(*earlier)
        # Each class starts at its old mean, so the scatter takes in how far the new samples lie from there.
        refinement.scores.sums[:] = refinement.sums_of_all(old_sums)
        refinement.scores.counts[:] = earlier[3]
        admitting = model.record_admitting((Given("f"),), Given(), False, weight)
        sweep(believed, [admitting] + refinement.record_adding(), mapping)
    refinement.fold(refinement.sums_of_all(), sums.counts, sums.counts[-1], balance)
    model.refined = True
