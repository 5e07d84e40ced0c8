"""An imported network that takes a stream a step at a time."""

from array import array

from chipfit import TYPE_CHECKING, class_of
from chipfit.layers.delay import DelayLine
from chipfit.model import Model
from chipfit.runtime.checks import expect
from chipfit.runtime.program import execute

if TYPE_CHECKING:
    from chipfit.network.model import Sequential
    from chipfit.signal.front_end import FrontEnd
    from chipfit.signal.monitor import Monitor
    from chipfit.signal.window import Window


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
