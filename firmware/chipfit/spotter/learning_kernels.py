"""Keeps a take, and measures how closely each word's takes match one another."""

from chipfit.kernels.language import Bytes, Floats, Ints, Shorts, exp, int32, log
from chipfit.runtime.operations import WRONG_ARGUMENT
from chipfit.spotter.frame_kernels import ENERGY, SHAPE, WIDTH
from chipfit.spotter.warping import UNIT, advance, clear, mean_of, note, pack

_SILENT = 1
_FULL = 2
# A frame is part of the take if it is within e^5.5 of the loudest, and three times the quietest.
# But one within e^2 of the loudest always is, so that a steady sound is kept whole.
_FAINTEST = 0.004086771
_ABOVE_NOISE = 3.0
_SURELY_SOUND = 0.1353353
_SHORTEST = 4
# Costs between takes of one word: the most that counts, what is typical, and what stands in for none.
_WORST = 0.5
_TYPICAL = 0.2
_ALONE = 0.3
_NO_OTHER = 1.0


def trim(x: Floats, size: int, label: int, take: Ints, words: int, count: int) -> int | None:
    """Leaves the word, its first frame and its number of frames in `take`."""
    if size != int32(count * WIDTH) or label < 0 or label >= words:
        return WRONG_ARGUMENT
    quietest = 1.0
    for frame in range(count):
        quietest = min(quietest, x[frame * WIDTH + ENERGY])
    least = max(_FAINTEST, min(quietest * _ABOVE_NOISE, _SURELY_SOUND))
    first = count
    end = 0
    for frame in range(count):
        if x[frame * WIDTH + ENERGY] >= least:
            first = min(first, frame)
            end = frame + 1
    if end == 0:
        return _SILENT
    # A click's frame or two would match any other click, so it keeps how it fades.
    length = min(max(end - first, _SHORTEST), count)
    take[0] = label
    take[1] = min(first, count - length)
    take[2] = length


def keep(
    x: Floats, take: Ints, takes: Ints, frames: Bytes, nearest: Floats, paths: Shorts, most_takes: int,
    most_frames: int,
) -> int | None:  # fmt: skip
    """`nearest` holds each take's two least costs against the others of its word."""
    new, start, length = takes[0], takes[1], take[2]
    if new >= most_takes or start + length > most_frames:
        return _FULL
    for frame in range(length):
        pack(frames, (start + frame) * SHAPE, x, (take[1] + frame) * WIDTH)
    nearest[2 * new] = _NO_OTHER
    nearest[2 * new + 1] = _NO_OTHER
    first = 0
    for old in range(new):
        old_length = takes[2 * old + 3]
        if takes[2 * old + 2] == take[0]:
            note(nearest, 2 * new, _cost(paths, frames, first, old_length, start, length))
            note(nearest, 2 * old, _cost(paths, frames, start, length, first, old_length))
        first += old_length
    takes[2 * new + 2] = take[0]
    takes[2 * new + 3] = length
    takes[1] = start + length
    takes[0] = new + 1


def _cost(paths: Shorts, frames: Bytes, first: int, length: int, heard: int, heard_length: int) -> float:
    """Of one take's best match within another."""
    clear(paths, first, length)
    least = _WORST
    for frame in range(heard, heard + heard_length):
        total = advance(paths, frames, first, length, frames, frame * SHAPE)
        least = min(least, float(total) / (float(length) * UNIT))
    return least


def calibrate(usual: Floats, takes: Ints, nearest: Floats, words: int) -> None:
    """Each word's usual cost, or 0 if it has no take. A few takes tell little, so the others have a say."""
    overall = 0.0
    for take in range(takes[0]):
        overall += _left_out(nearest, take) / float(takes[0])
    for word in range(words):
        count = own = length = 0.0
        for take in range(takes[0]):
            if takes[2 * take + 2] == word:
                count += 1.0
                own += _left_out(nearest, take)
                length += float(takes[2 * take + 3])
        usual[word] = 0.0
        if count > 0.0:
            # A short word is sooner matched by chance, so it has to match more closely.
            for_length = exp(0.3 * log(min(length / count, 20.0) * (1 / 12)))
            usual[word] = (0.375 * (own / count + overall) + 0.25 * _TYPICAL) * for_length


def _left_out(nearest: Floats, take: int) -> float:
    cost = mean_of(nearest, 2 * take, _NO_OTHER)
    return cost if cost < _NO_OTHER else _ALONE
