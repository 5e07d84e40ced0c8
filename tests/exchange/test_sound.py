"""TensorFlow's front ends, and the detectors that import puts behind them."""

import json
from array import array
from pathlib import Path

import numpy as np
import pytest
import soundfile

import chipfit as cf
from chipfit_host.build.standalone import standalone_module
from chipfit_host.errors import ChipfitError
from chipfit_host.exchange.importing import read_model
from chipfit_host.exchange.importing.sound import Sound
from exchange.lite import Lite, LiteRT
from exchange.streams import Stream

TENSORFLOW = dict(np.load(Path(__file__).parents[1] / "data" / "tensorflow_sound.npz"))
SOUND = TENSORFLOW.pop("sound")
MICRO, MFCC = TENSORFLOW["micro_16000_480_160_40"], TENSORFLOW["mfcc_16000_480_320_10"]
FEED = """
def feed(monitor, sound, block=160):
    starts = range(0, len(sound), block)
    return [(at + block, name) for at in starts for name in monitor.feed(sound[at : at + block])]
"""


def put_sound(link, sound):
    link.put("sound", sound.astype("h").tobytes())
    link.exec(
        "from array import array\nwith open('sound', 'rb') as file: sound = array('h', file.read())" + FEED
    )


def bursts(*seconds):
    """Half a second of silence, and then noise and silence in turn."""
    noise = np.random.default_rng(0).normal
    return np.concatenate([noise(0, at % 2 * 3000, int(16000 * s)) for at, s in enumerate((0.5, *seconds))])


def loudness_model(folder, **micro):
    """The manifest of a network that is sure of anything loud, and of nothing else."""
    net = Stream(3, 40).reshape(3, 1, 40).history(4)
    net.then("FULLY_CONNECTED", np.full((1, 160), 1 / 80), [-10.0], shape=(1,)).then("LOGISTIC")
    (folder / "loud.tflite").write_bytes(net.streaming_file())
    settings = {"probability_cutoff": 0.9, "sliding_window_size": 5, "feature_step_size": 10} | micro
    fields = {"wake_word": "Hey You", "model": "loud.tflite", "version": 2, "micro": settings}
    (folder / "loud.json").write_text(json.dumps(fields))
    return folder / "loud.json"


@pytest.mark.parametrize("name", TENSORFLOW)
def test_features_are_tensorflows(board, name):
    kind, *settings = name.split("_")
    put_sound(board.link, SOUND)
    ear = f"cf.{'Microfrontend' if kind == 'micro' else 'KeywordMFCC'}(4000, {', '.join(settings)})"
    first, second = board.link.eval(f"(lambda ear: [list(ear(x)) for x in (sound, list(sound))])({ear})")
    errors = np.abs(first - TENSORFLOW[name].ravel())
    assert first == second
    if kind == "mfcc":
        assert errors.max() < 1e-3
    else:
        # TensorFlow's FFT has 16 bits, and its rounding shows in a frame's faintest bands.
        assert errors.mean() < 0.1 and np.quantile(errors, 0.8) < 0.05


@pytest.mark.parametrize("shape", [(120,), (12, 10), (12, 10, 1), (1, 12, 10)])
def test_a_network_of_clips_gives_what_litert_does_behind_tensorflow(board, imported, shape):
    file = Lite(*shape).reshape(12, 10, 1).conv(3, 3, 2).dense(4).file()
    model, path = imported(file, sound=Sound("mfcc"))
    assert (model.input_shape, model.rate_hz) == ((1, 4000), 16000)
    np.testing.assert_allclose(board.flat_answers(path, [SOUND])[0], LiteRT(file)(MFCC), atol=1e-3)


def test_a_streaming_network_takes_its_frames_a_step_at_a_time(board, imported):
    net = Stream(3, 40).reshape(3, 1, 40).history(5)
    file = net.then("MUL", [0.02]).dense(1).then("LOGISTIC").streaming_file()
    path, lite = imported(file, sound=Sound("micro"))[1], LiteRT(file)
    steps = [SOUND[at : at + 800] for at in range(0, 3200, 480)]
    expected = [lite(MICRO[3 * step : 3 * step + 3]) for step in range(len(steps))]
    np.testing.assert_allclose(board.flat_answers(path, steps, "predict_proba"), expected, atol=0.005)


def test_a_monitor_of_clips_hears_what_the_last_clip_holds(board, imported):
    """The frames that it keeps give the probability that the whole clip does."""
    file = Lite(12, 10).then("MUL", [0.05]).dense(1).then("LOGISTIC").file()
    board.link.put("model.cfit", imported(file, sound=Sound("mfcc"), classes=["no", "yes"])[1].read_bytes())
    put_sound(board.link, np.concatenate([np.zeros(2560), SOUND]))
    board.link.exec("model = cf.load('model.cfit')\nmodel.smoothing = model.rest = 1")
    probability = LiteRT(file)(MFCC)[0]
    for margin, expected in ((-0.002, True), (0.002, False)):
        board.link.exec("monitor = model.monitor()\nmodel.decline_limit = 2\nfeed(monitor, sound[:-160])")
        board.link.exec(f"model.decline_limit = {probability + margin}")
        assert bool(board.link.eval("monitor.feed(sound[-160:])")) == expected


def heard(board, manifest, sound):
    read_model(manifest).save(board.folder / "loud.cfit")
    board.link.put("model.cfit", (board.folder / "loud.cfit").read_bytes())
    put_sound(board.link, sound)
    return board.link.eval("feed(cf.load('model.cfit').monitor(), sound)")


def test_a_manifest_gives_the_word_its_limit_and_its_smoothing(board, tmp_path):
    def events(**micro):
        return heard(board, loudness_model(tmp_path, **micro), bursts(0.3, 0.2))

    ((at, name),) = events(sliding_window_size=1)
    assert name == "Hey You" and 8000 < at <= 8000 + 1280
    assert events() == [(at + 4 * 480, name)]
    assert events(probability_cutoff=0.3) == [(at + 480, name)]
    assert events(sliding_window_size=20) == []


def test_a_word_counts_again_after_a_second_below_the_limit(board, tmp_path):
    events = heard(board, loudness_model(tmp_path), bursts(0.3, 0.5, 0.3, 1.5, 0.3, 0.2))
    assert [at // 8000 for at, _ in events] == [1, 6]


def test_monitors_keep_their_own_state_and_take_any_blocks(board, tmp_path):
    ((at, name),) = heard(board, loudness_model(tmp_path), bursts(0.3, 0.2))
    board.link.exec("model = cf.load('model.cfit')\none, other = model.monitor(), model.monitor()")
    board.link.exec(f"feed(one, sound[:{at - 1}], 77)\nfeed(other, sound[:4000])\nmodel.predict(sound[:800])")
    assert board.link.eval(f"one.push(sound[{at - 1}])") == name
    board.link.exec("one.reset()")
    assert board.link.eval("feed(one, sound)") == [(at, name)]


def test_a_module_hears_what_the_library_does(board, tmp_path):
    events = heard(board, loudness_model(tmp_path), bursts(0.3, 1.5, 0.3, 0.2))
    model = cf.load(str(tmp_path / "loud.cfit"))
    board.link.put("loud.mpy", standalone_module(model, board.link.eval("cf.backend()")))
    board.link.exec("import loud")
    assert len(events) == 2 and board.link.eval("feed(loud.monitor(), sound)") == events


def test_the_commands_take_a_manifest_and_wav_files(chipfit, tmp_path):
    soundfile.write(tmp_path / "noise.wav", bursts(0.3, 0.2).astype("h"), 16000)
    chipfit("import", loudness_model(tmp_path))
    assert chipfit("predict", "loud.cfit", "noise.wav").stdout.count("Hey You") == 1


def test_a_network_of_clips_is_a_backbone(imported):
    model = imported(Lite(12, 10).dense(6).then("RELU").dense(2).file(), sound=Sound("mfcc"))[0]
    expected = LiteRT(Lite(12, 10).dense(6).then("RELU").file())(MFCC)
    np.testing.assert_allclose(model.backbone()(array("h", SOUND)), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("shape", "sound", "cause"),
    [
        ((8, 8, 3), Sound("micro"), "frames by features"),
        ((77,), Sound("mfcc"), "frames by features"),
        ((49, 40), Sound("micro", 8000), "--rate must be at least"),
        ((49, 40), Sound("micro", step_ms=40), "a step no more"),
        ((400, 10), Sound("mfcc"), "limit is 65,536"),
    ],
)
def test_a_front_end_that_does_not_fit_is_refused(refusal, shape, sound, cause):
    assert cause in refusal(Lite(*shape).dense(2).file(), sound=sound)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"micro": None}, "manifest of a microWakeWord model"),
        ({"model": "https://example.com/other.tflite"}, "Put that file at .*other.tflite"),
        ({"version": 3}, "version must be a whole number from 1 to 2"),
        ({"version": 1}, "sliding_window_average_size must be"),
        ({"micro": {"probability_cutoff": 97}}, "probability_cutoff must be a number from 0 to 1"),
        ({"wake_word": ""}, "names no wake_word"),
    ],
)
def test_a_wrong_manifest_is_refused(tmp_path, change, cause):
    path = loudness_model(tmp_path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ChipfitError, match=cause):
        read_model(path)
