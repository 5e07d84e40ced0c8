"""A network without its last Dense, as the front end of another model."""

from array import array

from chipfit import TYPE_CHECKING, class_of
from chipfit.runtime.checks import expect
from chipfit.runtime.program import core
from chipfit.signal.front_end import FrontEnd

if TYPE_CHECKING:
    from chipfit.model import Model
    from chipfit.network.model import Sequential

# A network that ends in pooling may have a convolution in place of its last Dense.
_HEADS = ("Dense", "Int8Dense", "Conv1D", "Conv2D", "Int8Conv")


class Backbone(FrontEnd):
    kind = "backbone"
    network: "Sequential"

    def __init__(self, network: "Sequential", is_cut: bool = False) -> None:
        self.network = network if is_cut else _without_head(network)  # type: ignore
        super().__init__(network.input_shape, self.network.n_outputs)
        self.is_signal, self.channels_last = network.is_signal, network.channels_last

    @property
    def n_parameters(self) -> int:
        return sum([row[2] for row in self.network.summary_rows()])

    def weight_bytes(self) -> int:
        int8_bytes = getattr(self.network, "weight_bytes", None)
        return int8_bytes() if int8_bytes else 4 * self.n_parameters

    def serve(self, model: "Model") -> None:
        """The model takes pictures as the network does."""
        super().serve(model)
        note = self.network.reading or {}
        if taken := {name: note[name] for name in ("pixels", "crop") if name in note}:
            model.reading = dict(model.reading or {}, **taken)

    def record(self, y: array) -> list[tuple]:
        operations, x = self.network.record_input()
        scoring, values = self.network.record_scores(x)
        return operations + scoring + [(core.give, y, len(y), values, self.network.n_outputs)]

    def __call__(self, x: object, out: array | None = None) -> array:
        return super().__call__(self.network.sample(x) if self.network.byte_scaling else x, out)  # type: ignore

    def stored(self) -> dict:
        return {"kind": self.kind, "network": self.network.to_fields()}

    @classmethod
    def restore(cls, stored: dict) -> "Backbone":
        fields = dict(stored["network"], own_layers=stored["own_layers"])
        expect(fields["kind"] in ("network", "int8"), "backbone", "a network", fields["kind"])
        return cls(class_of(fields["kind"]).from_fields(fields), True)


def _without_head(model: "Sequential") -> "Sequential":
    from chipfit.network.contents import copied

    model.require_scaling()
    names = [type(layer).__name__ for layer in model.layers]
    count = max([at for at, name in enumerate(names) if name in _HEADS] + [0])
    expect(count, "backbone", "a network with layers before its last Dense", names)
    int8_start = getattr(model, "start_of", None)
    layers = int8_start(count) if int8_start else model.layers[:count]
    network = class_of(model.kind)(copied(layers), model.shape, model.seed, model.features)
    network.is_signal, network.channels_last = model.is_signal, model.channels_last
    network.reading = model.reading
    return network
