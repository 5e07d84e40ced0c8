"""What an image network takes for black and white."""

from pathlib import Path

import pytest

from command_kit import facts, output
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
