"""The attributes of ONNX's operators that chipfit honours. A node with any other is refused.

An attribute that a later opset adds is therefore refused until it is listed here.
"""

from collections.abc import Mapping

from onnx import TensorProto, defs, helper

from chipfit_host.exchange.importing.graph import Node

_WINDOW = "auto_pad dilations kernel_shape pads strides"
_RECURRENT = "activations direction hidden_size"
# Each is read where its operator is, or changes nothing in a prediction, as Dropout's seed does not.
_HONOURED = {
    "ArgMax": "axis keepdims",
    "AveragePool": f"{_WINDOW} ceil_mode count_include_pad",
    "BatchNormalization": "epsilon momentum spatial training_mode",
    "Binarizer": "threshold",
    "Cast": "to saturate round_mode",
    "Clip": "min max",
    "Concat": "axis",
    "Conv": f"{_WINDOW} group",
    "DequantizeLinear": "axis",
    "Dropout": "ratio seed",
    "Elu": "alpha",
    "FeatureVectorizer": "inputdimensions",
    "Flatten": "axis",
    "Gather": "axis",
    "Gelu": "approximate",
    "Gemm": "alpha beta transA transB broadcast",
    "GRU": f"{_RECURRENT} linear_before_reset",
    "HardSigmoid": "alpha beta",
    "LSTM": _RECURRENT,
    "LayerNormalization": "axis epsilon",
    "LeakyRelu": "alpha",
    "LinearClassifier": (
        "classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform"
    ),
    "LinearRegressor": "coefficients intercepts post_transform targets",
    "LogSoftmax": "axis",
    "MaxPool": f"{_WINDOW} ceil_mode storage_order",
    "Normalizer": "norm",
    "Pad": "mode pads value",
    "QuantizeLinear": "axis output_dtype saturate",
    "RNN": _RECURRENT,
    "ReduceMax": "axes keepdims noop_with_empty_axes",
    "ReduceMean": "axes keepdims noop_with_empty_axes",
    "Reshape": "shape allowzero",
    "Scaler": "offset scale",
    "Slice": "axes ends starts",
    "Softmax": "axis",
    "Split": "axis num_outputs split",
    "Squeeze": "axes",
    "Transpose": "perm",
    "Unsqueeze": "axes",
    "ZipMap": "classlabels_int64s classlabels_strings",
}
_UNSET_OR_FLOAT = (TensorProto.UNDEFINED, TensorProto.FLOAT)
# Attributes that are honoured only at these values, whatever the operator.
_HONOURED_VALUES = {
    "alpha": (1.0,),
    "block_size": (0,),
    "broadcast": (0,),
    "input_forget": (0,),
    "is_test": (1,),
    "layout": (0,),
    "output_dtype": _UNSET_OR_FLOAT,
    "precision": _UNSET_OR_FLOAT,
    "select_last_index": (0,),
    "stash_type": (TensorProto.FLOAT, TensorProto.DOUBLE),
}


def check_attributes(node: Node, schema: defs.OpSchema) -> None:
    """An attribute that is left out has its opset's default, which may be one that is not honoured."""
    honoured = _HONOURED.get(node.operator, "").split()
    for name, value in {**_defaults(schema), **node.attributes}.items():
        if name not in honoured and value not in _HONOURED_VALUES.get(name, ()):
            raise node.refusal(f"{node.operator} with {name}={value!r:.40}")


def _defaults(schema: defs.OpSchema) -> Mapping[str, object]:
    return {
        name: helper.get_attribute_value(entry.default_value)
        for name, entry in schema.attributes.items()
        if entry.default_value.type
    }
