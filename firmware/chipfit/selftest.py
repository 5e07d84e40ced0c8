"""A known-answer check of the kernels, on the board that they were just installed on."""

import math

import chipfit
from chipfit.layers.base import Dense
from chipfit.memory import zeros
from chipfit.runtime import native
from chipfit.runtime.program import backend, execute, load_kernels

_X = (0.5, -1.5, 2.0)
_WEIGHTS = ((0.3, -0.2, 0.1), (-0.4, 0.6, 0.9))
_BIASES = (0.05, -0.1)
_RATE = 0.5


def run() -> str:
    """Compares the kernels with the same sums in plain Python. Returns the back end's name."""
    if native.uses_vectors:
        _check_vector_instructions()
    model = chipfit.Sequential([Dense(3, 2)])
    model.set_weights([_WEIGHTS, _BIASES])
    logits = [_BIASES[c] + sum(_WEIGHTS[c][i] * _X[i] for i in range(3)) for c in range(2)]
    chances = [math.exp(logit) / sum(map(math.exp, logits)) for logit in logits]
    compare("scores", model.scores(_X), logits)
    compare("probabilities", model.predict_proba(_X), chances)
    if chipfit.TRAINING_ENABLED:
        trainer = chipfit.Trainer(model, chipfit.Adam(_RATE))
        compare("loss", [trainer.step([_X], [1])], [-math.log(chances[1])])
        # Adam's first step moves every parameter by the rate, against its gradient.
        compare("update", model.get_weights()[1], [_BIASES[0] - _RATE, _BIASES[1] + _RATE])
    return backend()


def _check_vector_instructions() -> None:
    """That kernel has every such instruction that any other uses, and compares them with scalar code."""
    arrays = (zeros(64), zeros(512, "b"), zeros(64, "i"), zeros(128, "h"))
    if status := execute((load_kernels("kernels.vector_check").vector_check,) + arrays):
        raise RuntimeError(f"the vector instructions give wrong results in check {status}")


def compare(name: str, got: object, wanted: list[float]) -> None:
    if not all(abs(a - b) < 1e-4 for a, b in zip(got, wanted)):  # type: ignore
        raise RuntimeError(f"the kernels give wrong {name}: {got}, not {wanted}")
