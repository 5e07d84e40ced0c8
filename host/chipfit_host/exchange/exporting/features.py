"""cf.Features as graph operations."""

from typing import Any

import numpy as np

from chipfit_host.exchange.exporting.writer import Writer


def write_features(graph: Writer, x: str, features: Any) -> str:
    """From (batch, channels, length) to (batch, n_features)."""
    padded = 1 << features.bands
    # Relative to the first reading, as on the board, so that a large offset costs no digits.
    origin = graph.add("Slice", x, [0], [1], [2])
    relative = graph.add("Sub", x, origin)
    mean = graph.add("ReduceMean", relative, axes=[2])
    centred = graph.add("Sub", relative, mean)
    variance = graph.add("ReduceMean", graph.add("Mul", centred, centred), axes=[2])

    signals = graph.add("Reshape", centred, [-1, features.shape[1], 1])
    spectrum = graph.add("DFT", signals, padded, axis=1, onesided=1)
    power = graph.add("ReduceSumSquare", spectrum, axes=[2], keepdims=0)
    # Bin k belongs to band floor(log2 k), and bin 0 to none.
    band_of_bin = np.array([k.bit_length() - 1 for k in range(padded // 2 + 1)])
    bands = graph.add("MatMul", power, np.equal.outer(band_of_bin, range(features.bands)).astype(float))
    bands = graph.add("Reshape", bands, [-1, features.shape[0], features.bands])

    parts = (
        graph.add("Add", origin, mean),
        graph.add("Sqrt", variance),
        graph.add("ReduceMin", x, axes=[2]),
        graph.add("ReduceMax", x, axes=[2]),
        graph.add("Log", graph.add("Add", bands, 1e-9)),
    )
    return graph.add("Flatten", graph.add("Concat", *parts, axis=2))
