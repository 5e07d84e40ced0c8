"""What a learning module of a Novelty is linked from. Only the computer imports this."""

from chipfit import TYPE_CHECKING

if TYPE_CHECKING:
    from chipfit.novelty.learning import Novelty

# The place of its number of samples in the notes, and the least that it can score by.
_SAMPLES = 0
_LEAST = 2


def parts(model: "Novelty") -> dict:
    samples = memoryview(model.clusters.arrays[-1])[_SAMPLES : _SAMPLES + 1]
    samples[0] = _LEAST
    too_few = "this detector has not seen enough: learn() two normal samples at least"
    found = {"learn": model.record_answer("learn"), "ready": (samples, _LEAST, too_few)}
    return dict(found, before_saving=model._record_regrouping())
