"""A network that works in signed bytes, and takes and gives real values."""

from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.engine.linking import Layout
from chipfit.engine.tape import Tape, Tensor
from chipfit.int8.layers import LAYERS, Dequantize, Int8Layer, Quantize, record
from chipfit.layers.base import Layer
from chipfit.memory import item_size
from chipfit.network.model import Sequential
from chipfit.runtime.checks import expect
from chipfit.runtime.program import Given, backend, core

if TYPE_CHECKING:
    from typing import NoReturn

    from chipfit.signal.front_end import FrontEnd

# An input of so many values is taken for a camera's frame.
_LEAST_FRAME = 2048


class Int8Network(Sequential):
    """`cf.quantize` and `chipfit import` make one. Layers that have no int8 form stay float within it."""

    kind = "int8"
    # The buffers of its activations, which all its programs share.
    _pool: dict[tuple, array] | None = None
    # Whether the answer that it records may decline, for which it needs the sample as floats.
    _is_declining = False
    # On MicroPython 1.23, super() in a class method passes on the wrong class.
    _restore_network = Sequential.__dict__["restore"]

    def title(self) -> str:
        return "int8 network"

    def is_trained(self) -> bool:
        return True

    def int8_layers(self) -> list[Int8Layer]:
        return [layer for layer in self.members if isinstance(layer, Int8Layer)]

    @classmethod
    def restore(cls, stored: dict, features: "FrontEnd | None") -> "Int8Network":
        stored = dict(stored, own_layers=stored["own_layers"] + LAYERS)
        model: Int8Network = cls._restore_network(stored, features)  # type: ignore
        layers, entries = model.int8_layers(), stored["arrays"]
        expect(len(entries) == len(layers), "arrays", len(layers), len(entries))
        for layer, extents in zip(layers, entries):
            expect(len(extents) == len(layer.sizes), "arrays", len(layer.sizes), len(extents))
            layer.arrays = tuple([extent.read(*size) for extent, size in zip(extents, layer.sizes)])
        model.is_signal = model.is_signal if features else bool(stored["is_signal"]) and len(model.shape) == 2
        return model

    def stored(self) -> dict:
        arrays = [layer.arrays for layer in self.int8_layers()]
        return dict(super().stored(), arrays=arrays, is_signal=self.is_signal)

    def summary_rows(self) -> list[tuple[str, tuple, int]]:
        tape, x, rows = Tape(), Tensor((1,) + self.shape), []
        for layer in self.layers:
            x, members = record((layer,), tape, x), layer.contents()[0]
            counts = [x.size for member in members for x in member.parameters]
            counts += [member.n_parameters for member in members if isinstance(member, Int8Layer)]
            rows.append((type(layer).__name__, x.shape[1:], sum(counts)))
        return rows

    def weight_bytes(self) -> int:
        sizes = [
            count * item_size(typecode) for layer in self.int8_layers() for count, typecode in layer.sizes
        ]
        return sum(sizes) + 4 * sum([tensor.size for tensor in self.tensors])

    def record(self, tape: Tape, x: Tensor, count: int | None = None) -> Tensor:
        if tape.training or x.shape[0] != 1:
            self.refuse_learning()
        y = record(self.layers[:count], tape, x)
        expect(count or y.typecode == "f", "last layer", "one that gives floats", y.typecode)
        return y

    def record_answer(self, answer: str) -> list:
        self._is_declining = answer == "classify" and bool(self.decliner)
        return super().record_answer(answer)

    def record_input(self) -> tuple[list, tuple]:
        is_image = len(self.shape) == 3 or self.n_features >= _LEAST_FRAME
        if self.features or not is_image:
            return super().record_input()
        if self._is_declining or not isinstance(self.layers[0], Quantize):
            return module("runtime.pixels").record_input(self)
        # A camera's bytes are then read as they are. A list so long is rare, and takes a slower way.
        return [], (Given("#"),)

    def record_scores(self, x: tuple) -> tuple[list, array]:
        self.require_scaling()
        # A callback can run between Python kernels, and use another program.
        self._pool = self._pool if self._pool and backend() != "python" else {}
        tape = Tape()
        outputs = self._record_given(tape, x)
        return Layout(tape, (outputs,), self._pool).link(), outputs.base.buffer  # type: ignore

    def _record_given(self, tape: Tape, x: tuple) -> Tensor:
        first = self.layers[0]
        if isinstance(first, Quantize):
            # No copy of the sample in floats, which would be the largest buffer of all.
            return record(self.layers[1:], tape, first.take(tape, x, self.byte_scaling))
        inputs = Tensor((1,) + self.shape)
        tape.emit(*(core.take,) + x + (inputs, inputs.size))
        return self.record(tape, inputs)

    def start_of(self, count: int) -> tuple[Layer, ...]:
        """Its first layers, and whatever makes floats of their result."""
        is_float = self.record(Tape(), Tensor((1,) + self.shape), count).typecode == "f"
        return self.layers[:count] + (() if is_float else (Dequantize(),))

    def refuse_learning(self, *_: object) -> "NoReturn":
        raise ValueError("an int8 network is fixed: teach a model that has features=model.backbone()")

    parameters = add_class = adapt = fit_scaling = refuse_learning  # type: ignore
    collect_params = forward = backward = refuse_learning  # type: ignore
