"""Batch and layer normalisation, by PyTorch's formulas."""

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import Scale, Tape, Tensor
from chipfit.layers.base import Layer, Parameter
from chipfit.runtime.checks import expect, real, whole
from chipfit.runtime.program import load_kernels

if TYPE_CHECKING:
    from chipfit.network.learning.gradients import TrainingTape

kernels = load_kernels("layers.kernels")


class Normalize(Scale):
    """Gives each group of x mean 0 and variance 1. Unlike a Scale's, its mean and scale follow from x."""

    def __init__(self, tape: Tape, x: Tensor, groups: int, inner: int, eps: float) -> None:
        outer = x.size // (groups * inner)
        # How kernels walk each group of values laid out (outer, groups, inner): the longer way innermost.
        runs, values = (outer, groups * inner), (inner, 1)
        self.walk = (groups, inner) + (runs + values if inner >= outer else values + runs)
        mean, self.variance = Tensor((groups,)), Tensor((groups,))
        tape.emit(kernels.moments, mean, self.variance, x, *self.walk)
        super().__init__(x, mean, _inverse_deviation(tape, self.variance, eps), inner)

    def backward(self, tape: "TrainingTape", dy: Tensor) -> None:
        tape.element_wise(tape.layer_kernels.normalize_gradient, dy, self.x, self.y, self.scale, *self.walk)


def _inverse_deviation(tape: Tape, variance: Tensor, eps: float) -> Tensor:
    scale = Tensor(variance.shape)
    scale.is_batched = variance.is_batched
    tape.emit(kernels.inverse_deviation, scale, variance, scale.size, eps)
    return scale


class LayerNorm(Layer):
    """Over the last axis."""

    takes_signal = False

    def __init__(self, features: int, eps: float = 1e-5) -> None:
        self.settings = (whole("features", features), real("eps", eps, 1e-30))
        self.parameters = (Parameter((features,), 1.0), Parameter((features,)))

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        tape.tokens = True
        features, eps = self.settings
        expect(x.shape[-1] == features, "shape", x.shape[1:-1] + (features,), x.shape[1:])
        return tape.multiply(
            tape.apply(Normalize(tape, x, x.size // features, features, eps)), *self.parameters
        )


class BatchNorm1D(Layer):
    """For each feature, or channel. When frozen it uses its running statistics, in training too."""

    takes_signal = True
    ranks = (2, 3)

    def __init__(self, features: int, eps: float = 1e-5, momentum: float = 0.1) -> None:
        self.settings = (
            whole("features", features),
            real("eps", eps, 1e-30),
            real("momentum", momentum, 0, 1.0001),
        )
        self.parameters = (Parameter((features,), 1.0), Parameter((features,)))
        self.state = (Parameter((features,)), Parameter((features,), 1.0))

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        groups, eps, _ = self.settings
        expect(len(x.shape) in self.ranks, "dimensions", [rank - 1 for rank in self.ranks], x.shape[1:])
        expect(x.shape[1] == groups, "shape", (groups,) + x.shape[2:], x.shape[1:])
        inner = x.size // (x.shape[0] * groups)
        if tape.training and not self.frozen:
            y = self._by_batch(tape, x)  # type: ignore
        else:
            y = tape.scaled(x, self.state[0], _inverse_deviation(tape, self.state[1], eps))
        gain, shift = self.parameters
        strides = {"sample": groups * inner, "group": inner, "at": 1}
        sizes = {"sample": x.shape[0], "group": groups, "at": inner}
        return tape.product(
            x.shape, sizes, strides, y.view(**strides), gain.view(group=1), shift.view(group=1)
        )

    def _by_batch(self, tape: "TrainingTape", x: Tensor) -> Tensor:
        """Normalises by the batch's own statistics, and moves the running ones towards them."""
        groups, eps, momentum = self.settings
        tape.mixes_samples = True
        count = x.size // groups
        batch = Normalize(tape, x, groups, count // x.shape[0], eps)
        y, (mean, variance) = tape.apply(batch), self.state
        # One value has no variance to learn from.
        if count > 1 and mean.size == variance.size == groups:
            update, unbiased = tape.layer_kernels.update_running, count / (count - 1)
            tape.emit(update, mean, variance, batch.mean, batch.variance, groups, float(momentum), unbiased)
        return y


class BatchNorm2D(BatchNorm1D):
    ranks = (4,)
