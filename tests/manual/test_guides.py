"""Each guide's blocks, in the order of its page, on a blank virtual board whose sensor replays a scene."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
import serial

import scenes
import word_kit
from chipfit_host.device.link.link import Link

ROOT = Path(__file__).parents[2]
# The end of the scene stands for Ctrl-C.
SENSOR = """
from array import array
rate_hz, _scene, _block = {rate_hz}, open("/scene", "rb"), array({kind!r}, [0] * {size})
def read():
    if not _scene.readinto(_block):
        raise KeyboardInterrupt
    return tuple(_block) if len(_block) == 3 else _block
"""
PINS = """
import sys
class Pin:
    OUT, value = 1, print
    def __init__(self, number, mode): pass
sys.modules["machine"] = type("machine", (), {"Pin": Pin})
"""
# What a virtual board and a short test need in place of the page's words.
CHANGES = {
    "--port auto": "",
    "--rate 100": "--rate 4000",
    "--seconds 300": "--seconds 3",
    "--seconds 60": "--seconds 1",
    "chipfit export": "chipfit export --board virtual",
}
ON_BOARD = ("deploy", "push", "teach", "record")


class Reader:
    """Someone who does what a guide says, but for flashing."""

    def __init__(self, chipfit, port):
        self.chipfit, self.port = chipfit, port
        shutil.copytree(ROOT / "firmware/examples", chipfit.folder / "firmware/examples")

    def connect(self, part, **sensor):
        path = self.chipfit.folder / f"firmware/examples/sensors/{part}/sensor.py"
        path.write_text(SENSOR.format(**sensor))

    def stage(self, scene):
        with Link(self.port) as link:
            link.put("scene", scene.astype(np.float32 if scene.ndim == 2 else scene.dtype).tobytes())

    def follow(self, page, *scenes):
        """Each command that reads the sensor gets the next scene, and main.py the last. Gives its lines."""
        text, scenes = (ROOT / "docs" / page).read_text(encoding="utf-8"), iter(scenes)
        typed = "".join(re.findall(r"^teach> (.*\n)", text, re.MULTILINE))
        for language, block in re.findall(r"```(\w*)\n(.*?)```", text, re.DOTALL):
            if language == "python":
                (self.chipfit.folder / re.match(r"# (\w+\.py)", block)[1]).write_text(block)
            for line in block.splitlines() if language == "sh" else ():
                self.type(line, typed, scenes)
        self.stage(next(scenes))
        with Link(self.port) as link:
            link.exec(PINS)
            lines = link.exec("try:\n import main\nexcept KeyboardInterrupt:\n pass").splitlines()
        return [line for line in lines if "keeps up with only" not in line]

    def type(self, line, typed, scenes):
        for old, new in CHANGES.items():
            line = line.replace(old, new)
        _, command, *arguments = shlex.split(line, comments=True)
        if command in ("teach", "record"):
            self.stage(next(scenes))
        if command == "record":
            with serial.Serial(self.port) as cable:
                cable.write(b"\x02\x04")  # a soft reset, which starts main.py
        if command != "flash":
            result = self.chipfit(
                command, *arguments, *["--port", self.port] * (command in ON_BOARD), input=typed
            )
            assert "Error" not in result.stdout, result.stdout


@pytest.fixture
def reader(chipfit, blank_port):
    return Reader(chipfit, blank_port)


def test_gestures(reader):
    reader.connect("mpu6050", rate_hz=4000, kind="f", size=3)
    lesson, made = ["shake"] * 8 + ["circle"] * 9, ["circle", "shake", "shake"]
    assert reader.follow("gesture.md", scenes.gestures(lesson), scenes.gestures(made)) == made


def test_a_machine(reader):
    reader.connect("mpu6050", rate_hz=4000, kind="f", size=3)
    healthy, trial = scenes.motor(["healthy"], 12000), scenes.motor(["healthy", "loose", "healthy"], 2000)
    lines = reader.follow("machine.md", healthy, trial, trial)
    assert [line.split()[0] for line in lines] == ["normal", "novel", "normal"]
    assert " Hz" in lines[1]


def test_words(reader):
    reader.connect("i2s_microphone", rate_hz=word_kit.RATE, kind="h", size=256)
    lesson, _ = word_kit.stream(["on"] * 5 + ["off"] * 5, seed=0, gap_s=1.5)
    said, _ = word_kit.stream(["on", "knock", "off", "on"], seed=1)
    assert reader.follow("words.md", *map(word_kit.counts, (lesson, said))) == ["True", "False", "True"]
