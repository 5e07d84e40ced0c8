"""Recurrent layers, with the formulas and the weights of torch.nn.RNN, GRU and LSTM.

The inputs' share of every step is one product. One kernel then loops over the steps, however many they are.
"""

from chipfit import TYPE_CHECKING
from chipfit.engine.tape import ONE, Operation, Tape, Tensor
from chipfit.layers.base import Layer, Parameter
from chipfit.runtime.checks import expect, real, whole
from chipfit.runtime.program import load_kernels

if TYPE_CHECKING:
    from chipfit.network.learning.gradients import TrainingTape

_kernels = load_kernels("layers.recurrent_kernels")
_NO_CLIP = 1e38


def _room(size: int) -> Tensor:
    """For a kernel to work in."""
    tensor = Tensor((size,))
    tensor.is_batched = False
    return tensor


class Recurrence(Operation):
    """x is the inputs' share of the gates, as (samples, steps, gates * hidden)."""

    def __init__(self, layer: "RNN", x: Tensor, keeps_gates: bool) -> None:
        self.layer, self.x, self.keeps_gates = layer, x, keeps_gates
        (samples, steps, _), hidden = x.shape, layer.hidden
        self.last = Tensor((samples, hidden))
        # What the kernel does not keep needs no buffer of its own.
        self.states = Tensor((samples, steps, hidden)) if keeps_gates or layer.sequence else self.last
        self.gates = x.like() if keeps_gates else x
        self.extras = Tensor(self.states.shape) if keeps_gates and layer.n_gates > 1 else self.gates
        x.is_uncut = True
        self.y = self.states if layer.sequence else self.last
        self.form = (self.last.count(hidden), steps, hidden, layer.n_gates) + layer.options

    def call(self) -> tuple:
        _, weight, _, bias = self.layer.parameters
        results = (_kernels.recur, self.last, self.states, self.gates, self.extras)
        kept = (int(self.states is not self.last), int(self.keeps_gates))
        return results + (self.x, weight, bias, _room(bias.size), _room(self.layer.hidden)) + self.form + kept

    def backward(self, tape: "TrainingTape", dy: Tensor) -> None:
        layer, dx = self.layer, self.gates.like()
        (_, weight, _, bias), hidden = layer.parameters, layer.hidden
        d_extras = self.extras.like() if isinstance(layer, GRU) else dx
        dx.is_uncut = d_extras.is_uncut = True
        kernel = tape.recurrent_kernels.recur_gradient
        room = tuple([_room(size) for size in (bias.size,) + (hidden,) * 4])
        tensors = (dx, d_extras, dy, self.states, self.gates, self.extras, weight) + room
        tape.emit(*(kernel,) + tensors + self.form + (int(layer.sequence),))
        if weight.learns and d_extras is dx:
            self._add_gradients(tape, dx, 0, bias.size)
        elif weight.learns:
            # The reset gate stands between a GRU's state and its candidate.
            self._add_gradients(tape, dx, 0, 2 * hidden)
            self._add_gradients(tape, d_extras, 2 * hidden, hidden)
        tape.give(self.x, dx)

    def _add_gradients(self, tape: "TrainingTape", change: Tensor, first: int, count: int) -> None:
        """To so many rows of the state's weights and biases, from the first columns of `change`."""
        (samples, steps, width), hidden, reverse = change.shape, self.layer.hidden, self.layer.reverse
        _, weight, _, bias = self.layer.parameters
        sizes = {"row": samples * steps, "gate": count}
        tape.add_product(sizes, bias.view(first, gate=1), change.view(row=width, gate=1), ONE)
        if steps > 1:
            tape.add_product(
                {"sample": samples, "step": steps - 1, "gate": count, "unit": hidden},
                weight.view(first * hidden, gate=hidden, unit=1),
                change.view(0 if reverse else width, sample=steps * width, step=width, gate=1),
                self.states.view(hidden if reverse else 0, sample=steps * hidden, step=hidden, unit=1),
            )


class RNN(Layer):
    """Takes a signal, (n_in, steps), or tokens, (steps, n_in). Each sample starts from a state of zeros.

    It gives its last state; or with `sequence` that of every step, as tokens. With `reverse` it reads the
    steps from last to first. `activation` is "tanh" or "relu". An LSTM's cell stays within `clip` of zero.
    """

    n_gates = 1
    takes_signal = True

    def __init__(
        self, n_in: int, hidden: int, sequence: bool = False, reverse: bool = False, activation: str = "tanh",
        clip: float | None = None,
    ) -> None:  # fmt: skip
        expect(activation in ("tanh", "relu"), "activation", "tanh or relu", activation)
        expect(clip is None or isinstance(self, LSTM), "clip", "None, as only an LSTM has a cell", clip)
        self.n_in, self.hidden = whole("n_in", n_in), whole("hidden", hidden)
        self.sequence, self.reverse = bool(sequence), bool(reverse)
        self.settings = (n_in, hidden, self.sequence, self.reverse, activation, clip)
        limit = _NO_CLIP if clip is None else real("clip", clip, 1e-6)
        self.options = (int(self.reverse), int(activation == "relu"), limit)
        width = self.n_gates * hidden
        shapes = ((width, n_in), (width, hidden), (width,), (width,))
        self.parameters = tuple([Parameter(shape, 0.0, hidden**-0.5) for shape in shapes])

    def reads_tokens(self, shape: tuple, after_tokens: bool) -> bool:
        """A square sample is a signal, unless the layer before gave tokens."""
        return shape[-1] == self.n_in and (after_tokens or shape[0] != self.n_in)

    def forward(self, tape: Tape, x: Tensor) -> Tensor:
        n_in, (weight, _, bias, _) = self.n_in, self.parameters
        is_tokens = self.reads_tokens(x.shape[1:], tape.tokens)
        if len(x.shape) != 3 or not (is_tokens or (x.shape[1] == n_in and not tape.tokens)):
            expect(
                False, "shape", f"(steps, {n_in})" + f" or ({n_in}, steps)" * (not tape.tokens), x.shape[1:]
            )
        self.takes_signal, tape.tokens = not is_tokens, True
        if is_tokens:
            shares = tape.dense(x, weight, bias)
        else:
            samples, steps, width = x.shape[0], x.shape[2], bias.size
            shares = tape.product(
                (samples, steps, width),
                {"sample": samples, "step": steps, "gate": width, "input": n_in},
                {"sample": steps * width, "step": width, "gate": 1},
                x.view(sample=n_in * steps, input=steps, step=1),
                weight.view(gate=n_in, input=1),
                bias.view(gate=1),
            )
        return tape.apply(Recurrence(self, shares, shares.learns))


class GRU(RNN):
    n_gates = 3


class LSTM(RNN):
    n_gates = 4
