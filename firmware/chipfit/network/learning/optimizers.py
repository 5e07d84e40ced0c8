"""SGD and Adam, by PyTorch's formulas."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import network
from chipfit.layers.base import Parameter, Revision
from chipfit.memory import zeros
from chipfit.runtime.checks import bad_setting, expect, real
from chipfit.runtime.program import Program, execute, load_kernels, run

if TYPE_CHECKING:
    from collections.abc import Sequence

    # A count of values and their moments, for each piece of a parameter.
    Pieces = list[tuple[int, tuple[array, ...]]]

_kernels = load_kernels("network.learning.kernels")
_SHORTEST_PIECE = 64
# With their gradient and Adam's moments, so many weights fill half of the cache before PSRAM.
_BLOCK = 1024


def is_large(x: Parameter) -> bool:
    return x.size >= 2 * _BLOCK


def block_size(x: Parameter) -> int:
    """Whole rows, in fours, as the product's tiles take them."""
    row = x.size // x.shape[0]
    return row * max(_BLOCK // row & -4, 4)


def diverged() -> ValueError:
    return bad_setting(
        "lr",
        "training diverged, and stopped with the last finite weights: lower the learning rate, "
        "standardise the inputs, and check the data for NaN and wild values",
    )


class Optimizer:
    """Its kernel updates a run of weights from their gradient, the settings and `n_moments` arrays."""

    # Those of a hand-written loop, and the parameters that they were made for.
    _programs: tuple[Program, Program] | None = None
    _params: "Sequence[Parameter]" = ()

    def __init__(
        self, kernel: object, n_moments: int, lr: float, weight_decay: float, *settings: float
    ) -> None:
        self._kernel, self.n_moments = kernel, n_moments
        # Kernels read the rate from here on every step.
        self._settings = array("f", (0, real("weight_decay", weight_decay)) + settings)
        self.lr = lr
        self._moments: dict[Parameter, Pieces] = {}
        self._revision = Revision()

    @property
    def lr(self) -> float:
        return self._lr

    @lr.setter
    def lr(self, lr: float) -> None:
        self._lr = self._settings[0] = real("lr", lr, 0, 1e13)

    def init(self, params: list[Parameter]) -> None:
        """Starts afresh for these parameters."""
        for pieces in self._moments.values():
            for _, moments in pieces:
                execute(*[(network.fill, moment, len(moment), 0.0) for moment in moments])
        self.keep_moments(params)

    def zero_grad(self, params: list[Parameter]) -> None:
        run(self.programs(params)[0].code)

    def step(self, params: list[Parameter]) -> None:
        if run(self.programs(params)[1].code):
            raise diverged()

    def update_operations(self, params: list[Parameter], some: list[Parameter] | None = None) -> list[tuple]:
        """For these or, if given, for `some` of them. They change nothing unless every gradient is finite."""
        self.keep_moments(params)
        checks, updates = [], []
        for x in params if some is None else some:
            self.add_update(checks, updates, x.buffer, x.grad, len(x.buffer), self._moments[x])
        return checks + updates

    def add_update(
        self, checks: list, updates: list, values: array, gradient: array, size: int, pieces: "Pieces"
    ) -> None:
        checks.append((_kernels.check_gradient, gradient, size))
        if self._settings[1]:
            # Weight decay adds the weights to the gradient.
            checks.append((_kernels.check_gradient, values, size))
        for count, moments in pieces:
            updates.append((self._kernel, values, gradient, self._settings, count) + moments)
            values, gradient = values[count:], gradient[count:]

    def programs(self, params: list[Parameter]) -> tuple[Program, Program]:
        """One zeroes the gradients, and one updates. They are made again only for other parameters."""
        known, place = self._params, len(params)
        if self._programs is None or self._recorded_at != self._revision.count or place != len(known):
            return self._record(params)
        # `!=` on the lists would look for an `__eq__` of each parameter, on every step.
        while place:
            place -= 1
            if params[place] is not known[place]:
                return self._record(params)
        return self._programs

    def _record(self, params: list[Parameter]) -> tuple[Program, Program]:
        update = Program(*self.update_operations(params))
        self._programs = Program(*[(network.fill, x.grad, len(x.buffer), 0.0) for x in params]), update
        for parameter in params:
            parameter.watch(self._revision)
        self._params, self._recorded_at = list(params), self._revision.count
        return self._programs

    def keep_moments(self, params: list[Parameter]) -> "dict[Parameter, Pieces]":
        """Gives these parameters moments if they have none, and frees those of any others."""
        has_gradients = all([isinstance(x, Parameter) and x.learns for x in params])
        expect(has_gradients, "params", "model.collect_params()", params, TypeError)
        for x in [x for x in self._moments if x not in params]:
            del self._moments[x]
        self._params, self._programs = (), None
        for x in params:
            if x not in self._moments:
                self._moments[x] = self._new_moments(len(x.buffer), block_size(x))
        return self._moments

    def _new_moments(self, size: int, block: int) -> "Pieces":
        """There is a piece for each block, unless no gap in the heap fits that."""
        pieces, done, most = [], 0, block
        while done < size:
            count = min(most, size - done, block - done % block)
            try:
                # One more than the values, for Adam's count of steps.
                pieces.append((count, tuple([zeros(count + 1) for _ in range(self.n_moments)])))
                done += count
            except MemoryError:
                if count <= _SHORTEST_PIECE:
                    raise
                # Two thirds, and a multiple of 4 so that each piece starts 16-aligned.
                most = count // 6 * 4
        return pieces


class SGD(Optimizer):
    def __init__(self, lr: float, momentum: float = 0, weight_decay: float = 0) -> None:
        options = load_kernels("network.learning.option_kernels")
        kernel = options.sgd_momentum if momentum else options.sgd
        super().__init__(kernel, 1 if momentum else 0, lr, weight_decay, real("momentum", momentum, 0, 1))


class Adam(Optimizer):
    def __init__(
        self, lr: float = 1e-3, beta1: float = 0.9, beta2: float = 0.999, eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:  # fmt: skip
        settings = real("beta1", beta1, 0, 1), real("beta2", beta2, 0, 1), real("eps", eps, 1e-15)
        super().__init__(_kernels.adam, 2, lr, weight_decay, *settings)
