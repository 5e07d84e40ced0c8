"""Builds ONNX graphs for tests, and runs them in onnxruntime."""

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper


def run(file, x):
    """Each output for a batch. An export of chipfit's must be right with the default options."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    # Its fused kernels for signed weights saturate on some processors.
    if file.producer_name != "chipfit" and any(node.op_type == "QuantizeLinear" for node in file.graph.node):
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(file.SerializeToString(), options)
    return session.run(None, x if isinstance(x, dict) else {session.get_inputs()[0].name: x})


def samples(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def layers_of(model):
    return " ".join(type(layer).__name__ for layer in model.layers)


class Net:
    """`Net("batch", 4).linear(4, 3).then("Relu").file()`"""

    def __init__(self, *shape, opset=20, kind=TensorProto.FLOAT):
        self.shape, self.opset, self.kind = shape, opset, kind
        self.nodes, self.constants, self.result = [], [], "x"

    def node(self, operator, *inputs, **attributes):
        """Inputs are names, or constants. Gives its result's name."""
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        result = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def constant(self, value):
        values = np.asarray(value)
        values = values.astype(np.float32) if values.dtype.kind == "f" else values
        self.constants.append(numpy_helper.from_array(values, f"given_{len(self.constants)}"))
        return self.constants[-1].name

    def weights(self, *shape):
        return samples(*shape, seed=len(self.nodes) + len(shape)) / np.sqrt(np.prod(shape[1:]))

    def then(self, operator, *inputs, **attributes):
        """An operator whose first input is the result so far."""
        return self.reach(self.node(operator, self.result, *inputs, **attributes))

    def reach(self, result):
        self.result = result
        return self

    def apply(self, function):
        """For what is not a chain: `function(node, x)` gives the next result."""
        return self.reach(function(self.node, self.result))

    def linear(self, n_in, n_out):
        return self.then("Gemm", self.weights(n_out, n_in), self.weights(n_out), transB=1)

    def conv(self, *shape, **attributes):
        return self.then("Conv", self.weights(*shape), self.weights(shape[0]), **attributes)

    def batch_norm(self, width, **attributes):
        gain, shift, mean, deviation = self.weights(4, width)
        return self.then("BatchNormalization", gain, shift, mean, deviation**2 + 0.5, **attributes)

    def file(self):
        graph = helper.make_graph(
            self.nodes,
            "net",
            [helper.make_tensor_value_info("x", self.kind, self.shape)],
            [helper.make_tensor_value_info(self.result, TensorProto.FLOAT, [None, None])],
            self.constants,
        )
        file = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", self.opset)])
        # Before version 4, constants had to be inputs too.
        file.ir_version = max(file.ir_version, 4)
        return file
