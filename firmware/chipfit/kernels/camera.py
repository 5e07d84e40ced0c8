"""From a camera's buffer to the pixels of a sample."""

from chipfit.kernels.language import Bytes, Ints, Numbers, int32, view
from chipfit.runtime.operations import WRONG_ARGUMENT

_BYTES, _SIGNED_BYTES = b"Bb"
# In the order of FORMATS, in runtime/camera.py.
_RGB565, _RGB565_LOW_FIRST, _RGB888, _YUV422 = range(4)
# What a step of a colour is worth among 255, with so many bits after the point.
_POINT = 22
_STEP_OF_FIVE_BITS, _STEP_OF_SIX_BITS = (255 << _POINT) // 31, (255 << _POINT) // 63


def shrink(
    x: Numbers, size: int, typecode: int, y: Bytes, y_size: int, frame_bytes: int, count: int, format: int,
    row_bytes: int, tops: Ints, rows: int, height: int, lefts: Ints, columns: int, width: int,
    pixel_step: int, plane_step: int,
) -> int | None:  # fmt: skip
    """Each pixel of y is the mean of a box of x, which starts at the byte tops[row] + lefts[column].

    A pixel's colours lie `plane_step` apart in y. If that is 0, y is grey.
    """
    if size != frame_bytes or y_size != count or (typecode != _BYTES and typecode != _SIGNED_BYTES):
        return WRONG_ARGUMENT
    area = max(int32(width * height), 1)
    of_five, of_six = _STEP_OF_FIVE_BITS // area, _STEP_OF_SIX_BITS // area
    frame = view(x, Bytes)
    last_step = 2 * plane_step
    at = 0
    for row in range(rows):
        top = tops[row]
        for column in range(columns):
            start = top + lefts[column]
            if format == _RGB565:
                red, green, blue = _rgb565(frame, start, width, height, row_bytes, 0, 1, of_five, of_six)
            elif format == _RGB565_LOW_FIRST:
                red, green, blue = _rgb565(frame, start, width, height, row_bytes, 1, 0, of_five, of_six)
            elif format == _RGB888:
                red, green, blue = _rgb888(frame, start, width, height, row_bytes, area)
            elif format == _YUV422:
                red, green, blue = _yuv422(frame, start, width, height, row_bytes, area, lefts[column] & 2)
            else:
                red = green = blue = _grey(frame, start, width, height, row_bytes, area)
            if plane_step:
                y[at], y[at + plane_step], y[at + last_step] = red, green, blue
            else:
                # Pillow's weights, which are those of ITU-R BT.601.
                y[at] = int32(19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16
            at += pixel_step


def _rgb565(
    x: Bytes, start: int, width: int, height: int, row_bytes: int, high_at: int, low_at: int, of_five: int,
    of_six: int,
) -> tuple[int, int, int]:  # fmt: skip
    """Green lies in both bytes, and is what is left of their sums without red and blue."""
    highs = lows = reds = blues = 0
    for _ in range(height):
        at = start
        for _ in range(width):
            high, low = x[at + high_at], x[at + low_at]
            highs += high
            lows += low
            reds += high >> 3
            blues += low & 31
            at += 2
        start += row_bytes
    greens = (highs - 8 * reds) * 8 + ((lows - blues) >> 5)
    return _scaled(reds, of_five), _scaled(greens, of_six), _scaled(blues, of_five)


def _scaled(total: int, step: int) -> int:
    return int32(total * step + (1 << _POINT - 1)) >> _POINT


def _rgb888(x: Bytes, start: int, width: int, height: int, row_bytes: int, area: int) -> tuple[int, int, int]:
    reds = greens = blues = 0
    for _ in range(height):
        at = start
        for _ in range(width):
            reds += x[at]
            greens += x[at + 1]
            blues += x[at + 2]
            at += 3
        start += row_bytes
    return _share(reds, area), _share(greens, area), _share(blues, area)


def _share(total: int, count: int) -> int:
    """Rounded. The bound tells the compiler that it need not floor."""
    return max(total + (count >> 1), 0) // count


def _yuv422(
    x: Bytes, start: int, width: int, height: int, row_bytes: int, area: int, in_pair: int
) -> tuple[int, int, int]:
    """Y, U, Y, V, with the whole range of a byte, as in JPEG. The box starts `in_pair` bytes into such four."""
    lumas = us = vs = 0
    for _ in range(height):
        at, behind = start, in_pair
        for _ in range(width):
            lumas += x[at]
            us += x[at - behind + 1]
            vs += x[at - behind + 3]
            behind = 2 - behind
            at += 2
        start += row_bytes
    luma, u, v = _share(lumas, area), float(_share(us, area) - 128), float(_share(vs, area) - 128)
    return _tinted(luma, 1.402 * v), _tinted(luma, -0.344136 * u - 0.714136 * v), _tinted(luma, 1.772 * u)


def _tinted(luma: int, tint: float) -> int:
    return min(max(luma + round(tint), 0), 255)


def _grey(x: Bytes, start: int, width: int, height: int, row_bytes: int, area: int) -> int:
    total = 0
    for _ in range(height):
        for i in range(width):
            total += x[start + i]
        start += row_bytes
    return _share(total, area)


def enlarge(
    x: Bytes, y: Bytes, size: int, count: int, outer: int, before: int, after: int, inner: int
) -> int | None:
    """From (outer, before, inner) to (outer, after, inner), linearly between the pixels' centres."""
    if size != count:
        return WRONG_ARGUMENT
    at = start = 0
    for _ in range(outer):
        for place in range(after):
            # In the old pixels, times 2 * after.
            centre = max(int32((2 * place + 1) * before) - after, 0)
            first, weight = centre // (2 * after), centre % (2 * after)
            near, far = start + int32(first * inner), start + int32(min(first + 1, before - 1) * inner)
            for i in range(inner):
                y[at] = _share(int32(x[near + i] * (2 * after - weight) + x[far + i] * weight), 2 * after)
                at += 1
        start += int32(before * inner)
