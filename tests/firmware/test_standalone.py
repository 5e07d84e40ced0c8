"""A standalone module needs no chipfit, and answers to the bit as chipfit does on the same board."""

import inspect
import re
from pathlib import Path

import pytest

import chipfit as cf
from board_kit import allocated, blobs
from chipfit import TABLE
from chipfit_host.build.standalone import standalone_module
from chipfit_host.errors import BoardError, ChipfitError
from onboard_tools import MODELS, sample_for

SAMPLES = Path(__file__).parents[1] / "samples"
# Each is made on the board, and trained on `data`, which is of the shape given.
LATER_KINDS = {
    "micro": ("cf.SEFR(24, 3, features=cf.Microfrontend(512, 16000, 256, 128, 8))", (1, 512)),
    "keyword_mfcc": ("cf.SEFR(24, 3, features=cf.KeywordMFCC(512, 16000, 256, 128, 8))", (1, 512)),
    "forest": ("cf.Forest(4, 3, trees=4)", (4,)),
    "ridge": ("cf.Ridge(4, 2)", (4,)),
    "raw": ("cf.LDA(8, 3, features=cf.Raw(2, 4))", (2, 4)),
    "spectrum": ("cf.LDA(8, 3, features=cf.Spectrum(2, 32, bands=4))", (2, 32)),
    "mfcc": ("cf.SEFR((f := cf.MFCC(1024, 8000)).n_features, 3, features=f)", (1, 1024)),
    "rocket": ("cf.MLP([84, 3], features=cf.MiniRocket(2, 32, 84))", (2, 32)),
    "int8": ("cf.CNN1D(2, 32, 3, hidden=8)", (2, 32)),
    "backbone": ("cf.LDA(6, 3, features=cf.MLP([4, 6, 2], standardize=False).backbone())", (4,)),
    "gru": ("cf.class_of('gru').blank((2, 8), 3, None)", (2, 8)),
    "lstm": ("cf.class_of('lstm').blank((2, 8), 3, None)", (2, 8)),
    "wide": ("cf.MLP([300, 3])", (300,)),
    "attention": (
        "cf.Sequential([cf.Reshape(2, 6), cf.Attention(6, 2), cf.Flatten(), cf.Dense(12, 3)], 12)",
        (12,),
    ),
}
ANSWERS = """
from array import array
def answers(model, x):
    def outcome(call, *arguments):
        try:
            result = call(*arguments)
        except (ValueError, TypeError) as error:
            return type(error).__name__, isinstance(error, ValueError) and str(error)
        return bytes(result) if isinstance(result, array) else repr(result)
    is_signal = isinstance(x[0], list)
    far = [[1e3 * value for value in row] for row in x] if is_signal else [1e3 * value for value in x]
    samples = [x, far]
    samples += [x[1:], None, [[float("nan")] * len(x[0])] * len(x) if is_signal else [float("nan")] * len(x)]
    if is_signal:
        pushed, fed = model.window(), model.window()
        ready = [pushed.push(reading) for reading in x * 3]
        ready.append(len(list(fed.feed(array("h", [int(9 * value) for row in x * 3 for value in row])))))
        samples += [pushed, fed]
    else:
        ready = []
        samples += [tuple(x), array("f", x), array("h", [int(value) for value in x]), bytes(len(x))]
    calls = (model.predict, model.classify, model.scores, model.predict_proba)
    return model.classes, ready, [outcome(call, sample) for call in calls for sample in samples]
"""


def assert_alike(compiled, bare, path, x):
    compiled.put("model.cfit", path.read_bytes())
    compiled.link.exec(ANSWERS)
    expected = compiled.link.eval(f"answers(__import__('chipfit').load('model.cfit'), {x})")
    bare.put("model.mpy", standalone_module(cf.load(path), "x64"))
    bare.soft_reset()
    bare.exec(ANSWERS)
    found = bare.eval(f"answers(__import__('model'), {x})")
    assert found[:2] == expected[:2]
    assert [pair for pair in zip(found[2], expected[2], strict=True) if pair[0] != pair[1]] == []
    assert any(isinstance(answer, bytes) for answer in expected[2])


@pytest.mark.parametrize("kind", MODELS)
def test_a_released_model_answers_alike(compiled, bare, kind):
    assert_alike(compiled, bare, SAMPLES / f"{kind}.cfit", sample_for(kind))


@pytest.mark.parametrize("kind", LATER_KINDS)
def test_a_later_kind_answers_alike(compiled, bare, tmp_path, kind):
    def scenario(kind, source, shape, rows, labels):
        import chipfit as cf

        model = eval(source, {"cf": cf})
        answers = {"targets": [row[:2] for row in rows]} if kind == "ridge" else {"labels": labels}
        data = cf.Dataset(rows, shape=shape, **answers)
        if model.kind == "network":
            cf.Trainer(model, cf.Adam()).fit(data, epochs=2, verbose=False)
        else:
            model.fit(data)
        (cf.quantize(model, data) if kind == "int8" else model).save("made.cfit")

    source, shape = LATER_KINDS[kind]
    rows, labels = blobs(13, width=shape[0] * shape[1] if shape[1:] else shape[0])
    compiled(scenario, kind, source, shape, rows[:12], labels[:12])
    (tmp_path / "made.cfit").write_bytes(compiled.get("made.cfit"))
    x = [rows[12][step :: shape[1]] for step in range(shape[1])] if shape[1:] else rows[12]
    assert_alike(compiled, bare, tmp_path / "made.cfit", x)


def test_every_kind_in_the_table_is_among_those():
    """The Spotter has test_spotter_modules.py. The kinds that are only imported are in tests/exchange."""
    kinds = set(re.findall(r"=(\w+)", TABLE))
    imported = {"streaming", "detector", "grid"}
    assert kinds - {*MODELS, *LATER_KINDS, *imported} == {"dataset", "network", "summary", "spotter"}


def test_its_monitor_allocates_nothing(bare):
    features = cf.Features(2, 8)
    rows, labels = blobs(12, width=16)
    model = cf.SEFR(features.n_features, 3, features=features)
    model.fit(cf.Dataset(rows, labels, shape=(2, 8)))
    model.decline_limit = float("inf")
    bare.put("live.mpy", standalone_module(model, "x64"))
    bare.soft_reset()
    bare.exec(f"import gc, live\nfrom array import array\n{inspect.getsource(allocated)}")
    bare.exec("monitor, reading, block = live.monitor(), (1, 2), array('h', range(20))")
    assert bare.eval("allocated(lambda: monitor.push(reading), 40)") == 0
    assert bare.eval("allocated(lambda: monitor.feed(block))") == 0
    assert bare.eval("monitor.state") in model.classes


def test_on_other_firmware_it_says_what_it_is_for(bare):
    bare.put("other.mpy", standalone_module(cf.load(SAMPLES / "mlp.cfit")))
    with pytest.raises(BoardError, match=r"ImportError: this model is for an ESP32-S3 .*export it again"):
        bare.exec("import other")


def test_a_traceback_names_its_functions_and_says_that_it_has_no_lines(bare):
    bare.put("lines.mpy", standalone_module(cf.load(SAMPLES / "mlp.cfit"), "x64"))
    printed = bare.exec(
        "import lines, sys\ntry: lines.scores([])\nexcept Exception as e: sys.print_exception(e)"
    )
    frames = re.findall(r'File "(.*)", line \d+, in (.*)', printed)[1:]
    assert frames[0][1] == "scores" and all("without line numbers" in file for file, _ in frames)


def test_a_model_that_has_learnt_nothing_is_refused():
    with pytest.raises(ChipfitError, match="cannot predict yet"):
        standalone_module(cf.MLP([4, 3]))
