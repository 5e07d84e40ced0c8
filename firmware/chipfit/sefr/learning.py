"""SEFR (Keshavarz, Saniee Abadeh and Rawassizadeh, arXiv:2006.04620), one class against the rest."""

from chipfit import TYPE_CHECKING
from chipfit.linear.learning import OnePass
from chipfit.runtime.checks import expect
from chipfit.runtime.program import Given, load_kernels, run

if TYPE_CHECKING:
    from chipfit.data.dataset import Dataset
    from chipfit.runtime.samples import Sample
    from chipfit.sefr.learning_refinement import Refinement

_kernels = load_kernels("sefr.learning_kernels")


class SEFR(OnePass):
    kind = "sefr"
    _refinement: "Refinement | None" = None

    def forget_programs(self) -> None:
        super().forget_programs()
        self._refine, self._refinement = self._predict, None

    def set_stage(self, stage: int) -> None:
        """New weights discard any refinement, done or begun."""
        super().set_stage(stage)
        if self._refinement:
            self.forget_programs()

    def record_training(self, balance: bool) -> list[tuple]:
        sums = self.statistics
        arrays = (self.matrix, self.biases, sums.origin, sums.low, sums.high, sums.sums, sums.counts)
        return [(_kernels.sefr,) + arrays + sums.sizes + (int(bool(balance)),)]

    def begin_refine(self) -> None:
        from chipfit.sefr.learning_refinement import Refinement

        self.require_weights()
        counts = list(self.statistics.counts)[:-1]
        expect(min(self.biases) > -1e29, "refinement", "a model trained on every class", counts)
        self.forget_programs()
        self._refinement = Refinement(self).from_weights()

    def _begun(self) -> "Refinement":
        if not self._refinement:
            raise ValueError("call begin_refine() first")
        return self._refinement

    def record_answer(self, answer: str) -> list:
        if answer != "refine":
            return super().record_answer(answer)
        operations, x = self.record_input()
        screen, known = self.screening()
        operations.append(screen.record(x, Given(), known, False))
        return operations + self._begun().record(screen.sample, screen.label)

    def refine(self, x: "Sample", label: int | str) -> None:
        if run(self._refine, x, label) < 0:
            self.answer("refine", x, self.output_index(label))
            if not self.is_signal:
                self._refine = self._programs["refine"].code

    def end_refine(self, balance: bool = False) -> None:
        refinement = self._begun()
        counts = refinement.statistics.counts
        expect(min(counts), "refinement", "samples of every class", list(counts)[:-1])
        refinement.fold(refinement.statistics.sums, counts, counts[-1], balance)
        self.forget_programs()
        self.refined = True

    def fit(self, data: "Dataset", refine: bool = True, balance: bool = False, eagerly: bool = False) -> None:
        """Learns and trains; then refines, unless that makes it worse on this data.

        Refining takes every class, with five samples a class, or a model that was refined already. `eagerly`
        tries it on fewer, where it does harm as a rule, and keeps it only if it helps.
        """
        from chipfit.sefr.learning_fit import fit

        fit(self, data, refine, balance, eagerly)
