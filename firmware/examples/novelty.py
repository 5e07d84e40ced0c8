"""Learns how a healthy motor vibrates, then notices faults that it has never seen.

chipfit run novelty.py
"""

import math
import random

import chipfit as cf

RATE_HZ = 1000
LENGTH = 128


class Motor:
    """Stands in for an accelerometer on a motor that turns 50 times a second."""

    def __init__(self, amplitude: float = 1.0, whine: float = 0.0) -> None:
        self.amplitude, self.whine, self.angle = amplitude, whine, 0.0

    def read(self) -> float:
        self.angle += 2 * math.pi * 50 / RATE_HZ
        hum = math.sin(self.angle) + 0.3 * math.sin(2 * self.angle)
        return self.amplitude * hum + self.whine * math.sin(6.3 * self.angle) + random.uniform(-0.1, 0.1)


random.seed(1)
window = cf.Window(1, LENGTH)
features = cf.Features(1, LENGTH)
detector = cf.Novelty(features.n_features, features=features)

healthy = Motor()
for _ in range(8 * RATE_HZ):
    if window.push(healthy.read()):
        detector.learn(window)

print(f"A lasting score above {detector.threshold:.1f} is an alarm.")
monitor = detector.monitor(window=window)
for state, motor in (
    ("healthy", healthy),
    ("whining", Motor(whine=0.4)),
    ("oiled", healthy),
    ("unbalanced", Motor(amplitude=2)),
    ("balanced", healthy),
    ("stopped", Motor(amplitude=0)),
):
    for reading in range(2 * RATE_HZ):
        if event := monitor.push(motor.read()):
            print(f"{state}: {event} after {reading / RATE_HZ:.2f} s, score {detector.score(window):.1f}")
