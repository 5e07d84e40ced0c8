"""Images. Each is a recording of its pixels, with a column for each colour."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from chipfit.runtime.camera import boxes
from chipfit_host.errors import ChipfitError
from chipfit_host.readers.formats.arrays import columns_of
from chipfit_host.readers.formats.grid import Grid, Role
from chipfit_host.readers.limits import MOST_VALUES, check_limit
from chipfit_host.readers.options import Medium, ModelInputs, ReadOptions

_SIDE = 32
_MOST_PIXELS_KEPT = 48 * 48
_WHITE = 255
# Pillow would count a JPEG's pixels before it is told to decode only a fraction. _pixels counts them after.
Image.MAX_IMAGE_PIXELS = None


def read_images(paths: Sequence[Path], options: ReadOptions, model: ModelInputs | None) -> list[Grid]:
    """At the model's size. Without one, small images of one size stay as they are, and others shrink."""
    if model and (len(model.shape) != 3 or model.channels not in (1, 3)):
        advice = " If those are grey images, import it again with --pixels." * (len(model.shape) == 2)
        raise ChipfitError(
            f"{paths[0]} is an image, but the model takes samples of shape {model.shape}.{advice}"
        )
    if model and model.pixels is not None and not (model.pixels or options.pixels):
        raise ChipfitError(
            "The model's file does not say what values it takes for black and white. Give the range that it "
            "was trained on, such as --pixels 0,1 or -1,1 or 0,255. `chipfit import --pixels` stores it."
        )
    if model:
        height, width = model.shape[:2] if model.channels_last else model.shape[1:]
    else:
        (width, height), *others = set(map(_size, paths))
        if others or width * height > _MOST_PIXELS_KEPT:
            width = height = _SIDE
    check_limit("The images", len(paths) * width * height * 3, "values", MOST_VALUES, "Give fewer.")
    mode = "L" if model and model.channels == 1 else "RGB"
    images = np.stack([_pixels(path, (width, height), mode, bool(model and model.crop)) for path in paths])
    if not model and (images == images[..., :1]).all():
        images = images[..., :1]
    pixels = options.pixels or (model and model.pixels)
    black, white = pixels or (0, _WHITE)
    own_inputs = ModelInputs((images.shape[2], height, width), medium=Medium.IMAGES, pixels=pixels)
    lines, roles = [1] * (width * height), [Role.FEATURE] * own_inputs.channels
    pixels_of = (columns_of(black + image * ((white - black) / _WHITE)) for image in images)
    return [Grid(path, None, next(pixels_of), lines, roles=roles, own_inputs=own_inputs) for path in paths]


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=("PNG", "JPEG", "BMP")) as image:
            yield image
    except (OSError, ValueError, SyntaxError) as error:
        raise ChipfitError(f"Cannot read the image {path}: {error}.") from None


def _size(path: Path) -> tuple[int, int]:
    with _opened(path) as image:
        return image.size


def _pixels(path: Path, size: tuple[int, int], mode: str, crops: bool) -> NDArray[np.uint8]:
    with _opened(path) as image:
        enough = 4 * max(size)
        image.draft(None, (enough, enough))  # a large JPEG decodes faster at a fraction of its size
        check_limit(path, image.width * image.height, "pixels", MOST_VALUES, "Save it smaller.")
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):  # 16 bits of grey, which Pillow would clip
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        elif image.has_transparency_data:
            drawing, image = _in_mode(image, "RGBA"), Image.new(mode, image.size, "white")
            image.paste(drawing, mask=drawing)
        # Grey becomes colour, or colour grey, only once it is small.
        full = _in_mode(image, "L" if image.mode in ("1", "L") else "RGB")
        small = full if full.size == size else _box_means(full, size, crops)
        resized = small.convert(mode).resize(size, Image.Resampling.BILINEAR)
    return np.asarray(resized).reshape(size[0] * size[1], -1)


def _box_means(image: Image.Image, size: tuple[int, int], crops: bool) -> Image.Image:
    """As a board shrinks a camera's frame."""
    (lefts, width), (tops, height) = boxes(image.size, size, crops)
    bands = (np.asarray(image.crop((0, top, image.width, top + height))) for top in tops)
    rows = np.array([band.sum(0, np.int64) for band in bands])
    sums, area = rows[:, np.add.outer(lefts, range(width))].sum(2), width * height
    return Image.fromarray(((sums + area // 2) // area).astype(np.uint8))


def _in_mode(image: Image.Image, mode: str) -> Image.Image:
    return image if image.mode == mode else image.convert(mode)  # convert would copy it
