"""Fits a camera's frames to an image model. The computer fits image files by the means of the same boxes."""

from array import array

from chipfit import TYPE_CHECKING
from chipfit.memory import zeros
from chipfit.runtime.checks import expect, size_of, whole
from chipfit.runtime.program import Given, Program, load_kernels, run

if TYPE_CHECKING:
    from collections.abc import Iterator

    from chipfit.model import Model

    Buffer = bytes | bytearray | memoryview | array
    # A sample's height, width and channels; whether those come last; and whether pictures are cropped.
    Picture = tuple[int, int, int, bool, bool]

_kernels = load_kernels("kernels.camera")
FORMATS = ("rgb565", "rgb565le", "rgb888", "yuv422", "grey")
_PIXEL_BYTES = (2, 2, 3, 2, 1)
_LONGEST_SIDE = 2592


def picture_of(model: "Model") -> "Picture":
    """Raises ValueError if it takes no pictures."""
    note = model.reading or {}
    shape, is_last = tuple(note.get("image_shape") or model.input_shape), model.channels_last
    if shape != model.input_shape:
        is_last = bool(note.get("channels_last"))
    is_image = len(shape) == 3 and shape[-1 if is_last else 0] in (1, 3)
    fits = is_image and size_of(shape) == size_of(model.input_shape)
    expect(fits, "frame()", "a model of grey or colour images", model.input_shape)
    if "pixels" in note and not note["pixels"]:
        raise ValueError("this model's range of pixels is unknown: import it again, with --pixels")
    height, width, channels = shape if is_last else shape[1:] + shape[:1]
    return height, width, channels, is_last, bool(note.get("crop"))


def boxes(size: tuple[int, int], wanted: tuple[int, int], crops: bool) -> "Iterator[tuple[list[int], int]]":
    """Across and then down: where the boxes of pixels start that each become one, and their length.

    With `crops`, they cover only the picture's middle, in the proportions that are wanted.
    """
    for axis in (0, 1):
        kept = size[axis]
        if crops:
            kept = max(min(kept, size[1 - axis] * wanted[axis] // wanted[1 - axis]), 1)
        first, count = (size[axis] - kept) // 2, min(kept, wanted[axis])
        # The nearest whole number; but a lone pixel would leave out its neighbours altogether.
        length = 1 if kept == count else max((2 * kept + count - 1) // (2 * count), 2)
        room, gaps = kept - length, max(count - 1, 1)
        yield [first + (box * room + gaps // 2) // gaps for box in range(count)], length


class Frame:
    """Called with a camera's buffer, it gives a sample of bytes, which the next call overwrites."""

    def __init__(self, picture: "Picture", width: int, height: int, format: str) -> None:
        expect(format in FORMATS, "format", "one of " + ", ".join(FORMATS), format)
        size = whole("width", width, 1, _LONGEST_SIDE), whole("height", height, 1, _LONGEST_SIDE)
        expect(format != "yuv422" or width % 2 == 0, "width", "an even one, for yuv422", width)
        rows, columns, channels, is_last, crops = picture
        (lefts, box_width), (tops, box_height) = boxes(size, (columns, rows), crops)
        pixel_bytes = _PIXEL_BYTES[FORMATS.index(format)]
        row_bytes = width * pixel_bytes
        count = rows * columns * channels
        # A new one for each frame would have the heap collected so often that it took longer than the work.
        self._sample = zeros(count, "B")
        self._expected = f"the {height * row_bytes} bytes of {width} x {height} {format}"
        down, across = len(tops), len(lefts)
        planes, together = (1, channels) if is_last else (channels, 1)
        n_means, enlarging = down * across * channels, []
        means = (Given("B"),)
        if n_means < count:
            means, wide = (zeros(n_means, "B"), n_means), zeros(down * columns * channels, "B")
            enlarging = [
                (_kernels.enlarge, means[0], wide, 0, 0, planes * down, across, columns, together),
                (_kernels.enlarge, wide, Given("B"), count, planes, down, rows, columns * together),
            ]
        layout = (height * row_bytes, n_means, FORMATS.index(format), row_bytes)
        layout += array("i", [top * row_bytes for top in tops]), down, box_height
        layout += array("i", [left * pixel_bytes for left in lefts]), across, box_width
        layout += together, 0 if channels == 1 else 1 if is_last else down * across
        self._program = Program((_kernels.shrink, Given("#")) + means + layout, *enlarging)

    def __call__(self, buffer: "Buffer") -> array:
        if buffer is None:
            raise ValueError("frame: the camera gave none")
        view, code = memoryview(buffer), self._program.code
        # Only CPython can cast, and only its kernels would read a signed view as such.
        if run(code, view.cast("B") if hasattr(view, "cast") else view, self._sample):
            # Its items may be wider than bytes, as those of an array('H') are.
            content = bytes(buffer)
            is_refused = run(code, memoryview(content), self._sample)
            expect(not is_refused, "frame", self._expected, len(content))
        return self._sample


def frame_for(model: "Model", width: int, height: int, format: str) -> Frame:
    return Frame(picture_of(model), width, height, format)
