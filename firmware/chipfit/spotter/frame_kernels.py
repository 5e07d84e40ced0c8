"""From the powers in mel bands to frames, which tell how a sound is shaped and not how loud it is.

A frame is SHAPE values of length 1 together; its energy; and the background's share of recent energy.
`levels` hold the peak that a frame is measured against, one that fades more slowly, and the background.
"""

from chipfit.kernels.language import Floats, log, sqrt
from chipfit.runtime.operations import NOT_FINITE

SHAPE = 20
ENERGY = SHAPE
NOISE = SHAPE + 1
WIDTH = SHAPE + 2
# Each band counts this much more than the one below, as rooms are loudest at the low end.
_EMPHASIS = 1.1331485
# Added to each band's share of the peak, so that what noise would cover is missing from quiet takes too.
_FLOOR = 1e-3
_LEAST_PEAK = 1e-20
_MOST_NOISE = 0.03
# A clip shows its background if so many frames are about as quiet as its quietest.
_LASTING = 4


def of_clip(y: Floats, powers: Floats, logs: Floats, cosines: Floats, bands: int, frames: int) -> int | None:
    """Each frame sums two rows of `powers`."""
    quietest = 1e37
    total = 0.0
    for frame in range(frames):
        energy = _pool(powers, frame * 2 * bands, bands)
        y[frame * WIDTH + ENERGY] = energy
        quietest = min(quietest, energy)
        total += energy * 0.0
    if total != 0.0:
        return NOT_FINITE
    quiet = 0
    for frame in range(frames):
        quiet += 1 if y[frame * WIDTH + ENERGY] <= 2.0 * quietest else 0
    background = quietest if quiet >= _LASTING else 0.0
    peak = recent = loudest = 0.0
    for frame in range(frames):
        at = frame * WIDTH
        energy = y[at + ENERGY]
        peak, recent = _peaks(peak, recent, energy)
        loudest = max(loudest, energy)
        _describe(y, at, powers, frame * 2 * bands, logs, cosines, bands, energy, peak)
        y[at + NOISE] = min(background / recent, _MOST_NOISE)
    scale = 1.0 / max(loudest, _LEAST_PEAK)
    for frame in range(frames):
        y[frame * WIDTH + ENERGY] *= scale


def of_stream(
    y: Floats, powers: Floats, logs: Floats, cosines: Floats, bands: int, levels: Floats
) -> int | None:
    """The next frame. The background falls at once to a quieter sound, and rises by 4 dB a second."""
    energy = _pool(powers, 0, bands)
    if energy * 0.0 != 0.0:
        return NOT_FINITE
    background = levels[2] if levels[1] > _LEAST_PEAK else energy
    peak, recent = _peaks(levels[0], levels[1], energy)
    rising = min(max(1.03 * background, 1e-5 * recent), energy)
    background = rising if energy > background else background + 0.2 * (energy - background)
    levels[0] = peak
    levels[1] = recent
    levels[2] = background
    _describe(y, 0, powers, 0, logs, cosines, bands, energy, peak)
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


def _peaks(peak: float, recent: float, energy: float) -> tuple[float, float]:
    energy = max(energy, _LEAST_PEAK)
    return max(energy, 0.6 * peak), max(energy, 0.9 * recent)


def _describe(
    y: Floats, at: int, powers: Floats, first: int, logs: Floats, cosines: Floats, bands: int,
    energy: float, peak: float,
) -> None:  # fmt: skip
    """The cepstra from 1 on, each times its number to the power 3/4; and then how far the sound has faded."""
    scale = 1.0 / peak
    for band in range(bands):
        logs[band] = log(powers[first + band] * scale + _FLOOR)
    cosine = bands
    squares = 1e-3
    for place in range(at + 1, at + SHAPE):
        total = 0.0
        for band in range(bands):
            total += logs[band] * cosines[cosine]
            cosine += 1
        root = sqrt(float(place - at))
        total *= root * sqrt(root)
        y[place] = total
        squares += total * total
    fading = 0.3 * (log(energy * scale + float(bands) * _FLOOR) + 1.5)
    y[at] = fading * sqrt(squares)
    scale = 1.0 / sqrt(squares * (1.0 + fading * fading))
    for place in range(at, at + SHAPE):
        y[place] *= scale
