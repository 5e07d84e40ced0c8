"""Builds .tflite files that keep state, in the form that microWakeWord's have."""

import copy

import numpy as np

from exchange.lite import Lite, packed, schema


class Stream(Lite):
    """Its results are (steps, 1, channels). Until the file is made, a PAD stands for each variable."""

    def history(self, length):
        pads = [[0, 0], [length - self.shape[0], 0], [0, 0], [0, 0]]
        return self.then("PAD", pads, shape=(length, *self.shape[1:]))

    def part(self, steps, first, count):
        """The last steps of some channels."""
        length = self.shape[0]
        bounds = [0, length - steps, 0, first], [1, length, 1, first + count], [1] * 4
        return self.then("STRIDED_SLICE", *bounds, shape=(steps, 1, count))

    def over_time(self):
        steps, _, channels = self.shape
        operands = self.weights(1, steps, 1, channels, fan=steps), self.weights(channels)
        return self.windowed(
            "DEPTHWISE_CONV_2D", operands, channels, np.array([steps, 1]), 1, "VALID", depthMultiplier=1
        )

    def beside(self, one, other, channels):
        return self.join(other, one, "CONCATENATION", axis=3, shape=(1, 1, channels))

    def streaming_file(self, int8=False, whole_window=False, keeps_oldest=False, start=0.0):
        """With `whole_window` a variable holds all that the next layer takes, as in the first version."""
        model = self.model(int8)
        graph, once = model.subgraphs[0], schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
        model.subgraphs.append(once)

        def tensor(within, like=None, values=None, **fields):
            new = copy.deepcopy(like) if like else schema.TensorT(shape=[])
            vars(new).update(fields)
            if values is not None:
                new.shape, new.buffer = list(values.shape), len(model.buffers)
                model.buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
            within.tensors.append(new)
            return len(within.tensors) - 1

        def add(within, kind, inputs, outputs, options=None, **fields):
            code = getattr(schema.BuiltinOperator, kind)
            within.operators.append(operator := schema.OperatorT(len(model.operatorCodes), inputs, outputs))
            model.operatorCodes.append(schema.OperatorCodeT(min(code, 127), builtinCode=code))
            if options:
                operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
                operator.builtinOptions = getattr(schema, options + "T")(**fields)

        def handle(within, name):
            index = tensor(within, type=schema.TensorType.RESOURCE)
            add(within, "VAR_HANDLE", [], [index], "VarHandleOptions", container="", sharedName=name)
            return index

        def steps_of(index, first, end):
            like = graph.tensors[index]
            rows = [0, first, 0, 0], [1, end, *like.shape[2:]], [1] * 4
            bounds = [tensor(graph, None, np.int32(row), type=schema.TensorType.INT32) for row in rows]
            result = tensor(graph, like, shape=[1, end - first, *like.shape[2:]])
            add(graph, "STRIDED_SLICE", [index, *bounds], [result], "StridedSliceOptions")
            return result

        operators, graph.operators = graph.operators, []
        add(graph, "CALL_ONCE", [], [], "CallOnceOptions", initSubgraphIndex=1)
        for (kind, inputs, output, _), operator in zip(self.operators, operators, strict=True):
            window = graph.tensors[output]
            if kind == "STRIDED_SLICE":
                window.quantization = graph.tensors[inputs[0]].quantization
            if kind == "DEPTHWISE_CONV_2D" and int8:
                x, weights, bias = (graph.tensors[index].quantization for index in inputs)
                bias.scale = np.multiply(x.scale[0], weights.scale).tolist()
            for index in inputs if kind == "CONCATENATION" else ():
                graph.tensors[index].quantization = window.quantization
            if kind != "PAD":
                graph.operators.append(operator)
                continue
            length, new = window.shape[1], self.shapes[inputs[0]][1]
            shape = [1, length if whole_window else length - new, *window.shape[2:]]
            variable, old = handle(graph, f"v{output}"), tensor(graph, window, shape=shape)
            add(graph, "READ_VARIABLE", [variable], [old])
            old = steps_of(old, new, length) if whole_window else old
            add(graph, "CONCATENATION", [old, inputs[0]], [output], "ConcatenationOptions", axis=1)
            first = 0 if keeps_oldest else new
            kept = output if whole_window else steps_of(output, first, first + length - new)
            add(graph, "ASSIGN_VARIABLE", [variable, kept], [])
            values = np.full(shape, np.int8(window.quantization.zeroPoint[0]) if int8 else np.float32(start))
            add(once, "ASSIGN_VARIABLE", [handle(once, f"v{output}"), tensor(once, window, values)], [])
        return packed(model)


def chained(width=8):
    net = Stream(3, width).reshape(3, 1, width).history(5).conv(6, (5, 1), padding="VALID", activation="RELU")
    return net.history(4).over_time().conv(5, 1, activation="RELU").history(3).dense(1).then("LOGISTIC")


def mixed(second_starts_at=3):
    net = Stream(1, 8).reshape(1, 1, 8).history(6)
    net.beside(lambda x: x.part(2, 0, 3).over_time(), lambda x: x.part(6, second_starts_at, 5).over_time(), 8)
    return net.dense(3)
