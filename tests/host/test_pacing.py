"""A monitor and the console keep their rate, on a simulated clock."""

from array import array
from contextlib import suppress

import pytest

import chipfit as cf
from chipfit.signal import pacing
from chipfit.signal.monitor import Monitor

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


def watched(read, rate_hz):
    return Monitor(cf.Window(1, 64), lambda _: "name", rate_hz).watch(read)


def taught(read, rate_hz):
    return pacing.samples(read, rate_hz, None)


@pytest.fixture
def clock_of(monkeypatch):
    def made(read_us, readings):
        monkeypatch.setattr(pacing, "time", clock := Clock(read_us, readings))
        return clock

    return made


@pytest.mark.parametrize("loop", [watched, taught])
@pytest.mark.parametrize(
    ("rate_hz", "read_us", "readings", "expected"),
    # The last sensor is too slow, for longer than ticks can tell.
    [(400, 0, 800, 400), (400, 700, 800, 400), (104, 3000, 300, 104), (100, 1_000_000, 2000, 1)],
)
def test_the_rate_is_kept(clock_of, loop, rate_hz, read_us, readings, expected):
    clock = clock_of(read_us, readings)
    with suppress(KeyboardInterrupt):
        list(loop(clock.read, rate_hz))
    assert len(clock.times) == readings and clock.rate_hz() == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("read_us", "said"), [(9000, ""), (1_000_000, "only about 1 of 100 Hz")])
def test_a_slow_sensor_is_reported_once(clock_of, capsys, read_us, said):
    with suppress(KeyboardInterrupt):
        list(watched(clock_of(read_us, 1000).read, 100))
    printed = capsys.readouterr().out
    assert said in printed and printed.count("\n") == bool(said)


@pytest.mark.parametrize("pause_s", [1, 600])
def test_a_pause_over_an_event_is_neither_made_up_for_nor_prolonged(clock_of, capsys, pause_s):
    clock = clock_of(0, 1000)
    with suppress(KeyboardInterrupt):
        for _ in watched(clock.read, 100):
            clock.sleep(pause_s)
    steps = {after - before for before, after in zip(clock.times, clock.times[1:], strict=False)}
    assert steps == {10_000, pause_s * 1_000_000} and not capsys.readouterr().out


def test_blocks_are_not_paced(clock_of):
    clock = clock_of(5, 10)
    with suppress(KeyboardInterrupt):
        list(watched(lambda: array("h", [clock.read()] * 8), 100))
    assert clock.times[-1] - clock.times[0] == 9 * 5
