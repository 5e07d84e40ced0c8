"""The state of a streaming network."""

from array import array

from chipfit.engine.tape import Tape, Tensor
from chipfit.layers.base import Layer
from chipfit.memory import zeros
from chipfit.runtime.checks import real, size_of, whole
from chipfit.runtime.program import execute, load_kernels

kernels = load_kernels("layers.delay_kernels")


class DelayLine(Layer):
    """The last `length` places along an axis of all that it has been given. Before that, all was `start`."""

    # In an int8 network it keeps the bytes as they are.
    takes_bytes = True
    # An operation that forgets all, and whose first argument holds the values. Without one, it starts anew.
    forgetting: tuple = ()

    def __init__(self, length: int, axis: int, start: float) -> None:
        self.settings = (
            whole("length", length),
            whole("axis", axis, -3, -1),
            real("start", start, -1e30, 1e30),
        )

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        length, axis, start = self.settings
        axis = whole("axis", axis + len(x.shape), 1)
        y = Tensor(
            x.shape[:axis] + (whole("length", length, x.shape[axis]),) + x.shape[axis + 1 :], x.typecode
        )
        if x.typecode == "b":
            y.grid = scale, zero = x.base.grid  # type: ignore
            append, reset = kernels.append_bytes, kernels.reset_bytes
            start = round(max(min(start / scale + zero, 127), -128))
        else:
            append, reset, start = kernels.append_floats, kernels.reset_floats, float(start)
        if self.forgetting[:1] + self.forgetting[2:] != (reset, y.size, start):
            values: array = zeros(y.size + -y.size % 16, y.typecode)
            self.forgetting = (reset, values, y.size, start)
            execute(self.forgetting)
        y.buffer, runs = self.forgetting[1], size_of(x.shape[:axis])
        tape.emit(append, y, x, runs, (y.size - x.size) // runs, x.size // runs)
        return y
