"""Graphs in the forms that PyTorch and tf2onnx write. onnxruntime says what each must give."""

import math

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.importing import read_model
from exchange.graphs import Net, layers_of, run, samples


def spelt_gelu(node, x):
    return node("Mul", node("Mul", x, node("Add", node("Erf", node("Div", x, math.sqrt(2))), 1.0)), 0.5)


def halved_gelu(node, x):
    return node("Mul", x, node("Mul", 0.5, node("Add", node("Erf", node("Div", x, math.sqrt(2))), 1.0)))


def view_by_size(node, x):
    """x.view(x.size(0), -1) with a free batch size, in opset 11."""
    batch = node("Unsqueeze", node("Gather", node("Shape", x), 0, axis=0), axes=[0])
    return node("Reshape", x, node("Concat", batch, [-1], axis=0))


def reshape_by_shape(node, x):
    """The same from the dynamo exporter."""
    return node("Reshape", x, node("Concat", node("Shape", x, end=1), [-1], axis=0), allowzero=1)


def spelt_hard_swish(node, x):
    six = node("Constant", value=helper.make_tensor("six", TensorProto.FLOAT, [], [6.0]))
    return node("Div", node("Mul", x, node("Clip", node("Add", x, 3.0), 0.0, six)), six)


def gated_hard_swish(node, x):
    return node("Mul", x, node("HardSigmoid", x, alpha=1 / 6))


def nested_skips(node, x):
    inner = node("Add", node("Conv", x, samples(2, 2, 3), pads=[1, 1]), x)
    return node("Add", x, node("Relu", inner))


def skip_across_layouts(node, x):
    main = node("Conv", node("Transpose", x, perm=FIRST), samples(3, 3, 1, 1))
    return node("Add", node("Transpose", main, perm=LAST), node("Mul", x, samples(3)))


FIRST, LAST = [0, 3, 1, 2], [0, 2, 3, 1]


def table(**options):
    return Net("batch", 4, **options)


def signal(**options):
    return Net("batch", 2, 12, **options)


def image():
    return Net("batch", 2, 7, 6)


# The layers that each must become, and its graph.
FORMS = {
    "Dense ReLU Dense": Net(1, 4).linear(4, 8).then("Relu").then("Identity").linear(8, 3),
    "Dense Tanh Dense": (
        table().then("MatMul", samples(4, 5)).then("Tanh").then("MatMul", samples(5, 3))
        .apply(lambda node, x: node("Add", [1.0, 2.0, 3.0], x))
    ),
    "Dense": table().then("Gemm", samples(4, 3), samples(1, 3), alpha=0.5, beta=2.0),
    "Dense GELU LayerNorm LeakyReLU BatchNorm1D Sigmoid Dropout Softmax Dense": (
        table().linear(4, 5).then("Gelu").then("LayerNormalization", samples(5), samples(5), epsilon=0.1)
        .then("LeakyRelu", alpha=0.2).batch_norm(5, epsilon=0.1).then("Sigmoid").then("Dropout", 0.2)
        .then("Softmax", axis=1).linear(5, 3)
    ),
    "Dense GELU GELU Dense": (
        table(opset=11).linear(4, 5).apply(spelt_gelu).apply(halved_gelu).then("MatMul", samples(5, 3))
        .apply(lambda node, x: node("Add", [1.0, 2.0, 3.0], x))
    ),
    "Standardize Standardize Dense": (
        table().then("Div", 16.0).then("Sub", samples(4)).then("Div", samples(4) + 3)
        .apply(lambda node, x: node("Sub", 1.0, x)).linear(4, 3)
    ),
    "Dense Rescale": table().linear(4, 1).then("Squeeze", [-1]).then("Mul", 7.0).then("Add", 120.0),
    "Standardize Conv1D ReLU MaxPool1D Conv1D AvgPool1D Flatten Dense": (
        signal(opset=11).then("Sub", samples(2, 1)).conv(4, 2, 5, pads=[2, 2]).then("Relu")
        .then("MaxPool", kernel_shape=[2], strides=[2], ceil_mode=1).conv(3, 4, 2, strides=[2])
        .then("Pad", [0] * 6).then("AveragePool", kernel_shape=[2]).apply(view_by_size).linear(6, 3)
    ),
    "Conv1D GlobalAvgPool Dense": (
        signal().conv(4, 2, 3, auto_pad="SAME_UPPER").then("GlobalAveragePool").then("Flatten").linear(4, 3)
    ),
    "Conv1D ReLU GlobalAvgPool Dense": (
        signal().conv(4, 2, 3).then("Relu").then("Unsqueeze", [-2]).then("ReduceMean", [-1, -2])
        .then("Squeeze", [-2]).then("Gather", 0, axis=2).linear(4, 3)
    ),
    "Reshape Conv1D MaxPool1D Flatten Dense": (
        table().then("Unsqueeze", [1]).conv(5, 1, 2).then("ReduceMax", [2], keepdims=0).linear(5, 3)
    ),
    "Conv2D MaxPool2D BatchNorm2D Conv2D Flatten Dense": (
        image().conv(3, 2, 2, 3, pads=[0, 1, 0, 1]).then("MaxPool", kernel_shape=[2, 3], strides=[2, 1])
        .batch_norm(3).then("Pad", [0, 0, 1, 0, 0, 0, 1, 0])
        .conv(2, 3, 3, 3, pads=[0, 1, 0, 1], strides=[1, 2]).apply(reshape_by_shape).linear(12, 3)
    ),
    "Reshape Conv2D AvgPool2D Flatten Dense": (
        Net(1, 36).then("Reshape", [-1, 1, 6, 6]).then("Conv", samples(2, 1, 3, 3))
        .then("Add", samples(2, 1, 1)).then("AveragePool", kernel_shape=[2, 2], strides=[2, 2])
        .then("Reshape", [1, 8]).linear(8, 3)
    ),
    "Conv2D GlobalAvgPool Dense": (
        Net(1, 2, 5, 5).conv(4, 2, 3, 3).then("GlobalAveragePool").then("Squeeze")
        .then("MatMul", samples(4, 3)).then("Add", samples(3))
    ),
    "Dense HardSwish HardSwish HardSwish ReLU6 ReLU": (
        table().then("Gemm", 4 * samples(4, 9)).then("HardSwish").apply(spelt_hard_swish)
        .apply(gated_hard_swish).then("Clip", 0.0, 6.0).then("Clip", 0.0)
    ),
    "Conv1D DepthwiseConv1D MaxPool1D AvgPool1D Flatten Dense": (
        signal().conv(4, 2, 4, auto_pad="SAME_LOWER").conv(8, 1, 3, group=4, pads=[2, 0])
        .then("MaxPool", kernel_shape=[3], strides=[2], ceil_mode=1)
        .then("AveragePool", kernel_shape=[3], pads=[1, 1]).then("Flatten").linear(48, 3)
    ),
    "Residual ReLU MaxPool1D": (
        signal().apply(nested_skips).then("Relu").then("Pad", [0, 0, 1, 0, 0, 1])
        .then("MaxPool", kernel_shape=[3], strides=[2])
    ),
}  # fmt: skip
# With channels last.
KERAS = {
    "ChannelsFirst Standardize Conv2D ReLU6 DepthwiseConv2D MaxPool2D Flatten Dense": (
        Net("batch", 7, 6, 3).then("Sub", samples(3)).then("Mul", samples(3))
        .then("Pad", [0, 0, 1, 0, 0, 1, 0, 0]).then("Transpose", perm=FIRST).conv(4, 3, 3, 3)
        .then("Clip", 0.0, 6.0).conv(4, 1, 3, 3, group=4, strides=[2, 2], pads=[0, 1, 1, 1])
        .then("MaxPool", kernel_shape=[2, 2], strides=[2, 2], pads=[0, 0, 1, 1]).then("Transpose", perm=LAST)
        .apply(reshape_by_shape).linear(16, 3)
    ),
    "ChannelsFirst Conv2D Flatten Dense": (
        Net("batch", 5, 4, 1).then("Reshape", [-1, 1, 5, 4]).conv(2, 1, 3, 3).then("Transpose", perm=LAST)
        .then("Reshape", [-1, 12]).linear(12, 3)
    ),
    "ChannelsFirst Residual GlobalAvgPool Dense": (
        Net("batch", 5, 4, 3).apply(skip_across_layouts).then("ReduceMean", [1, 2], keepdims=0).linear(3, 2)
    ),
    "Conv1D ReLU MaxPool1D ChannelsFirst Dense GlobalAvgPool": (
        Net("batch", 12, 3).then("Unsqueeze", [-3]).then("Transpose", perm=FIRST)
        .then("Conv", samples(2, 3, 1, 3))
        .then("Squeeze", [2]).then("Add", samples(1, 2, 1)).then("Relu").then("Unsqueeze", [2])
        .then("MaxPool", kernel_shape=[1, 2], strides=[1, 2]).then("Squeeze", [2])
        .then("Transpose", perm=[0, 2, 1]).then("Reshape", [-1, 2]).then("MatMul", samples(2, 4))
        .then("Reshape", [-1, 5, 4]).then("ReduceMean", [1], keepdims=0)
    ),
}  # fmt: skip


@pytest.mark.parametrize("layers", FORMS)
def test_the_board_gives_onnxruntimes_scores(board, imported, layers):
    net = FORMS[layers]
    model, path = imported(net.file())
    assert layers_of(model) == layers
    x = samples(5, *net.shape[1:])
    expected = [run(net.file(), sample[None])[0].ravel() for sample in x]
    np.testing.assert_allclose(board.answers(path, x), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("layers", KERAS)
def test_with_channels_last_a_sample_is_flat_in_that_order(board, imported, layers):
    net = KERAS[layers]
    model, path = imported(net.file())
    assert (layers_of(model), model.channels_last) == (layers, True)
    x = samples(5, *net.shape[1:])
    np.testing.assert_allclose(board.flat_answers(path, x), run(net.file(), x)[0], rtol=0, atol=1e-4)


def test_scaling_keeps_the_digits_of_a_large_offset(board, imported):
    file = table().then("Sub", samples(4) + 101325).then("Div", 0.3).then("Sub", 0.01).linear(4, 3).file()
    x = samples(5, 4) + 101325
    np.testing.assert_allclose(board.answers(imported(file)[1], x), run(file, x)[0], rtol=0, atol=1e-4)


def test_an_input_needs_no_batch_axis(board, imported):
    file = Net(4).then("MatMul", samples(4, 3)).then("Add", samples(3)).then("Softmax", axis=0).file()
    x = samples(5, 4)
    expected = [run(file, sample)[0] for sample in x]
    np.testing.assert_allclose(board.answers(imported(file)[1], x, "predict_proba"), expected, atol=1e-5)


def test_a_transposed_input_is_rows_of_readings(imported):
    file = Net(1, 12, 2).then("Transpose", perm=[0, 2, 1]).conv(3, 2, 12).then("Flatten").file()
    x = samples(1, 12, 2)
    np.testing.assert_allclose(imported(file)[0].scores(x[0].tolist()), run(file, x)[0][0], atol=1e-5)


@pytest.mark.parametrize(
    ("head", "outputs", "undo"),
    [("Softmax", 3, np.array), ("LogSoftmax", 3, np.exp), ("Sigmoid", 3, np.array), ("Sigmoid", 1, np.array)],
)
def test_a_classifier_ends_in_logits_so_that_it_can_be_trained(board, imported, head, outputs, undo):
    file = table().linear(4, outputs).then(head).file()
    model, path = imported(file)
    assert layers_of(model) == "Dense"
    assert model.classes == ["0", "1", "2"][: max(outputs, 2)]
    x = samples(5, 4)
    np.testing.assert_allclose(board.answers(path, x, "predict_proba"), undo(run(file, x)[0]), atol=1e-5)


def test_a_regression_keeps_its_last_sigmoid(imported):
    model, _ = imported(table().linear(4, 2).then("Sigmoid").file(), regression=True)
    assert (layers_of(model), model.classes) == ("Dense Sigmoid", None)


def test_the_complement_of_a_probability_is_not_taken_for_the_probability(imported):
    file = table().linear(4, 1).then("Sigmoid").apply(lambda node, x: node("Sub", 1.0, x)).file()
    x = samples(1, 4)
    np.testing.assert_allclose(imported(file)[0].scores(x[0].tolist()), run(file, x)[0][0], atol=1e-5)


@pytest.mark.parametrize("operator", ["MaxPool", "AveragePool"])
@pytest.mark.parametrize("ceil_mode", [0, 1])
@pytest.mark.parametrize("padding", ["VALID", "SAME_UPPER", "SAME_LOWER", [0, 0], [1, 1], [2, 0]], ids=str)
def test_a_pool_pads_as_onnxruntime_does(imported, operator, ceil_mode, padding):
    settings = {"auto_pad" if isinstance(padding, str) else "pads": padding, "ceil_mode": ceil_mode}
    file, x = Net(1, 1, 8).then(operator, kernel_shape=[3], strides=[2], **settings).file(), samples(1, 1, 8)
    scores = imported(file)[0].scores(x.ravel().tolist())
    np.testing.assert_allclose(scores, run(file, x)[0].ravel(), atol=1e-5)


def tanh_gelu(node, x):
    inner = node("Mul", 0.7978846, node("Add", x, node("Mul", 0.044715, node("Pow", x, 3.0))))
    return node("Mul", node("Mul", x, node("Add", node("Tanh", inner), 1.0)), 0.5)


def branching():
    result = helper.make_tensor_value_info("y", TensorProto.FLOAT, None)
    body = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "body", [], [result])
    return table().apply(lambda node, _: node("If", True, then_branch=body, else_branch=body))


REFUSED = {
    "operator Selu": table().then("Selu"),
    "Clip from -1 to 1": table().then("Clip", -1.0, 1.0),
    "5,000 outputs, and chipfit's limit is 4,096": table().linear(4, 5000),
    "such Div of branches": table().apply(lambda node, x: node("Div", x, node("Sigmoid", x))),
    "such Concat of branches": table().apply(lambda node, x: node("Concat", x, x, samples(1, 2), axis=1)),
    "product of results of shapes": image().apply(
        lambda node, x: node("Mul", x, node("Slice", x, [0], [1], [1]))
    ),
    "tanh approximation of GELU, only the exact one (Gelu": table().then("Gelu", approximate="tanh"),
    "tanh approximation of GELU, only the exact one (Tanh": table().apply(tanh_gelu),
    "operator Erf": table().apply(lambda node, x: node("Mul", x, node("Erf", x))),
    "different shapes": signal().apply(lambda node, x: node("Add", x, node("GlobalMaxPool", x))),
    "opset 17": table(opset=11).apply(lambda node, x: node("Sub", x, node("ReduceMean", x, axes=[-1]))),
    "attention": signal().apply(lambda node, x: node("MatMul", x, node("Transpose", x, perm=[0, 2, 1]))),
    "control flow (If": branching(),
    "groups, here 2": signal().conv(4, 2, 1).conv(4, 2, 3, group=2),
    "pooling with a dilation": signal().then("MaxPool", kernel_shape=[3], dilations=[2]),
    "padding of channels": signal().then("Pad", [0, 1, 0, 0, 1, 0]).conv(4, 4, 3),
    "zeros before a convolution (Relu": signal().then("Pad", [0, 0, 1, 0, 0, 1]).then("Relu"),
    "mode reflect": signal().then("Pad", [0, 0, 1, 0, 0, 1], mode="reflect").conv(4, 2, 3),
    "padding but of zeros": signal().then("Pad", [0, 0, 1, 0, 0, 1], 1.0).conv(4, 2, 3),
    "zeros of a Pad": signal().then("Pad", [0, 0, 1, 0, 0, 1]).then("MaxPool", kernel_shape=[3]),
    "count_include_pad": signal().then("AveragePool", kernel_shape=[3], pads=[1, 1], count_include_pad=1),
    "counts its padding": image().then(
        "AveragePool", kernel_shape=[3, 3], auto_pad="SAME_UPPER", count_include_pad=1
    ),
    "comes out negative": signal().then("AveragePool", kernel_shape=[1], strides=[4], auto_pad="SAME_UPPER"),
    "auto_pad SAME_ISH": signal().conv(4, 2, 3, auto_pad="SAME_ISH"),
    "auto_pad VALID with pads [1, 1]": signal().conv(4, 2, 3, auto_pad="VALID", pads=[1, 1]),
    "kernel_shape is not": signal().conv(4, 2, 3, kernel_shape=[2]),
    "Dropout that stays on": table().then("Dropout", 0.5, True).linear(4, 3),
    "is_test=0": table(opset=6).batch_norm(4),
    "broadcast=1": table(opset=6).then("Add", samples(4), broadcast=1),
    "stash_type=16": table().then("LayerNormalization", samples(4), stash_type=TensorProto.BFLOAT16),
    "select_last_index=1": table().linear(4, 3).then("ArgMax", axis=1, select_last_index=1),
    "Clip from -20 to 20": table().apply(
        lambda node, x: node("Mul", node("Clip", x, -20.0, 20.0), node("HardSigmoid", x, alpha=1 / 6))
    ),
    "Softmax over any axis": signal().then("Softmax", axis=1).conv(4, 2, 3),
    "LogSoftmax, except": table().then("LogSoftmax").linear(4, 3),
    "LayerNorm over several axes": signal().then("LayerNormalization", samples(2, 12), axis=1),
    "ReduceMean over axes [1]": image().then("ReduceMean", [1]),
    "Transpose by [0, 1, 3, 2]": image().conv(4, 2, 3, 3).then("Transpose", perm=[0, 1, 3, 2]),
    "indexing by a list": table().then("Gather", [1, 3], axis=1),
    "indexing but of a run": table().then("Slice", [0], [4], [1], [2]),
    "across the batch": table().then("Reshape", [-1, 2]).then("Softmax").linear(2, 3),
    "scaling of each place": image().then("Sub", samples(7, 6)),
    "scaling by zero": table().then("Mul", [1.0, 0.0, 1.0, 1.0]),
    "division by the sample": table().apply(lambda node, x: node("Div", 1.0, x)),
    "cast to int64": table().then("Cast", to=TensorProto.INT64),
    "model.eval()": table().batch_norm(4, training_mode=1),
    "of type uint8": table(kind=TensorProto.UINT8).then("Relu"),
    "has shape (batch, 2, time)": Net("batch", 2, "time").conv(4, 2, 3),
    "Dense holds NaN": table().then("MatMul", np.full((4, 3), np.nan)),
    "Gemm node 'gemm_0' does not fit": table().linear(5, 3),
    "no layers": table().then("Identity"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_unsupported_is_refused_by_name(refusal, name):
    assert name in refusal(REFUSED[name].file())


def test_several_inputs_come_one_after_another(board, imported):
    file = signal().conv(1, 2, 9).then("Flatten").then("Sub", "other").then("Concat", "other", axis=1).file()
    file.graph.input.append(helper.make_tensor_value_info("other", TensorProto.FLOAT, ["batch", 4]))
    (model, path), x, other = imported(file), samples(3, 2, 12), samples(3, 4)
    assert "'x' (2, 12), then 'other' (4,)" in model.remark
    found = board.flat_answers(path, np.hstack([x.reshape(3, -1), other]))
    np.testing.assert_allclose(found, run(file, {"x": x, "other": other})[0], atol=1e-5)


def test_several_outputs_are_refused(refusal):
    file = table().linear(4, 3).then("Relu").file()
    file.graph.output.append(helper.make_tensor_value_info("gemm_0", TensorProto.FLOAT, ["batch", 3]))
    assert "it gives relu_1, gemm_0" in refusal(file)


@pytest.mark.parametrize("names", [["a", "b"], ["a", "b", "a"], ["a", "b", ""]])
def test_names_must_be_as_many_as_needed_and_differ(refusal, names):
    file = table().linear(4, 3).file()
    assert "needs 3 different names of classes" in refusal(file, classes=names)
    assert "needs 4 different names of columns" in refusal(file, columns=names)


def test_weights_may_be_in_a_file_beside_it(tmp_path):
    """The dynamo exporter puts them there by default."""
    net, path, x = table().linear(4, 3), tmp_path / "net.onnx", samples(1, 4)
    onnx.save(net.file(), path, save_as_external_data=True, location="net.onnx.data", size_threshold=0)
    np.testing.assert_allclose(read_model(path).scores(x[0].tolist()), run(net.file(), x)[0][0], atol=1e-5)
    weights = tmp_path / "net.onnx.data"
    for damage in (lambda: weights.write_bytes(b"cut"), weights.unlink):
        damage()
        with pytest.raises(ChipfitError, match=r"weights are in another file"):
            read_model(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("layers", [layers for layers in FORMS if len(layers.split()) > 5])
def test_a_damaged_file_is_read_or_refused_in_one_line(damage, layers):
    assert damage(FORMS[layers].file().SerializeToString(), "onnx", 150) > 30
