"""From the powers in mel bands to frames, which tell how a sound is shaped and not how loud it is.

A frame is SHAPE values, of length up to 1; its energy; and the background's share of recent energy.
`room` holds the background's power in each band, which is taken away, so that a fan or a hum changes little.
"""

from chipfit.kernels.language import Floats, exp, log, sqrt
from chipfit.runtime.operations import NOT_FINITE

SHAPE = 16
ENERGY = SHAPE
NOISE = SHAPE + 1
WIDTH = SHAPE + 2
CONTRAST = 3
# What is left of a peak after a frame.
_DECAY = 0.7
# The squared length below which a shape shrinks, as a flat one is mostly noise.
_FLAT = 90.0
# The weight of how far a sound has faded, beside its cepstra.
_FADING = 0.12
# Each band counts this much more than the one below, as rooms are loudest at the low end.
_EMPHASIS = 1.1331485
# Added to each band's share of the peak, so that what noise would cover is missing from quiet takes too.
_FLOOR = 4e-4
_LEAST_PEAK = 1e-20
_MOST_NOISE = 0.08
# Capped, so that a loud sound's contrast fades within a few frames too.
_MOST_CONTRAST = 4.0
# The multiple of the background that is taken away, and the least that is left.
_TAKEN, _LEFT = 1.1, 0.03
# A frame is background if it has at most this times the background's energy.
_QUIET = 2.0
# A clip shows its background if so many frames lie around a sound that is this times louder.
_LASTING, STANDS_OUT = 6, 3.0
# Under this share of a clip's loudest frame is silence, such as padding, which says nothing of the room.
_SILENT = 1e-6
# The sound lasts from the first frame with this share of the loudest to the last. A click has less.
_PART_OF_SOUND = 0.3


def of_clip(
    y: Floats, powers: Floats, logs: Floats, cosines: Floats, room: Floats, bands: int, damping: float,
    frames: int,
) -> int | None:  # fmt: skip
    """Each frame sums two rows of `powers`."""
    loudest = total = 0.0
    for frame in range(frames):
        energy = _pool(powers, frame * 2 * bands, bands)
        y[frame * WIDTH + ENERGY] = energy
        loudest = max(loudest, energy)
        total += energy * 0.0
    if total != 0.0:
        return NOT_FINITE
    silence = _SILENT * loudest
    background = _background(y, frames, silence, loudest)
    if _shows_room(y, frames, silence, background, loudest) == 0:
        background = 0.0
    quiet = 0
    _forget(room, bands)
    for frame in range(frames):
        if silence < y[frame * WIDTH + ENERGY] <= _QUIET * background:
            quiet += 1
            _follow(room, powers, frame * 2 * bands, bands, 1.0 / float(quiet))
    peak = recent = 0.0
    scale = 1.0 / max(loudest, _LEAST_PEAK)
    for frame in range(frames):
        at = frame * WIDTH
        recent = max(max(y[at + ENERGY], _LEAST_PEAK), 0.9 * recent)
        peak = _describe(y, at, powers, frame * 2 * bands, logs, cosines, room, bands, damping, peak)
        y[at + NOISE] = min(background / recent, _MOST_NOISE)
        y[at + ENERGY] = max(y[at + ENERGY], background) * scale


def of_stream(
    y: Floats, powers: Floats, logs: Floats, cosines: Floats, room: Floats, bands: int, damping: float,
    levels: Floats,
) -> int | None:  # fmt: skip
    """The next frame. The background falls at once to a quieter sound, and rises by 4 dB a second.

    `levels` hold the peak that a frame is measured against, one that fades more slowly, and the background;
    and the contrast, which is a running mean of the bands' powers over the room's.
    """
    energy = _pool(powers, 0, bands)
    if energy * 0.0 != 0.0:
        return NOT_FINITE
    background = levels[2]
    if levels[1] == 0.0:
        background = energy
        _forget(room, bands)
        _follow(room, powers, 0, bands, 1.0)
    ratios = 0.0
    for band in range(bands):
        # Capped before it is divided: on the S3, a quotient that overflows is NaN.
        floor = max(room[band], _LEAST_PEAK)
        ratios += min(powers[band], _MOST_CONTRAST * float(bands) * floor) / floor
    levels[CONTRAST] = 0.5 * (levels[CONTRAST] + min(ratios / float(bands), _MOST_CONTRAST))
    recent = max(max(energy, _LEAST_PEAK), 0.9 * levels[1])
    rising = min(max(1.03 * background, 1e-5 * recent), energy)
    background = rising if energy > background else background + 0.2 * (energy - background)
    if energy <= _QUIET * background:
        _follow(room, powers, 0, bands, 0.1)
    levels[0] = _describe(y, 0, powers, 0, logs, cosines, room, bands, damping, levels[0])
    levels[1] = recent
    levels[2] = background
    y[NOISE] = min(background / recent, _MOST_NOISE)


def _pool(powers: Floats, at: int, bands: int) -> float:
    """Leaves the emphasised sum of two rows in the first, and gives its total."""
    weight = 1.0
    energy = 0.0
    for band in range(at, at + bands):
        power = (powers[band] + powers[band + bands]) * weight
        powers[band] = power
        energy += power
        weight *= _EMPHASIS
    return energy


def _forget(room: Floats, bands: int) -> None:
    for band in range(bands):
        room[band] = 0.0


def _follow(room: Floats, powers: Floats, first: int, bands: int, rate: float) -> None:
    for band in range(bands):
        room[band] += rate * (powers[first + band] - room[band])


def _background(y: Floats, frames: int, silence: float, loudest: float) -> float:
    """The most energy in the quietest fifth of the frames that are not silent. A few may be fading in."""
    background = loudest
    for frame in range(frames):
        energy = y[frame * WIDTH + ENERGY]
        sounding = below = 0
        for other in range(frames):
            if y[other * WIDTH + ENERGY] > silence:
                sounding += 1
                below += 1 if y[other * WIDTH + ENERGY] <= energy else 0
        if 5 * below > sounding:
            background = min(background, energy)
    return background


def _shows_room(y: Floats, frames: int, silence: float, background: float, loudest: float) -> int:
    """1 if that background lasts, before the sound and after it.

    One side will do, unless the clip has silence too: then what is on one side may be a soft note.
    """
    loud = max(STANDS_OUT * background, _PART_OF_SOUND * loudest)
    before = -1
    after = each_side = 0
    for frame in range(frames):
        energy = y[frame * WIDTH + ENERGY]
        if energy <= silence:
            each_side = 2
        elif background * (1 / _QUIET) <= energy <= _QUIET * background:
            after += 1
        elif energy >= loud:
            before = after if before < 0 else before
            after = 0
    return 1 if min(before, after) >= each_side and before + after >= _LASTING else 0


def _describe(
    y: Floats, at: int, powers: Floats, first: int, logs: Floats, cosines: Floats, room: Floats, bands: int,
    damping: float, peak: float,
) -> float:  # fmt: skip
    """How far the sound has faded; and the cepstra from 1 on, weighted. Gives the new peak."""
    energy = background = 0.0
    for band in range(bands):
        power = max(powers[first + band] - _TAKEN * room[band], _LEFT * room[band])
        logs[band] = power
        energy += power
        background += room[band]
    peak = max(max(energy, background), max(_DECAY * peak, _LEAST_PEAK))
    scale = 1.0 / peak
    for band in range(bands):
        # Measured from the floor, so that a faint frame's sums lose no digits.
        logs[band] = log(logs[band] * scale * (1 / _FLOOR) + 1.0)
    cosine = bands
    squares = _FLAT
    for place in range(at + 1, at + SHAPE):
        total = 0.0
        for band in range(bands):
            total += logs[band] * cosines[cosine]
            cosine += 1
        number = float(place - at)
        total *= exp(0.6 * log(number) - damping * number * number)
        y[place] = total
        squares += total * total
    fading = _FADING * (log(energy * scale + float(bands) * _FLOOR) + 1.5)
    y[at] = fading * sqrt(squares)
    scale = 1.0 / sqrt(squares * (1.0 + fading * fading))
    for place in range(at, at + SHAPE):
        y[place] *= scale
    return peak
