"""What the calls in an inner loop allocate, how many calls they make, and how much memory models hold."""

import sys
from array import array
from collections import Counter

import pytest

from board_kit import Noise, allocated, blobs, cf, in_use, made, network, refusal
from scenarios import run

NETWORKS = [
    ("Dense(4, 16), ReLU(), Dense(16, 3)", (4,)),
    ("Standardize(), Dense(64, 32), BatchNorm1D(32), GELU(), Dropout(), Dense(32, 3)", (64,)),
    ("Conv1D(1, 4, 5, padding=2), ReLU(), MaxPool1D(2), Flatten(), Dense(32, 3)", (1, 16)),
    ("Dense(4, 8), Reshape(2, 4), Attention(4, 2), LayerNorm(4), GlobalAvgPool(), Dense(4, 3)", (4,)),
]


def test_the_measurement_sees_an_allocation(compiled):
    def scenario():
        return allocated(lambda: None), allocated(lambda: bytearray(100))

    nothing, something = run(compiled, scenario)
    assert nothing == 0
    assert something >= 100


@pytest.mark.parametrize(("layers", "shape"), NETWORKS)
def test_a_networks_steps_and_predictions_allocate_nothing(compiled, layers, shape):
    def scenario(layers, shape):
        model, found = network(layers, shape), {}
        trainer, x = cf.Trainer(model, cf.Adam()), Noise(1).values(shape[-1])
        for rows in (20, 100):
            data = cf.Dataset(array("f", list(x) * rows), [row % 3 for row in range(rows)], shape=shape)
            one, two = (
                allocated(lambda data=data, n=epochs: trainer.fit(data, epochs=n, verbose=False), 1)
                for epochs in (1, 2)
            )
            found[rows] = [two - one]
            for batch in (data.next_batch(rows), ([x] * rows, [0, 1] * (rows // 2))):
                found[rows].append(allocated(lambda batch=batch: trainer.step(batch[0], batch[1])))
        out = model.scores(x)
        found["answers"] = [
            allocated(lambda: model.predict(x)),
            allocated(lambda: model.classify(x)),
            allocated(lambda: model.scores(x, out)),
            allocated(lambda: model.predict_proba(x, out)),
        ]
        return found

    found = run(compiled, scenario, layers, shape)
    # An epoch allocates the same for 7 steps as for 2, and `step` the same for 100 rows as for 20.
    assert found[100] == found[20]
    # The loss, and its sum, are floats.
    assert max(found[100][1:]) <= 32
    assert found["answers"] == [0] * 4


@pytest.mark.parametrize("kind", ["SEFR", "LDA"])
def test_one_pass_models_allocate_nothing(compiled, kind):
    def scenario(kind):
        model, x = getattr(cf, kind)(3, 3), array("f", [1, 2, 3])
        model.fit(cf.Dataset(*blobs()))
        out = model.scores(x)
        found = {
            "learn": allocated(lambda: model.learn(x, 1)),
            "learn by name": allocated(lambda: model.learn(x, "c")),
            "predict": allocated(lambda: model.predict(x)),
            "classify": allocated(lambda: model.classify(x)),
            "scores": allocated(lambda: model.scores(x, out)),
        }
        if kind == "SEFR":
            model.begin_refine()
            found["refine"] = allocated(lambda: model.refine(x, 1))
            found["refine by name"] = allocated(lambda: model.refine(x, "a"))
        return found

    found = run(compiled, scenario, kind)
    assert found == dict.fromkeys(found, 0)


def test_the_live_loop_allocates_nothing(compiled):
    def scenario():
        sliding, triggered, features = cf.Window(3, 8, hop=2), cf.Window(3, 8, trigger=1), cf.Features(3, 8)
        readings, found = [array("f", [1, 2, 3]), [9.5, 2, 3], (1, 2, 3), array("h", [1, 2, 3])], []
        for window in (sliding, triggered):
            found += [allocated(lambda w=window, r=reading: w.push(r), 20) for reading in readings]
        model = cf.SEFR(features.n_features, 2, features=features)
        found += [allocated(lambda: model.learn(sliding, 0)), allocated(lambda: model.learn(triggered, 1))]
        model.train()
        return found + [allocated(lambda: model.predict(sliding)), allocated(lambda: model.classify(sliding))]

    assert run(compiled, scenario) == [0] * 12


def test_a_frozen_layer_has_no_gradient_or_optimiser_memory(compiled):
    def scenario():
        data, held = cf.Dataset(Noise(1).values(200), [0, 1], shape=100), []
        # The first round loads the code.
        for frozen in ((), (), (0,)):
            model = network("Dense(100, 50), ReLU(), Dense(50, 2)", frozen=frozen)
            trainer = cf.Trainer(model, cf.Adam())
            trainer.fit(data, epochs=1, verbose=False)
            held.append((in_use(), trainer))
            if len(held) == 1:
                model.layers[0].frozen = True
                trainer.fit(data, epochs=1, verbose=False)
                freed = held[0][0] - in_use()
                held[0] = (in_use(), trainer)
        return held[1][0] - held[0][0], held[2][0] - held[1][0], freed

    learning, frozen, freed = run(compiled, scenario)
    weights = 4 * 101 * 50
    # The decliner's centres take half as much as these weights.
    assert frozen < 2.5 * weights
    # Adam's two moments. So large a layer never has its whole gradient at once.
    assert learning - frozen > 1.9 * weights
    assert freed > 1.9 * weights


def array_bytes(root):
    """In all the arrays that an object holds."""
    seen, waiting, total = set(), [root], 0
    while waiting:
        item = waiting.pop()
        if id(item) in seen or callable(item):
            continue
        seen.add(id(item))
        if isinstance(item, array):
            total += len(item) * item.itemsize
        elif isinstance(item, dict | list | tuple):
            waiting += item.values() if isinstance(item, dict) else item
        elif hasattr(item, "__dict__"):
            waiting += vars(item).values()
    return total


@pytest.mark.parametrize(
    ("features", "classes"), [(1, 2), (4, 3), (30, 2), (64, 10), (200, 2), (3, 20), (100, 8)]
)
def test_sefrs_buffers_stay_near_the_arduino_librarys(features, classes):
    model, noise = cf.SEFR(features, classes), Noise(1)
    samples = [(noise.values(features), row % classes) for row in range(3 * classes)]
    for sample in samples:
        model.learn(*sample)
    model.train()
    model.begin_refine()
    for sample in samples:
        model.refine(*sample)
    model.predict(samples[0][0])
    arduino = 4 * (2 * classes * features + 2 * features + 2 * classes**2 + 4 * classes)
    # That library does not decline.
    own = array_bytes([model.decliner, model.row_and_label()])
    assert own <= max(16_000, 20 * classes * features) + 48 * features
    assert 4 * classes * features < array_bytes(model) - own <= 2 * arduino + 256


def calls_in(function, *arguments, **options):
    """Counts calls of Python functions and of the engine, whose inside is native code on a board."""
    from chipfit.runtime.program import run as native

    counts, inside = Counter(), []

    def watch(frame, event, _):
        if event == "call" and not inside:
            counts["native" if frame.f_code is native.__code__ else "python"] += 1
        if frame.f_code is native.__code__ and event in ("call", "return"):
            inside[:] = [frame] if event == "call" else []

    sys.setprofile(watch)
    try:
        function(*arguments, **options)
    finally:
        sys.setprofile(None)
    return counts


@pytest.mark.parametrize("source", ["MLP([3, 4, 3])", "Sequential([Dense(3, 3), BatchNorm1D(3), Dropout()])"])
def test_fit_makes_one_native_call_and_at_most_two_python_calls_a_step(source):
    counts = []
    # The first round imports modules.
    for steps, epochs in ((5, 1), (5, 1), (5, 2), (15, 1), (15, 2)):
        trainer, data = cf.Trainer(made(source), cf.Adam()), cf.Dataset(*blobs(16 * steps))
        counts.append(calls_in(trainer.fit, data, epochs=epochs, verbose=False))
    _, short, short_twice, long, long_twice = counts
    ten_steps = (long_twice - long) - (short_twice - short)
    assert ten_steps["native"] == 10
    assert ten_steps["python"] <= 20


def test_evaluation_makes_one_native_call_a_batch():
    trainer, counts = cf.Trainer(cf.MLP([3, 3], standardize=False), cf.Adam()), []
    for rows in (96, 96, 160):
        counts.append(calls_in(trainer.evaluate_accuracy, cf.Dataset(*blobs(rows))))
    assert counts[2] - counts[1] == {"native": 2}


@pytest.mark.parametrize("source", ["MLP([3, 4, 3], standardize=False)", "SEFR(3, 3)", "LDA(3, 3)"])
def test_predict_is_one_python_call_and_one_native_call(source):
    model, x = made(source), array("f", [1, 2, 3])
    if hasattr(model, "learn"):
        model.fit(cf.Dataset(*blobs()))
    model.predict(x)
    assert calls_in(model.predict, x) == {"python": 1, "native": 1}


def test_a_model_too_large_to_train_says_what_to_do_and_still_predicts(board_named):
    def scenario():
        model = network("Dense(100, 150), ReLU(), Dense(150, 2)")
        data, x = cf.Dataset([[0] * 100, [1] * 100], [0, 1]), [1] * 100
        before = list(model.scores(x))
        message = refusal(MemoryError, cf.Trainer(model, cf.Adam()).fit, data, verbose=False)
        assert list(model.scores(x)) == before
        return message

    assert "PSRAM" in run(board_named("small"), scenario)
