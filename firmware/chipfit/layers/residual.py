"""A skip connection."""

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import Tape, Tensor
from chipfit.layers.base import Layer
from chipfit.runtime.checks import expect

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable


class Residual(Layer):
    """layers(x) + shortcut(x). With no shortcut, that is layers(x) + x."""

    def __init__(self, layers: "Iterable[Layer]", shortcut: "Iterable[Layer]" = ()) -> None:
        self.settings = (tuple(layers), tuple(shortcut))
        for layer in self.settings[0] + self.settings[1]:
            expect(isinstance(layer, Layer), "layers", "layers", layer, TypeError)
            if self.takes_signal is None:
                self.takes_signal = layer.takes_signal

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        def through(layers: tuple[Layer, ...], y: Tensor) -> Tensor:
            for layer in layers:
                y = layer.forward(tape, y)
            return y

        return self.joined(tape, x, through)

    def joined(
        self, tape: Tape, x: Tensor, through: "Callable[[tuple[Layer, ...], Tensor], Tensor]"
    ) -> Tensor:
        """The sum of what `through` records for each branch."""
        tokens = tape.tokens
        # The shortcut first, so that it is the main branch that says whether the result is of tokens.
        skipped = through(self.settings[1], x)
        tape.tokens = tokens
        y = through(self.settings[0], x)
        expect(y.shape == skipped.shape, "shortcut", f"a result of shape {y.shape[1:]}", skipped.shape[1:])
        return tape.add(y, skipped)
