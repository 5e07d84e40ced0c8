"""SGD and Adam, by PyTorch's formulas."""

from array import array

from chipfit.engine.tape import network
from chipfit.layers.base import Parameter, Revision
from chipfit.memory import zeros
from chipfit.runtime.checks import bad_setting, expect, real
from chipfit.runtime.program import Program, execute, load_kernels, run

kernels = load_kernels("network.learning.kernels")
_SHORTEST_RUN = 64
# So few that a program fits a gap which the moments have left.
_OPERATIONS_A_PROGRAM = 8


def diverged() -> ValueError:
    return bad_setting(
        "lr",
        "training diverged, and stopped with the last finite weights: lower the learning rate, "
        "standardise the inputs, and check the data for NaN and wild values",
    )


class Optimizer:
    def __init__(
        self, kernel: object, moments: int, lr: float, weight_decay: float, *settings: float
    ) -> None:
        self._kernel, self.moments = kernel, moments
        # Kernels read the rate from here on every step.
        self._settings = array("f", (0, real("weight_decay", weight_decay)) + settings)
        self.lr = lr
        self._state = {}
        self._params: list[Parameter] = []
        self._programs = self._recorded_at = None
        self._revision = Revision()

    @property
    def lr(self) -> float:
        return self._lr

    @lr.setter
    def lr(self, lr: float) -> None:
        self._lr = self._settings[0] = real("lr", lr, 0, 1e13)

    def init(self, params: list[Parameter]) -> None:
        """Starts afresh for these parameters."""
        for pieces in self._state.values():
            for _, moments in pieces:
                for moment in moments:
                    execute((network.fill, moment, len(moment), 0.0))
        self.keep_state(params)

    def bytes_to_come(self) -> int:
        """For each value, if it has no moments yet."""
        return 0 if self._state else self.moments * 4

    def has_state(self) -> bool:
        return bool(self._state)

    def keep_state(self, params: list[Parameter]) -> None:
        """Makes sure of the moments of these parameters, and drops those of any others."""
        has_gradients = all([isinstance(x, Parameter) and x.learns for x in params])
        expect(has_gradients, "params", "model.collect_params()", params, TypeError)
        state = self._state = {x: self._state[x] for x in params if x in self._state}
        self._params, self._programs = [], None
        for x in params:
            if x not in state:
                state[x] = self._moments_for(len(x.buffer))

    def _moments_for(self, size: int) -> list[tuple[int, tuple[array, ...]]]:
        """(count, moments) for each run of values. There is one, unless no gap in the heap fits it."""
        pieces, count = [], size
        while size:
            count = min(count, size)
            try:
                # One more than the values, for Adam's count of steps.
                pieces.append((count, tuple([zeros(count + 1) for _ in range(self.moments)])))
                size -= count
            except MemoryError:
                if count <= _SHORTEST_RUN:
                    raise
                # Each run starts 16-aligned.
                count = count // 6 * 4
        return pieces

    def updating(self, params: list[Parameter]) -> list[tuple]:
        """The operations of one update. It changes nothing unless every gradient is finite."""
        self.keep_state(params)
        checks, updates = [], []
        for x in params:
            values, gradient = x.buffer, x.grad
            checks.append((kernels.check_gradient, gradient, len(values)))
            if self._settings[1]:
                checks.append((kernels.check_gradient, values, len(values)))
            for count, moments in self._state[x]:
                update = (self._kernel, values, gradient, self._settings, count)
                updates.append(update + moments)
                values, gradient = values[count:], gradient[count:]
        return checks + updates

    def programs(self, params: list[Parameter]) -> tuple[Program, list[Program]]:
        """The zeroing, and the parts of the update."""
        known, place = self._params, len(params)
        if self._programs is None or self._recorded_at != self._revision.count or place != len(known):
            return self._record(params)
        # `!=` would look for an `__eq__` of each parameter, and a `for` would need a frame on the heap.
        while place:
            place -= 1
            if params[place] is not known[place]:
                return self._record(params)
        return self._programs

    def _record(self, params: list[Parameter]) -> tuple[Program, list[Program]]:
        operations, update = self.updating(params), []
        while operations:
            update.append(Program(*operations[:_OPERATIONS_A_PROGRAM]))
            del operations[:_OPERATIONS_A_PROGRAM]
        self._programs = (Program(*[(network.fill, x.grad, len(x.buffer), 0.0) for x in params]), update)
        for parameter in params:
            parameter.watch(self._revision)
        self._params, self._recorded_at = list(params), self._revision.count
        return self._programs

    def zero_grad(self, params: list[Parameter]) -> None:
        run(self.programs(params)[0].code)

    def step(self, params: list[Parameter]) -> None:
        for part in self.programs(params)[1]:
            if run(part.code):
                raise diverged()


class SGD(Optimizer):
    def __init__(self, lr: float, momentum: float = 0, weight_decay: float = 0) -> None:
        kernel = kernels.sgd_momentum if momentum else kernels.sgd
        super().__init__(kernel, 1 if momentum else 0, lr, weight_decay, real("momentum", momentum, 0, 1))


class Adam(Optimizer):
    def __init__(
        self,
        lr: float = 1e-3,
        beta1: float = 0.9,
        beta2: float = 0.999,
        eps: float = 1e-8,
        weight_decay: float = 0,
    ) -> None:
        betas = (real("beta1", beta1, 0, 1), real("beta2", beta2, 0, 1))
        super().__init__(kernels.adam, 2, lr, weight_decay, betas[0], betas[1], real("eps", eps, 1e-15))
