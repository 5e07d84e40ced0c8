"""A sensor that gives the readings in a file, at their pace, and then raises EOFError."""

import time
from array import array

_playing = []


def play(path: str, typecode: str, block_values: int, pause_ms: int) -> None:
    _playing[:] = open(path, "rb"), array(typecode, [0] * block_values), pause_ms  # noqa: SIM115


def read() -> array:
    file, block, pause_ms = _playing
    time.sleep(pause_ms / 1000)
    if not file.readinto(block):
        raise EOFError
    return block
