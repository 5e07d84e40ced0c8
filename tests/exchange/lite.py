"""Builds .tflite files for tests, and runs them on LiteRT's reference kernels."""

import flatbuffers
import numpy as np
import pytest

from exchange.graphs import samples

schema = pytest.importorskip("ai_edge_litert.schema_py_generated")
interpreter = pytest.importorskip("ai_edge_litert.interpreter")

_OPTIONS = {
    "CONV_2D": "Conv2D", "DEPTHWISE_CONV_2D": "DepthwiseConv2D", "FULLY_CONNECTED": "FullyConnected",
    "MAX_POOL_2D": "Pool2D", "AVERAGE_POOL_2D": "Pool2D", "ADD": "Add", "SUB": "Sub", "MUL": "Mul",
    "SOFTMAX": "Softmax", "MEAN": "Reducer", "REDUCE_MAX": "Reducer", "LEAKY_RELU": "LeakyRelu",
    "CONCATENATION": "Concatenation", "GATHER": "Gather", "STRIDED_SLICE": "StridedSlice", "WHILE": "While",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "UnidirectionalSequenceLSTM",
}  # fmt: skip
_WEIGHTED = ("CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED")
_SAME_GRID = ("MAX_POOL_2D", "AVERAGE_POOL_2D", "RESHAPE", "PAD", "REDUCE_MAX", "TRANSPOSE")
_FIXED_GRIDS = {"SOFTMAX": (1 / 256, -128), "LOGISTIC": (1 / 256, -128), "TANH": (1 / 128, 0)}


class LiteRT:
    def __init__(self, content):
        reference = interpreter.OpResolverType.BUILTIN_REF
        self.runner = interpreter.Interpreter(
            model_content=content,
            experimental_op_resolver_type=reference,
            experimental_preserve_all_tensors=True,
        )
        self.runner.allocate_tensors()
        self.input, self.output = self.runner.get_input_details()[0], self.runner.get_output_details()[0]
        self.grids = {x["index"]: x["quantization"] for x in self.runner.get_tensor_details()}

    def __call__(self, x, tensor=None):
        """Real values in, and those of the output or of another tensor out."""
        scale, zero = self.input["quantization"]
        x = np.clip(np.round(x / np.float32(scale)) + zero, -128, 127) if scale else x
        self.runner.set_tensor(
            self.input["index"], x.astype(self.input["dtype"]).reshape(self.input["shape"])
        )
        self.runner.invoke()
        return self.values(self.output["index"] if tensor is None else tensor)

    def values(self, tensor):
        (scale, zero), values = self.grids[tensor], self.runner.get_tensor(tensor).ravel()
        return (values.astype(float) - zero) * scale if scale else values


class Lite:
    """`Lite(8, 8, 3).conv(4, 3).then("HARD_SWISH").dense(2).file(int8=True)`"""

    def __init__(self, *shape):
        self.shapes, self.constants, self.operators, self.result = [(1, *shape)], {}, [], 0

    @property
    def shape(self):
        return self.shapes[self.result][1:]

    def then(self, kind, *operands, shape=None, activation="NONE", **options):
        """The first input is the result so far. The others are tensors' indices, or constants."""
        inputs = [self.result]
        for operand in operands:
            if not isinstance(operand, int):
                values = np.asarray(operand)
                operand = len(self.shapes)
                self.constants[operand] = values.astype(np.float32 if values.dtype.kind == "f" else np.int32)
                self.shapes.append(values.shape)
            inputs.append(operand)
        if activation != "NONE":
            options["fusedActivationFunction"] = getattr(schema.ActivationFunctionType, activation)
        self.shapes.append((1, *(shape or self.shape)))
        self.result = len(self.shapes) - 1
        self.operators.append((kind, inputs, self.result, options))
        return self

    def weights(self, *shape, fan=1):
        return samples(*shape, seed=len(self.shapes) + len(shape)) * np.sqrt(2 / fan)

    def dense(self, outputs, **options):
        inputs = int(np.prod(self.shape))
        operands = self.weights(outputs, inputs, fan=inputs), self.weights(outputs)
        return self.then("FULLY_CONNECTED", *operands, shape=(outputs,), **options)

    def windowed(self, kind, operands, channels, kernel, stride, padding, **options):
        sizes = np.array(self.shape[:2]) - (kernel - 1 if padding == "VALID" else 0)
        options |= {"strideH": stride, "strideW": stride, "padding": getattr(schema.Padding, padding)}
        return self.then(kind, *operands, shape=(*(-(-sizes // stride)).tolist(), channels), **options)

    def conv(self, filters, kernel, stride=1, padding="SAME", **options):
        kernel, channels = np.broadcast_to(kernel, 2), self.shape[2]
        operands = (
            self.weights(filters, *kernel, channels, fan=kernel.prod() * channels),
            self.weights(filters),
        )
        return self.windowed("CONV_2D", operands, filters, kernel, stride, padding, **options)

    def depthwise(self, kernel, stride=1, padding="SAME", multiplier=1, **options):
        filters = self.shape[2] * multiplier
        operands = self.weights(1, kernel, kernel, filters, fan=kernel**2), self.weights(filters)
        options["depthMultiplier"] = multiplier
        return self.windowed("DEPTHWISE_CONV_2D", operands, filters, kernel, stride, padding, **options)

    def pool(self, kind, kernel, stride, padding="VALID"):
        kernel = np.broadcast_to(kernel, 2)
        sizes = {"filterHeight": kernel[0], "filterWidth": kernel[1]}
        return self.windowed(f"{kind}_POOL_2D", (), self.shape[2], kernel, stride, padding, **sizes)

    def reshape(self, *shape):
        return self.then("RESHAPE", [1, *shape], shape=shape)

    def transpose(self, *order):
        return self.then("TRANSPOSE", [0, *order], shape=[self.shape[axis - 1] for axis in order])

    def mean(self):
        return self.then("MEAN", list(range(1, len(self.shape))), shape=self.shape[-1:])

    def softmax(self):
        return self.then("SOFTMAX", beta=1.0)

    def join(self, main, shortcut=lambda net: net, kind="ADD", **options):
        start = self.result
        other = main(self).result
        self.result = start
        return shortcut(self).then(kind, other, **options)

    def file(self, int8=False):
        return packed(self.model(int8))

    def model(self, int8=False, within=None):
        """Or as one more graph `within` another."""
        grids, constants = self._quantised() if int8 else ({}, self.constants)
        graph = schema.SubGraphT(tensors=[], inputs=[0], outputs=[self.result], operators=[])
        model = within or schema.ModelT(version=3, operatorCodes=[], subgraphs=[], buffers=[schema.BufferT()])
        model.subgraphs.append(graph)
        for index, shape in enumerate(self.shapes):
            tensor = schema.TensorT(shape=list(shape), name=f"t{index}", type=schema.TensorType.INT8 * int8)
            if index in constants:
                tensor.type = getattr(schema.TensorType, constants[index].dtype.name.upper())
                tensor.buffer = len(model.buffers)
                model.buffers.append(schema.BufferT(data=np.frombuffer(constants[index].tobytes(), np.uint8)))
            if index in grids:
                scales, zero, *axis = grids[index]
                tensor.quantization = schema.QuantizationParametersT(
                    scale=np.ravel(scales).tolist(),
                    zeroPoint=[zero] * np.size(scales),
                    quantizedDimension=sum(axis),
                )
            graph.tensors.append(tensor)
        for kind, inputs, output, options in self.operators:
            operator = schema.OperatorT(len(model.operatorCodes), inputs, [output])
            code = getattr(schema.BuiltinOperator, kind)
            model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
            if name := _OPTIONS.get(kind):
                operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{name}Options")
                operator.builtinOptions = getattr(schema, f"{name}OptionsT")(**options)
            graph.operators.append(operator)
        return model

    def _quantised(self):
        """By TensorFlow Lite's specification, with ranges from a few samples."""
        floats, seen = LiteRT(self.file()), {0: [], **{output: [] for _, _, output, _ in self.operators}}
        for x in samples(20, *self.shapes[0]):
            floats(x)
            for index, values in seen.items():
                values.append(floats.values(index))
        grids, constants = {index: _grid(values) for index, values in seen.items()}, dict(self.constants)
        for kind, inputs, output, _ in self.operators:
            grids[output] = grids[inputs[0]] if kind in _SAME_GRID else _FIXED_GRIDS.get(kind, grids[output])
            if kind in _WEIGHTED:
                x, weights, bias = inputs
                axis = 3 if kind == "DEPTHWISE_CONV_2D" else 0
                others = tuple(set(range(constants[weights].ndim)) - {axis})
                scales = np.abs(constants[weights]).max(others, keepdims=True) / np.float32(127)
                steps = scales.ravel() * np.float32(grids[x][0])
                grids[weights], grids[bias] = (scales, 0, axis), (steps, 0)
                constants[weights] = np.round(constants[weights] / scales).astype(np.int8)
                constants[bias] = np.round(constants[bias] / steps).astype(np.int32)
            elif kind in ("ADD", "SUB", "MUL") and (index := inputs[1]) in constants:
                scale, zero = grids[index] = _grid(constants[index])
                constants[index] = np.clip(np.round(constants[index] / scale) + zero, -128, 127).astype(
                    np.int8
                )
        return grids, constants


def _grid(values):
    low, high = min(np.min(values), 0), max(np.max(values), 0)
    return float(high - low) / 255, round(-128 - 255 * low / (high - low))


def packed(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
