"""What a module of an image model has for a camera."""

from chipfit.runtime.camera import Frame

_PICTURE = (0, 0, 0, False, False)


def frame(width: int, height: int, format: str) -> Frame:
    return Frame(_PICTURE, width, height, format)
