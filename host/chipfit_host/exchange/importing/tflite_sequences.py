"""The .tflite operators of recurrent layers: loops, their lists of results, indexing, and the fused LSTM."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tflite

from chipfit_host.exchange.importing.meanings import Index, along
from chipfit_host.exchange.importing.tflite_reader import FUSED, Operand, Operator, TfliteReader, indices
from chipfit_host.exchange.internals import ONNX_GATES

# The places of a fused LSTM's operands.
_WEIGHTS, _STATE_WEIGHTS, _BIASES, _CELL = 1, 5, 12, 19
_LSTM_EXTRAS = {"peepholes": 10, "a projection": 16, "layer normalisation": 21}


class SequenceReader(TfliteReader):
    """Each method reads an operator, and gives its results."""

    def _while(self, operator: Operator) -> list[Operand]:
        options, carried = operator.options(tflite.WhileOptions), self._operands(operator)
        while True:
            (goes_on,) = self._call(operator, options.CondSubgraphIndex(), carried)
            if isinstance(goes_on, str):
                raise operator.refusal("loop whose length depends on the sample")
            if not goes_on:
                return carried
            carried = self._call(operator, options.BodySubgraphIndex(), carried)

    def _compare(self, operator: Operator) -> list[Operand]:
        return [
            self._apply(operator, "Less" if operator.kind == "LESS" else "And", *self._operands(operator))
        ]

    def _sizes(self, operator: Operator) -> list[Operand]:
        return [np.array(self._true_shape(operator))]

    def _fill(self, operator: Operator) -> list[Operand]:
        if operator.kind == "ZEROS_LIKE":
            return [self._filled(list(self._true_shape(operator)), 0.0)]
        return [self._filled(self._numbers(operator, 0), self._values(operator, 1))]

    def _filled(self, shape: list[int], value: np.ndarray | float) -> np.ndarray:
        self._allowance.take(shape)
        return np.full(shape, value)

    def _numbers(self, operator: Operator, place: int) -> list[int]:
        return indices(self._values(operator, place).ravel())

    def _axis(self, operator: Operator, place: int, axis: int, more: int = 0) -> int:
        """One of an operand's, counted from its first."""
        return range(len(self._shape(operator.inputs[place])) + more)[axis]

    def _indexed(self, operator: Operator, index: Index, place: int = 0) -> Operand:
        return self._apply(operator, "Index", self._operand(operator, place), index=index)

    def _strided_slice(self, operator: Operator) -> list[Operand]:
        options, index = operator.options(tflite.StridedSliceOptions), []
        runs = list(zip(*(self._numbers(operator, place) for place in (1, 2, 3)), strict=True))
        for at, (start, stop, step) in enumerate(runs):
            bit = 1 << at
            if options.EllipsisMask() & bit:
                others = len(runs) - 1 - options.NewAxisMask().bit_count()
                index += [slice(None)] * (len(self._shape(operator.inputs[0])) - others)
            elif options.NewAxisMask() & bit:
                index.append(None)
            elif options.ShrinkAxisMask() & bit:
                index.append(0 if options.BeginMask() & bit else start)
            else:
                start, stop = (
                    None if options.BeginMask() & bit else start,
                    None if options.EndMask() & bit else stop,
                )
                index.append(slice(start, stop, step))
        return [self._indexed(operator, tuple(index))]

    def _slice(self, operator: Operator) -> list[Operand]:
        runs = zip(self._numbers(operator, 1), self._numbers(operator, 2), strict=True)
        return [self._indexed(operator, tuple(slice(at, None if n < 0 else at + n) for at, n in runs))]

    def _gather(self, operator: Operator) -> list[Operand]:
        axis = operator.options(tflite.GatherOptions).Axis()
        return [self._apply(operator, "Gather", *self._operands(operator), axis=axis)]

    def _reverse(self, operator: Operator) -> list[Operand]:
        (axis,) = self._numbers(operator, 1)
        return [self._indexed(operator, along(self._axis(operator, 0, axis), slice(None, None, -1)))]

    def _split(self, operator: Operator) -> list[Operand]:
        is_even = operator.kind == "SPLIT"
        axis = self._axis(operator, int(is_even), *self._numbers(operator, 0 if is_even else 2))
        ends = np.cumsum([0, *(self._shape(output)[axis] for output in operator.outputs)]).tolist()
        return [self._indexed(operator, along(axis, run), int(is_even)) for run in map(slice, ends, ends[1:])]

    def _unpack(self, operator: Operator) -> list[Operand]:
        axis = self._axis(operator, 0, operator.options(tflite.UnpackOptions).Axis())
        return [self._indexed(operator, along(axis, at)) for at in range(len(operator.outputs))]

    def _pack(self, operator: Operator) -> list[Operand]:
        axis = self._axis(operator, 0, operator.options(tflite.PackOptions).Axis(), 1)
        parts = [self._indexed(operator, along(axis, None), place) for place in range(len(operator.inputs))]
        return [self._apply(operator, "Concat", *parts, axis=axis)]

    def _new_list(self, operator: Operator) -> list[Operand]:
        """TensorFlow's list is taken as an array of its items."""
        return [self._filled(self._numbers(operator, 1) + list(map(abs, self._numbers(operator, 0))), 0.0)]

    def _same_list(self, operator: Operator) -> list[Operand]:
        return [self._operand(operator, 0)]

    def _get_item(self, operator: Operator) -> list[Operand]:
        return [self._indexed(operator, tuple(self._numbers(operator, 1)))]

    def _set_item(self, operator: Operator) -> list[Operand]:
        (at,) = self._numbers(operator, 1)
        before, after = (self._indexed(operator, (run,)) for run in (slice(at), slice(at + 1, None)))
        return [self._apply(operator, "Concat", before, self._indexed(operator, (None,), 2), after, axis=0)]

    def _lstm(self, operator: Operator) -> list[Operand]:
        def gates(first: int) -> np.ndarray:
            return np.concatenate([self._values(operator, first + gate) for gate in ONNX_GATES[4]])[None]

        options, given = operator.options(tflite.UnidirectionalSequenceLSTMOptions), operator.inputs
        extras = [name for name, place in _LSTM_EXTRAS.items() if given[place:] and given[place] >= 0]
        if extras or given[_WEIGHTS] < 0 or options.DiagonalRecurrentTensors():
            raise operator.refusal(f"LSTM with {extras[0] if extras else 'fewer weights than usual'}")
        clips = [options.CellClip()] if options.CellClip() > 0 else []
        if steps := self._quantization(given[_CELL]):
            clips.append(steps.Scale(0) * np.iinfo(np.int16).max)
        activation, biases = FUSED[options.FusedActivationFunction()].title().encode(), gates(_BIASES)
        settings: dict[str, Any] = {
            "activations": [b"Sigmoid", activation, activation],
            "direction": (0, False),
        }
        order = [0, 1, 2] if options.TimeMajor() else [1, 0, 2]
        x = self._apply(operator, "Transpose", self._operand(operator, 0), perm=order)
        if self._shape(given[0])[order[0]] == 1:
            self.remark = (
                "Its LSTM takes one step. Each sample starts from zeros here, as in Keras; LiteRT would "
                "carry the state on from the sample before."
            )
        weights = gates(_WEIGHTS), gates(_STATE_WEIGHTS), np.hstack([biases, 0 * biases])
        states = self._apply(operator, "LSTM", x, *weights, cell_clip=min(clips, default=None), **settings)
        return [self._apply(operator, "Transpose", states, perm=order)]


SEQUENCE_READERS: dict[str, Callable[[SequenceReader, Operator], list[Operand]]] = {
    "WHILE": SequenceReader._while,
    **dict.fromkeys(("LESS", "LOGICAL_AND"), SequenceReader._compare),
    "SHAPE": SequenceReader._sizes,
    **dict.fromkeys(("FILL", "ZEROS_LIKE"), SequenceReader._fill),
    "STRIDED_SLICE": SequenceReader._strided_slice,
    "SLICE": SequenceReader._slice,
    "GATHER": SequenceReader._gather,
    "REVERSE_V2": SequenceReader._reverse,
    **dict.fromkeys(("SPLIT", "SPLIT_V"), SequenceReader._split),
    "UNPACK": SequenceReader._unpack,
    "PACK": SequenceReader._pack,
    "'FlexTensorListReserve'": SequenceReader._new_list,
    **dict.fromkeys(("'FlexTensorListStack'", "'FlexTensorListFromTensor'"), SequenceReader._same_list),
    "'FlexTensorListGetItem'": SequenceReader._get_item,
    "'FlexTensorListSetItem'": SequenceReader._set_item,
    "UNIDIRECTIONAL_SEQUENCE_LSTM": SequenceReader._lstm,
}
