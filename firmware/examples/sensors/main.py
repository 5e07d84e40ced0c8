"""Prints what sensor.py reads, for `chipfit record`. Ctrl-C stops it."""

import time
from array import array
from binascii import b2a_base64

from sensor import rate_hz, read  # type: ignore


def print_sound() -> None:
    first = 0
    while True:
        block = read()
        print("sound", rate_hz, first, b2a_base64(block).decode(), end="")
        first += len(block)


def print_readings() -> None:
    period_us, due = round(1e6 / rate_hz), time.ticks_us()
    while True:
        print(*read(), sep=",")
        due = time.ticks_add(due, period_us)
        early_us = time.ticks_diff(due, time.ticks_us())
        if early_us > 0:
            time.sleep_us(early_us)
        elif early_us < -period_us:
            due = time.ticks_us()  # catching up would bunch the readings


if isinstance(read(), array):
    print_sound()
else:
    print_readings()
