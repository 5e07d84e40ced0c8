"""A network: a sequence of layers that predicts. Its subclass in learning/model.py can also be trained."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.engine.linking import Layout
from chipfit.engine.tape import Product, Tape, Tensor, network
from chipfit.layers.base import MOST_LAYERS, Dense, Layer, Parameter, Revision, Scaling, fixed
from chipfit.memory import zeros
from chipfit.model import Model
from chipfit.runtime.checks import MOST_CLASSES, expect, whole
from chipfit.runtime.program import core, execute

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from chipfit.signal.front_end import FrontEnd


class Sequential(Model):
    kind = "network"
    can_regress = True
    # Whether regression should standardise the targets too.
    scales_targets = False
    # The classes that it has been trained on, and could forget.
    taught: "Sequence[int]" = ()

    def __init__(
        self, layers: "Iterable[Layer]", input_shape: "int | Sequence[int] | None" = None, seed: int = 0,
        features: "FrontEnd | None" = None, stored: list | None = None,
    ) -> None:  # fmt: skip
        self.layers = layers = tuple(layers)
        expect(layers and all([isinstance(x, Layer) for x in layers]), "layers", "layers", layers, TypeError)
        whole("layers", len(layers), 1, MOST_LAYERS)
        self.seed = whole("seed", seed, 0, (1 << 30) - 1)
        first = ([layer for layer in layers if layer.takes_signal is not None] + [None])[0]
        if input_shape is None:
            expect(features or isinstance(first, Dense), "input_shape", "the shape of a sample", None)
            input_shape = features.n_features if features else first.settings[0]  # type: ignore
        self.shape = (input_shape,) if isinstance(input_shape, int) else tuple(input_shape)
        whole("dimensions", len(self.shape), 1, 3)
        tape = Tape()
        outputs = self.record(tape, Tensor((1,) + self.shape))
        # About how many values a sample's pass computes.
        self.n_activations = sum([step.y.size for step in tape.steps if isinstance(step, Product)])
        whole("outputs", outputs.size, 1, MOST_CLASSES)
        self.revision = Revision()
        self.set_layers(layers, stored)
        super().__init__(
            self.shape, outputs.size, features, len(self.shape) == 2 and bool(first and first.takes_signal)
        )
        if self.ends_in_probabilities():
            self.output_activation = ""
        elif outputs.size == 1:
            self.output_activation = "sigmoid"

    def set_layers(self, layers: tuple[Layer, ...], stored: list | None = None) -> None:
        """Takes layers whose shapes are known to fit, and gives values to those that have none yet."""
        members, tensors, filling = [], [], []
        for place, layer in enumerate(layers):
            held, own = layer.contents()
            arrays = list(stored[place][3]) if stored else []
            # Files of version 0.1.0 have only what a layer listed by hand.
            if stored and len(arrays) not in (len(own), len(layer.parameters) + len(layer.state)):
                expect(False, "arrays", len(own), len(arrays))
            for index, tensor in enumerate(own):
                if index < len(arrays):
                    tensor.buffer = fixed(arrays[index].read(tensor.size))
                elif tensor.buffer is None:
                    tensor.buffer = values = fixed(zeros(tensor.size))
                    if tensor.start or tensor.spread:
                        seed = self.seed ^ (8 * place + index & 0x3FF) << 20 ^ index >> 3 << 10
                        start, spread = float(tensor.start), float(tensor.spread)
                        filling.append((network.uniform, values, len(values), start, spread, seed))
                if tensor not in tensors:
                    tensors.append(tensor)
            for index, member in enumerate(held):
                if member not in members:
                    members.append(member)
                    if self.revision not in member.revisions:
                        member.seed(self.seed ^ place << 20 ^ index << 10)
        if filling:
            execute(*filling)
        for part in members + tensors:
            part.watch(self.revision)
        # Every layer, those within others too; and the parameters and state of them all.
        self.layers, self.members, self.tensors = layers, members, tensors
        self.revision.count += 1

    def stored(self) -> dict:
        fields = {"shape": self.shape, "seed": self.seed, "scales_targets": self.scales_targets}
        settings = [layer.settings for layer in self.layers]
        if any(member not in self.layers for member in self.members):
            from chipfit.layers.branching import nested_fields

            settings, more = nested_fields(self.layers)
            fields.update(more)
        layers = [
            (type(layer).__name__, settings[place], layer.frozen, [x.buffer for x in layer.contents()[1]])
            for place, layer in enumerate(self.layers)
        ]
        return dict(fields, layers=layers, taught=self.taught)

    @classmethod
    def restore(cls, stored: dict, features: "FrontEnd | None") -> "Sequential":
        from chipfit.network.restoring import restore

        return restore(cls, stored, features)

    def ends_in_probabilities(self) -> bool:
        return type(self.layers[-1]).__name__ in ("Softmax", "Sigmoid")

    def record(self, tape: Tape, x: Tensor, count: int | None = None) -> Tensor:
        """Records the layers, or the first `count` of them."""
        for place, layer in enumerate(self.layers[:count]):
            try:
                y = layer.forward(tape, x)
                if len(y.shape) < 2 or y.shape[0] != x.shape[0]:
                    expect(False, "result", "the batch as first axis", y.shape)
            except ValueError as error:
                name = type(layer).__name__
                raise ValueError(f"layer {place} ({name}) cannot take {x.shape[1:]}: {error}") from None
            x = y
        return x

    def is_scaled(self) -> bool:
        return all([layer.is_fitted() for layer in self.members if isinstance(layer, Scaling)])

    def require_scaling(self) -> None:
        if not self.is_scaled():
            raise ValueError(
                "this model's input scaling is not set: call trainer.fit() or model.fit_scaling(data)"
            )

    def record_scores(self, x: tuple) -> tuple[list, array]:
        self.require_scaling()
        tape, inputs = Tape(), Tensor((1,) + self.shape)
        tape.emit(*(core.take,) + x + (inputs, inputs.size))
        outputs = self.record(tape, inputs)
        fits = outputs.size == self.n_outputs and inputs.size == self.n_features
        expect(fits, "outputs", self.n_outputs, outputs.size)
        return Layout(tape, (outputs,)).link(), outputs.base.buffer

    def n_decline_values(self) -> int:
        return self.shape[0]

    def record_decline_features(self, x: array) -> tuple[list, array]:
        if len(self.shape) == 1:
            return [], x
        from chipfit.network.signals import record_power

        # Raw readings say little one by one. How much each channel moves tells a gesture from rest.
        return record_power(x, self.shape[0])

    def parameters(self) -> list[Parameter]:
        state = [tensor for layer in self.members for tensor in layer.state]
        return [tensor for tensor in self.tensors if tensor not in state]

    def get_weights(self) -> list[array]:
        """Copies, in PyTorch's order and layout."""
        return [array("f", parameter.data) for parameter in self.parameters()]

    def set_weights(self, arrays: list) -> None:
        from chipfit.network.contents import set_weights

        set_weights(self, arrays)

    def summary_rows(self) -> list[tuple[str, tuple, int]]:
        from chipfit.network.contents import summary_rows

        return summary_rows(self)

    def backbone(self) -> "FrontEnd":
        """This network without its last Dense, as a front end for any model."""
        from chipfit.network.backbone import Backbone

        return Backbone(self)
