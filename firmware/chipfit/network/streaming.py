"""An imported network that takes a stream a step at a time, and the layer that holds its state."""

from array import array

from chipfit import TYPE_CHECKING, class_of
from chipfit.engine.tape import Tape, Tensor
from chipfit.layers.base import Layer
from chipfit.memory import zeros
from chipfit.model import Model
from chipfit.runtime.checks import expect, real, size_of, whole
from chipfit.runtime.program import execute, load_kernels

if TYPE_CHECKING:
    from chipfit.network.model import Sequential
    from chipfit.signal.front_end import FrontEnd
    from chipfit.signal.monitor import Monitor
    from chipfit.signal.window import Window

kernels = load_kernels("network.streaming_kernels")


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


class Streaming(Model):
    """Every answer moves it on by a step. It cannot learn, and its file holds no state."""

    kind = "streaming"
    can_regress = True

    def __init__(self, network: "Sequential") -> None:
        self.network = network
        self.delay_lines = [layer for layer in network.members if isinstance(layer, DelayLine)]
        is_signal = network.is_signal or (network.channels_last and len(network.shape) == 2)
        super().__init__(network.shape, network.n_outputs, network.features, is_signal)
        self.channels_last, self.output_activation = network.channels_last, network.output_activation

    def title(self) -> str:
        return "streaming " + self.network.title()

    def is_trained(self) -> bool:
        return True

    def n_decline_values(self) -> int:
        return 0

    def record_scores(self, x: tuple) -> tuple[list, array]:
        return self.network.record_scores(x)

    def record_reset(self) -> list:
        return [layer.forgetting for layer in self.delay_lines]

    def reset(self) -> None:
        """Forgets the stream so far."""
        execute(*self.record_reset())

    def monitor(self, **options: "float | str | Window | None") -> "Monitor":
        monitor = super().monitor(**options)
        # That has tried a window out.
        self.reset()
        return monitor

    def stored(self) -> dict:
        return {"features": None, "network": self.network.to_fields()}

    @classmethod
    def restore(cls, stored: dict, features: "FrontEnd | None") -> "Streaming":
        return cls(network_in(stored))

    def summary_rows(self) -> list[tuple[str, tuple, int]]:
        return self.network.summary_rows()

    def weight_bytes(self) -> int:
        int8_bytes = getattr(self.network, "weight_bytes", None)
        return int8_bytes() if int8_bytes else 4 * sum([row[2] for row in self.summary_rows()])


def network_in(stored: dict) -> "Sequential":
    fields = dict(stored["network"], own_layers=stored["own_layers"] + (DelayLine,))
    expect(fields["kind"] in ("network", "int8"), "network", "a network", fields["kind"])
    return class_of(fields["kind"]).from_fields(fields)
