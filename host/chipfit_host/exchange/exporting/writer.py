"""Builds an ONNX graph one operation at a time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

import chipfit as cf
from chipfit.layers.shapes import Sliding

# The first with DFT and LayerNormalization.
OPSET = 17
PRODUCER = "chipfit"


class Writer:
    INPUT = "input"
    OUTPUT = "scores"

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | ArrayLike, **attributes: Any) -> str:
        """Inputs are results, or constants: see `constant`. Gives its result."""
        result = f"{operator.lower()}_{len(self.nodes)}"
        names = [x if isinstance(x, str) else self.constant(x) for x in inputs]
        self.nodes.append(helper.make_node(operator, names, [result], result, **attributes))
        return result

    def second_result(self) -> str:
        """Of the last operation, in place of its first."""
        self.nodes[-1].output.insert(0, "")
        return self.nodes[-1].output[1]

    @staticmethod
    def window(layer: Sliding, sizes: tuple[int, ...]) -> dict[str, Sequence[int]]:
        """The attributes of a convolution or pool over one or two axes of these sizes."""
        margins, count = layer.margins(*(1, *sizes)[-2:]), len(sizes)
        pads = margins[::2][-count:] + margins[1::2][-count:]
        gaps = {"dilations": layer.dilation[-count:]} if max(layer.dilation) > 1 else {}
        return {"kernel_shape": layer.kernel[-count:], "strides": layer.stride[-count:], "pads": pads, **gaps}

    def constant(self, value: ArrayLike) -> str:
        """Real numbers become float32. Whole ones become int64, unless they are NumPy's uint8 or int32."""
        values = np.asarray(value)
        if values.dtype not in (np.uint8, np.int32):
            values = values.astype(np.float32 if values.dtype.kind == "f" else np.int64)
        self.constants.append(numpy_helper.from_array(values, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def finish(self, input_shape: tuple[int, ...], n_outputs: int) -> onnx.ModelProto:
        """The last operation's result is the output."""
        self.nodes[-1].output[0] = self.OUTPUT
        graph = helper.make_graph(
            self.nodes,
            "chipfit",
            [helper.make_tensor_value_info(self.INPUT, TensorProto.FLOAT, ["batch", *input_shape])],
            [helper.make_tensor_value_info(self.OUTPUT, TensorProto.FLOAT, ["batch", n_outputs])],
            self.constants,
        )
        opsets = [helper.make_opsetid("", OPSET)]
        opsets += [helper.make_opsetid(domain, 3) for domain in {node.domain for node in self.nodes} - {""}]
        return helper.make_model_gen_version(
            graph, opset_imports=opsets, producer_name=PRODUCER, producer_version=cf.__version__
        )
