"""The power in bands of frequency, for each frame of a signal.

The real FFT of 2 * half values is a complex one of half as many, with the even values as real parts.
It decimates in frequency, so bin k ends where `places[k]` says. `turns` holds cos and -sin of each
angle that it needs, in the order of their use.
"""

from chipfit.kernels.common import load_floats, not_finite
from chipfit.kernels.language import Floats, Ints, Numbers, each, int32, log, sqrt
from chipfit.runtime.operations import NOT_FINITE, WRONG_ARGUMENT

# What a frame gives: four statistics and log powers, with no taper; log powers; or weighted powers.
SUMMARY, LOGS, WEIGHTED = range(3)
_ODD_POWERS_OF_TWO = 0x2AAAAAAA
_TURN = 6.283185307179586


def prepare(turns: Floats, places: Ints, half: int) -> None:
    for k in range(half):
        places[k] = (places[k >> 1] >> 2) * 2 + (k & 1) * half
    at = 0
    span = half
    if half & _ODD_POWERS_OF_TWO:
        at = _angles(turns, at, 0, half >> 1, 1, half)
        span >>= 1
    while span > 4:
        at = _angles(turns, at, 0, span >> 2, 3, span)
        span >>= 2
    at = _angles(turns, at, 1, half >> 1, 1, 2 * half)
    for i in range(at):
        turns[i] = _sine(turns[i])


def hann(taper: Floats, length: int) -> None:
    """In its periodic form."""
    step = 0.5 / float(length)
    for i in range(length):
        sine = _sine(float(i) * step)
        taper[i] = sine * sine


def _angles(turns: Floats, at: int, first: int, count: int, multiples: int, span: int) -> int:
    """The parts of a turn whose sines are the cos and -sin of the first multiples of each j / span."""
    step = 1.0 / float(span)
    for j in range(first, first + count):
        for multiple in range(1, multiples + 1):
            turns[at] = 0.25 - float(j * multiple) * step
            turns[at + 1] = -float(j * multiple) * step
            at += 2
    return at


def _sine(part: float) -> float:
    """Of a part of a turn, from -1 to 1."""
    part -= float(int(part + 2.5) - 2)
    angle = _TURN * max(min(part, 0.5 - part), -0.5 - part)
    series = 1.0
    for n in (12, 10, 8, 6, 4, 2):
        series = 1.0 - series * (angle * angle * (1.0 / (n * (n + 1))))
    return angle * series


def band_powers(
    x: Numbers, size: int, typecode: int, y: Floats, work: Floats, power: Floats, turns: Floats, places: Ints,
    taper: Floats, bands: Ints, weights: Floats, wanted_size: int, frames: int, step: int, length: int,
    half: int, n_bands: int, form: int,
) -> int | None:  # fmt: skip
    """A frame starts every `step` values, but the last ends with x. A band is a first bin and a count."""
    if size != wanted_size:
        return WRONG_ARGUMENT
    at = 0
    for frame in range(frames):
        load_floats(work, x, typecode, min(int32(frame * step), size - length), length)
        # Relative to the first value, so that a large offset costs no digits.
        origin = work[0]
        total = 0.0
        for i in each(length):
            total += work[i] - origin
        mean = total / float(length)
        if form == SUMMARY:
            _summarise(y, at, work, length, origin, mean)
            at += 4
        else:
            for i in each(length):
                work[i] = (work[i] - origin - mean) * taper[i]
        for i in range(length, 2 * half):
            work[i] = 0.0
        _untangle(power, work, turns, _transform(work, turns, half), places, half)
        _sum_bands(y, at, power, bands, weights, n_bands, form)
        at += n_bands
    if not_finite(y, at) != 0.0:
        return NOT_FINITE


def _summarise(y: Floats, at: int, work: Floats, length: int, origin: float, mean: float) -> None:
    """Also takes the mean away."""
    low = high = origin
    total = 0.0
    for i in range(length):
        value = work[i]
        low = min(low, value)
        high = max(high, value)
        deviation = value - origin - mean
        total += deviation * deviation
        work[i] = deviation
    y[at] = origin + mean
    y[at + 1] = sqrt(total / float(length))
    y[at + 2] = low
    y[at + 3] = high


def _transform(work: Floats, turns: Floats, half: int) -> int:
    """Radix 4, after one stage of radix 2 if need be. Gives the place of the first turn that it left."""
    turn = 0
    span = half
    if half & _ODD_POWERS_OF_TWO:
        span >>= 1
        a = 0
        b = half
        for _ in range(span):
            a_real = work[a]
            a_imaginary = work[a + 1]
            b_real = work[b]
            b_imaginary = work[b + 1]
            work[a] = a_real + b_real
            work[a + 1] = a_imaginary + b_imaginary
            _put_turned(work, b, a_real - b_real, a_imaginary - b_imaginary, turns, turn, 0)
            a += 2
            b += 2
            turn += 2
    while span > 4:
        quarter = span >> 2
        a = 0
        while a < 2 * half:
            b = a + 2 * quarter
            c = b + 2 * quarter
            d = c + 2 * quarter
            own_turn = turn
            for _ in range(quarter):
                _butterfly(work, a, b, c, d, 0, turns, own_turn)
                a += 2
                b += 2
                c += 2
                d += 2
                own_turn += 6
            a = d
        turn += 6 * quarter
        span = quarter
    a = 0
    for _ in range((half >> 2) * (span >> 2)):
        _butterfly(work, a, a, a, a, 2, turns, 0)
        a += 8
    return turn


def _butterfly(work: Floats, a: int, b: int, c: int, d: int, apart: int, turns: Floats, turn: int) -> None:
    """Of four values. In the last stage they stand side by side, `apart` by 2, and need no turning."""
    a_real = work[a]
    a_imaginary = work[a + 1]
    c_real = work[c + 2 * apart]
    c_imaginary = work[c + (2 * apart + 1)]
    sum_real = a_real + c_real
    sum_imaginary = a_imaginary + c_imaginary
    gap_real = a_real - c_real
    gap_imaginary = a_imaginary - c_imaginary
    b_real = work[b + apart]
    b_imaginary = work[b + (apart + 1)]
    d_real = work[d + 3 * apart]
    d_imaginary = work[d + (3 * apart + 1)]
    odd_sum_real = b_real + d_real
    odd_sum_imaginary = b_imaginary + d_imaginary
    # The odd values' difference, times -i.
    odd_gap_real = b_imaginary - d_imaginary
    odd_gap_imaginary = d_real - b_real
    work[a] = sum_real + odd_sum_real
    work[a + 1] = sum_imaginary + odd_sum_imaginary

    def put(at: int, rank: int, multiple: int, real: float, imaginary: float) -> None:
        if apart:
            work[at + rank * apart] = real
            work[at + (rank * apart + 1)] = imaginary
        else:
            _put_turned(work, at, real, imaginary, turns, turn, 2 * multiple - 2)

    put(b, 1, 2, sum_real - odd_sum_real, sum_imaginary - odd_sum_imaginary)
    put(c, 2, 1, gap_real + odd_gap_real, gap_imaginary + odd_gap_imaginary)
    put(d, 3, 3, gap_real - odd_gap_real, gap_imaginary - odd_gap_imaginary)


def _put_turned(
    work: Floats, at: int, real: float, imaginary: float, turns: Floats, turn: int, offset: int
) -> None:
    cos = turns[turn + offset]
    sin = turns[turn + (offset + 1)]
    work[at] = real * cos - imaginary * sin
    work[at + 1] = real * sin + imaginary * cos


def _untangle(power: Floats, work: Floats, turns: Floats, turn: int, places: Ints, half: int) -> None:
    """Four times the power in bins 1 to half. Bins k and half - k come from the same two values."""
    highest = 2.0 * (work[0] - work[1])
    power[half] = highest * highest
    rising = 1
    falling = half - 1
    for _ in range(half >> 1):
        low = places[rising]
        high = places[falling]
        low_real = work[low]
        low_imaginary = work[low + 1]
        high_real = work[high]
        high_imaginary = work[high + 1]
        # Twice the spectra of the even values and of the odd ones.
        even_real = low_real + high_real
        even_imaginary = low_imaginary - high_imaginary
        odd_real = low_imaginary + high_imaginary
        odd_imaginary = high_real - low_real
        cos = turns[turn]
        sin = turns[turn + 1]
        real = odd_real * cos - odd_imaginary * sin
        imaginary = odd_real * sin + odd_imaginary * cos
        power[rising] = _power(even_real + real, even_imaginary + imaginary)
        power[falling] = _power(even_real - real, even_imaginary - imaginary)
        rising += 1
        falling -= 1
        turn += 2


def _power(real: float, imaginary: float) -> float:
    return real * real + imaginary * imaginary


def _sum_bands(
    y: Floats, at: int, power: Floats, bands: Ints, weights: Floats, n_bands: int, form: int
) -> None:
    weight = band = 0
    for _ in range(n_bands):
        place = bands[band]
        total = 0.0
        if form == WEIGHTED:
            for _ in range(bands[band + 1]):
                total += power[place] * weights[weight]
                place += 1
                weight += 1
            y[at] = 0.25 * total
        else:
            for _ in range(bands[band + 1]):
                total += power[place]
                place += 1
            y[at] = log(0.25 * total + 1e-9)
        at += 1
        band += 2
