"""Recurrent layers, ELU and SiLU."""

import chipfit as cf
from kernel_kit import SIZES, exercise, headed


def recurrent_layers(_):
    for hidden in (1, 2, 3, 7, 8, 11, 12):
        for kind in (cf.RNN, cf.GRU, cf.LSTM):
            layers = [kind(2, hidden, True, hidden % 2), kind(hidden, hidden, activation="relu")]
            exercise(headed(layers, (2, 3)), 2)


def smooth_activations(_):
    for size in SIZES:
        exercise(headed([cf.Dense(2, size), cf.ELU(0.5), cf.SiLU()], (2,)), 1)
