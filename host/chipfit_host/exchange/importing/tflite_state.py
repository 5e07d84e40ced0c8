"""The variables of a .tflite file. A streaming network keeps the last steps of a result in each."""

import math
from pathlib import Path

import numpy as np
import tflite

from chipfit_host.exchange.importing.graph import Node
from chipfit_host.exchange.importing.meanings import moved
from chipfit_host.exchange.importing.mixed_kernels import as_one
from chipfit_host.exchange.importing.tflite_file import TfliteGraph
from chipfit_host.exchange.importing.tflite_reader import Operand, Operator

_OTHER_STATE = "state but the last steps of a result, to which each call appends its own"
# Of the operators that only pick values.
_PICKING = ("Identity", "Index", "Reshape")


class StatefulGraph(TfliteGraph):
    """Reading a variable, appending a result and storing the end of that again become one DelayLine node."""

    def __init__(self, source: Path) -> None:
        # By a tensor's name, the variable that it stands for; and by a variable's, what it holds.
        self._handles: dict[str, tuple] = {}
        self._held: dict[tuple, Operand] = {}
        # For each that is read before it is assigned: the node that gives it, and its values at first.
        self._recalled: dict[tuple, tuple[Node, np.ndarray]] = {}
        super().__init__(source)

    def _read_graph(self) -> None:
        super()._read_graph()
        if not self._where:
            for variable, (node, start) in self._recalled.items():
                self._make_delay_line(node, start, self._held[variable])

    def _read(self, operator: Operator) -> None:
        match operator.kind:
            case "CALL_ONCE":
                self._call(operator, operator.options(tflite.CallOnceOptions).InitSubgraphIndex(), [])
            case "VAR_HANDLE":
                options = operator.options(tflite.VarHandleOptions)
                self._handles[self._name(operator.outputs[0])] = options.Container(), options.SharedName()
            case "ASSIGN_VARIABLE":
                self._held[self._handles[self._name(operator.inputs[0])]] = self._operand(operator, 1)
            case "READ_VARIABLE":
                self._recall(operator, self._handles[self._name(operator.inputs[0])], operator.outputs[0])
            case _:
                super()._read(operator)
                if operator.kind == "CONCATENATION" and self._recalled:
                    self._merge_kernels(operator)

    def _merge_kernels(self, operator: Operator) -> None:
        """Takes the place of the Concat that has just been read."""
        concat, result = self.nodes[-2:]
        is_of_channels = concat.attributes.get("axis") in (-1, 3) and result.output in self.grids
        if is_of_channels and (one := as_one(self, concat.inputs, self._worked_out)):
            del self.nodes[-2:]
            x = self._transposed(operator, one.source, [0, 3, 1, 2])
            y = self._apply(operator, "Conv", x, one.weights, one.bias, group=len(one.bias))
            self.weight_scales[self.nodes[-1].inputs[1]] = one.scales
            self._give(operator, operator.outputs[0], self._transposed(operator, y, [0, 2, 3, 1]))

    def _recall(self, operator: Operator, variable: tuple, index: int) -> None:
        held = self._held.get(variable, np.zeros(()))
        if variable not in self._recalled and not isinstance(held, str):
            self._allowance.take(shape := self._shape(index))
            self._held[variable] = self._add(operator.title, "State", [], shape=shape)
            self._recalled[variable] = self.nodes[-1], held
        self._give(operator, index, self._held[variable])
        self._note_grid(index, operator.title)

    def _make_delay_line(self, state: Node, start: np.ndarray, stored: Operand) -> None:
        """The values are followed by their numbers, to see that only the oldest are dropped."""
        old = np.arange(math.prod(state.attributes["shape"])).reshape(state.attributes["shape"])
        numbers, joint, places = {state.output: old}, None, np.zeros(0)
        for node in self.nodes:
            if not any(name in numbers for name in node.inputs):
                continue
            if node.operator in _PICKING:
                numbers[node.output] = moved(self, node, numbers[node.inputs[0]])
            elif joint is None:
                joint, places = node, self._appended(state, node, numbers, old)
                numbers = {node.output: numbers[node.output]}
        axis = joint.attributes["axis"] if joint else 0
        kept = numbers.get(stored) if isinstance(stored, str) else None
        if not joint or kept is None or kept.shape != old.shape or not _is_end_of(kept, places, axis):
            raise state.refusal(_OTHER_STATE)
        if np.ptp(start):
            raise state.refusal("state that starts from several different values")
        window = numbers[joint.output]
        joint.operator, joint.inputs = "DelayLine", joint.inputs[1:]
        joint.attributes = {"length": window.shape[axis], "axis": axis % window.ndim - window.ndim}
        joint.attributes["start"] = float(start.flat[0])

    def _appended(
        self, state: Node, node: Node, numbers: dict[str, np.ndarray], old: np.ndarray
    ) -> np.ndarray:
        """Numbers the result of a Concat of the state and something new. Gives all the old and the new."""
        is_pair = node.operator == "Concat" and len(self.flowing(node)) == len(node.inputs) == 2
        if not is_pair or node.inputs[1] in numbers or node.inputs[1] not in self._worked_out:
            raise state.refusal(_OTHER_STATE)
        axis, shape = node.attributes["axis"], self._worked_out[node.inputs[1]]
        if not _is_end_of(numbers[node.inputs[0]], old, axis):
            raise state.refusal(_OTHER_STATE)
        self._allowance.take(shape)
        new = old.size + np.arange(math.prod(shape)).reshape(shape)
        numbers[node.output] = np.concatenate([numbers[node.inputs[0]], new], axis)
        return np.concatenate([old, new], axis)

    def _drop_unused(self) -> None:
        super()._drop_unused()
        for node in self.nodes:
            if node.operator == "State":
                raise node.refusal(_OTHER_STATE)


def _is_end_of(part: np.ndarray, whole: np.ndarray, axis: int) -> bool:
    if part.ndim != whole.ndim:
        return False
    return np.array_equal(part, np.take(whole, range(whole.shape[axis])[-part.shape[axis] :], axis))
