"""Scores words against frames, and says when one has been heard.

A word's distance is the cost of its two best takes, over what is usual for it plus allowances for noise and
for a strange voice. Its score is minus that.
"""

from chipfit.kernels.common import largest_at
from chipfit.kernels.language import Bytes, Floats, Ints, Shorts, int32, sqrt
from chipfit.runtime.operations import WRONG_ARGUMENT
from chipfit.spotter.frame_kernels import CONTRAST, NOISE, SHAPE, WIDTH
from chipfit.spotter.warping import FRAMES, LEARNT, LENGTH, NO_MATCH, advance, clear, pack

# A take's cost is divided by the first plus the second times its variance, as one that changes little is
# sooner matched by another word.
_STEADY, _VARYING = 0.56, 0.69
# Noise makes every match worse, by about this times the root of its share.
_FOR_NOISE = 0.09
# A sound is strange by the cost of each of its frames' nearest in any take, as a running mean. A word that is
# said in a new way is strange, and may match less well. An untaught word is made of familiar frames, in
# another order. The most that counts keeps a knock from being excused.
_FOR_STRANGENESS, _MOST_STRANGE, _NEWEST_SHARE = 0.7, 0.16, 0.15
# Of a word's cost. The rest is from its second best take.
_BEST_SHARE = 0.6
# The frames that must bring no better match before a word is reported.
_PATIENCE = 10
# A word must end within so many frames of a contrast that a steady noise of any colour seldom reaches.
# What is left of such a noise would match a take that is mostly breath.
_ATTENTION, _LEAST_CONTRAST = 12.0, 1.35


def forget(matched: Ints, levels: Floats, candidate: Floats) -> None:
    matched[0] = -1
    for i in range(4):
        levels[i] = 0.0
    for i in range(5):
        candidate[i] = 0.0


def match(
    x: Floats, size: int, scores: Floats, pairs: Floats, heard: Bytes, paths: Shorts, weights: Floats,
    strangeness: Floats, matched: Ints, takes: Ints, frames: Bytes, usual: Floats, words: int, count: int,
    is_clip: int,
) -> int | None:  # fmt: skip
    """Each word's best score over `count` frames.

    Those of a stream go on from earlier ones, unless a take has come since: `matched` is how many had.
    """
    if size != int32(count * WIDTH):
        return WRONG_ARGUMENT
    if is_clip or matched[0] != takes[LEARNT]:
        matched[0] = takes[LEARNT]
        strangeness[0] = 0.0
        _begin(paths, weights, takes, frames)
    for word in range(words):
        scores[word] = -NO_MATCH
    for frame in range(count):
        pack(heard, 0, x, frame * WIDTH)
        for i in range(2 * words):
            pairs[i] = NO_MATCH
        first = 0
        nearest = _MOST_STRANGE
        for take in range(takes[0]):
            length, pair = takes[3 * take + 3 + LENGTH], takes[3 * take + 3] & -2
            cost, of_a_frame = advance(paths, frames, first, length, heard, 0)
            nearest = min(nearest, of_a_frame)
            cost *= weights[take] if cost < NO_MATCH else 1.0
            pairs[pair + 1] = min(pairs[pair + 1], max(pairs[pair], cost))
            pairs[pair] = min(pairs[pair], cost)
            first += length
        strangeness[0] += _NEWEST_SHARE * (nearest - strangeness[0])
        allowance = _FOR_NOISE * sqrt(max(x[frame * WIDTH + NOISE], 0.0)) + _FOR_STRANGENESS * strangeness[0]
        for word in range(words):
            least, second = pairs[2 * word], pairs[2 * word + 1]
            if least < NO_MATCH and usual[word] > 0.0:
                cost = second + _BEST_SHARE * (least - second) if second < NO_MATCH else least
                scores[word] = max(scores[word], -cost / (usual[word] + allowance))


def _begin(paths: Shorts, weights: Floats, takes: Ints, frames: Bytes) -> None:
    """Weighs each take. Its early frame counts as matched, since a clip may start with its word."""
    clear(paths, 0, takes[FRAMES])
    first = 0
    for take in range(takes[0]):
        length = takes[3 * take + 3 + LENGTH]
        paths[2 * first] = 0
        variance = 0.0
        for i in range(SHAPE):
            total = squares = 0.0
            for frame in range(first, first + length):
                value = float(frames[frame * SHAPE + i] - 128) * (1 / 127)
                total += value
                squares += value * value
            variance += (squares - total * total / float(length)) / float(length)
        weights[take] = 1.0 / (_STEADY + _VARYING * variance)
        first += length


def name(scores: Floats, words: int, limit: Floats) -> int:
    """Ends the program with the best word plus one; or one more than any, if it is beyond the limit."""
    best = largest_at(scores, 0, words)
    return best + 1 if -scores[best] < min(limit[0], NO_MATCH) else words + 1


def decide(scores: Floats, words: int, limit: Floats, candidate: Floats, levels: Floats) -> int | None:
    """Ends the program with a word plus one, once it has been heard.

    `candidate` holds the best word so far plus one, its distance and the frames since; the last word
    reported plus one, for as long as it goes on matching, so that a drawn-out sound is one event; and the
    frames of attention that are left.
    """
    candidate[4] = _ATTENTION if levels[CONTRAST] > _LEAST_CONTRAST else max(candidate[4] - 1.0, 0.0)
    bar = min(limit[0], NO_MATCH) if candidate[4] > 0.0 else 0.0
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
