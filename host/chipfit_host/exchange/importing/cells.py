"""Finds recurrent layers that a file spells out step by step.

Converters arrange a cell's arithmetic as they please. So its weights are picked out of its last step,
loosely, and it counts only if chipfit's formulas then give the traced state at every step.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

import chipfit as cf
from chipfit_host.exchange.importing.graph import unsupported
from chipfit_host.exchange.importing.meanings import ELEMENT_WISE
from chipfit_host.exchange.importing.tracing import Trace

RESET_FIRST = "GRU that resets its state before the product, as Keras's reset_after=False does"
_SQUASHING = ("Tanh", "Relu")


@dataclass(eq=False)
class Run:
    """A recurrent layer at work. `inputs` and `states` have a row of a Trace's numbers for each step."""

    kind: type[cf.RNN]
    # In PyTorch's order and layout.
    weights: list[np.ndarray]
    activation: str
    inputs: np.ndarray
    states: np.ndarray
    clip: float | None = None


@dataclass
class _Sum:
    """bias + weights @ x for each x, which is held as its numbers; plus some other terms."""

    bias: np.ndarray
    products: dict[tuple[int, ...], np.ndarray] = field(default_factory=dict)
    others: list[np.ndarray] = field(default_factory=list)


@dataclass
class _Step:
    kind: type[cf.RNN]
    activation: str
    # In PyTorch's order. The state's share of a GRU's candidate is a gate of its own, the last.
    gates: list[_Sum]

    def weights(self, x: tuple[int, ...]) -> np.ndarray:
        return np.concatenate([gate.products[x] for gate in self.gates if x in gate.products])


class Finder:
    """Whatever does not have the expected form raises LookupError or ValueError."""

    def __init__(self, trace: Trace, title: str, tolerance: float) -> None:
        self._trace, self._title, self._tolerance = trace, title, tolerance

    def runs(self) -> Iterator[Run]:
        """Those of the first sample, last first."""
        found: set[int] = set()
        for making in reversed(self._trace.makings):
            if making.operator in ("Add", "Mul", *_SQUASHING) and making.shape and making.first not in found:
                for run in self._runs_to(making.first + np.arange(making.shape[-1])):
                    found.update(run.states[:, 0].tolist())
                    yield run

    def _runs_to(self, state: np.ndarray) -> Iterator[Run]:
        if last := self._step(state):
            # Either operand may be the state.
            one, other = last.gates[0].products
            for x, before in ((one, other), (other, one)):
                with suppress(LookupError, ValueError):
                    if self._holds(run := self._run(last, state, x, before)):
                        yield run

    def _run(self, last: _Step, state: np.ndarray, x: tuple[int, ...], before: tuple[int, ...]) -> Run:
        weights, biases = [last.weights(x), last.weights(before)], [gate.bias for gate in last.gates]
        bias = np.concatenate(biases[: last.kind.n_gates])
        state_bias = np.zeros_like(bias)
        if last.kind is cf.GRU:
            state_bias[-len(state) :] = biases[-1]
        inputs, states = [x], [state, np.array(before)]
        while (step := self._step(states[-1])) and step.kind is last.kind:
            x, before = step.gates[0].products
            if _are_near(step.weights(x), weights[1]):
                x, before = before, x
            inputs.append(x)
            states.append(np.array(before))
        # A converter has worked out what the first step does with a state of zeros.
        inputs.append(next(self._factors_below(states[-1]), ()))
        return Run(
            last.kind,
            [*weights, bias, state_bias],
            last.activation,
            np.array(inputs[::-1], int),
            np.array(states[::-1]),
        )

    def _holds(self, run: Run) -> bool:
        sigmoid, squash = ELEMENT_WISE["Sigmoid"], ELEMENT_WISE[run.activation]
        of_input, of_state, bias, state_bias = run.weights
        state = cell = np.zeros(run.states.shape[1])
        for x, traced in zip(self._trace.values[run.inputs], self._trace.values[run.states], strict=True):
            a = (of_input @ x + bias).reshape(run.kind.n_gates, -1)
            b = (of_state @ state + state_bias).reshape(a.shape)
            gates = sigmoid(a + b)
            if run.kind is cf.GRU:
                state = gates[1] * state + (1 - gates[1]) * squash(a[2] + gates[0] * b[2])
            elif run.kind is cf.LSTM:
                cell = gates[1] * cell + gates[0] * squash(a[2] + b[2])
                state = gates[3] * squash(cell)
            else:
                state = squash(a[0] + b[0])
            if not np.allclose(state, traced, self._tolerance, self._tolerance):
                return False
            # So that rounding errors do not add up.
            state = traced
        return True

    def _step(self, state: np.ndarray) -> _Step | None:
        with suppress(LookupError, ValueError):
            operator = self._operator(state)
            if operator in _SQUASHING:
                step = _Step(cf.RNN, operator, [self._input_of(state)])
            else:
                step = self._of_lstm(state) if operator == "Mul" else self._of_gru(state)
            if len(step.gates[0].products) == 2:
                return step
        return None

    def _of_lstm(self, state: np.ndarray) -> _Step:
        output, shown = self._gated(state)
        terms = [self._gated(term) for term in self._input_of(shown).others]
        (forget, _), (admit, new) = sorted(terms, key=lambda term: self._operator(term[1]) in _SQUASHING)
        return _Step(cf.LSTM, self._squashing(new), list(map(self._input_of, (admit, forget, new, output))))

    def _of_gru(self, state: np.ndarray) -> _Step:
        """z * h + (1 - z) * n as Keras has it, or (h - n) * z + n as PyTorch does."""
        parts = {}
        for term in self._operands(state):
            for part in self._operands(term) if self._operator(term) == "Mul" else [term]:
                parts[self._operator(part)] = part
        new = parts["Tanh"] if "Tanh" in parts else parts["Relu"]
        candidate = self._input_of(new)
        for x in map(np.array, candidate.products if len(candidate.products) == 2 else ()):
            if self._operator(x) == "Mul" and list(map(self._operator, self._gated(x))) == ["Sigmoid", "Add"]:
                raise unsupported(RESET_FIRST, self._title)
        reset, share = self._gated(candidate.others[0])
        gates = [self._input_of(reset), self._input_of(parts["Sigmoid"]), candidate, self._sum(share)]
        return _Step(cf.GRU, self._squashing(new), gates)

    def _operator(self, numbers: np.ndarray) -> str:
        return self._trace.making_of(numbers)[0].operator

    def _squashing(self, numbers: np.ndarray) -> str:
        return _SQUASHING[_SQUASHING.index(self._operator(numbers))]

    def _operands(self, numbers: np.ndarray) -> list[np.ndarray]:
        making, places = self._trace.making_of(numbers)
        if making.operator == "Gemm":
            raise LookupError
        return [operand.flat[places] for operand in making.operands]

    def _gated(self, product: np.ndarray) -> list[np.ndarray]:
        """Its factors, the gate first."""
        return sorted(self._operands(product), key=lambda factor: self._operator(factor) != "Sigmoid")

    def _input_of(self, activation: np.ndarray) -> _Sum:
        (operand,) = self._operands(activation)
        return self._sum(operand)

    def _sum(self, numbers: np.ndarray) -> _Sum:
        total, waiting = _Sum(np.zeros(len(numbers))), [numbers]
        # No gate has more terms.
        for _ in range(16):
            if not waiting:
                return total
            making, places = self._trace.making_of(term := waiting.pop())
            if making.operator == "Add":
                waiting += self._operands(term)
            elif making.operator == "Constant":
                total.bias += self._trace.values[term]
            elif making.operator == "Gemm":
                rows, outputs = np.divmod(places, len(making.weights))
                x = making.operands[0].reshape(-1, making.weights.shape[1])[rows[0]]
                total.products[tuple(x.tolist())] = making.weights[outputs]
            else:
                total.others.append(term)
        raise LookupError

    def _factors_below(self, numbers: np.ndarray, depth: int = 8) -> Iterator[tuple[int, ...]]:
        """The operands of the nearest products that these values come from."""
        total = self._sum(numbers)
        yield from total.products
        for term in total.others if depth else ():
            for operand in self._operands(term):
                yield from self._factors_below(operand, depth - 1)


def _are_near(a: np.ndarray, b: np.ndarray) -> bool:
    return a.shape == b.shape and np.allclose(a, b, 0, 0.02 * np.abs(b).max())
