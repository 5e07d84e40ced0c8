"""docs/camera.md, with small networks in place of its downloads, and a camera that replays a scene."""

import numpy as np
from PIL import Image

from chipfit_host.device.link.link import Link
from exchange.lite import Lite
from exchange.test_grids import spotting
from manual.test_guides import Reader

CAMERA = """
class FrameSize: QVGA = 0
class PixelFormat: RGB565 = 0
class Camera:
    def __init__(self, pixel_format, frame_size):
        self.scene, self.buffer = open("/scene", "rb"), bytearray(320 * 240 * 2)
    def capture(self):
        if not (colour := self.scene.read(2)):
            raise KeyboardInterrupt
        self.buffer[:] = colour * (320 * 240)
        return memoryview(self.buffer)
"""


def scene(*names):
    """A colour for each frame, in light that varies."""
    colours = {"empty": (4, 40, 20), "cup": (26, 10, 4)}
    shades = np.array([colours[name] for name in names]) + np.random.default_rng(0).integers(
        0, 4, (len(names), 3)
    )
    return (shades @ [1 << 11, 1 << 5, 1]).astype(">u2")


def test_a_camera(chipfit, blank_port):
    seeing = Lite(16, 16, 3).then("MUL", [1 / 255]).conv(8, 3, 2, activation="RELU").mean().dense(2)
    (chipfit.folder / "pretrainedResnet_quant.tflite").write_bytes(seeing.file())
    (chipfit.folder / "fomo_face_detection.tflite").write_bytes(spotting(8, 2, white=255).softmax().file())
    Image.new("RGB", (64, 48), "red").save(chipfit.folder / "photo.jpg")
    with Link(blank_port) as link:
        link.put("camera.py", CAMERA.encode())
    lesson, shown = scene(*["empty"] * 10, *["cup"] * 11), scene(*["cup"] * 4, *["empty"] * 4)
    assert Reader(chipfit, blank_port).follow("camera.md", lesson, shown) == ["cup", "empty"]
    with Link(blank_port) as link:
        name, *numbers = link.exec((chipfit.folder / "count.py").read_text()).split()
    assert (name, np.round(np.array(numbers, float), 2).tolist()) == ("face", [0.5, 0.5, 1.0])
