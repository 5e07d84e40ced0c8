"""LiteRT's reference kernels say what each .tflite file must give."""

import numpy as np
import pytest

import chipfit as cf
from chipfit_host.exchange.exporting import to_onnx
from exchange.graphs import layers_of, run, samples
from exchange.lite import Lite, LiteRT, packed, schema


def image():
    return Lite(9, 8, 3)


def inverted_block(net):
    return net.conv(20, 1, activation="RELU6").depthwise(3).then("HARD_SWISH").conv(8, 1)


def conv1d(net, filters, kernel):
    """As Keras writes it: over an image of one row."""
    return net.reshape(1, *net.shape).conv(filters, (1, kernel), activation="RELU").reshape(*net.shape[1:])


def pool1d(net):
    length, channels = net.shape
    return net.reshape(length, 1, channels).pool("MAX", (2, 1), 2, "SAME").reshape(-(-length // 2), channels)


# The float layers that each must become, and its graph.
FORMS = {
    "Dense ReLU Dense": Lite(5).dense(20, activation="RELU").dense(3),
    "ChannelsFirst Conv2D ReLU MaxPool2D Conv2D AvgPool2D Flatten Dense": (
        image().conv(5, 3, 2, activation="RELU").pool("MAX", 2, 2, "SAME").conv(4, 2)
        .pool("AVERAGE", 2, 1, "SAME").reshape(24).dense(3)
    ),
    "ChannelsFirst Conv2D ReLU6 Residual DepthwiseConv2D GlobalAvgPool Dense": (
        image().then("PAD", [[0, 0], [0, 1], [1, 2], [0, 0]], shape=(10, 11, 3))
        .conv(8, 3, 2, "VALID", activation="RELU6").join(inverted_block).depthwise(3, 2).mean()
        .reshape(1, 1, 8).conv(3, 1).reshape(3)
    ),
    "ChannelsFirst Conv2D Residual ReLU AvgPool2D Flatten Dense": (
        image().conv(4, 3)
        .join(lambda net: net.conv(17, 3, 2, activation="RELU").conv(17, 3), lambda net: net.conv(17, 1, 2),
              activation="RELU")
        .pool("AVERAGE", (5, 4), 1).dense(3)
    ),
    "ChannelsFirst Conv2D DepthwiseConv2D LeakyReLU Flatten Dense Tanh Dense": (
        Lite(7, 6, 1).depthwise(4, 2, multiplier=3).depthwise(2, multiplier=2).then("LEAKY_RELU", alpha=0.2)
        .dense(6).then("TANH").dense(3)
    ),
    "Conv1D ReLU MaxPool1D Conv1D ReLU GlobalAvgPool Dense": (
        conv1d(pool1d(conv1d(Lite(13, 3), 4, 4)), 6, 3).mean().dense(3)
    ),
    "Reshape ChannelsFirst Conv1D ReLU Flatten Dense": conv1d(Lite(21).reshape(7, 3), 4, 3).dense(3),
    "ChannelsFirst Standardize Conv2D Sigmoid MaxPool2D Flatten Dense": (
        image().then("SUB", [0.5, -0.25, 1.0]).then("MUL", [2.0, 1.0, 0.5]).conv(4, 3).then("LOGISTIC")
        .then("REDUCE_MAX", [1, 2], shape=(4,)).dense(3)
    ),
    "ChannelsFirst Conv2D ChannelsLast": Lite(3, 4, 2).conv(3, 2),
}  # fmt: skip
# As PyTorch's converters write them: the input has its channels first, and is turned for the first window.
PYTORCH = {
    "image": Lite(3, 8, 10).transpose(2, 3, 1).conv(4, 3).mean().dense(3),
    "cube": Lite(3, 3, 3).then("MUL", samples(3, 1, 1)).transpose(2, 3, 1).conv(4, 3).dense(3),
    "padded image": (
        Lite(3, 5, 4).then("PAD", [[0, 0], [0, 0], [1, 1], [1, 1]], shape=(3, 7, 6)).transpose(2, 3, 1)
        .conv(4, 3, 1, "VALID").transpose(3, 1, 2).dense(3)
    ),
    "grey image": Lite(1, 6, 5).reshape(6, 5, 1).conv(4, 3).dense(3),
    "signal": conv1d(Lite(3, 16).transpose(2, 1), 4, 3).mean().dense(3),
    "signal, reshaped first": Lite(3, 9).reshape(3, 1, 9).transpose(2, 3, 1).conv(4, (1, 3)).dense(3),
    "one channel": Lite(1, 16).reshape(1, 16, 1).conv(4, (1, 3)).dense(3),
}  # fmt: skip


@pytest.mark.parametrize("int8", [False, True])
@pytest.mark.parametrize("name", PYTORCH)
def test_an_input_with_channels_first_keeps_them_first(board, imported, name, int8):
    file, shape = PYTORCH[name].file(int8), PYTORCH[name].shapes[0][1:]
    (model, path), reference, x = imported(file), LiteRT(file), samples(4, *shape, seed=1)
    assert (model.input_shape, model.channels_last, model.is_signal) == (shape, False, len(shape) == 2)
    step = reference.output["quantization"][0]
    np.testing.assert_allclose(board.answers(path, x), list(map(reference, x)), atol=1.01 * step or 1e-4)


@pytest.mark.parametrize("layers", FORMS)
def test_floats_give_literts_scores(board, imported, layers):
    net = FORMS[layers]
    model, path = imported(net.file())
    assert layers_of(model) == layers
    x = samples(4, *net.shapes[0][1:], seed=1)
    np.testing.assert_allclose(
        board.flat_answers(path, x), list(map(LiteRT(net.file()), x)), rtol=0, atol=1e-4
    )


@pytest.mark.parametrize("layers", FORMS)
def test_int8_gives_literts_scores_and_so_does_its_export(board, imported, layers):
    net = FORMS[layers]
    reference = LiteRT(net.file(int8=True))
    model, path = imported(net.file(int8=True))
    assert [type(x).__name__ for x in model.members if isinstance(x, cf.Dense | cf.Conv1D)] == []
    x = samples(20, *net.shapes[0][1:], seed=1)
    scores, step = board.flat_answers(path, x), reference.output["quantization"][0]
    # These are within a step of LiteRT's, which later layers may magnify. All else is exact.
    is_exact = not any(name in layers for name in ("Residual Depth", "Tanh", "Sigmoid"))
    np.testing.assert_allclose(
        scores, list(map(reference, x)), rtol=0, atol=(0.01 if is_exact else 4.01) * step
    )
    assert np.ptp(scores, axis=0).min() > 8 * step

    file = to_onnx(model)
    assert np.abs(run(file, x.transpose(0, 2, 1) if model.is_signal else x)[0] - scores).mean() < 2 * step
    again, path = imported(file)
    assert again.kind == "int8"
    assert np.abs(board.flat_answers(path, x) - scores).mean() < 0.2 * step


def excitation(net):
    return net.mean().dense(2, activation="RELU").dense(4).then("LOGISTIC").reshape(1, 1, 4)


def dealt_out():
    """A dilated Conv1D, as Keras writes it for a batch of any size."""
    net = Lite(9, 2).then("SPACE_TO_BATCH_ND", [2], [[2, 3]], shape=(7, 2))
    net.then("EXPAND_DIMS", np.array(1), shape=(1, 7, 2)).conv(3, (1, 3), 1, "VALID")
    return net.then("RESHAPE", [-1, 5, 3], shape=(5, 3)).then(
        "BATCH_TO_SPACE_ND", [2], [[0, 1]], shape=(9, 3)
    )


BRANCHED = {
    "Concat": image().conv(2, 1).join(
        lambda net: net.conv(3, 3, activation="RELU"), kind="CONCATENATION", axis=-1, shape=(9, 8, 5)
    ),
    "Multiply": image().conv(4, 3).join(excitation, kind="MUL"),
    "SiLU": image().conv(4, 3).join(lambda net: net.then("LOGISTIC"), kind="MUL"),
    "Conv2D": image().conv(2, (3, 2), dilationHFactor=2, dilationWFactor=3),
    "DepthwiseConv2D": image().depthwise(3, dilationHFactor=2, dilationWFactor=2),
    "Conv1D": dealt_out(),
    "ELU": Lite(5).dense(8).then("ELU"),
}  # fmt: skip
BRANCHED = {layer: net.dense(3) for layer, net in BRANCHED.items()}


@pytest.mark.parametrize(
    ("layer", "int8"),
    [(layer, False) for layer in BRANCHED]
    + [(layer, True) for layer in ("Multiply", "SiLU", "Conv2D", "ELU")],
)
def test_branches_and_dilations_give_literts_scores(board, imported, layer, int8):
    file, x = BRANCHED[layer].file(int8), samples(6, *BRANCHED[layer].shapes[0][1:], seed=1)
    (model, path), reference = imported(file), LiteRT(file)
    assert int8 or layer in layers_of(model).split()
    scores, step = board.flat_answers(path, x), reference.output["quantization"][0]
    np.testing.assert_allclose(scores, list(map(reference, x)), rtol=0, atol=3.01 * step or 1e-4)
    exported = run(to_onnx(model), x.transpose(0, 2, 1) if model.is_signal else x)[0]
    np.testing.assert_allclose(exported, scores, rtol=0, atol=3.01 * step or 1e-4)


LAYERS = {
    "dense": lambda net: net.dense(19, activation="RELU6"),
    "conv": lambda net: net.conv(7, (2, 3), 2),
    "depthwise": lambda net: net.depthwise(3, 2, activation="RELU"),
    "max": lambda net: net.pool("MAX", 3, 2, "SAME"),
    "average": lambda net: net.pool("AVERAGE", 3, 2, "SAME"),
    "mean": Lite.mean,
    "add": lambda net: net.join(lambda net: net.conv(3, 1), activation="RELU"),
    "shift": lambda net: net.then("ADD", [0.5, -2.0, 1.0]),
    "scale": lambda net: net.then("MUL", [0.5, -2.0, 1.0]),
    "leaky": lambda net: net.then("LEAKY_RELU", alpha=0.1),
    **{
        name: lambda net, name=name: net.then(name)
        for name in ("RELU", "RELU6", "HARD_SWISH", "TANH", "LOGISTIC")
    },
}


@pytest.mark.parametrize("name", LAYERS)
def test_each_int8_layer_is_within_a_step(board, imported, name):
    file = LAYERS[name](image().conv(3, 1)).file(int8=True)
    reference, x = LiteRT(file), samples(10, 9, 8, 3, seed=1)
    model, path = imported(file, regression=True)
    assert layers_of(model).count("Dequantize") == 1
    step = reference.output["quantization"][0]
    np.testing.assert_allclose(board.flat_answers(path, x), list(map(reference, x)), rtol=0, atol=1.01 * step)


@pytest.mark.parametrize("int8", [False, True])
def test_a_signal_is_rows_of_readings_a_window_or_flat_as_keras_has_it(imported, int8):
    file = conv1d(Lite(6, 3), 4, 3).dense(3).softmax().file(int8)
    model, x = cf.load(str(imported(file)[1])), samples(6, 3, seed=1)
    assert layers_of(model).endswith("Int8Dense Dequantize" if int8 else "Dense")
    window = model.window()
    assert [window.push(reading) for reading in x.tolist()][-1]
    for sample in (x.tolist(), x.ravel().tolist(), window):
        np.testing.assert_allclose(
            model.predict_proba(sample), LiteRT(file)(x), atol=1 / 256 if int8 else 1e-5
        )


@pytest.mark.parametrize("stored", [np.float16, np.int8])
def test_weights_stored_small_become_floats(imported, stored):
    net = Lite(5).dense(3)
    model, weights = net.model(), net.constants[1]
    graph, small = model.subgraphs[0], (weights if stored is np.float16 else weights * 50).astype(stored)
    graph.tensors.append(schema.TensorT([3, 5], getattr(schema.TensorType, small.dtype.name.upper()), 1))
    graph.tensors[-1].quantization = schema.QuantizationParametersT(scale=[0.02], zeroPoint=[0])
    model.buffers[1].data, graph.tensors[1].buffer = np.frombuffer(small.tobytes(), np.uint8), 0
    model.operatorCodes.append(schema.OperatorCodeT(schema.BuiltinOperator.DEQUANTIZE))
    graph.operators.insert(0, schema.OperatorT(1, [len(graph.tensors) - 1], [1]))
    x = samples(5)
    np.testing.assert_allclose(
        imported(packed(model))[0].scores(x.tolist()), LiteRT(packed(model))(x), atol=1e-5
    )


def with_weights_at_offsets(model):
    """After the FlatBuffer, as Google's quantiser stores those of a large model."""
    stored = [buffer for buffer in model.buffers if buffer.data is not None]
    weights = b""
    for buffer in stored:
        content = buffer.data.tobytes()
        buffer.data, buffer.offset, buffer.size = None, 4096 + len(weights), len(content)
        weights += content + bytes(-len(content) % 16)
    return packed(model).ljust(4096, b"\0") + weights


@pytest.mark.parametrize("int8", [False, True])
def test_weights_may_follow_the_flatbuffer(imported, refusal, int8):
    file, x = with_weights_at_offsets(Lite(5).dense(20, activation="RELU").dense(3).model(int8)), samples(5)
    np.testing.assert_allclose(imported(file)[0].scores(x.tolist()), LiteRT(file)(x), atol=1e-5)
    assert "damaged" in refusal(file[:-40])


def test_a_bias_without_a_scale_counts_in_steps_of_the_sum(imported):
    net, x = Lite(5).dense(3), samples(5)
    model = net.model(int8=True)
    model.subgraphs[0].tensors[2].quantization = None
    expected = LiteRT(net.file(int8=True))(x)
    np.testing.assert_allclose(imported(packed(model))[0].scores(x.tolist()), expected, atol=1e-5)


def test_a_second_grid_keeps_the_clipping_of_the_first(imported):
    model, x = Lite(5).dense(8).reshape(8).model(int8=True), samples(5)
    quantize = schema.BuiltinOperator.QUANTIZE
    model.operatorCodes[1] = schema.OperatorCodeT(quantize, builtinCode=quantize)
    model.subgraphs[0].operators[1].inputs.pop()
    narrow = model.subgraphs[0].tensors[3].quantization
    narrow.scale, narrow.zeroPoint = [narrow.scale[0] / 2], [-128]
    reference = LiteRT(packed(model))
    step = reference.output["quantization"][0]
    np.testing.assert_allclose(imported(packed(model))[0].scores(x.tolist()), reference(x), atol=1.01 * step)


def edited(net, edit):
    model = net.model(int8=True)
    edit(model.subgraphs[0])
    return packed(model)


def by_blocks(graph):
    graph.tensors[1].quantization.detailsType = schema.QuantizationDetails.BlockwiseQuantization
    graph.tensors[1].quantization.details = schema.BlockwiseQuantizationT(blockSize=2)


def with_newer_option(graph):
    graph.operators[0].builtinOptions.quantSpec = [1]


def with_another_scale(graph):
    graph.tensors[-1].quantization.scale = [1.0]


def with_type(net, tensor, name):
    model = net.model(int8=True)
    model.subgraphs[0].tensors[tensor].type = getattr(schema.TensorType, name)
    return packed(model)


def custom():
    model = Lite(4).then("CUSTOM").model()
    model.operatorCodes[0].customCode = "AudioSpectrogram"
    return packed(model)


def too_fine():
    model = Lite(4).dense(2).model(int8=True)
    model.subgraphs[0].tensors[-1].quantization.scale = [1e-6]
    return packed(model)


REFUSED = {
    "samples into a batch": lambda: image().join(lambda net: net.conv(3, 1), kind="CONCATENATION").file(),
    "operator 'AudioSpectrogram'": custom,
    "activation RELU_N1_TO_1": lambda: Lite(4).dense(2, activation="RELU_N1_TO_1").file(),
    "fused activation TANH": lambda: Lite(4).dense(2, activation="TANH").file(),
    "quantisation by blocks": lambda: edited(Lite(4).dense(2), by_blocks),
    "field 6 of its FullyConnectedOptions": lambda: edited(Lite(4).dense(2), with_newer_option),
    "RESHAPE that changes the scale": lambda: edited(Lite(4).dense(2).reshape(1, 2), with_another_scale),
    "activations of type int16": lambda: with_type(Lite(4).dense(2), 3, "INT16"),
    "uint8 weights": lambda: with_type(Lite(4).dense(2), 1, "UINT8"),
    "weights of type int4": lambda: with_type(Lite(4).dense(2), 1, "INT4"),
    "output scale must exceed twice": too_fine,
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_unsupported_is_refused_by_name(refusal, name):
    assert name in refusal(REFUSED[name]())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("int8", [False, True])
def test_a_damaged_file_is_read_or_refused_in_one_line(damage, int8):
    net = Lite(4, 4, 1).conv(2, 2, 2).join(lambda net: net.depthwise(1)).pool("MAX", 2, 1).mean().dense(2)
    assert damage(net.softmax().file(int8), "tflite", 300) > 60
