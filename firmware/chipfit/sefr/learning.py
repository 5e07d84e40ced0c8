"""SEFR (Keshavarz, Saniee Abadeh and Rawassizadeh, arXiv:2006.04620), one class against the rest.

`learn`, which LDA shares, adds a sample to its class's count and sums, and to each feature's range.
`train` weighs each feature by how a class's mean differs from that of all others.
`refine` is a second pass: discriminant analysis of the scores, folded back into the weights.
"""

from chipfit import TYPE_CHECKING, module
from chipfit.linear.learning import OnePassClassifier
from chipfit.runtime.program import load_kernels, run
from chipfit.sefr import model

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.runtime.samples import Sample
    from chipfit.sefr.learning_refinement import Refinement

_kernels = load_kernels("sefr.learning_kernels")
_REFINEMENT = "sefr.learning_refinement"


class SEFR(OnePassClassifier, model.SEFR):
    _refinement: "Refinement | None" = None

    def record_training(self, balance: bool = False) -> list[tuple]:
        sums = self.statistics
        arrays = (self.matrix, self.biases, sums.origin, sums.low, sums.high, sums.sums, sums.counts)
        return [(_kernels.sefr,) + arrays + sums.sizes + (int(bool(balance)),)]

    def begin_refine(self) -> None:
        self.require_weights()
        self._refinement = module(_REFINEMENT).begun(self)

    def refine(self, x: "Sample", label: int | str) -> None:
        """Adds a sample's scores to their means and scatter, unless it is an error that `learn` left out."""
        if run(self._refine, x, label) < 0:
            self.answer("refine", x, self.output_index(label))
            if not self.is_signal:
                self._refine = self._programs["refine"].code

    def end_refine(self, balance: bool = False) -> None:
        self._begun().end(balance)
        self.forget_programs()
        self.refined = True

    def adapt(self, data: "Dataset", **options: bool) -> None:
        module(_REFINEMENT).adapt(self, data, **options)

    def fit_few(self, data: "Dataset") -> None:
        self.fit(data, eagerly=True)

    def fit(self, data: "Dataset", refine: bool = True, balance: bool = False, eagerly: bool = False) -> None:
        """Learns and trains; then refines, unless that makes it worse on this data.

        Refining takes every class, with five samples a class, or a model that was refined already. `eagerly`
        tries it on fewer, where it does harm as a rule, and keeps it only if it helps.
        """
        from chipfit.learning.sweeping import inputs_of
        from chipfit.linear.learning_datasets import learn_all, match

        mapping = match(self, data)
        earlier = module(_REFINEMENT).snapshot(self) if refine and self.refined else []
        with inputs_of(self, data) as inputs:
            believed = learn_all(self, inputs, mapping)
            self.train(balance)
            if refine:
                module(_REFINEMENT).refine_if_better(self, believed, mapping, earlier, balance, eagerly)

    def _begun(self) -> "Refinement":
        if not self._refinement:
            raise ValueError("call begin_refine() first")
        return self._refinement

    def record_answer(self, answer: str) -> list:
        if answer != "refine":
            return super().record_answer(answer)
        return self._begun().record_refining()

    def module_parts(self, samples: int) -> dict:
        return module(_REFINEMENT).with_refining(self, super().module_parts(samples))

    def forget_programs(self) -> None:
        super().forget_programs()
        self._refine, self._refinement = self._predict, None

    def set_stage(self, stage: int) -> None:
        """New weights discard a refinement that was begun, too."""
        super().set_stage(stage)
        if self._refinement:
            self.forget_programs()
