"""The live loops of the manual, the examples and the console keep their rate, on a simulated clock."""

import re
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

from chipfit.console import sensor

ROOT = Path(__file__).parents[2]
TICKS = 1 << 30


class Clock:
    """MicroPython's `time` on an ESP32: ticks wrap round, and `sleep` drops a fraction of a millisecond."""

    def __init__(self, read_us, readings):
        self.now, self.read_us, self.readings, self.times = TICKS - 50_000, read_us, readings, []

    def ticks_us(self):
        return self.now % TICKS

    def ticks_add(self, ticks, step):
        return (ticks + step) % TICKS

    def ticks_diff(self, later, earlier):
        return (later - earlier + TICKS // 2) % TICKS - TICKS // 2

    def sleep_us(self, count):
        self.now += max(count, 0)

    def sleep_ms(self, count):
        self.sleep_us(1000 * count)

    def sleep(self, seconds):
        self.sleep_ms(int(1000 * seconds))

    def read(self):
        if len(self.times) == self.readings:
            raise KeyboardInterrupt
        self.times.append(self.now)
        self.now += self.read_us
        return 0

    def rate_hz(self):
        return 1e6 * (len(self.times) - 1) / (self.times[-1] - self.times[0])


def run_page(page, clock, model):
    [code] = re.findall(r"```python\n(import time\n.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    exec(code, {"cf": SimpleNamespace(load=lambda _: model), "read": clock.read})


def run_example(name, clock, model):
    source = (ROOT / "firmware/examples" / name).read_text()
    names = {"time": clock, "read": clock.read, "window": model.window(), "rate_hz": model.rate_hz}
    exec(re.search(r"def next_gesture.*?\n\n\n", source, re.DOTALL)[0], names)
    names["next_gesture"](model, clock.readings)


def run_console(_, clock, model):
    for _ in sensor.samples(clock.read, model.rate_hz, None, False):
        pass


@pytest.mark.parametrize(
    ("loop", "name"),
    [(run_page, "signals.md"), (run_page, "shipping.md"), (run_example, "gestures.py"), (run_console, "")],
)
@pytest.mark.parametrize(
    ("rate_hz", "read_us", "readings", "expected"),
    # The last sensor is too slow, for longer than ticks can tell.
    [(400, 0, 800, 400), (400, 700, 800, 400), (104, 3000, 300, 104), (100, 1_000_000, 2000, 1)],
)
def test_the_rate_is_kept(monkeypatch, loop, name, rate_hz, read_us, readings, expected):
    clock = Clock(read_us, readings)
    model = SimpleNamespace(rate_hz=rate_hz, window=lambda: SimpleNamespace(push=lambda _: False))
    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        for module, stand_in in ("time", clock), ("sensor", clock), ("gestures", model):
            patch.setitem(sys.modules, module, stand_in)
        patch.setattr(sensor, "time", clock)
        loop(name, clock, model)
    assert len(clock.times) == readings and clock.rate_hz() == pytest.approx(expected, rel=1e-3)
