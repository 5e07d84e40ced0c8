"""Subsequence dynamic time warping, for the kernels that match and that learn. No kernel lives here.

`takes` holds their number, that of their frames, and how many were ever learnt; and then each take's group,
length, and the number of takes that it stands for. A group is twice the word, plus one for a noisy copy.
Their frames follow one another in `frames`, a byte a value. For each of those, `paths` holds the least cost
of a match that ends there with the latest frame heard, and with the one before.
"""

from chipfit.kernels.language import Bytes, Floats, Shorts, int32
from chipfit.spotter.frame_kernels import SHAPE

FRAMES, LEARNT = 1, 2
LENGTH, WEIGHT = 1, 2
NO_MATCH = 100.0
# A path's cost for a pair of frames at right angles: 1 minus their cosine, times this.
_UNIT = 504
_FAR = 0xFFFF
# For a step that passes over a frame of the sound, or takes two of the take's at once.
_WARPING = _UNIT // 5


def pack(frames: Bytes, at: int, x: Floats, first: int) -> None:
    for i in range(first, first + SHAPE):
        frames[at] = int(127.0 * max(min(x[i], 1.0), -1.0) + 128.5)
        at += 1


def clear(paths: Shorts, first: int, count: int) -> None:
    for i in range(2 * first, 2 * (first + count)):
        paths[i] = _FAR


def advance(
    paths: Shorts, frames: Bytes, first: int, length: int, heard: Bytes, heard_at: int
) -> tuple[float, float]:
    """Matches a take against one more frame.

    Gives the mean cost of the whole take, if it ends there; and the cost of the take's nearest frame.
    """
    diagonal = 0
    skipping = doubling = total = nearest = _FAR
    at = first * SHAPE
    for frame in range(first, first + length):
        squares = 0
        for i in range(SHAPE):
            gap = frames[at + i] - heard[heard_at + i]
            squares += int32(gap * gap)
        at += SHAPE
        cost = squares >> 6
        nearest = min(nearest, cost)
        total = min(cost + min(diagonal, min(skipping, doubling) + _WARPING), _FAR)
        doubling = diagonal + cost
        diagonal = paths[2 * frame]
        skipping = paths[2 * frame + 1]
        paths[2 * frame] = total
        paths[2 * frame + 1] = diagonal
    mean = float(total) / (float(length) * _UNIT) if total < _FAR else NO_MATCH
    return mean, float(nearest) * (1 / _UNIT)
