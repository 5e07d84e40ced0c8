"""Streaming, the ways to split, and what training does about uneven data and short heaps."""

import os
import random
import tempfile
from array import array

import chipfit as cf
from chipfit.data.copying_kernels import move_bytes, move_floats, move_shorts
from kernel_kit import values


def streams(_):
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "data.cfit")
        for width in (1, 3, 9):
            for top in (200, 60_000, None):
                rows = [
                    [random.randrange(top) for _ in range(width)] if top else values(width) for _ in range(9)
                ]
                cf.Dataset(rows, [place % 2 for place in range(9)]).save(path)
                train = cf.load(path).split(0.3)[0]
                assert train.release()
                train.next_batch(9)
                train.shuffle(1)
                train.next_batch(9)


def moving_rows(twin):
    for width in range(1, 10):
        for move, typecode in (move_bytes, "B"), (move_shorts, "H"), (move_floats, "f"):
            x = array(typecode, range(4 * width))
            twin([(move, x, len(x), -1, 0, 2, x, array("i", (2, 4)), width)])


def ways_to_split(_):
    for width in (1, 5):
        rows = [values(width) for _ in range(12)] * 3
        data = cf.Dataset(
            rows, [place % 2 for place in range(36)], groups=[place // 18 for place in range(36)]
        )
        data.split(0.1, by="groups")
        data.groups = None
        data.folds(3)


def uneven_data(_):
    for size in (1, 2, 9):
        for outputs in (1, size + 1):
            # Small, since sums of distances from the mean cancel to nothing but rounding.
            rows = [[value / 100 for value in values(2 * size)] for _ in range(12)]
            rows[0][0] = 0.6
            data = cf.Dataset(rows, [int(place < 4) for place in range(12)], shape=(2, size))
            model = cf.Sequential([cf.Standardize(), cf.Flatten(), cf.Dense(2 * size, outputs)], (2, size))
            cf.Trainer(model, cf.SGD(0.1)).fit(data, epochs=1, balance=True, verbose=False)
