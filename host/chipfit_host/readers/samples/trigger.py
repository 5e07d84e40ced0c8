"""The threshold at which a live window starts as the recordings did."""

import numpy as np
from numpy.typing import NDArray

_SHORTEST = 10
_BURST_TO_NOISE = 3  # times the idle noise
_SHARE_OF_BURSTS = 0.6  # leaves room for an idle class, and for gestures that run to the end
_MARGIN = 0.9


def estimate_trigger(signals: NDArray[np.float32]) -> float | None:
    """For `Window(trigger=...)`, from recordings by channels by readings. None unless they start at a burst.

    A recording's last fifth stands in for the idle readings before it, which were not kept. Every first
    reading had crossed the threshold, so the threshold lies just under the weakest of them.
    """
    length = signals.shape[2]
    if length < _SHORTEST:
        return None
    head, tail = signals[:, :, : length // 2], signals[:, :, -(length // 5) :]
    onset, noise = _distance(signals[:, :, :1], tail), _distance(tail, tail)
    # A slow drift also starts far from where it ends, but is no livelier there.
    is_burst = (onset > _BURST_TO_NOISE * noise) & (_distance(head, head) > _BURST_TO_NOISE * noise)
    if is_burst.mean() < _SHARE_OF_BURSTS:
        return None
    weakest = np.sort(onset[is_burst])[is_burst.sum() // 20]  # the weakest twentieth may be strays
    return float(max(_MARGIN * weakest, _BURST_TO_NOISE * np.median(noise[is_burst])))


def _distance(readings: NDArray[np.float32], rest: NDArray[np.float32]) -> NDArray[np.float64]:
    """For each recording, the mean over readings of the sum over channels of |reading - resting level|."""
    level = np.median(rest.astype(np.float64), axis=2, keepdims=True)
    return np.abs(readings - level).sum(axis=1).mean(axis=1)
