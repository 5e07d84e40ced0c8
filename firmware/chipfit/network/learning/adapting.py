"""A network adapts by rehearsal. A quarter of each batch is new samples, and the rest is made up.

Those scatter around the decliner's centres, and their answers are the ones that the network gave before.
"""

from array import array

from chipfit import TYPE_CHECKING, module
from chipfit.data.dataset import Dataset
from chipfit.data.dataset import kernels as data_kernels
from chipfit.declining.learning import teach
from chipfit.engine.linking import Layout
from chipfit.engine.tape import Tape, Tensor
from chipfit.layers.base import Standardize
from chipfit.learning import adapting
from chipfit.learning.sweeping import inputs_of
from chipfit.memory import EarlyCollection, zeros
from chipfit.network.learning import losses
from chipfit.network.learning.optimizers import Adam
from chipfit.network.learning.step import Step, give_up_training
from chipfit.runtime.checks import expect, refusal, whole
from chipfit.runtime.program import Given, Program, core, execute, load_kernels, run

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from chipfit.network.learning.model import Sequential

_kernels = load_kernels("network.learning.adapting_kernels")
_STEPS, _FEWEST_EPOCHS = 1000, 20
# In deviations within a cluster. Noise on the new samples makes each stand for its neighbourhood.
_MADE_UP_NOISE, _NEW_NOISE = 1.3, 0.5
# For a network that has no count of its samples.
PLENTY = 400


def is_blank(model: "Sequential") -> bool:
    """One with no scaling to fit seems trained once it has names. But training moves the last biases."""
    return not (model.is_trained() and (model.taught or any(model.parameters()[-1].buffer)))


def is_plenty(model: "Sequential", data: Dataset) -> bool:
    """Whether the data can stand in for all that the network has learnt, so that `fit` will do."""
    known = model.decliner.clusters.samples() if model.decliner else PLENTY
    return len(data) >= known and not adapting.lacking(model, data)


def has_centres(model: "Sequential") -> bool:
    """Whether its decliner knows where its inputs lay. That of a signal or an image keeps only a summary."""
    own = model.decliner
    return bool(own and own.clusters.samples() and not own.features and len(model.shape) == 1)


def epochs_for(samples: int, batch_size: int) -> int:
    """As in `fit`, an epoch has a step for each `batch_size` samples."""
    return max(-(-_STEPS // -(-samples // batch_size)), _FEWEST_EPOCHS)


def adapt(model: "Sequential", data: Dataset) -> None:
    if is_blank(model):
        return model.fit_few(data)
    adapting.check(model, data)
    if is_plenty(model, data):
        loss = _loss_of(model)
        adapting.add_classes(model, data)
        trainer = module("network.learning.trainer").Trainer(model, Adam(3e-3), loss)
        trainer.fit(data, epochs=epochs_for(len(data), 16), verbose=False)
    else:
        rehearse(model, data, epochs_for(len(data), 16))


def rehearse(
    model: "Sequential", data: Dataset, epochs: int, batch_size: int = 16, lr: float = 3e-3,
    weight_decay: float = 0, balance: bool = False, on_epoch: "Callable[[int, float], object] | None" = None,
) -> None:  # fmt: skip
    """Takes checked data. `on_epoch` gets each epoch's number and loss."""
    loss, optimizer = _loss_of(model), Adam(lr, weight_decay=weight_decay)
    rows = max(whole("batch_size", batch_size), 2)
    if not has_centres(model) and (names := adapting.lacking(model, data)):
        raise adapting.would_forget(names)
    adapting.add_classes(model, data)
    _, classes, mapping = losses.match(model, loss, data)
    expect(mapping or not balance, "balance", "labels", "targets")
    weights = module("network.learning.options").class_weights(model, data, mapping) if balance else None
    weights = weights and array("f", [weight or 1 for weight in weights])
    with inputs_of(model, data) as inputs:
        if not mapping:
            inputs = module("learning.error_codes").for_regression(inputs, None)[0]
        if model.error_bars:
            model.error_bars.forget_errors()
        try:
            with EarlyCollection():
                copying, filling, step, batch = record(model, inputs, optimizer, rows, weights)
                execute(*copying)
                filling = Program(*filling)
        except MemoryError:
            raise give_up_training(model, optimizer, rows) from None
        taught = [classes.index(name) for name in adapting.present(data)] if classes else ()
        losses.settle(model, loss, classes, data, taught)
        blocks, places, steps = batch.blocks(rows), _places(inputs, new_rows(rows)), -(-len(inputs) // rows)
        for epoch in range(1, epochs + 1):
            total = 0
            for _ in range(steps):
                if status := run(filling.code, *next(places) + (mapping,)):
                    raise refusal(status)
                total += step.run(blocks, None, rows)[0]
            if on_epoch:
                on_epoch(epoch, total / steps)
        # Only now, as the old network has wrong answers around the new samples' centres.
        step = filling = None
        if mapping:
            teach(model, inputs, mapping)
        else:
            module("declining.learning_intervals").teach(model, inputs, None)


def new_rows(rows: int) -> int:
    return max(rows // 4, 1)


def record(
    model: "Sequential", inputs: Dataset, optimizer: Adam, rows: int, weights: array | None = None
) -> tuple[list, list, Step, Dataset]:
    """Operations that begin, by copying the old weights; those that fill a batch; the Step; and that batch.

    Filling is given a block's order, a place in it, its count, values and answers, and the labels' mapping.
    """
    x, y, loss = zeros(rows * model.n_features), zeros(rows * model.n_outputs), _loss_of(model)
    batch = Dataset.of(model.shape, rows, values=x, answers=y, n_targets=model.n_outputs)
    step = Step(model, loss, batch, rows, optimizer, weights)
    step.prepare_update()
    new = new_rows(rows)
    made_x, made_y = memoryview(x)[new * model.n_features :], memoryview(y)[new * model.n_outputs :]
    copying, answering = _record_old_answers(model, loss, made_x, made_y, step.pool)
    states = zeros(2, "i")
    beginning = copying + [(_kernels.restart, states)]
    return beginning, _record_samples(model, inputs, x, y, states) + answering, step, batch


def _record_samples(model: "Sequential", inputs: Dataset, x: array, y: array, states: array) -> list:
    width, outputs, rows = model.n_features, model.n_outputs, len(x) // model.n_features
    new = new_rows(rows)
    picked, made_x = zeros(new, "i"), memoryview(x)[new * width :]
    operations = [
        (_kernels.pick_around, Given("i"), Given(), Given(), picked, new),
        inputs.gathering(x, picked, new),
    ]
    if inputs.n_targets:
        operations.append((data_kernels.gather_floats, Given("f"), y, picked, new, outputs, 0))
    else:
        one_hot = load_kernels("network.learning.kernels").one_hot
        operations.append((one_hot, Given("H"), Given("i"), y, picked, new, outputs))
    if model.decliner and has_centres(model):
        (centres, counts, scales), sizes = model.decliner.clusters.arrays[:3], model.decliner.clusters.sizes
        operations.append((_kernels.add_noise, x, new, scales, width, 1, _NEW_NOISE, states))
    else:
        centres, scales = _whole_spread(model, inputs)
        counts, sizes = array("f", (1,)), (len(scales), 1, 1)
    inner = width // sizes[0]
    return operations + [
        (_kernels.draw_centres, made_x, rows - new, centres, counts) + sizes + (inner, states),
        (_kernels.add_noise, made_x, rows - new, scales, sizes[0], inner, _MADE_UP_NOISE, states),
    ]


def _record_old_answers(model: "Sequential", loss: str, x: memoryview, y: memoryview, pool: dict) -> tuple:
    """Operations that copy the weights, and those that answer the rows x by that copy."""
    rows, tape = len(x) // model.n_features, Tape()
    inputs = Tensor((rows,) + model.shape)
    inputs.buffer = x  # type: ignore
    live = [(tensor, tensor.buffer) for tensor in model.tensors if _may_change(model, tensor)]
    try:
        for tensor, values in live:
            tensor.buffer = zeros(len(values))
        copying = [(core.give, tensor.buffer, len(values), values, len(values)) for tensor, values in live]
        outputs = model.record(tape, inputs)
        operations = Layout(tape, (outputs,), pool).link()
    finally:
        for tensor, values in live:
            tensor.buffer = values
    scores = outputs.base.buffer
    if loss == "cross_entropy":
        operations.append((core.softmax, y, scores, rows, model.n_outputs, 1.0))
    elif loss == "binary_ce":
        operations.append((module("layers.activations").kernels.sigmoid, y, scores, len(y)))
    else:
        operations.append((core.give, y, len(y), scores, len(y)))
    return copying, operations


def _may_change(model: "Sequential", tensor: Tensor) -> bool:
    return not any([layer.frozen and tensor in layer.contents()[1] for layer in model.members])


def _whole_spread(model: "Sequential", inputs: Dataset) -> tuple[array, array]:
    """Each feature's or channel's mean, and 1 over its deviation: in the old data, if the network knows."""
    first = model.layers[0]
    if isinstance(first, Standardize):
        return first.state[0].buffer, first.state[1].buffer
    moments = module("network.learning.scaling").moments
    means, deviations = moments(inputs, [], (Given("f"),), model.shape[0], model.n_features)
    return means, array("f", [value and 1 / value for value in deviations])


def _loss_of(model: "Sequential") -> str:
    """The one that keeps the meaning of its outputs."""
    by_activation = {"softmax": "cross_entropy", "sigmoid": "binary_ce"}
    is_plain = model.naming.is_regression() or not (model.output_activation or model.ends_in_probabilities())
    return losses.choose(model, "mse" if is_plain else by_activation.get(model.output_activation), False)


def _places(data: Dataset, rows: int) -> "Iterator[tuple]":
    """For each step without end, where its new samples are."""
    cursor, seed = data.cursor(rows), 0
    while True:
        seed += 1
        for order, count, values, answers in cursor.blocks(seed):
            for place in range(0, count, rows):
                yield order, place, count, values, answers
