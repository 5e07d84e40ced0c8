"""Keeps a take, and measures how closely each word's takes match one another."""

from chipfit.kernels.language import Bytes, Floats, Ints, Shorts, exp, int32, log, sqrt
from chipfit.runtime.operations import WRONG_ARGUMENT
from chipfit.spotter.frame_kernels import ENERGY, SHAPE, STANDS_OUT, WIDTH
from chipfit.spotter.warping import FRAMES, LEARNT, LENGTH, NO_MATCH, WEIGHT, advance, clear, pack

_SILENT = 1
_FULL = 2
# A frame is part of the take if it is within 23 dB of the loudest, and stands out from the quietest; or in
# much noise, is halfway between those two in decibels. A steady sound is kept whole.
_FAINTEST = 0.005
_SHORTEST = 4
# What comes after more quiet frames than this is another sound.
_LONGEST_PAUSE = 12
# Costs between takes of one word: the most that counts, and what stands in for none.
_WORST = 0.5
_ALONE = 0.15
# Closer takes are one recording given twice, which says nothing of how a word varies.
_SAME = 0.005
# A usual cost is a constant, as takes in a row are more alike than later ones, plus shares of the word's own
# spread and of all words'.
_LEAST_USUAL, _OWN, _OVERALL = 0.07, 0.1, 0.17
# The first value of a frame of silence, whose others are 0.
_HUSH = -32


def trim(x: Floats, size: int, label: int, take: Ints, words: int, count: int) -> int | None:
    """Leaves the group, the number of frames and the first frame of the loudest sound in `take`.

    It starts a frame early, so that it does not match the end of a longer word. That may be frame -1.
    """
    if size != int32(count * WIDTH) or label < 0 or label >= words:
        return WRONG_ARGUMENT
    quietest = 1.0
    for frame in range(count):
        quietest = min(quietest, x[frame * WIDTH + ENERGY])
    least = max(_FAINTEST, min(quietest * STANDS_OUT, sqrt(quietest)) if quietest * STANDS_OUT < 1.0 else 0.0)
    first = end = start = 0
    last = -_LONGEST_PAUSE - 2
    loudest = 0.0
    for frame in range(count):
        energy = x[frame * WIDTH + ENERGY]
        if energy >= least:
            start = frame if frame - last > _LONGEST_PAUSE + 1 else start
            last = frame
            first = start if energy > loudest else first
            loudest = max(loudest, energy)
            end = frame + 1 if first == start else end
    if end == 0:
        return _SILENT
    # A click's frame or two would match any other click, so it keeps how it fades.
    length = min(max(end - first, _SHORTEST), count)
    take[0] = 2 * label
    take[1] = length + 1
    take[2] = min(first, count - length) - 1


def keep(x: Floats, take: Ints, takes: Ints, frames: Bytes, most_takes: int, most_frames: int) -> int | None:
    start, length = takes[FRAMES], take[1]
    if takes[0] >= most_takes or start + length > most_frames:
        return _FULL
    for i in range(SHAPE):
        frames[start * SHAPE + i] = 128 if i else 128 + _HUSH
    for frame in range(max(-take[2], 0), length):
        pack(frames, (start + frame) * SHAPE, x, (take[2] + frame) * WIDTH)
    takes[0] += 1
    takes[FRAMES] = start + length
    takes[LEARNT] += 1
    at = 3 * takes[0]
    takes[at] = take[0]
    takes[at + LENGTH] = length
    takes[at + WEIGHT] = 1


def compare(
    spreads: Floats, take: Ints, takes: Ints, frames: Bytes, members: Ints, costs: Floats, paths: Shorts,
    most: int,
) -> None:  # fmt: skip
    """Matches the takes of one group with one another. If there are more than `most`, one of them goes.

    That is the one which the others match best, for the number of takes that it stands for. Its closest
    then stands for those too. A word's spread is the mean cost of its takes' two best matches.
    """
    count = first = 0
    for at in range(3, 3 * takes[0] + 3, 3):
        if takes[at] == take[0] and count <= most:
            members[2 * count] = at
            members[2 * count + 1] = first
            count += 1
        first += takes[at + LENGTH]
    for own in range(count):
        for other in range(count):
            cost = NO_MATCH
            if other != own:
                cost = _cost(paths, takes, frames, members, own, other)
            costs[own * count + other] = cost

    spare = heir = -1
    least = 1e30
    for own in range(count if count > most else 0):
        cost, closest = _two_best(costs, own, count, count, -1, 0.0)
        cost *= float(takes[members[2 * own] + WEIGHT])
        if cost < least:
            least, spare, heir = cost, own, closest
    total = 0.0
    for own in range(count):
        cost, _ = _two_best(costs, own * count, 1, count, spare, _SAME)
        total += cost if own != spare else 0.0
    if take[0] & 1 == 0:
        spreads[take[0] >> 1] = total / float(min(count, most))
    if spare >= 0:
        takes[members[2 * heir] + WEIGHT] += takes[members[2 * spare] + WEIGHT]
        _remove(takes, frames, members[2 * spare], members[2 * spare + 1])


def _cost(paths: Shorts, takes: Ints, frames: Bytes, members: Ints, own: int, other: int) -> float:
    """Of one take's best match within another."""
    first, length, heard = members[2 * own + 1], takes[members[2 * own] + LENGTH], members[2 * other + 1]
    clear(paths, first, length)
    least = _WORST
    for frame in range(heard, heard + takes[members[2 * other] + LENGTH]):
        cost, _ = advance(paths, frames, first, length, frames, frame * SHAPE)
        least = min(least, cost)
    return least


def _two_best(
    costs: Floats, at: int, step: int, count: int, skipped: int, lowest: float
) -> tuple[float, int]:
    """The mean of the two least costs from `lowest` up, or the only one; and the place of the least."""
    least = second = NO_MATCH
    closest = 0
    for place in range(count):
        cost = costs[at]
        at += step
        if place != skipped and cost >= lowest:
            closest = place if cost < least else closest
            second = min(second, max(least, cost))
            least = min(least, cost)
    only = least if least < NO_MATCH else _ALONE
    return 0.5 * (least + second) if second < NO_MATCH else only, closest


def _remove(takes: Ints, frames: Bytes, at: int, first: int) -> None:
    gap = takes[at + LENGTH] * SHAPE
    takes[FRAMES] -= takes[at + LENGTH]
    for i in range(first * SHAPE, takes[FRAMES] * SHAPE):
        frames[i] = frames[i + gap]
    for i in range(at, 3 * takes[0]):
        takes[i] = takes[i + 3]
    takes[0] -= 1


def calibrate(usual: Floats, spreads: Floats, takes: Ints, words: int) -> None:
    """Each word's usual cost, or 0 if it has no take. A few takes tell little, so the others have a say."""
    overall = 0.0
    for at in range(3, 3 * takes[0] + 3, 3):
        overall += spreads[takes[at] >> 1] / float(takes[0])
    for word in range(words):
        count = length = 0.0
        for at in range(3, 3 * takes[0] + 3, 3):
            if takes[at] == 2 * word:
                count += 1.0
                length += float(takes[at + LENGTH])
        usual[word] = 0.0
        if count > 0.0:
            # A short word is sooner matched by chance, so it has to match more closely.
            for_length = exp(0.35 * log(min(length / count, 16.0) * (1 / 12)))
            usual[word] = (_LEAST_USUAL + _OWN * spreads[word] + _OVERALL * overall) * for_length
