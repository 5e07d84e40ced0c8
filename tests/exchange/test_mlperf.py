"""MLPerf Tiny's reference models, against LiteRT's reference kernels."""

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_images

from chipfit_host.device.board import BoardOptions, open_board
from chipfit_host.errors import BoardError
from command_kit import signal_data
from exchange.conftest import Board
from exchange.graphs import samples
from exchange.lite import LiteRT


def crops(side, white, count):
    chance, photos = np.random.default_rng(0), load_sample_images().images
    for at in range(count):
        size = chance.integers(100, 400)
        top, left = (chance.integers(0, length - size) for length in photos[at % 2].shape[:2])
        crop = Image.fromarray(photos[at % 2][top : top + size, left : left + size]).resize((side, side))
        yield np.asarray(crop, np.float32) * np.float32(white / 255)


INPUTS = {
    "pretrainedResnet": lambda: list(crops(32, 255, 5)),
    "pretrainedResnet_quant": lambda: list(crops(32, 255, 20)),
    "vww_96_int8": lambda: list(crops(96, 1, 10)),
    "kws_ref_model": lambda: 3 * samples(20, 49, 10) - 30 * np.eye(10)[0],
    "ad01_int8": lambda: 8 * samples(20, 640) - 30,
}


def file_of(name):
    return signal_data(f"mlperf_tiny/{name}.tflite").read_bytes()


@pytest.mark.parametrize("name", INPUTS)
def test_the_board_gives_literts_answers(board, imported, name):
    reference, x = LiteRT(file_of(name)), np.float32(INPUTS[name]())
    model, path = imported(file_of(name), regression=name == "ad01_int8")
    found = board.flat_answers(path, x, "predict_proba" if model.classes else "scores")
    step = reference.output["quantization"][0]
    np.testing.assert_allclose(found, list(map(reference, x)), rtol=0, atol=step or 1e-4)


@pytest.mark.parametrize(
    ("name", "reading"),
    [
        ("pretrainedResnet", {"pixels": [], "crop": 1}),
        ("pretrainedResnet_quant", {"pixels": [0, 255], "crop": 1}),
        ("vww_96_int8", {"pixels": [0, 1], "crop": 1}),
    ],
)
def test_only_an_int8_input_settles_the_range_of_pixels(imported, name, reading):
    assert imported(file_of(name))[0].reading == reading


def test_without_psram_the_keyword_model_runs_and_the_largest_says_what_it_needs(imported, tmp_path):
    with open_board(BoardOptions(profile="generic-s3")) as link:
        small = Board(link, tmp_path)
        assert small.flat_answers(imported(file_of("kws_ref_model"))[1], samples(1, 490)).shape == (1, 12)
        link.put("model.cfit", imported(file_of("vww_96_int8"))[1].read_bytes())
        with pytest.raises(BoardError, match=r"needs \d{6} .*PSRAM"):
            link.exec("del model\ncf.load('model.cfit')")
