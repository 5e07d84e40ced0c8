"""Scores words against frames, and says when one has been heard.

A word's distance is the mean cost of its two best takes, over what is usual for it. Its score is minus that.
"""

from chipfit.kernels.common import largest_at
from chipfit.kernels.language import Bytes, Floats, Ints, Shorts, int32, sqrt
from chipfit.runtime.operations import WRONG_ARGUMENT
from chipfit.spotter.frame_kernels import NOISE, WIDTH
from chipfit.spotter.warping import UNIT, advance, clear, mean_of, note, pack

_NO_TAKE = 100.0
# Noise makes every match worse, by about this times the root of its share.
_FOR_NOISE = 0.35
# The frames that must bring no better match before a word is reported.
_PATIENCE = 10


def forget(paths: Shorts, takes: Ints, levels: Floats, candidate: Floats) -> None:
    clear(paths, 0, takes[1])
    for i in range(3):
        levels[i] = 0.0
    for i in range(4):
        candidate[i] = 0.0


def match(
    x: Floats, size: int, scores: Floats, pairs: Floats, heard: Bytes, paths: Shorts, takes: Ints,
    frames: Bytes, usual: Floats, words: int, count: int, is_clip: int,
) -> int | None:  # fmt: skip
    """Each word's best score over `count` frames. Those of a stream go on from earlier ones."""
    if size != int32(count * WIDTH):
        return WRONG_ARGUMENT
    if is_clip:
        clear(paths, 0, takes[1])
    for word in range(words):
        scores[word] = -_NO_TAKE
    for frame in range(count):
        pack(heard, 0, x, frame * WIDTH)
        for i in range(2 * words):
            pairs[i] = _NO_TAKE
        first = 0
        for take in range(1, takes[0] + 1):
            length = takes[2 * take + 1]
            total = advance(paths, frames, first, length, heard, 0)
            note(pairs, 2 * takes[2 * take], float(total) / (float(length) * UNIT))
            first += length
        allowance = _FOR_NOISE * sqrt(max(x[frame * WIDTH + NOISE], 0.0))
        for word in range(words):
            if usual[word] > 0.0:
                distance = mean_of(pairs, 2 * word, _NO_TAKE) / (usual[word] + allowance)
                scores[word] = max(scores[word], -distance)


def name(scores: Floats, words: int, limit: Floats) -> int:
    """Ends the program with the best word plus one; or one more than any, if it is beyond the limit."""
    best = largest_at(scores, 0, words)
    return best + 1 if -scores[best] < min(limit[0], _NO_TAKE) else words + 1


def decide(scores: Floats, words: int, limit: Floats, candidate: Floats) -> int | None:
    """Ends the program with a word plus one, once it has been heard.

    `candidate` holds the best word so far plus one, its distance and the frames since; and the last word
    reported plus one, for as long as it goes on matching, so that a drawn-out sound is one event.
    """
    bar = min(limit[0], _NO_TAKE)
    spent = int(candidate[3])
    if spent and -scores[max(spent - 1, 0)] >= bar:
        candidate[3] = 0.0
    candidate[2] += 1.0
    best = largest_at(scores, 0, words)
    if best + 1 != spent and -scores[best] < (candidate[1] if candidate[0] > 0.0 else bar):
        candidate[0] = float(best + 1)
        candidate[1] = -scores[best]
        candidate[2] = 0.0
    if candidate[0] > 0.0 and candidate[2] >= _PATIENCE:
        candidate[3] = candidate[0]
        candidate[0] = 0.0
        return int(candidate[3])
