"""Recurrent layers in the forms that PyTorch and Keras write. onnxruntime and LiteRT say what they give."""

import numpy as np
import pytest
from onnx import helper

from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.exporting import to_onnx
from exchange.graphs import Net, layers_of, run, samples
from exchange.lite import Lite, LiteRT, packed, schema

STEPS, WIDTH, HIDDEN = 5, 3, 4
GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


def cell(net, kind, n_in=WIDTH, *later_inputs, output=0, **settings):
    """ONNX's operator, on steps that come first."""
    ways, width = 1 + (settings.get("direction") == "bidirectional"), GATES[kind] * HIDDEN
    weights = [3 * net.weights(ways, width, size) for size in (n_in, HIDDEN)]
    settings = ({"linear_before_reset": 1} if kind == "GRU" else {}) | settings
    net.then(kind, *weights, samples(ways, 2 * width), *later_inputs, hidden_size=HIDDEN, **settings)
    net.nodes[-1].output[:] = [f"unused {len(net.nodes)} {at}" for at in range(output)] + [net.result]
    return net


def readings(batch="batch"):
    return Net(batch, STEPS, WIDTH).then("Transpose", perm=[1, 0, 2])


def batch_first(net):
    return net.then("Transpose", perm=[2, 0, 1, 3]).then("Reshape", [0, 0, -1])


ONNX_FORMS = {
    "LSTM Dense": batch_first(cell(readings(), "LSTM")).then("Gather", -1, axis=1).linear(HIDDEN, 2),
    "GRU GRU": (
        cell(cell(readings(3), "GRU").then("Squeeze", [1]), "GRU", HIDDEN, output=1).then("Squeeze", [0])
    ),
    "RNN GlobalAvgPool": (
        batch_first(cell(readings(), "RNN", activations=["Relu"])).then("ReduceMean", [1], keepdims=0)
    ),
    "Concat": batch_first(cell(readings(), "GRU", direction="bidirectional")).then("Gather", -1, axis=1),
    "GRU Slice": batch_first(cell(readings(), "GRU", direction="reverse")).then("Slice", [1], [3], [1]),
    "Conv1D LSTM": cell(
        Net("batch", 2, 6).conv(WIDTH, 2, 2).then("Transpose", perm=[2, 0, 1]), "LSTM", output=1
    ).then("Squeeze", [0]),
}  # fmt: skip


@pytest.mark.parametrize("layers", ONNX_FORMS)
def test_onnx_agrees_with_onnxruntime(board, imported, layers):
    file, x = ONNX_FORMS[layers].file(), samples(3, *ONNX_FORMS[layers].shape[1:])
    model, path = imported(file)
    assert (layers_of(model), model.is_signal) == (layers, True)
    found = board.flat_answers(path, x) if model.channels_last else board.answers(path, x)
    np.testing.assert_allclose(found, run(file, x)[0].reshape(3, -1), atol=1e-5)


def test_steps_may_come_before_the_batch(imported):
    file = cell(Net(STEPS, "batch", WIDTH), "LSTM", output=1).then("Squeeze", [0]).file()
    x = samples(STEPS, 1, WIDTH)
    np.testing.assert_allclose(imported(file)[0].scores(x[:, 0].tolist()), run(file, x)[0][0], atol=1e-5)


REFUSED = {
    "resets its state before": cell(readings(), "GRU", linear_before_reset=0),
    "another state than zeros": cell(readings(1), "RNN", WIDTH, "", samples(1, 1, HIDDEN)),
    "several lengths": cell(readings(1), "RNN", WIDTH, np.int32([2])),
    "peepholes": cell(readings(), "LSTM", WIDTH, "", "", "", samples(1, 3 * HIDDEN)),
    "activations HardSigmoid, Tanh": cell(readings(), "GRU", activations=["HardSigmoid", "Tanh"]),
    "cell of an LSTM": cell(readings(), "LSTM", output=2),
    "clip=1": cell(readings(), "LSTM", clip=1.0),
    "steps of 2 values": cell(readings(), "LSTM", 2),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_is_unsupported_is_refused_by_name(refusal, name):
    assert name in refusal(REFUSED[name].file())


def test_a_state_that_is_a_second_output_is_named(refusal):
    file = batch_first(cell(readings(), "GRU")).file()
    file.graph.node[1].output.append("state")
    file.graph.output.append(helper.make_tensor_value_info("state", 1, [1, 1, HIDDEN]))
    assert "one output" in refusal(file)


class Cells(Lite):
    """Keras's cells, as its converter spells them out. Tensors are known by their index."""

    def constant(self, values):
        values = np.asarray(values)
        self.constants[len(self.shapes)] = values.astype(np.float32 if values.dtype.kind == "f" else np.int32)
        self.shapes.append(values.shape)
        return len(self.shapes) - 1

    def op(self, kind, x, *operands, shape=None, **options):
        self.result = x
        self.then(kind, *operands, **options)
        self.shapes[-1] = self.shapes[x] if shape is None else shape
        return self.result

    def step(self, kind, weights, x, h, c, gate="LOGISTIC"):
        def shares(x, weight, bias):
            y = self.op("FULLY_CONNECTED", x, weight, bias, shape=(1, GATES[kind] * HIDDEN))
            starts = range(0, GATES[kind] * HIDDEN, HIDDEN)
            return [op("SLICE", y, [0, at], [1, HIDDEN], shape=(1, HIDDEN)) for at in starts]

        op = self.op
        a, b = shares(x, *weights[::2]), shares(h, *weights[1::2])
        sums = [op("ADD", *pair) for pair in zip(a, b, strict=True)]
        if kind == "RNN":
            return op("TANH", sums[0]), c
        if kind == "GRU":
            z, new = op(gate, sums[0]), op("TANH", op("ADD", a[2], op("MUL", op(gate, sums[1]), b[2])))
            rest = op("SUB", self.constant(1.0), z, shape=(1, HIDDEN))
            return op("ADD", op("MUL", z, h), op("MUL", rest, new)), c
        c = op("ADD", op("MUL", op(gate, sums[1]), c), op("MUL", op(gate, sums[0]), op("TANH", sums[2])))
        return op("MUL", op(gate, sums[3]), op("TANH", c)), c

    def cell_weights(self, kind):
        width = GATES[kind] * HIDDEN
        shapes = (width, WIDTH), (width, HIDDEN), (width,), (width,)
        return [self.constant(self.weights(*shape, fan=4)) for shape in shapes]


def unrolled(kind, start=0.0, order=range(STEPS), **options):
    net = Cells(STEPS, WIDTH)
    weights, h = net.cell_weights(kind), net.constant(np.full((1, HIDDEN), start))
    c = h
    for at in order:
        x = net.op("GATHER", 0, np.array(at), axis=1, shape=(1, WIDTH))
        h, c = net.step(kind, weights, x, h, c, **options)
    net.result = h
    return net.dense(2).file()


def looped(kind, counts=1):
    """A WHILE carries the counter, the sample and the states."""
    shapes = [(), (1, STEPS, WIDTH), (1, HIDDEN), (1, HIDDEN)]
    main, test, body = Cells(STEPS, WIDTH), Cells(), Cells()
    test.shapes, body.shapes = shapes[:], shapes[:]
    test.op("LESS", 0, np.array(STEPS))
    x = body.op("GATHER", 1, 0, axis=1, shape=(1, WIDTH))
    h, c = body.step(kind, body.cell_weights(kind), x, 2, 3)
    carried = [body.op("ADD", 0, np.array(counts)), 1, h, c]
    zeros = main.constant(np.zeros((1, HIDDEN)))
    state = main.op(
        "WHILE", main.constant(0), 0, zeros, zeros, shape=shapes[2], condSubgraphIndex=1, bodySubgraphIndex=2
    )
    main.shapes += [shapes[0], shapes[1], shapes[3]]
    model = main.dense(2).model()
    for net, outputs in ((test, [test.result]), (body, carried)):
        net.model(within=model)
        model.subgraphs[-1].inputs, model.subgraphs[-1].outputs = [0, 1, 2, 3], outputs
        for index in (0, outputs[0]):
            model.subgraphs[-1].tensors[index].type = schema.TensorType.INT32
    model.subgraphs[1].tensors[test.result].type = schema.TensorType.BOOL
    model.subgraphs[0].tensors[state + 1].type = schema.TensorType.INT32
    model.subgraphs[0].operators[0].outputs = [state + 1, state + 2, state, state + 3]
    return packed(model)


def fused(clip=10.0):
    net = Cells(STEPS, WIDTH)
    weights = [net.constant(net.weights(HIDDEN, size)) for size in [WIDTH] * 4 + [HIDDEN] * 4]
    biases, states = (
        [net.constant(net.weights(HIDDEN)) for _ in range(4)],
        [len(net.shapes), len(net.shapes) + 1],
    )
    net.shapes += [(1, HIDDEN)] * 2
    operands = *weights, -1, -1, -1, *biases, -1, -1, *states, -1, -1, -1, -1
    net.then(
        "UNIDIRECTIONAL_SEQUENCE_LSTM", *operands, shape=(STEPS, HIDDEN), activation="TANH", cellClip=clip
    )
    net.then(
        "STRIDED_SLICE",
        [0, -1, 0],
        [0, 0, 0],
        [1, 1, 1],
        shape=(HIDDEN,),
        beginMask=5,
        endMask=5,
        shrinkAxisMask=2,
    )
    model = net.dense(2).model()
    for index in states:
        model.subgraphs[0].tensors[index].isVariable = True
    return packed(model)


@pytest.mark.parametrize(
    ("kind", "make"),
    [(kind, lambda kind=kind, form=form: form(kind)) for kind in GATES for form in (unrolled, looped)]
    + [
        ("GRU", lambda: unrolled("GRU", order=range(STEPS)[::-1])),
        ("LSTM", fused),
        ("LSTM", lambda: fused(0.3)),
    ],
)
def test_tflite_agrees_with_litert(board, imported, kind, make):
    file, x = make(), samples(3, STEPS, WIDTH)
    model, path = imported(file)
    assert (layers_of(model), model.input_shape, model.is_signal) == (f"{kind} Dense", (WIDTH, STEPS), True)
    np.testing.assert_allclose(board.flat_answers(path, x), [LiteRT(file)(sample) for sample in x], atol=1e-5)


@pytest.mark.parametrize(
    ("cause", "make"),
    [
        ("start from zeros", lambda: unrolled("GRU", 0.5)),
        ("the usual RNN, GRU and LSTM", lambda: unrolled("LSTM", gate="RELU")),
        ("in all rounds of its loops", lambda: looped("RNN", counts=0)),
    ],
)
def test_a_cell_that_only_looks_alike_is_refused(refusal, monkeypatch, cause, make):
    monkeypatch.setattr("chipfit_host.exchange.importing.tflite_reader.MOST_UNROLLED", 500)
    assert cause in refusal(make())


def test_a_clip_that_can_matter_is_not_lost_in_an_export(imported):
    file, x = fused(), samples(1, STEPS, WIDTH)
    exported = to_onnx(imported(file)[0])
    np.testing.assert_allclose(run(exported, x.transpose(0, 2, 1))[0][0], LiteRT(file)(x), atol=1e-5)
    with pytest.raises(ChipfitError, match=r"within 0\.3"):
        to_onnx(imported(fused(0.3))[0])


@pytest.mark.filterwarnings("error")
def test_a_damaged_loop_is_read_or_refused_in_one_line(damage, monkeypatch):
    monkeypatch.setattr("chipfit_host.exchange.importing.tflite_reader.MOST_UNROLLED", 200)
    assert damage(looped("GRU"), "tflite", 150) > 30
