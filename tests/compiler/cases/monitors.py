"""Following a drift, explaining a novelty, and a regression's error bars."""

import chipfit as cf
from kernel_kit import values


def drifting(twin):
    for features in (1, 5):
        detector = cf.Novelty(features, kinds=3, forget=0.875)
        for row in range(64):
            sample = [value + 8 * (row % 2) for value in values(features)]
            detector.learn(sample)
            if row > 50:
                detector.explain(sample)
        detector.learn([100] * features)
        assert detector.drift > 0
        detector.adapt(cf.Dataset([[100] * features] * 20))


def error_bars(twin):
    for features, targets, count in ((1, 1, 12), (3, 2, 110), (1, 9, 12)):
        rows = [values(features) for _ in range(count)]
        data = cf.Dataset(rows, targets=[values(targets) for _ in rows])
        network = cf.MLP([features, targets])
        network.fit(data, val=data, epochs=0)
        ridge = cf.Ridge(features, targets)
        ridge.fit(data)
        for model in (network, ridge, cf.quantize(network, data)):
            model.interval(rows[0], 0.75)
            model.interval([100] * features)
