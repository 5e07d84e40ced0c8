"""Convolutions, pooling and attention."""

import random

import chipfit as cf
from kernel_kit import exercise, headed, values


def spatial_layers(_):
    for size in range(1, 10):
        channels, out, kernel, stride, pool = (random.randint(1, 3) for _ in range(5))
        conv = cf.Conv1D(channels, out, kernel, stride, size % 2)
        pools = [cf.MaxPool1D(pool, random.randint(1, 2)), cf.AvgPool1D(1 + size % 2)]
        model = headed([cf.Standardize(), conv, cf.BatchNorm1D(out), *pools], (channels, 14 + size))
        exercise(model, 3)
        model.classify([values(channels) for _ in range(14 + size)])
    for size in range(1, 5):
        channels, out = random.randint(1, 2), random.randint(1, 3)
        conv = cf.Conv2D(channels, out, (1 + size % 3, 2), 1, size % 2)
        pools = [cf.MaxPool2D((2, 1 + size % 3)), cf.AvgPool2D(1 + size % 2), cf.GlobalAvgPool()]
        exercise(headed([conv, cf.ReLU(), cf.BatchNorm2D(out), *pools], (channels, 5, 3 + size)), 2)
        exercise(headed([cf.Dense(2, 2 * size), cf.Attention(2 * size, 1 + size % 2)], (size, 2)), 2)


def channels_last_and_pairs(_):
    for channels, length in ((4, 13), (3, 23)):
        layers = [cf.Conv1D(channels, channels, 2), cf.MaxPool1D(2), cf.Conv1D(channels, 2, 2)]
        exercise(headed(layers, (channels, length)), 3)
