"""Pairs of QuantizeLinear and DequantizeLinear, in each form that the specification allows."""

import numpy as np
import pytest
from onnx import TensorProto

from exchange.graphs import Net, run, samples

STEP, SIGNED = 0.04, (np.int8(0),)
WEIGHTS = np.random.default_rng(0).integers(-127, 128, (6, 6)).astype(np.int8)
SCALES = np.geomspace(0.0002, 0.006, 6)


def pair(net, scale=STEP, zero=SIGNED, zero_back=None, **attributes):
    net.then("QuantizeLinear", scale, *zero, **attributes)
    return net.then("DequantizeLinear", scale, *(zero if zero_back is None else zero_back))


def start():
    return Net(1, 6, opset=21)


def around_dense(**form):
    return pair(pair(start(), **form).linear(6, 6), **form)


def with_weights(*stored, gemm=None, **attributes):
    net = pair(start())
    return pair(net.then("Gemm", net.node("DequantizeLinear", *stored, **attributes), **gemm or {}))


FORMS = {
    "int8": around_dense(zero=(np.int8(-20),)),
    "uint8": around_dense(zero=(np.uint8(100),)),
    "no zero points": around_dense(zero=()),
    "no zero point on the way back": around_dense(zero_back=()),
    "output_dtype": around_dense(zero=(), output_dtype=TensorProto.INT8),
    "a narrow grid and then a wide one": pair(pair(pair(start()).linear(6, 6), 0.01, (np.int8(-128),))),
    "two grids at the input": pair(pair(pair(start(), 0.01, (np.int8(-128),))).linear(6, 6)),
    "a grid at the input alone": pair(start(), zero=()).linear(6, 6),
    "a grid at the output alone": pair(start().linear(6, 6), zero=()),
    "a grid between floats": pair(start().linear(6, 6), zero=()).linear(6, 6),
    "a grid on a shortcut": pair(
        pair(start()).apply(
            lambda node, x: node("Add", x, node("DequantizeLinear", node("QuantizeLinear", x, STEP), STEP))
        )
    ),
    "bytes that are reshaped": pair(
        start().then("QuantizeLinear", STEP, np.int8(0)).then("Reshape", [1, 6])
        .then("DequantizeLinear", STEP).linear(6, 6)
    ),
    "a scale for each output": with_weights(WEIGHTS, SCALES, axis=1),
    "a scale for each input": with_weights(WEIGHTS, SCALES, axis=0),
    "a scale for each block": with_weights(WEIGHTS, np.tile(SCALES, (2, 1)), axis=0, block_size=3),
    "weights and alpha": with_weights(WEIGHTS, 0.002, gemm={"alpha": 3.0}),
    "weights with a zero point": with_weights(WEIGHTS, 0.003, np.int8(60)),
}  # fmt: skip


@pytest.mark.parametrize("name", FORMS)
def test_the_board_is_within_a_step_of_onnxruntime(board, imported, name):
    file, x = FORMS[name].file(), samples(20, 6, seed=1)
    expected = [run(file, sample[None])[0][0] for sample in x]
    assert np.ptp(expected) > 20 * STEP
    np.testing.assert_allclose(board.answers(imported(file)[1], x), expected, rtol=0, atol=1.01 * STEP)


REFUSED = {
    "another scale or zero point": around_dense(zero=(np.int8(9),), zero_back=()),
    "another scale or": start().then("QuantizeLinear", 0.1).then("DequantizeLinear", 0.2).linear(6, 3),
    "but of 8 bits": around_dense(zero=(), output_dtype=TensorProto.INT16),
    "with one float32 scale": around_dense(scale=SCALES, zero=()),
    "block_size=2": around_dense(block_size=2),
    "precision=10": pair(Net(1, 6, opset=23), precision=TensorProto.FLOAT16).linear(6, 3),
    "Cast of quantised bytes": start().then("QuantizeLinear", 0.1).then("Cast", to=TensorProto.FLOAT),
    "Relu of quantised bytes": (
        start().then("QuantizeLinear", 0.1, np.int8(9)).then("Relu").then("DequantizeLinear", 0.1, np.int8(9))
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_not_honoured_is_refused_by_name(refusal, name):
    assert name in refusal(REFUSED[name].file())
