"""Layers that give the same values another shape, or another order of axes."""

from chipfit.engine.tape import ONE, Tape, Tensor
from chipfit.layers.base import Layer
from chipfit.runtime.checks import expect, whole


class Flatten(Layer):
    takes_signal = False

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        return x.reshaped(x.shape[0], x.size // x.shape[0])


class Reshape(Layer):
    takes_signal = False

    def __init__(self, *shape: int | tuple | list) -> None:
        self.settings = tuple(shape[0]) if len(shape) == 1 and not isinstance(shape[0], int) else shape
        whole("dimensions", len(self.settings), 1, 3)

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        tape.tokens = False
        return x.reshaped(x.shape[0], *self.settings)


class ChannelsFirst(Layer):
    """Moves a sample's last axis to the front: cameras and Keras have channels last, and layers first."""

    takes_signal = False
    # The axes from this one on change places with those before it.
    cut = -1

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        samples, shape = x.shape[0], x.shape[1:]
        expect(len(shape) > 1, "shape", "two or three dimensions", shape)
        tape.tokens, size = self.cut > 0, x.size // samples
        rows = shape[0] if self.cut > 0 else size // shape[-1]
        return tape.product(
            (samples,) + shape[self.cut :] + shape[: self.cut],
            {"sample": samples, "row": rows, "column": size // rows},
            {"sample": size, "row": 1, "column": rows},
            x.view(sample=size, row=size // rows, column=1),
            ONE,
        )


class ChannelsLast(ChannelsFirst):
    """Moves a sample's first axis to the end."""

    takes_signal = True
    cut = 1
