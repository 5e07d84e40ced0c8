"""What a sensor would feel while someone follows a guide. Each gives a row for each reading."""

import numpy as np


def gestures(names):
    """In g, with a rest before and after each."""
    random, parts = np.random.default_rng(0), [np.zeros((100, 3))]
    for name in names:
        turn = np.linspace(0, 2 * np.pi, random.integers(45, 60))
        still = 0 * turn
        axes = {
            "shake": (np.sin(5 * turn), still, still),
            "circle": (np.sin(turn), np.sin(turn / 2) ** 2, still),
        }[name]
        parts += [random.uniform(1.5, 2.5) * np.stack(axes, 1), np.zeros((100, 3))]
    return _felt(np.concatenate(parts), random)


def motor(states, readings):
    """In g, with so many readings of each state. It turns once in eight readings."""
    turn = 2 * np.pi * np.arange(len(states) * readings) / 8
    rattle = np.repeat([0.15 * (state == "loose") for state in states], readings)
    axes = 0.2 * np.cos(turn), 0.2 * np.sin(turn), rattle * np.sin(2.7 * turn)
    return _felt(np.stack(axes, 1), np.random.default_rng(len(states)))


def _felt(movement, random):
    return movement + np.array([0, 0, 1]) + random.normal(0, 0.015, movement.shape)
