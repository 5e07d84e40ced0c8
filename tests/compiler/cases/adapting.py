"""Weighted samples, and adapting."""

import chipfit as cf
from kernel_kit import values


def weights(twin):
    for model in (cf.LDA(3, 2), cf.Ridge(3, forget=0.875)):
        for row, weight in enumerate((5, 1, 2, 1000, 6, 3)):
            model.learn(values(3), row % 2, weight)
