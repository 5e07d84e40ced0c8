"""On a board, an image model takes bytes as pixels of 0 to 255, and scales them as the computer does."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import chipfit as cf
from chipfit_host.build.standalone import standalone_module
from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.targets import unix_target
from command_kit import output
from exchange.lite import Lite, LiteRT

FORMS = "(frame, bytearray(frame), array('B', frame), memoryview(frame), memoryview(bytearray(frame)))"
# Dark frames and light ones.
FRAMES = np.random.default_rng(0).integers(0, 128, (12, 48)) + np.arange(12)[:, None] % 2 * 128
LABELS = [0, 1] * 6


@pytest.fixture(scope="module", params=["compiled", "python"])
def link(request):
    with open_board(BoardOptions(kernels=request.param)) as link:
        link.exec("import chipfit as cf\nfrom array import array")
        link.exec(f"frames = {[bytes(frame) for frame in FRAMES.tolist()]}\nlabels = {LABELS}")
        link.exec("values = [[pixel / 127.5 - 1 for pixel in frame] for frame in frames]")
        yield link


def network(side=4):
    return Lite(side, side, 3).conv(4, 3, 2, activation="RELU").dense(6, activation="RELU").dense(2)


def send(link, imported, file, pixels=(-1, 1)):
    model, path = imported(file)
    model.reading = {"pixels": list(pixels)}
    model.save(path)
    link.put("net.cfit", path.read_bytes())
    link.exec("model = cf.load('net.cfit')")
    return path


# From 27 pixels a side, an int8 network reads a frame with no copy in floats.
@pytest.mark.parametrize(("int8", "side"), [(False, 4), (True, 4), (True, 27)])
def test_each_form_of_bytes_gives_literts_scores_in_the_library_and_alone(link, imported, int8, side):
    file, pixels = network(side).file(int8), np.random.default_rng(1).integers(0, 256, 3 * side**2)
    reference, values = LiteRT(file), -2 + pixels * (5 / 255)
    path = send(link, imported, file, (-2, 3))
    link.put("alone.mpy", standalone_module(cf.load(str(path)), unix_target().name))
    link.exec("import sys\nsys.modules.pop('alone', None)\nimport alone")
    link.exec(f"frame, real = {bytes(pixels.tolist())}, {values.tolist()}")
    expected, step = reference(values), reference.output["quantization"][0]
    for model in "model", "alone":
        for x in f"{FORMS} + (real, array('f', real))", "[frame]":
            scores = link.eval(f"[list({model}.scores(x)) for x in {x}]")
            np.testing.assert_allclose(scores, [expected] * len(scores), atol=1.01 * step or 1e-4)
        assert set(link.eval(f"[{model}.classify(x) for x in {FORMS}]")) == {str(expected.argmax())}


DATASETS = {
    "frames": "data = cf.Dataset(frames, labels, shape=(4, 4, 3))",
    "flat": "data = cf.Dataset(b''.join(frames), labels, shape=(4, 4, 3))",
    "appended": "data = cf.Dataset([], [], shape=(4, 4, 3))\nlist(map(data.append, frames, labels))",
    "saved": "cf.Dataset(frames, labels, shape=(4, 4, 3)).save('d.cfit')\ndata = cf.load('d.cfit')",
    "without a note": "data = cf.Dataset(frames, labels, shape=(4, 4, 3))\ndata.reading = None",
}
LEARNERS = {
    "backbone": "b = model.backbone()\nmodel = cf.LDA(b.n_features, 2, features=b)\nmodel.fit(data)",
    "forest": "b = model.backbone()\nmodel = cf.Forest(b.n_features, 2, features=b)\nmodel.fit(data)",
    "plain forest": "model = cf.Forest(48, 2)\nmodel.reading = {'pixels': [-1, 1]}\nmodel.fit(data)",
    "trainer": "cf.Trainer(model, cf.SGD(0.05)).fit(data, epochs=2, verbose=False)",
    "quantize": "model = cf.quantize(model, data)",
}


def scores_after(link, source, samples):
    link.exec(f"model = cf.load('net.cfit')\n{source}\nmodel.save('new.cfit')\nmodel = cf.load('new.cfit')")
    return np.array(link.eval(f"[list(model.scores(x)) for x in {samples}]"))


@pytest.mark.parametrize(
    ("dataset", "learner"),
    [*(("frames", x) for x in LEARNERS), *((x, "trainer") for x in list(DATASETS)[1:])],
)
def test_a_dataset_of_frames_teaches_what_one_of_scaled_values_does(link, imported, dataset, learner):
    send(link, imported, network().file())
    scaled = "data = cf.Dataset(values, labels, shape=(4, 4, 3))"
    expected = scores_after(link, f"{scaled}\n{LEARNERS[learner]}", "values")
    found = scores_after(link, f"{DATASETS[dataset]}\n{LEARNERS[learner]}", "frames")
    np.testing.assert_allclose(found, expected, atol=0.02 * np.ptp(expected))
    assert link.eval("model.predict_batch(data)") == found.argmax(1).tolist()
    assert link.eval("[list(x) for x, _ in data.samples()]") == FRAMES.tolist()


@pytest.mark.parametrize("int8", [False, True])
def test_a_backbone_and_its_model_take_frames_one_at_a_time(link, imported, int8):
    send(link, imported, network().file(int8))
    source = (
        "b = model.backbone()\nmodel = cf.SEFR(b.n_features, 2, features=b)\n"
        "for x, y in zip({}, labels): model.learn(x, y)\nmodel.train()"
    )
    expected = scores_after(link, source.format("values"), "values")
    np.testing.assert_allclose(scores_after(link, source.format("frames"), "frames"), expected, atol=1e-3)
    link.exec("frame = frames[0]")
    features = link.eval(f"[list(model.features(x)) for x in {FORMS}]")
    np.testing.assert_allclose(features, [link.eval("list(b(values[0]))")] * 5, atol=1e-4)
    assert link.eval("list(model.sample(frame))") == pytest.approx(FRAMES[0] / 127.5 - 1, abs=1e-6)


def test_the_console_learns_frames_through_a_backbone(link, imported):
    send(link, imported, network().file())
    source = (
        "cf.teach('lda', iter({0}).__next__, path='{0}.cfit', features=model.backbone(), "
        "commands=['learn ' + 'ab'[y] for y in labels] + ['save'])\nmodel = cf.load('{0}.cfit')"
    )
    expected = scores_after(link, source.format("values"), "values")
    found = scores_after(link, source.format("frames"), "frames")
    np.testing.assert_allclose(found, expected, atol=0.02 * np.ptp(expected))


@pytest.mark.parametrize("pixels", [[], ["--pixels", "0,1"]], ids=["bytes", "fractions"])
@pytest.mark.parametrize("kind", ["lda", "cnn"])
def test_a_model_of_a_folder_of_images_takes_frames(link, tmp_path, monkeypatch, kind, pixels):
    monkeypatch.chdir(tmp_path)
    for at, frame in enumerate(FRAMES):
        (folder := Path("photos", ("dark", "light")[at % 2])).mkdir(parents=True, exist_ok=True)
        Image.fromarray(frame.astype(np.uint8).reshape(6, 8)).save(folder / f"{at}.png")
    output("train", "photos", "--model", kind, "--out", "m.cfit", "--split", "none", *pixels)
    link.put("m.cfit", Path("m.cfit").read_bytes())
    link.exec("model = cf.load('m.cfit')")
    assert link.eval("[model.predict(frame) for frame in frames]") == LABELS
    assert link.eval("[model.classify(frame) for frame in frames]").count(None) < 3
