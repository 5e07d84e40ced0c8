"""What an image network takes for black and white."""

from pathlib import Path

import pytest
from PIL import Image

import chipfit as cf
from command_kit import facts, output, refusal
from exchange.lite import Lite, packed


def image():
    return Lite(4, 4, 3)


def with_input_grid(low, high):
    model = image().conv(2, 3).dense(2).model(int8=True)
    grid = model.subgraphs[0].tensors[0].quantization
    grid.scale, grid.zeroPoint = [(high - low) / 255], [round(-128 - 255 * low / (high - low))]
    model.subgraphs[0].tensors[3].quantization.scale = [high - low]
    model.subgraphs[0].tensors[-1].quantization.scale = [high - low]
    return packed(model)


@pytest.mark.parametrize(
    ("make", "pixels"),
    [
        (lambda: with_input_grid(0, 1), [0, 1]),
        (lambda: with_input_grid(-1, 1), [-1, 1]),
        (lambda: with_input_grid(0, 255), [0, 255]),
        # Less ImageNet's means, and then also divided by its deviations.
        (lambda: with_input_grid(-123.7, 151.1), None),
        (lambda: with_input_grid(-2.12, 2.64), None),
        (lambda: image().conv(2, 3).dense(2).file(), None),
        (lambda: image().then("MUL", [1 / 255]).conv(2, 3).dense(2).file(), [0, 255]),
        (lambda: image().then("MUL", [1 / 127.5]).then("SUB", [1.0]).conv(2, 3).dense(2).file(), [0, 255]),
        (lambda: image().then("MUL", [0.01]).conv(2, 3).dense(2).file(), None),
    ],
)
def test_the_range_is_what_the_file_settles_or_else_is_asked_for(tmp_path, monkeypatch, make, pixels):
    monkeypatch.chdir(tmp_path)
    Path("net.tflite").write_bytes(make())
    assert facts("import", "net.tflite", "net.cfit")["pixels"] == pixels
    assert ("--pixels" in output("import", "net.tflite", "net.cfit")) == (pixels is None)


def test_images_are_refused_until_the_range_is_given(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("net.tflite").write_bytes(image().conv(2, 3).dense(2).file())
    for shade in range(0, 240, 20):
        (folder := Path("photos", str(shade // 120))).mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4), (shade, 9, shade)).save(folder / f"{shade}.png")
    output("import", "net.tflite", "net.cfit")
    for command in (
        "predict net.cfit photos",
        "evaluate net.cfit photos",
        "train photos --from net.cfit",
        "train photos --backbone net.cfit",
    ):
        assert "--pixels" in refusal(*command.split())
    output("import", "net.tflite", "open.cfit", "--regression")
    output("import", "net.tflite", "known.cfit", "--regression", "--pixels", "-1,1")
    for pixels in "-1,1", "0,255":
        given = facts("predict", "open.cfit", "photos", "--pixels", pixels)
        assert facts("predict", "known.cfit", "photos", "--pixels", pixels) == given
        assert (facts("predict", "known.cfit", "photos") == given) == (pixels == "-1,1")
    output("import", "net.tflite", "net.cfit", "--pixels", "-1,1")
    output("train", "photos", "--backbone", "net.cfit", "--out", "mine.cfit")
    output("train", "photos", "--backbone", "net.cfit", "--pixels", "0,1", "--out", "other.cfit")
    assert list(cf.load("other.cfit").reading["pixels"]) == [0, 1]
    output("predict", "mine.cfit", "photos")
